"""Plain swaps leave no file, and no image loses its file."""

import contextlib
import os
import shutil
import signal

import pytest

import harness
from workloads import footprint
from workloads.criu import Criu
from workloads.program import perform
from workloads.swapping import check_image_keeps_its_file, check_plain_swaps
from workloads.troubles import doctor, stopped
from workloads.whole import act, ranks_of, refusal, start

HUGE_GPU = {"CKSCOPE_REPLAY_MEMORY": "100T"}
SWAPS = 5

on_tmpfs = pytest.mark.parametrize("store", ["tmpfs"], indirect=True)


@pytest.fixture
def criu(criu_path, monkeypatch, folder):
    monkeypatch.setenv("PATH", criu_path)
    with contextlib.closing(Criu(True, folder / "images", logs=folder)) as made:
        yield made


def pause(server):
    """As a dump does, as far as the process can tell."""
    (thread,) = footprint.restore_threads(server.pid)

    def sleeps():
        with open(f"/proc/{server.pid}/task/{thread}/wchan") as where:
            return "poll" in where.read()

    harness.eventually(sleeps)
    with stopped(server):
        pass
    harness.eventually(sleeps)


def swap_with_a_pause(rig, server, store):
    """Returns the file that this leaves."""
    caller, before = rig.caller(traced=False), set(store.iterdir())
    perform(caller, server.pid, "lock", "checkpoint")
    pause(server)
    perform(caller, server.pid, "restore", "unlock")
    (file,) = set(store.iterdir()) - before
    return file


@pytest.mark.parametrize("way", ["toggle", "actions", "itself"])
def test_plain_swaps_leave_no_file(rig, store, way):
    server = rig.server(CKSCOPE_STORE=store, CKSCOPE_REPLAY_BUFFERS=2)
    caller = server if way == "itself" else rig.caller("cuda-checkpoint", traced=False)
    check_plain_swaps(server, caller, store, way == "toggle", SWAPS)
    harness.eventually(lambda: str(store) not in str(footprint.mapped_files(server.pid)))


@on_tmpfs
def test_swaps_without_an_unlock_leave_one_file(rig, store):
    server, caller = rig.server(CKSCOPE_STORE=store), rig.caller()
    perform(caller, server.pid, "lock", *["checkpoint", "restore"] * SWAPS)
    assert len(list(store.iterdir())) == 1


@on_tmpfs
def test_an_action_in_the_wrong_state_neither_hides_a_stop_nor_counts_as_one(rig, store):
    server, caller = rig.server(CKSCOPE_STORE=store), rig.caller()
    for pauses in 0, 1:
        perform(caller, server.pid, "lock", "checkpoint")
        if pauses:
            pause(server)
        assert caller.ask("checkpoint", server.pid)["result"] != 0
        perform(caller, server.pid, "restore", "unlock")
        assert len(list(store.iterdir())) == pauses


@on_tmpfs
def test_a_file_with_a_second_link_keeps_both(rig, store):
    server, caller = rig.server(CKSCOPE_STORE=store), rig.caller()
    perform(caller, server.pid, "lock", "checkpoint")
    (file,) = store.iterdir()
    os.link(file, store / "link")
    perform(caller, server.pid, "restore", "unlock")
    assert file.exists()


@on_tmpfs
@pytest.mark.parametrize("way", ["toggle", "suspend"])
def test_an_image_keeps_its_file(rig, criu, store, way):
    server, caller = rig.server(CKSCOPE_STORE=store), rig.caller("cuda-checkpoint", traced=False)
    check_image_keeps_its_file(server, caller, criu, store, way)


@on_tmpfs
def test_kept_files_are_named_and_those_in_use_are_not(rig, store):
    server = rig.server(CKSCOPE_STORE=store)
    reuser = rig.server(CKSCOPE_STORE=store, CKSCOPE_STORE_REUSE=1)
    perform(rig.caller(), reuser.pid)
    kept = swap_with_a_pause(rig, server, store)
    act("suspend", server.pid)
    assert len(list(store.iterdir())) == 3

    (rank,) = ranks_of(server)
    assert rank["kept_store_files"] == [{"path": str(kept), "bytes": kept.stat().st_blocks * 512}]
    assert ranks_of(reuser)[0]["kept_store_files"] == []
    assert f"{kept} is kept" in harness.ckscope("status", server.pid).stdout
    said = doctor(rig, server.pid)["store files"]
    assert said.startswith("warning: 1 old store file takes") and kept.name in said

    kept.unlink()
    assert "store files" not in doctor(rig, server.pid)
    act("resume", server.pid)
    assert server.ask("damage") == []


@on_tmpfs
def test_a_refusal_for_room_names_the_files_of_a_server_that_has_ended(rig, store):
    earlier = rig.server(CKSCOPE_STORE=store)
    kept = min(swap_with_a_pause(rig, earlier, store) for _ in range(4))
    assert earlier.finish() == 0
    server = rig.server(CKSCOPE_STORE=store, **HUGE_GPU)
    server.ask("allocate_cache", 50 << 20)
    line = refusal("suspend", server.pid, env=HUGE_GPU)
    assert "of host memory" in line and "4 old store files take" in line
    assert f"{kept}, " in line and " and 1 more, so delete" in line


@on_tmpfs
def test_resume_leaves_no_file_without_the_notes_of_suspend(rig, store):
    """They are in the runtime folder of whoever suspended, which another user does not read."""
    server = rig.server(CKSCOPE_STORE=store)
    if os.getuid() != 0:
        pytest.skip("a /run of its own needs root")
    own_run = 'mount -t tmpfs tmpfs /run && exec "$@"'
    harness.run(
        "unshare", "--mount", "sh", "-c", own_run, "sh", harness.CKSCOPE, "suspend", server.pid
    )
    assert len(list(store.iterdir())) == 1
    assert not harness.ckscope("resume", server.pid).stderr
    assert not list(store.iterdir())


@on_tmpfs
@pytest.mark.parametrize("mishap", ["killed", "timeout"])
def test_resume_leaves_no_file_of_a_suspend_that_did_not_see_its_end(rig, store, mishap):
    server = rig.server(128, CKSCOPE_STORE=store)
    with start("suspend", server.pid, "--timeout", "2s") as command:
        while str(store) not in str(footprint.open_files(server.pid)):
            assert command.poll() is None
        with stopped(server):
            if mishap == "killed":
                command.kill()
            command.communicate()
    assert command.returncode == (-signal.SIGKILL if mishap == "killed" else 1)
    act("resume", server.pid)
    assert not list(store.iterdir()) and server.ask("damage") == []


@on_tmpfs
def test_resume_deletes_the_file_of_a_server_that_was_paused_once(rig, store):
    server = rig.server(CKSCOPE_STORE=store)
    act("suspend", server.pid)
    pause(server)
    assert not harness.ckscope("resume", server.pid).stderr
    assert not list(store.iterdir())


@on_tmpfs
def test_resume_keeps_the_file_after_a_stop_that_another_caller_ended(rig, store):
    """A dump that catches the thread as a caller wakes it looks just the same."""
    server = rig.server(CKSCOPE_STORE=store)
    act("suspend", server.pid)
    (file,) = store.iterdir()
    pause(server)
    ranks_of(server)
    assert f"{file} is kept" in harness.ckscope("resume", server.pid).stderr
    assert file.exists()


@on_tmpfs
def test_snapshot_names_the_file_of_anothers_checkpoint(rig, criu, store, folder):
    server = rig.server(CKSCOPE_STORE=store)
    perform(rig.caller(traced=False), server.pid, "lock", "checkpoint")
    (file,) = store.iterdir()
    done = harness.ckscope("snapshot", server.pid, "--to", folder / "snapshot")
    assert f"{file} is kept" in done.stderr and file.exists()


@on_tmpfs
def test_our_own_snapshot_does_not_make_resume_keep_the_file(rig, criu, store, folder):
    server = rig.server(CKSCOPE_STORE=store)
    act("suspend", server.pid)
    act("snapshot", server.pid, "--to", folder / "snapshot", "--leave-running")
    shutil.rmtree(folder / "snapshot")
    act("resume", server.pid)
    assert not list(store.iterdir())
