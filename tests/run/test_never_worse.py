"""Whatever fails, the server serves, and one line says why it was slow."""

import contextlib
import os
import random
import shutil
import signal
import socket
import subprocess

import pytest

import harness
from workloads.container import Container

# The starter is the namespace's second process.
STEPS = {
    "warm-up fails": ("--warm-up", "echo no >&2; false", "--warm-up failed: no"),
    "warm-up hangs": ("--warm-up", "sleep 100", "--warm-up did not succeed within 1"),
    "before-snapshot fails": ("--before-snapshot", "false", "--before-snapshot failed"),
    "the server dies": ("--before-snapshot", "kill -9 $CKSCOPE_PID", "no snapshot could be made"),
    "after-restore fails": ("--after-restore", "false", "its restore failed: --after-restore"),
    "dump fails": ("dump", "exit 1", "CRIU's dump failed"),
    "dump is killed": ("dump", "kill -9 $$", "CRIU's dump failed"),
    "restore fails": ("restore", "exit 1", "its restore failed: CRIU's restore failed"),
}


def flags_for(app, where, command):
    if where.startswith("--"):
        return [
            "--ready-timeout=1s" if "sleep" in command else "--ready-timeout=1min",
            where,
            command,
        ]
    app.wrap_criu(f"[ $1 != {where} ] || {command}")
    return []


@pytest.mark.parametrize("step", STEPS)
def test_a_failed_step_is_not_paid_for_twice(app, step):
    where, command, cause = STEPS[step]
    flags = flags_for(app, where, command)
    first = app.once("ordinary", *flags)
    assert len(first.said) == 2 and cause in first.said[1], first.said
    assert not list(app.snapshots.glob("*.*/*/"))
    second = app.once("ordinary", *flags)
    assert second.said == [second.said[0]] and "the last try failed" in second.said[0]
    assert [start["cause"] for start in app.starts()] == ["snapshot_failed", "failed_before"]


def test_a_failure_is_undone_and_then_forgotten(app):
    flags = ["--before-snapshot", app.visit("/sleep"), "--after-restore", app.visit("/wake")]
    app.wrap_criu("[ ! -e broken ] || exit 1")
    app.write("broken", "")
    assert app.once("ordinary", *flags).state["visits"] == ["/sleep", "/wake"]
    (app.folder / "broken").unlink()
    [note] = app.snapshots.glob("*.new")
    assert f"until {note} is removed" in app.once("ordinary", *flags).said[0]
    shutil.rmtree(note)
    app.once("first", *flags)


@pytest.mark.parametrize("where", ["--warm-up", "dump", "restore", "--after-restore"])
def test_the_starter_is_killed(app, where):
    flags = flags_for(app, where, "kill -9 2")
    assert "ended early (Killed)" in app.once("ordinary", *flags).said[-1]
    assert not list(app.snapshots.glob("*.*/*/"))


def test_a_run_that_is_killed_again_and_again_stops_trying(app):
    flags = ["--before-snapshot", "touch reached; sleep 100"]
    for _ in range(2):
        replica = app.launch(*flags)
        harness.eventually((app.folder / "reached").exists)
        tree = replica.descendants()
        replica.close()
        harness.eventually(lambda: not any(os.path.exists(f"/proc/{pid}/fd/0") for pid in tree))
        (app.folder / "reached").unlink()
    assert "was ended before its snapshot was done" in app.once("ordinary", *flags).said[0]


@contextlib.contextmanager
def mounted(point, *how):
    point.mkdir(exist_ok=True)
    harness.run("mount", *how, point)
    try:
        yield
    finally:
        harness.run("umount", "--lazy", point)


def test_each_kind_of_file_is_damaged_on_a_volume_that_is_only_read(app):
    """With CKSCOPE_DAMAGE_ALL=1 it is each file."""
    birth = app.once("first").state["birth"]
    [entry], choice = app.entries, random.Random(24)
    files = sorted(path for path in entry.rglob("*") if path.is_file() and path.stat().st_size)
    kinds = {
        path.parent.name + path.name * (path.parent.name in (entry.name, "snapshot")): path
        for path in choice.sample(files, len(files))
    }
    chosen = files if os.environ.get("CKSCOPE_DAMAGE_ALL") else kinds.values()
    volume, app.snapshots = app.snapshots, app.folder / "read-only"
    with mounted(app.snapshots, "-o", "bind,ro", volume):
        assert app.once("restored").state["birth"] == birth
        for path in chosen:
            whole = path.read_bytes()
            cut = choice.randrange(len(whole))
            flipped = whole[:cut] + bytes([whole[cut] ^ 1]) + whole[cut + 1 :]
            path.write_bytes(choice.choice([flipped, whole[:cut]]))
            replica = app.launch()
            kind, state = replica.wait(), replica.ask()
            assert state["damage"] == [] and state["weights"] == "first" and replica.stop() == 7
            assert (state["birth"] == birth) == (kind == "restored") == (not replica.said), path
            assert len(replica.said) <= 1
            assert kind == "ordinary" or path.parent.name not in ("images", "files"), path
            path.write_bytes(whole)


def test_a_faulty_snapshot_is_set_aside_and_a_sound_one_is_not(app):
    app.once("first", "--per-replica=CKSCOPE_REPLAY_MEMORY")
    [entry] = app.entries
    full = {"CKSCOPE_REPLAY_MEMORY": "4M"}
    replica = app.launch("--per-replica=CKSCOPE_REPLAY_MEMORY", env=full)
    harness.eventually(lambda: replica.said)
    replica.stop()
    assert "an ordinary start, since the restore failed" in replica.said[0]
    with socket.create_server(("127.0.0.1", app.port)):
        replica = app.launch("--ready", "false")
        assert replica.process.wait(harness.TIMEOUT) == 1
    assert "is in use" in replica.said[0] and not (entry / "faulty").exists()

    late = ["--ready", f"! grep -q true $CKSCOPE_REPLICA && {app.visit('/health')}"]
    replica = app.once("ordinary", *late, "--ready-timeout=200ms")
    assert "the restore failed: --ready did not succeed" in replica.said[0]
    assert "--ready did not succeed" in (entry / "faulty").read_text() and not app.entries


def test_a_snapshot_that_others_can_write_is_refused_and_kept(app):
    app.once("first")
    [entry] = app.entries
    harness.run("sh", "-c", f"chgrp -R 2000 {entry}; chmod -R g+w {entry}")
    assert "'chmod -R go-w'" in app.once("ordinary").said[0]
    harness.run("sh", "-c", f"chown -R root: {entry}; chmod -R go-w {entry}")
    app.once("restored")


def test_an_old_instance_that_still_answers_costs_no_later_snapshot(app):
    old = app.start("first", env={"GENERATION": "old"})
    new = app.launch()
    assert new.process.wait(harness.TIMEOUT) == 1
    assert "another process answers --ready" in new.said[0]
    old.stop()
    app.once("first")


def test_no_snapshot_makes_room_for_one_that_is_not_tried(app):
    with mounted(app.snapshots, "-t", "tmpfs", "-o", "size=200m", "tmpfs"):
        app.once("first")
        free = shutil.disk_usage(app.snapshots).free
        harness.run("fallocate", "-l", free - (2 << 20), app.snapshots / "other")
        app.once("ordinary", "--warm-up", "false")
        assert app.entries


@pytest.mark.parametrize("size", ["4k", "300k", "6m"])
def test_a_full_disk(app, size):
    with mounted(app.snapshots, "-t", "tmpfs", "-o", f"size={size}", "tmpfs"):
        replica = app.once("ordinary")
        assert any("No space" in line or "is free" in line for line in replica.said), replica.said
        assert not list(app.snapshots.glob("*.*/*/"))


def test_without_root_criu_or_with_an_inherited_fd(without_own_criu, app):
    unprivileged = ["setpriv", "--bounding-set=-sys_admin"]
    replica = app.start("ordinary", prefix=unprivileged)
    assert replica.said == [replica.said[0]] and "run ckscope as root" in replica.said[0]
    [server] = replica.descendants()[-1:]
    replica.process.send_signal(signal.SIGKILL)
    harness.eventually(lambda: not os.path.exists(f"/proc/{server}/fd/0"))
    os.unlink("/dev/shm/scratch")
    assert "no criu on the PATH" in app.once("ordinary", env={"PATH": "/nowhere"}).said[0]
    with open(os.devnull) as leak:
        fd = leak.fileno()
        replica = app.once("ordinary", pass_fds=[fd], env={"HOLD": f"/dev/fd/{fd}"})
        assert f"inherits fd {fd}" in replica.said[0]
        app.once("first", pass_fds=[fd])


def test_of_several_at_once_one_makes_the_snapshot(app):
    flags = ["--warm-up", "until [ -e go ]; do sleep .01; done"]
    with contextlib.ExitStack() as ending:
        pods = [ending.enter_context(Container(app.folder)) for _ in range(2)]
        replicas = [app.launch(*flags, prefix=pod.command()) for pod in pods]
        harness.eventually(lambda: any(each.ready_file.exists() for each in replicas))
        assert not app.entries
        (app.folder / "go").touch()
        assert sorted(each.wait() for each in replicas) == ["first", "ordinary"]
    assert len(app.entries) == 1
    assert sorted(start["cause"] for start in app.starts()) == ["busy", "no_snapshot"]


def test_the_folder_is_bounded_but_keeps_what_is_in_use(app):
    running = app.start("first")
    [used] = app.entries
    harness.eventually(lambda: len(running.descendants()) == 2)
    os.utime(used, (1, 1))
    for number in range(10):
        (app.snapshots / f"{number:032x}.abcdef/snapshot").mkdir(parents=True)
    stranger = app.write("snapshots/notes/snapshot", "not ours")
    old = app.write("snapshots/spool/old.spool", "")
    subprocess.run(["fallocate", "-l", "257M", old], check=True)
    os.utime(old, (1, 1))

    app.command = ["sleep", "100"]
    other = app.launch("--ready", "true")
    other.wait()
    harness.eventually(lambda: not old.exists())
    assert stranger.exists() and used in app.entries and len(app.entries) == 8 + 2
