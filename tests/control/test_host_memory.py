"""A process whose pages ckscope has written back is the same as it was."""

import json
import os
import re
import shutil

import pytest

import harness
from control.pods import at_hook

MIB = 1 << 20
FILL = "m = {}; m[:] = os.urandom(len(m) // 2) + bytes(len(m) // 2); import zlib"
KINDS = {
    "private": "mmap.mmap(-1, 64 << 20, mmap.MAP_PRIVATE)",
    "shared": "mmap.mmap(-1, 64 << 20)",
    "memfd": "mmap.mmap((fd := os.memfd_create('m')), os.ftruncate(fd, 64 << 20) or 0)",
}


def restore(pod):
    report = json.loads(pod.ckscope("restore", pod.snapshot, "--json").stdout)
    return {stage["name"]: stage["bytes"] for stage in report["transitions"][0]["stages"]}


def room(folder):
    return sum(path.stat().st_blocks * 512 for path in folder.iterdir())


@pytest.mark.parametrize("kind", KINDS)
def test_memory_leaves_the_image_without_its_zeros(pod, kind):
    same = pod().serve(FILL.format(KINDS[kind]), CKSCOPE_TRACE=0)
    checksum = same.ask("zlib.crc32(m)")
    for zeros in 30 * MIB, -MIB:  # CRIU brings shared memory back as a memfd
        shutil.rmtree(same.snapshot, ignore_errors=True)
        same.save()
        moved = restore(same)
        assert moved["criu_memory"] < 16 * MIB and moved["host_memory"] > 32 * MIB
        assert moved["host_memory"] - zeros > room(same.snapshot / "memory") > 32 * MIB
        assert same.ask("zlib.crc32(m)") == checksum


def test_zeros_inside_the_huge_pages_of_a_tmpfs_take_no_room(pod):
    pieces = f"(os.urandom({MIB // 2}) + bytes({MIB // 2}) for _ in range(64))"
    setup = f"m = {KINDS['private']}; m[:] = b''.join({pieces}); import zlib"
    same = pod().serve(setup, CKSCOPE_TRACE=0)
    checksum = same.ask("zlib.crc32(m)")
    same.run("sh", "-c", "mkdir memory; mount -t tmpfs tmpfs memory")
    same.snapshot = same.folder / "memory/snapshot"
    same.save()
    assert restore(same)["host_memory"] - 28 * MIB > room(same.path(same.snapshot / "memory"))
    assert same.ask("zlib.crc32(m)") == checksum


def test_dropped_pages_read_as_zeros(pod):
    pod().serve(FILL.format(KINDS["private"])).save()
    fresh = pod().restore()
    assert fresh.ask("any(m[:4096]), m.madvise(mmap.MADV_DONTNEED), any(m[:4096])") == [1, None, 0]


@pytest.mark.parametrize("protection", [0, 1])
def test_a_mapping_that_cannot_be_written_keeps_its_bytes_and_its_protection(pod, protection):
    setup = FILL.format(KINDS["private"]) + (
        "; before = zlib.crc32(m); start = ctypes.addressof(ctypes.c_char.from_buffer(m))"
        "; protect = lambda how: libc.mprotect(ctypes.c_void_p(start + 4096), 1 << 20, how)"
        f"; protect({protection})"
    )
    pod().serve(setup).save()
    fresh = pod().restore()
    maps = fresh.path(f"/proc/{fresh.server}/maps").read_text()
    assert re.search(f"{fresh.ask('start') + 4096:x}-\\w+ {'r' if protection else '-'}--p", maps)
    assert fresh.ask("protect(1), zlib.crc32(m) == before") == [0, True]


def test_a_fork_still_shares_its_parents_pages(pod):
    setup = FILL.format(KINDS["private"]) + (
        "\nm.madvise(mmap.MADV_DONTDUMP)  # so that it merges with no neighbour"
        "\nqueue = mmap.mmap(-1, 1 << 20); queue[:] = b'q' * len(queue); wake, waker = os.pipe()"
        "\nif not (child := os.fork()):"
        "\n    m[:4] = b'mine'; os.read(wake, 1)"
        "\n    queue[:6] = m[:4] + queue[-2:]; os._exit(0)"
    )
    first = pod().serve(setup)
    checksum = first.ask("zlib.crc32(m)")
    first.save()
    fresh = pod().restore()
    rollup = fresh.path(f"/proc/{fresh.ask('child')}/smaps_rollup").read_text()
    assert int(re.search(r"Shared_Dirty: +(\d+)", rollup)[1]) << 10 > 30 * MIB
    assert fresh.ask("os.write(waker, b'.'), os.wait()[1], queue[:6]") == [1, 0, "mineqq"]
    assert fresh.ask("zlib.crc32(m)") == checksum


def test_each_thread_knows_its_cpu(pod):
    """glibc reads that from the rseq area, which the kernel fills in before we write."""
    setup = """
        import concurrent.futures as futures
        cpus = sorted(os.sched_getaffinity(0)); thread = futures.ThreadPoolExecutor(1)
        def cpu_after_moving(cpu):
            os.sched_setaffinity(0, [cpu]); return libc.sched_getcpu()
        cpu_after_moving(cpus[-1]); thread.submit(cpu_after_moving, cpus[-1]).result()
    """
    first = pod().serve(setup)
    cpu = first.ask("cpus[0]")
    first.save()
    first.run("taskset", "-c", cpu, harness.CKSCOPE, "restore", first.snapshot)
    assert first.ask("libc.sched_getcpu(), thread.submit(libc.sched_getcpu).result()") == [cpu, cpu]


def test_a_tree_with_pids_of_its_own_gets_its_memory(pod):
    first = pod().serve(FILL.format(KINDS["private"]), ("unshare", "--pid", "--fork", "setsid"))
    checksum = first.ask("zlib.crc32(m)")
    first.server = int(first.path("/proc/301/task/301/children").read_text())
    first.save()
    fresh = pod()
    assert restore(fresh)["host_memory"] > 64 * MIB and fresh.ask("zlib.crc32(m)") == checksum


def test_an_image_of_a_newer_criu_is_left_as_it_is(pod, folder):
    """Each pagemap gets a field that we do not know, in its head. This CRIU passes over it."""
    script = folder / "newer"
    script.write_text(
        "#!/usr/bin/python3\nimport glob, os, struct\n"
        "if os.environ['CRTOOLS_SCRIPT_ACTION'] == 'post-dump':\n"
        f"  for path in glob.glob('{folder}/*.partial/images/pagemap-*'):\n"
        "    old = open(path, 'rb').read(); (size,) = struct.unpack_from('I', old, 8)\n"
        "    head = struct.pack('I', size + 2) + b'\\x78\\x01'\n"
        "    open(path, 'wb').write(old[:8] + head + old[12:])\n"
    )
    script.chmod(0o755)
    first = pod().serve(FILL.format(KINDS["private"]))
    checksum = first.ask("zlib.crc32(m)")
    first.save("--", "--action-script", script)
    moved = restore(first)
    assert "host_memory" not in moved and moved["criu_memory"] > 64 * MIB
    assert first.ask("zlib.crc32(m)") == checksum


def test_a_disk_is_read_while_criu_works_and_not_again(pod, folder):
    if harness.run("stat", "-fc%T", folder).stdout.strip() == "tmpfs":
        pytest.skip("it needs a disk")
    first = pod().serve()
    first.save()
    (store,) = (first.snapshot / "store").iterdir()
    with store.open() as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    cached = f"[ $(fincore -nbo RES {store}) -ge {store.stat().st_blocks * 512 // MIB * MIB} ]"
    first.restore(*at_hook(folder, "post-restore", f"until {cached}; do sleep .01; done"))
    counts = first.path(f"/proc/{first.server}/io").read_text()
    assert int(re.search(r"\nread_bytes: (\d+)", counts)[1]) < MIB  # of 4 MiB on the GPU
