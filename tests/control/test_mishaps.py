"""A snapshot that succeeds can be restored, and a restore that fails leaves nothing."""

import contextlib
import fcntl
import hashlib
import json
import os
import random
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import harness
from control.pods import at_hook, wrap_criu

STORE_DATA = 2 << 20


def digests(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in files}


def processes(pod):
    names = []
    for entry in filter(str.isdigit, os.listdir(pod.path("/proc"))):
        with contextlib.suppress(ProcessLookupError, FileNotFoundError):  # it has just ended
            names.append(pod.path(f"/proc/{entry}/comm").read_text().strip())
    return [name for name in names if name != "ckscope-helper"]


def test_a_rank_that_dies_as_criu_starts(pod, folder):
    setup = """
        import subprocess
        code = 'from workloads.memory_server import *; Memory(4); print(); signal.pause()'
        other = subprocess.Popen([sys.executable, '-uc', code], stdout=-1); other.stdout.readline()
    """
    first = pod().serve(setup)
    victim = first.ask("other.pid")
    gone = f"until grep -q zombie /proc/{victim}/status; do sleep .01; done"
    env = wrap_criu(folder, f"kill -9 {victim}; {gone}")
    assert f"pid {victim} (python3) ended" in first.save(env=env, status=1).stderr
    assert first.ask("gpu.damage()") == []
    assert not list(folder.glob("snapshot*")) and not list((folder / "store").iterdir())


def test_a_file_that_is_deleted_as_criu_starts_costs_another_try(pod, folder):
    first = pod().serve("f = open('/tmp/scratch', 'w+'); f.write('kept'); f.flush()")
    first.save(env=wrap_criu(folder, "echo >>tries; rm -f /tmp/scratch"))
    assert (folder / "tries").read_text() == "\n\n"
    assert pod().restore().ask("os.pread(f.fileno(), 9, 0)") == "kept"


def test_a_server_that_never_holds_still_is_saved_when_it_does(pod, folder):
    first = pod().serve("files = [open(f'/tmp/scratch{n}', 'w+') for n in range(3)]")
    env = wrap_criu(folder, "rm $(ls /tmp/scratch* | head -1)")
    assert "try again when it is idle" in first.save(env=env, status=1).stderr
    first.save()
    pod().restore()


@pytest.mark.parametrize("options", [(), ("--", "--manage-cgroups=soft")])
def test_the_server_joins_the_cgroup_of_whoever_restores_it(pod, options):
    top = Path("/sys/fs/cgroup/pids" if os.path.isdir("/sys/fs/cgroup/pids") else "/sys/fs/cgroup")
    old, new = (top / f"ckscope-test-{os.urandom(4).hex()}" for _ in range(2))

    def inside(group):
        group.mkdir()
        return "sh", "-c", f'echo $$ >{group}/cgroup.procs; exec "$@"', "sh"

    try:
        with pod() as same:
            same.serve("threading.Thread(target=libc.pause).start()", inside(old)).save(*options)
            same.run(*inside(new), harness.CKSCOPE, "restore", same.snapshot, *options)
            for thread in same.path(f"/proc/{same.server}/task").iterdir():
                assert (old if options else new).name in (thread / "cgroup").read_text()
    finally:
        old.rmdir()
        new.rmdir()


def test_crius_configuration_does_not_spoil_a_snapshot(pod, folder):
    (folder / "criu.conf").write_text("auto-dedup\ntcp-close\nlink-remap\nmanage-cgroups strict\n")
    env = {"CRIU_CONFIG_FILE": folder / "criu.conf"}
    first = pod().serve()
    first.save(env=env)
    before = digests(first.snapshot)
    first.restore(env=env)
    assert digests(first.snapshot) == before
    refused = first.ckscope("restore", first.snapshot, "--", "--auto-dedup", status=2)
    assert "ckscope decides" in refused.stderr


def test_a_restore_repeats_what_it_needs_of_the_dumps_options(pod):
    first = pod().serve()
    first.save("--", "--allow-uprobes", "--cpu-cap=none")
    options = json.loads((first.snapshot / "manifest.json").read_text())["criu_options"]
    assert options[-2:] == ["--allow-uprobes", "--cpu-cap=none"]
    pod().restore()


@pytest.mark.parametrize("number", ["KILL", "STOP"])
@pytest.mark.parametrize("hook", ["pre-restore", "post-restore"])
def test_a_criu_that_is_killed_or_late_leaves_no_process(pod, folder, number, hook):
    pod().serve("os.fork() or libc.pause()").save()
    fresh = pod()
    options = at_hook(folder, hook, f"kill -{number} $PPID")
    if number == "STOP":
        options = ("--timeout=300ms", *options)
    line = fresh.ckscope("restore", fresh.snapshot, *options, status=1).stderr
    assert ("signal 9" if number == "KILL" else "raise --timeout") in line
    assert processes(fresh) == ["python3"]  # the container's init
    fresh.restore()


def test_a_strangers_lock_on_a_store_file_does_not_hold_a_restore_up(pod):
    first = pod().serve()
    first.save()
    with next((first.snapshot / "store").iterdir()).open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        first.restore()


def test_a_copy_that_was_cut_off_does_not_shadow_a_store_file(pod, folder):
    first = pod().serve()
    first.save()
    (file,) = (first.snapshot / "store").iterdir()
    (folder / "store" / file.name).write_bytes(file.read_bytes()[: 1 << 20])
    first.restore()


def test_restores_that_start_together_share_the_stores_new_folder(pod, folder):
    pod().serve().save()
    (folder / "store").rmdir()
    (folder / "log").unlink()
    with ThreadPoolExecutor() as pool:
        assert len(list(pool.map(lambda fresh: fresh.restore(), [pod(), pod(), pod()]))) == 3


def test_the_next_snapshot_removes_what_a_killed_one_left(pod, folder):
    killed = pod().serve()
    words = (harness.CKSCOPE, "snapshot", killed.server, "--to", killed.snapshot)
    waits = at_hook(folder, "post-dump", f"touch {folder}/dumped; sleep inf")
    with subprocess.Popen(killed.command(*words, *waits), stderr=subprocess.DEVNULL):
        harness.eventually((folder / "dumped").exists)
        other = pod().serve()
        other.snapshot = folder / "other"
        other.save()
        assert len(list(folder.glob("snapshot.*.partial"))) == 1  # its command still lives
        killed.close()
    assert list(folder.glob("snapshot.*.partial/images/pages-*"))
    pod().serve().save()
    assert not list(folder.glob("*.partial"))


def test_shared_memory_counts_for_room(pod, folder):
    first = pod().serve("shared = os.memfd_create(''); os.write(shared, b'x' * (200 << 20))")
    first.run("sh", "-c", "mkdir small; mount -t tmpfs -o size=180m tmpfs small")
    first.snapshot = folder / "small/snapshot"
    assert "make room" in first.obstacles("snapshot")["room"]
    first.run("mount", "-o", "remount,size=600m", "small")
    first.save()


def test_a_restore_that_lacks_memory_names_the_old_store_files(pod, folder):
    pod().serve().save()
    old = folder / f"store/ckscope-7-{'0' * 32}.store"
    old.write_bytes(b"of a server that has ended")
    (folder / "meminfo").write_text("MemTotal: 2048 kB\nMemAvailable: 1024 kB\n")
    fresh = pod()
    fresh.run("mount", "--bind", "meminfo", "/proc/meminfo")
    line = fresh.obstacles("restore")["room"]
    assert "of host memory" in line and "1 old store file takes" in line and f"{old}, " in line
    fresh.restore("--force")


@pytest.mark.parametrize("size", ["16m", "1m"])
def test_a_store_with_room_for_less_than_the_gpu_is_no_obstacle(pod, folder, size):
    """The stand-in has 27 MB, of which 4 are not zeros."""
    first = pod()
    first.run("sh", "-c", f"mkdir -p store; mount -t tmpfs -o size={size} tmpfs store")
    first.serve().save()
    assert bool(list((first.snapshot / "store").iterdir())) == (size == "16m")
    pod().restore()


def test_what_nfs_refuses_harmlessly(pod):
    first = pod().serve(CKSCOPE_STORE="/dev/shm")
    env = {"LD_PRELOAD": harness.TEST_PROGRAMS / "like_nfs.so"}
    first.save(env=env)
    pod().restore(env=env)


def test_no_damaged_byte_runs(pod, folder):
    first = pod().serve("f = open('/tmp/state', 'w+'); f.write('state'); f.flush()")
    first.save()
    choice = random.Random(1)
    parts = sorted(path for path in first.snapshot.glob("*/*") if path.stat().st_size)
    by_kind = {(path.parent, path.name.split("-")[0].strip("0123456789")): path for path in parts}
    assert len(by_kind) > 12
    for path in *by_kind.values(), first.snapshot / "manifest.json":
        good = path.read_bytes()
        at = choice.randrange(len(good))
        if path.suffix == ".store":
            at = next(i for i in range(STORE_DATA, len(good)) if good[i])
        elif path.suffix == ".json":
            at = good.index(b'"mode": ') + 9
        path.write_bytes(good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :])
        for options in ["--check"], []:
            done = first.ckscope("restore", first.snapshot, *options, status=1)
            assert f"{path}" in done.stdout + done.stderr, done.stderr
            assert "is damaged" in done.stdout + done.stderr
        assert processes(first) == ["python3"]
        path.write_bytes(good)
    first.restore()


def test_ckscope_is_upgraded_between_any_two_snapshots(pod, folder):
    def upgrade(*names):
        for name in names:
            newer = (lib / name).read_bytes() + b"newer"
            (lib / name).unlink()
            (lib / name).write_bytes(newer)

    lib = folder / "lib"
    (lib / "ckscope").mkdir(parents=True)
    shutil.copy(harness.PRELOAD, lib)
    shutil.copy(harness.PRIVATE / "unwind.so", lib / "ckscope")
    same = pod().serve(LD_PRELOAD=lib / "libckscope.so")
    for names in ["libckscope.so"], ["libckscope.so", "ckscope/unwind.so"], ["ckscope/unwind.so"]:
        same.save()
        upgrade(*names)
        same.restore()
        shutil.rmtree(same.snapshot)
