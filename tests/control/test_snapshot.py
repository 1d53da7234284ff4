"""snapshot and restore, with real CRIU."""

import fcntl
import hashlib
import json
import os
import re
import shutil
import signal
import stat
from pathlib import Path

import pytest

import harness
from cli.account import NOBODY, open_folder
from workloads.criu import kill, reap
from workloads.folders import tmpfs_folder
from workloads.whole import act, ranks_of, refusal, stage_names, start, states

pytestmark = pytest.mark.usefixtures("criu")

CAP_SYS_RESOURCE = 24


@pytest.fixture
def snapshot(folder):
    return folder / "snapshot"


def take(server, snapshot, *options):
    report = act("snapshot", server.pid, "--to", snapshot, *options)
    reap(server)
    return report


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def digests(folder):
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in files_in(folder)}


def is_running(server):
    return Path(f"/proc/{server.pid}").exists()


@pytest.mark.parametrize("mode", ["no preload", "stock", "store"])
def test_a_snapshot_is_moved_and_restored_again_and_again(serve, store, snapshot, folder, mode):
    server = serve(traced=mode != "no preload", CKSCOPE_STORE=store if mode == "store" else "")
    server.ask("fill", 7)
    report = take(server, snapshot)
    assert {"gpu_checkpoint", "criu_dump", "save"} <= set(stage_names(report))
    assert not is_running(server) and not list(store.iterdir())

    copy = shutil.copytree(snapshot, folder / "else where")
    shutil.rmtree(snapshot)
    store.rmdir()
    before = digests(copy)
    for _ in range(3):
        report = act("restore", copy, "--ready", "true")
        assert {"criu_memory", "gpu_restore", "ready"} <= set(stage_names(report))
        assert len(report["operations"]) == (0 if mode == "no preload" else 4)
        assert server.ask("damage") == [[], []]
        assert not store.exists() or not list(store.iterdir())
        kill(server)
    assert digests(copy) == before and not list((folder / "tmp").glob("ckscope-??????"))


def test_a_restored_server_is_as_it_was_and_can_be_saved_again(serve, store, snapshot, folder):
    def signals():
        return re.findall("Sig(?:Ign|Blk|Cgt).*", Path(f"/proc/{server.pid}/status").read_text())

    server = serve(CKSCOPE_STORE=store)
    before = signals(), sorted(os.listdir(f"/proc/{server.pid}/fd"))
    take(server, snapshot)
    act("restore", snapshot)
    assert (signals(), sorted(os.listdir(f"/proc/{server.pid}/fd"))) == before
    shutil.rmtree(snapshot)
    server.ask("fill", 2)
    take(server, folder / "second")
    act("restore", folder / "second")
    assert server.ask("damage") == [[], []]


def test_the_link_to_a_store_file_stays_while_another_restore_needs_it(serve, store, snapshot):
    server = serve(1, CKSCOPE_STORE=store)
    take(server, snapshot)
    (file,) = (snapshot / "store").iterdir()
    with file.open() as other_restore:
        fcntl.flock(other_restore, fcntl.LOCK_SH)
        act("restore", snapshot)
    assert (store / file.name).samefile(file)
    kill(server)
    act("restore", snapshot)
    assert not list(store.iterdir())


def test_a_host_that_lacks_the_spool_gets_the_whole_timeline(rig, serve, snapshot):
    server = serve()
    take(server, snapshot)
    shutil.rmtree(rig.trace)
    for report in act("restore", snapshot), harness.report(rig.trace):
        assert "criu_memory" in stage_names(report) and len(report["operations"]) == 4


def test_it_is_private_and_links_the_store_files(serve, store, snapshot):
    server = serve(1, CKSCOPE_STORE=store)
    act("suspend", server.pid)
    (file,) = store.iterdir()
    act("snapshot", server.pid, "--to", snapshot, "--leave-running")
    assert states(server) == ["checkpointed"]
    assert (snapshot / "store" / file.name).samefile(file)
    for path in [snapshot, *snapshot.rglob("*")]:
        assert not path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO), path


def test_a_store_on_another_file_system_is_copied_with_its_holes(serve, snapshot):
    with tmpfs_folder(64 << 20) as store:
        server = serve(1, CKSCOPE_STORE=store)
        take(server, snapshot)
        (copy,) = (snapshot / "store").iterdir()
        assert copy.stat().st_blocks * 512 < copy.stat().st_size - (4 << 20)
        act("restore", snapshot)
        assert server.ask("damage") == [[]]


@pytest.mark.parametrize("reuse", [0, 1])
def test_a_server_that_was_left_running_does_not_spoil_its_snapshot(serve, store, snapshot, reuse):
    server = serve(module="control.habits", CKSCOPE_STORE=store, CKSCOPE_STORE_REUSE=reuse)
    act("snapshot", server.pid, "--to", snapshot, "--leave-running")
    assert len(list(store.iterdir())) == 2 * reuse
    server.ask("fill", 2)
    server.ask("say", "before")
    act("suspend", server.pid)
    assert f"needs pid {server.pid}, which is in use" in refusal("restore", snapshot)
    kill(server)
    act("restore", snapshot)
    assert server.ask("damage") == [[], []]
    server.ask("say", "after")
    assert re.findall("before|after", server.log.read_text()) == ["before"] * 2 + ["after"] * 2


@pytest.mark.parametrize("when", ["before the snapshot", "after it", "removed"])
def test_ckscope_is_upgraded(serve, store, snapshot, folder, when):
    def upgrade():
        for name in ("libckscope.so", "ckscope/unwind.so"):
            (lib / name).unlink()
            if when != "removed":
                shutil.copy(harness.PRIVATE / "sink-lttng.so", lib / name)

    lib = folder / "lib"
    (lib / "ckscope").mkdir(parents=True)
    shutil.copy(harness.PRELOAD, lib)
    shutil.copy(harness.PRIVATE / "unwind.so", lib / "ckscope")
    server = serve(1, LD_PRELOAD=lib / "libckscope.so", CKSCOPE_STORE=store)
    if when == "before the snapshot":
        upgrade()
    take(server, snapshot)
    if when != "before the snapshot":
        upgrade()
    act("restore", snapshot)
    assert server.ask("damage") == [[]] and ranks_of(server)[0]["mode"] == "store"

    take(server, folder / "second")
    shutil.rmtree(snapshot)
    act("restore", folder / "second")
    assert server.ask("damage") == [[]]


def test_a_server_of_another_user():
    capabilities = re.search(r"CapEff:\s*(\w+)", Path("/proc/self/status").read_text())[1]
    if not int(capabilities, 16) >> CAP_SYS_RESOURCE & 1:
        pytest.skip("CRIU needs CAP_SYS_RESOURCE for that")
    with open_folder() as home:
        for name in ("store", "spool"):
            (home / name).mkdir()
            os.chown(home / name, NOBODY, NOBODY)
        lib = shutil.copytree(harness.PRELOAD.parent, home / "lib", symlinks=True)
        settings = f"LD_PRELOAD={lib}/libckscope.so CKSCOPE_STORE=store CKSCOPE_SPOOL=spool"
        script = f"""
            setsid setpriv --reuid {NOBODY} --regid {NOBODY} --clear-groups env {settings} \
                {lib}/ckscope/probe-target --replay --size 4M </dev/null >log 2>&1 &
            until [ -s log ]; do sleep 0.05; done
            "$0" snapshot $! --to snapshot; wait
            cp -r snapshot copy; rm -r snapshot store
            "$0" restore copy; "$0" status $!
        """
        assert "1 rank: running" in in_new_container(script, home)


def in_new_container(script, folder):
    """Its pids start at 1, and all of them end with the script."""
    unshare = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]
    return harness.run(*unshare, "sh", "-ec", script, harness.CKSCOPE, cwd=folder).stdout


def test_in_a_new_container_ckscope_does_not_take_the_servers_pids(folder):
    target = f"{harness.PRIVATE}/probe-target --replay --size 4M"
    save = f"""
        /bin/true; setsid {target} </dev/null >log 2>&1 &
        until [ -s log ]; do sleep 0.05; done
        "$0" snapshot $! --to snapshot
    """
    in_new_container(save, folder)
    assert json.loads((folder / "snapshot/manifest.json").read_text())["ids"][0] == 3
    assert "1 rank: running" in in_new_container('"$0" restore snapshot; "$0" status 3', folder)


def test_another_container_leaves_what_is_known_of_a_suspended_server(serve, folder):
    server = serve(1)
    act("suspend", server.pid)
    script = f"""
        setsid {harness.PRIVATE}/probe-target --replay --size 4M </dev/null >log 2>&1 &
        until [ -s log ]; do sleep 0.05; done
        "$0" suspend $!
    """
    in_new_container(script, folder)
    assert ranks_of(server)[0]["gpu_memory"]


def test_a_tree_with_a_pid_namespace_of_its_own_gets_new_pids(folder):
    script = f"""
        unshare --pid --fork setsid {harness.PRIVATE}/probe-target --replay --size 4M \
            </dev/null >log 2>&1 &
        until [ -s log ]; do sleep 0.05; done
        "$0" snapshot $(cat /proc/$!/task/$!/children) --to snapshot
        "$0" restore snapshot --ready 'echo $CKSCOPE_PID >pid'
        "$0" status $(cat pid)
    """
    assert "1 rank: running" in in_new_container(script, folder)
    assert not json.loads((folder / "snapshot/manifest.json").read_text())["ids"]


def test_a_server_that_crius_configuration_spares_runs_on(serve, store, snapshot, folder):
    (folder / "criu.conf").write_text("leave-running\n")
    server = serve(CKSCOPE_STORE=store)
    act("snapshot", server.pid, "--to", snapshot, env={"CRIU_CONFIG_FILE": folder / "criu.conf"})
    assert states(server) == ["running", "running"] and server.ask("damage") == [[], []]


@pytest.mark.parametrize("option", ["--tcp-close", "--tcp-clo"])
def test_criu_options_that_a_restore_needs_are_remembered(serve, snapshot, option):
    server = serve(1, module="control.habits")
    server.ask("connect")
    take(server, snapshot, "--", option)
    act("restore", snapshot)
    assert server.ask("damage") == [[]]


def test_a_failed_dump_leaves_the_server_running(serve, store, snapshot, folder):
    server = serve(module="control.habits", CKSCOPE_STORE=store)
    server.ask("connect")
    line = refusal("snapshot", server.pid, "--to", snapshot, "--", "--no-tcp-established")
    assert "an open TCP connection" in line and "every rank is as it was" in line
    assert "Error" in Path(re.search(r"\(log: (.*?)\)", line)[1]).read_text()
    assert server.ask("damage") == [[], []]
    assert not list(folder.glob("snapshot*")) and not list(store.iterdir())


@pytest.mark.parametrize("options", ["", "-- --shell-job"])
def test_a_shells_job_on_a_terminal(folder, options):
    (folder / "job").write_text(
        f"""
        {harness.PRIVATE}/probe-target --replay --size 4M >log &
        until [ -s log ]; do sleep 0.05; done
        {harness.CKSCOPE} snapshot $! --to snapshot {options} && wait
        script -qec "tty >new; {harness.CKSCOPE} restore snapshot && readlink /proc/$!/fd/2 >has \\
            && {harness.CKSCOPE} status $!" /dev/null
        """
    )
    shown = in_new_container("script -qec 'sh -m job' /dev/null </dev/null", folder)
    assert "1 rank: running" in shown
    assert (folder / "has").read_text() == (folder / "new").read_text()


def with_script(folder, hook, command):
    """CRIU's options for running a command at that hook, before ckscope hears of it."""
    script = folder / "script"
    script.write_text(f'#!/bin/sh\n[ "$CRTOOLS_SCRIPT_ACTION" != {hook} ] || {command}\n')
    script.chmod(0o755)
    return "--", "--action-script", script


# CRIU's parent, or nothing once CRIU is an orphan: whoever adopted it must not get our signals.
COMMAND_PID = "$(ps -o pid=,comm= $(ps -o ppid= $PPID) | sed -n 's/ ckscope$//p')"
PRESS_CTRL_C = f"kill -TERM {COMMAND_PID} $PPID"


@pytest.mark.parametrize("mishap", ["taken", "interrupted"])
def test_the_server_outlives_a_mishap_at_the_last_moment(serve, snapshot, folder, mishap):
    server = serve()
    command, status = (f"mkdir -p {snapshot}/mine", 1) if mishap == "taken" else (PRESS_CTRL_C, -15)
    options = with_script(folder, "post-dump", command)
    refusal("snapshot", server.pid, "--to", snapshot, *options, status=status)
    assert server.ask("damage") == [[], []]
    assert not any(files_in(each) for each in folder.glob("snapshot*"))


@pytest.mark.parametrize("number, hook", [("SIGINT", "post-dump"), ("SIGKILL", "pre-dump")])
def test_a_command_that_is_ended_at_once_leaves_no_folder(serve, snapshot, folder, number, hook):
    server = serve(CKSCOPE_TRACE=0)  # so that the command's own trace is in a temporary folder
    insist = f"(ckscope={COMMAND_PID}; while kill -{number[3:]} $ckscope; do sleep .2; done)"
    options = with_script(folder, hook, f"{insist}; true")
    with start("snapshot", server.pid, "--to", snapshot, *options) as command:
        assert command.wait() == -signal.Signals[number]
        command.communicate()  # until CRIU, which has its stderr, has let go of the server
    harness.eventually(lambda: not list(folder.glob("snapshot*")), timeout=30)
    harness.eventually(lambda: not list(folder.glob("tmp/*/*.spool")), timeout=30)
    act("resume", server.pid)
    assert server.ask("damage") == [[], []]


@pytest.mark.parametrize("hook", ["post-restore", "post-resume"])
def test_an_interrupted_restore_leaves_no_process(serve, store, snapshot, folder, hook):
    server = serve(CKSCOPE_STORE=store)
    take(server, snapshot)
    options = with_script(folder, hook, PRESS_CTRL_C)
    assert "interrupted" in refusal("restore", snapshot, *options, status=-15)
    assert not is_running(server) and not list(store.iterdir())
    act("restore", snapshot)


def test_a_restore_that_fails_on_the_gpu_leaves_no_process(serve, snapshot):
    server = serve(odd={"FAIL": "restore"})
    take(server, snapshot)
    assert f"restore of pid {server.odd_pid} " in refusal("restore", snapshot)
    assert not is_running(server)


@pytest.mark.parametrize("change", ["size", "build id"])
def test_a_changed_library(serve, snapshot, folder, change):
    library = Path(shutil.copy(harness.TEST_PROGRAMS / "fake-nvml/libnvidia-ml.so.1", folder))
    server = serve(1, module="control.habits")
    server.ask("load", library)
    take(server, snapshot)
    content = bytearray(library.read_bytes())
    content[content.index(b"\x14\0\0\0\x03\0\0\0GNU\0") + 12] ^= 1
    library.write_bytes(content + b"\0" * (change == "size"))
    assert f"{library} has changed since the snapshot" in refusal("restore", snapshot)
