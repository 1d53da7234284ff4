"""How `record` shares, starts and stops LTTng's session daemon."""

import grp
import os
import signal

import pytest

import harness
from cli.account import as_nobody
from workloads.program import ACTIONS


class Recorder:
    """`record` of the workload, which has started and waits to be told to checkpoint itself."""

    def __init__(self, account, built, name, prefix=()):
        self.folder = account.home / name
        words = [built.ckscope, "record", "--sink=lttng", "-o", name, "--", *built.workload]
        self.process = account.start(*prefix, *words)

    def ready(self):
        self.pid = int(self.process.stdout.readline() or pytest.fail(self.process.stderr.read()))
        return self

    def cycle(self):
        self.process.stdin.write("\n")
        assert self.process.stdout.readline() == "cycled\n"
        return self

    def finish(self, status=0):
        _, self.said = self.process.communicate(timeout=harness.TIMEOUT)
        assert self.process.returncode == status, self.said
        return self

    def holds_cycles(self, count=1):
        report = harness.report(self.folder)
        assert report["lost_events"] == 0
        seen = [(operation["pid"], operation["action"]) for operation in report["operations"]]
        assert seen == [(self.pid, action) for action in ACTIONS] * count


def start_daemon(account):
    account.run("sh", "-c", "lttng-sessiond --no-kernel --daemonize >/dev/null 2>&1")
    return account.processes("lttng-sessiond")


def sessions(account):
    return account.run("lttng", "--mi=xml", "list").stdout.count("<session>")


def test_a_recording_leaves_one_ctf_1_8_trace_and_nothing_else(anyone, built):
    recorder = Recorder(anyone, built, "a long päth/" * 30).ready().cycle().finish()
    assert not anyone.leftovers()
    recorder.holds_cycles()
    (metadata,) = recorder.folder.glob("lttng/ust/uid/*/64-bit/metadata")
    assert b"/* CTF 1.8 */" in metadata.read_bytes()


def test_long_homes_do_not_matter(user, built):
    long = user.home / ("x" * 120)
    long.mkdir()
    long.chmod(0o777)
    user.env.update(HOME=long, LTTNG_HOME=long, TMPDIR=long)
    Recorder(user, built, "out").ready().cycle().finish().holds_cycles()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=lambda number: number.name)
@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["alone", "group"])
def test_a_signal_leaves_the_trace_and_nothing_else(anyone, built, send, number):
    recorder = Recorder(anyone, built, "out").ready().cycle()
    send(recorder.process.pid, number)
    assert recorder.process.wait(harness.TIMEOUT) == -number
    if number == signal.SIGKILL:
        harness.eventually(lambda: not anyone.leftovers())
    assert not anyone.leftovers()
    recorder.finish(-number).holds_cycles()


@pytest.mark.parametrize(
    "number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda number: number.name
)
def test_a_signal_while_lttng_starts_leaves_no_folder(root, built, number):
    daemon = start_daemon(root)
    for pid in daemon:
        os.kill(pid, signal.SIGSTOP)
    recorder = Recorder(root, built, "new/out")
    harness.eventually(lambda: root.processes("session-keeper"))
    recorder.process.send_signal(number)
    for pid in daemon:
        os.kill(pid, signal.SIGCONT)
    recorder.finish(-number)
    assert not (root.home / "new").exists()
    assert sessions(root) == 0


def test_two_recordings_neither_mix_nor_stop_each_other(anyone, built):
    first = Recorder(anyone, built, "first").ready()
    second = Recorder(anyone, built, "second").ready()
    second.cycle()
    first.cycle().finish()
    second.cycle().finish()
    assert not anyone.leftovers()
    first.holds_cycles(1)
    second.holds_cycles(2)


def test_recordings_that_start_and_end_at_once(root, built):
    recorders = [Recorder(root, built, f"out{number}") for number in range(4)]
    for recorder in recorders:
        recorder.process.stdin.write("\n")
        recorder.process.stdin.close()
    for recorder in recorders:
        with recorder.ready().process:
            assert recorder.process.wait(harness.TIMEOUT) == 0
        recorder.holds_cycles()
    assert not root.leftovers()


def test_a_running_daemon_is_left_as_found_also_after_sigkill(anyone, built):
    daemon = start_daemon(anyone)
    Recorder(anyone, built, "out").ready().cycle().finish().holds_cycles()
    assert sessions(anyone) == 0

    killed = Recorder(anyone, built, "killed").ready()
    killed.process.kill()
    killed.finish(-signal.SIGKILL)
    harness.eventually(lambda: not anyone.processes("session-keeper"))
    assert sessions(anyone) == 0
    assert anyone.processes("lttng-sessiond") == daemon


def test_a_daemon_that_we_started_stays_for_another_session(root, built):
    recorder = Recorder(root, built, "out").ready()
    root.run("lttng", "create", "theirs")
    recorder.finish()
    assert sessions(root) == 1


def test_the_tracing_group_uses_roots_daemon(root, built):
    try:
        member = as_nobody(f"--groups={grp.getgrnam('tracing').gr_gid}")
    except KeyError:
        pytest.skip("this machine has no tracing group")
    daemon = start_daemon(root)
    recorder = Recorder(root, built, "out", member).ready()
    assert sessions(root) == 1
    recorder.cycle().finish().holds_cycles()
    assert sessions(root) == 0 and root.processes("lttng-sessiond") == daemon


def test_a_frozen_daemon_sends_auto_to_the_spool(root, built):
    for pid in start_daemon(root):
        os.kill(pid, signal.SIGSTOP)
    done = root.run(built.ckscope, "record", "true")
    assert "with the spool, because LTTng's session daemon does not answer" in done.stderr


def test_a_killed_daemon_does_not_change_the_exit_status(user, built):
    recorder = Recorder(user, built, "out").ready().cycle()
    for pid in user.processes("lttng-sessiond"):
        os.kill(pid, signal.SIGKILL)
    assert "the trace may be incomplete" in recorder.finish().said
    harness.eventually(lambda: not user.leftovers())


@pytest.mark.parametrize("kib_per_cpu, sink", [(4096, "LTTng"), (256, "the spool")])
def test_a_small_dev_shm(root, built, kib_per_cpu, sink):
    size = kib_per_cpu * os.sysconf("SC_NPROCESSORS_CONF")
    root.run("/bin/mount", "-o", f"remount,size={size}k", "/dev/shm")
    done = root.run(built.ckscope, "record", "-o", "out", "--", *built.workload, input="\n")
    assert f"with {sink}" in done.stderr
    assert len(harness.report(root.home / "out")["operations"]) == len(ACTIONS)
