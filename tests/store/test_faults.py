"""Each row of the table of faults in docs/store.md, as a server and its caller meet it."""

import os
import resource
import signal
import subprocess

import pytest

import harness
from workloads import footprint
from workloads.program import perform

FILE_NOT_FOUND = 301
ENDING_STATUS = 74
DATA_OFFSET = 2 << 20


def only_line(server):
    (line,) = server.log.read_text().splitlines()
    return line


def check_that_it_stays_in_memory(rig, server, problem):
    perform(rig.caller(traced=False), server.pid)
    assert server.ask("damage") == []
    assert "stay in memory" in only_line(server)
    report = rig.report()
    stores = [each["store"] for each in report["operations"][1:3]]
    assert [(each["state"], each["problem"]) for each in stores] == [("memory", problem)] * 2
    assert "store_in_memory" in [finding["id"] for finding in report["findings"]]
    return stores[0]


@pytest.mark.parametrize("name", ["missing", "a file"])
def test_without_a_folder_the_checkpoint_stays_in_memory(rig, name):
    (rig.folder / "a file").touch()
    server = rig.server(CKSCOPE_STORE=rig.folder / name)
    check_that_it_stays_in_memory(rig, server, "cannot_create")


def test_a_limit_on_file_size_raises_no_signal(rig, store):
    server = rig.server(CKSCOPE_STORE=store)
    server.ask("default_signal", int(signal.SIGXFSZ))
    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (4 << 20, 4 << 20))
    check_that_it_stays_in_memory(rig, server, "no_room")
    assert not list(store.iterdir())


@pytest.fixture
def small_folder(request, tmp_path):
    point, image = tmp_path / "small", tmp_path / "image"
    point.mkdir()
    if request.param == "tmpfs":
        source = ["-t", "tmpfs", "-o", "size=16M", "tmpfs"]
    else:
        harness.run("mkfs.ext4", "-q", "-b", 4096, image, "24M")
        source = ["-o", "loop", image]
    if subprocess.run(["mount", *source, point], capture_output=True).returncode != 0:
        pytest.skip(f"cannot mount a small {request.param} here")
    yield point
    harness.run("umount", "--lazy", point)


@pytest.mark.parametrize("small_folder", ["tmpfs"], indirect=True)
def test_a_tmpfs_that_fills_up_raises_no_signal_and_is_emptied_again(rig, small_folder):
    server = rig.server(48, CKSCOPE_STORE=small_folder)
    check_that_it_stays_in_memory(rig, server, "no_room")
    assert not list(small_folder.iterdir())


@pytest.mark.parametrize("small_folder", ["tmpfs"], indirect=True)
def test_a_sparse_copy_restores_from_a_full_tmpfs(rig, store, small_folder):
    server, caller = rig.server(8, CKSCOPE_STORE=store), rig.caller(traced=False)
    perform(caller, server.pid, "lock", "checkpoint")
    (file,) = store.iterdir()
    harness.run("cp", "--sparse=always", file, small_folder / "copy")
    file.unlink()
    file.symlink_to(small_folder / "copy")
    with pytest.raises(OSError, match="No space"):
        (small_folder / "filler").write_bytes(bytes(16 << 20))
    perform(caller, server.pid, "restore", "unlock")
    assert server.ask("damage") == []


@pytest.mark.parametrize("small_folder", ["disk"], indirect=True)
def test_a_disk_that_fills_up_keeps_what_it_took(rig, small_folder):
    server = rig.server(48, CKSCOPE_STORE=small_folder)
    stored = check_that_it_stays_in_memory(rig, server, "no_room")
    assert stored["written_bytes"] > 0 and 0 < stored["memory_bytes"] < stored["bytes"]


def overwrite(file, offset):
    with file.open("r+b") as opened:
        opened.seek(offset)
        opened.write(b"damage")


def swap(file, other):
    file.write_bytes(other.read_bytes())


HARMS = {
    "missing": lambda file, other: file.unlink(),
    "short": lambda file, other: os.truncate(file, DATA_OFFSET + 1),
    "unreadable": lambda file, other: (file.unlink(), file.symlink_to(file)),
    "other_checkpoint": swap,
    "damaged_index": lambda file, other: overwrite(file, 4096),
}


@pytest.mark.parametrize("problem", HARMS)
def test_a_bad_file_is_refused_and_a_retry_works(rig, store, problem):
    server, caller = rig.server(CKSCOPE_STORE=store), rig.caller(traced=False)
    perform(caller, server.pid, "lock", "checkpoint")
    (other,) = store.iterdir()
    os.link(other, store / "link")  # which keeps it
    perform(caller, server.pid, "restore", "unlock")
    (store / "link").unlink()
    perform(caller, server.pid, "lock", "checkpoint")
    (file,) = set(store.iterdir()) - {other}
    good = file.read_bytes()

    HARMS[problem](file, other)
    assert caller.ask("restore", server.pid)["result"] == FILE_NOT_FOUND
    assert f"refusing to restore from {file}" in only_line(server)
    refused = rig.report()["operations"][-1]
    assert (refused["store"]["state"], refused["store"]["problem"]) == ("refused", problem)
    assert refused["bytes"] == 0

    file.unlink(missing_ok=True)
    file.write_bytes(good)
    perform(caller, server.pid, "restore", "unlock")
    assert server.ask("damage") == []


def test_a_toggle_is_refused_too_and_so_is_all_when_one_of_several_files_is_gone(rig, store):
    server = rig.server(CKSCOPE_STORE=store, CKSCOPE_REPLAY_BUFFERS=3)
    program = [rig.site.cuda_checkpoint(), "--pid", server.pid]
    rig.run(*program, "--toggle")
    file = sorted(store.iterdir())[1]
    file.rename(store / "away")
    assert rig.run(*program, "--toggle", status=None).returncode != 0
    assert rig.run(*program, "--get-state").stdout == "checkpointed\n"
    assert not any(str(store) in path for path in footprint.open_files(server.pid))

    (store / "away").rename(file)
    rig.run(*program, "--toggle")
    assert server.ask("damage") == []


def test_damaged_data_ends_the_process_with_one_line(rig, store):
    server, caller = rig.server(CKSCOPE_STORE=store), rig.caller(traced=False)
    perform(caller, server.pid, "lock", "checkpoint")
    (file,) = store.iterdir()
    overwrite(file, file.read_bytes().index(b"\xff", DATA_OFFSET))  # zeros are never read
    assert caller.ask("restore", server.pid)["result"] != 0
    assert server.process.wait(harness.TIMEOUT) == ENDING_STATUS
    assert f"wrong bytes from {file}" in only_line(server)
    assert rig.report()["operations"][-1]["store"]["problem"] == "damaged_data"


def start_and_hang(rig, store, place, *before):
    server = rig.server(24, CKSCOPE_STORE=store, CKSCOPE_REPLAY_HANG=place)
    caller = rig.caller(traced=False)
    perform(caller, server.pid, *before)
    caller.send("checkpoint" if place == "copy-out" else "restore", server.pid)
    harness.eventually(
        lambda: any(each["bytes"] for each in rig.report()["operations"][len(before) :])
    )
    return server


def test_a_process_killed_in_mid_checkpoint_leaves_no_file(rig, store):
    server = start_and_hang(rig, store, "copy-out", "lock")
    assert any(str(store) in path for path in footprint.open_files(server.pid))
    server.process.kill()
    server.process.wait()
    assert not list(store.iterdir())


@pytest.mark.parametrize("store", ["tmpfs"], indirect=True)
def test_a_mapped_file_cannot_be_cut_under_a_restore(rig, store):
    server = start_and_hang(rig, store, "copy-in", "lock", "checkpoint")
    (file,) = store.iterdir()
    with pytest.raises(BlockingIOError):
        os.open(file, os.O_WRONLY | os.O_TRUNC | os.O_NONBLOCK)
    assert server.ask("default_signal", int(signal.SIGIO)) is None  # SIGIO would have ended it
    server.process.kill()
