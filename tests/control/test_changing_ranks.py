"""A rank that starts or ends during a command."""

import os
import signal

import pytest

import harness
from workloads import footprint
from workloads.program import python
from workloads.whole import act, ranks_of, refusal, start, states

SLOW_LOCK_MS = 60_000

# The second rank starts once the pipe `go` is opened. The first has the conversation. No brief
# process may poll here: LeakSanitizer traces it at its end, as a debugger would.
LATE_RANK = """
mkfifo go
(: <go; sleep 1000 | "$@" >late) </dev/null >/dev/null &
"$@"
"""
START_IT = "until [ -s {0}/late ]; do : <>{0}/go; sleep 0.02; done"


@pytest.fixture
def growing(rig, serve, store):
    """`serve` adopts the orphans."""
    command = ["sh", "-c", LATE_RANK, "sh", *python("workloads.memory_server", 4)]
    servers = []

    def begin(**env):
        servers.append(rig.start("server", command, CKSCOPE_STORE=store, **env).ready())
        return servers[-1]

    yield begin
    for server in servers:
        os.killpg(server.process.pid, signal.SIGKILL)


def tree_states(server):
    return [rank["state"] for rank in act("status", server.process.pid)["ranks"]]


def await_action(rig, action, count=1):
    def has_begun():
        if harness.ckscope("report", rig.trace, status=None).returncode != 0:
            return False
        return [each["action"] for each in harness.report(rig.trace)["operations"]].count(
            action
        ) >= count

    harness.eventually(has_begun)


def end(pid):
    os.kill(pid, signal.SIGKILL)
    harness.eventually(lambda: not footprint.restore_threads(pid))


def test_a_rank_that_starts_during_a_suspend(rig, growing, store):
    server = growing(CKSCOPE_REPLAY_LOCK_WAIT_MS=3000)
    with start("suspend", server.process.pid) as command:
        await_action(rig, "lock")
        command.send_signal(signal.SIGSTOP)
        harness.run("sh", "-c", START_IT.format(rig.folder))
        command.send_signal(signal.SIGCONT)
        line = command.communicate()[1]
    assert command.returncode == 1
    assert "began to use CUDA meanwhile" in line and "every rank is as it was" in line
    assert tree_states(server) == ["running"] * 2 and not list(store.iterdir())
    act("suspend", server.process.pid)
    assert tree_states(server) == ["checkpointed"] * 2


@pytest.mark.parametrize("when", ["before its checks", "as CRIU starts"])
def test_a_rank_that_starts_during_a_snapshot(rig, growing, criu, fake_criu, store, folder, when):
    server, start_it, options = growing(), START_IT.format(rig.folder), []
    if when == "as CRIU starts":
        fake_criu(f'case " $* " in *" dump "*) {start_it};; esac; exec {criu} "$@"')
    else:
        options = ["--before-snapshot", start_it]
    line = refusal("snapshot", server.process.pid, "--to", folder / "snapshot", *options)
    assert "began to use CUDA meanwhile" in line
    assert tree_states(server) == ["running"] * 2 and server.ask("damage") == []
    assert not list(folder.glob("snapshot*")) and not list(store.iterdir())


def test_a_rank_that_starts_during_a_resume_runs_as_asked(rig, growing):
    server = growing()
    act("suspend", server.process.pid)
    act("resume", server.process.pid, "--ready", START_IT.format(rig.folder))
    assert tree_states(server) == ["running"] * 2


def test_a_rank_that_ends_after_its_own_checkpoint(rig, serve, store):
    server = serve(odd={"LOCK_WAIT_MS": 3000}, CKSCOPE_STORE=store)
    (early,) = {rank["pid"] for rank in ranks_of(server)} - {server.odd_pid}
    act("suspend", early)
    with start("suspend", server.pid) as command:
        await_action(rig, "lock", 2)
        command.send_signal(signal.SIGSTOP)
        end(early)
        command.send_signal(signal.SIGCONT)
        line = command.communicate()[1]
    assert command.returncode == 1 and f"pid {early} (python3) ended meanwhile" in line
    assert f"pid {early} is gone" in line and f"pid {server.odd_pid} is running" in line
    assert states(server) == ["running"] and not list(store.iterdir())


def test_a_rank_that_ends_while_another_fails_is_not_said_to_be_as_it_was(rig, serve):
    server = serve(odd={"LOCK_WAIT_MS": SLOW_LOCK_MS})
    (early,) = {rank["pid"] for rank in ranks_of(server)} - {server.odd_pid}
    act("suspend", early)
    with start("suspend", server.pid, "--timeout", "3s") as command:
        await_action(rig, "lock", 2)
        command.send_signal(signal.SIGSTOP)
        end(early)
        command.send_signal(signal.SIGCONT)
        line = command.communicate()[1]
    assert f"pid {early} is gone" in line and "as it was" not in line


def test_a_rank_that_ends_in_its_restore(rig, serve, store):
    server = serve(odd={"HANG": "copy-in"}, CKSCOPE_STORE=store)
    (other,) = {rank["pid"] for rank in ranks_of(server)} - {server.odd_pid}
    act("suspend", server.pid)
    with start("resume", server.pid) as command:
        await_action(rig, "restore", 2)
        end(server.odd_pid)
        line = command.communicate()[1]
    assert f"pid {server.odd_pid} is gone" in line and f"pid {other} is checkpointed" in line
    act("resume", server.pid)


def test_a_rank_that_ends_before_the_server_is_ready(serve):
    server = serve()
    victim, other = (rank["pid"] for rank in ranks_of(server))
    act("suspend", server.pid)
    ready = f"kill -9 {victim}; while grep -q ^cuda /proc/{victim}/task/*/comm; do sleep 0.02; done"
    line = refusal("resume", server.pid, "--ready", ready)
    assert f"pid {victim} (python3) ended after its unlock" in line
    assert f"pid {other} is running" in line and states(server) == ["running"]
