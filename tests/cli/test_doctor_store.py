"""What the doctor says of the store's folder."""

import os
import re
import shutil

import pytest

import harness
from cli.account import as_nobody
from workloads import folders

MEBIBYTE = 1 << 20


@pytest.fixture
def doctor(root, built):
    """Runs as root, where mounts are the test's own. Returns {topic: "grade: text"}."""
    nvml = shutil.copytree(harness.TEST_PROGRAMS / "fake-nvml", root.home / "nvml")
    (root.home / "path/lttng-sessiond").unlink()  # a session takes a second

    def run(*arguments, status=0, before=(), **env):
        env = {"LD_LIBRARY_PATH": f"{built.replay}:{nvml}", **env}
        done = root.run(*before, built.ckscope, "doctor", *arguments, env=env, status=status)
        lines = re.sub(r"\n +", " ", done.stdout).splitlines()
        return {line[9:25].strip(): f"{line[:9].strip()}: {line[25:]}" for line in lines}

    return run


@pytest.fixture
def mount(root):
    def make(kind, options="mode=1777"):
        point = root.home / "mounted"
        point.mkdir()
        root.run(shutil.which("mount"), "-t", kind, "-o", options, kind, point)
        return "mounted"

    return make


@pytest.fixture
def disk():
    if folders.file_system(folders.DISK) not in ("ext4", "xfs", "btrfs"):
        pytest.skip(f"{folders.DISK} is not on a local disk")
    with folders.folder_below(folders.DISK, MEBIBYTE) as folder:
        yield folder


def test_without_a_store_nothing_is_said_of_one(doctor):
    assert "store" not in doctor(CKSCOPE_STORE=" ")


def test_a_disk_takes_direct_io_and_needs_no_host_memory(doctor, disk):
    assert doctor(FAKE_MEMORY=10**15)["memory limit"].startswith("warning")
    found = doctor(CKSCOPE_STORE=f" {disk} ", FAKE_MEMORY=10**15)
    assert re.match(f"ok: {disk}.*streamed", found["store"])
    assert found["direct I/O"] == "ok: works" and "store pages" not in found
    assert found["memory limit"].startswith("ok")
    assert not list(disk.iterdir())


def test_a_file_system_without_direct_io(doctor, mount):
    found = doctor("--store", mount("ramfs"))
    assert re.match("warning: .*page cache.*Remedy", found["direct I/O"])
    assert found["store room"].startswith("ok")


def test_tmpfs_counts_against_the_memory_limit(doctor, mount):
    found = doctor("--store", mount("tmpfs"), CKSCOPE_STORE="/overridden", FAKE_MEMORY=10**15)
    assert re.match("ok: mounted, on tmpfs.*memory limit", found["store"])
    assert found["memory limit"].startswith("warning") and "direct I/O" not in found


@pytest.mark.parametrize(
    "options, expected",
    [
        ("huge=always", "ok: huge, as the tmpfs gives"),
        ("huge=never", "ok: huge, through MADV_COLLAPSE"),
        ("huge=always,size=1M", "warning: no huge page.*huge=always"),
    ],
)
def test_huge_pages_are_really_tried(doctor, mount, options, expected):
    kernel = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    if kernel < (6, 1) or not os.path.exists("/sys/kernel/mm/transparent_hugepage"):
        pytest.skip("this kernel cannot collapse pages")
    assert re.match(expected, doctor("--store", mount("tmpfs", options))["store pages"])


def test_a_full_tmpfs_is_a_warning_and_no_crash(doctor, mount, root):
    folder = mount("tmpfs", "size=4K")
    root.run("sh", "-c", f"echo > {folder}/filler")
    found = doctor("--store", folder)
    assert re.match("warning: 0 B free.*remount", found["store room"])
    assert "No space" in found["store pages"]


def test_a_limit_on_file_sizes_does_not_end_the_doctor(doctor, mount):
    found = doctor("--store", mount("tmpfs"), before=[shutil.which("prlimit"), "--fsize=1000"])
    assert "File too large" in found["store pages"]


@pytest.mark.parametrize("used, grade", [(MEBIBYTE, "ok"), (8 * MEBIBYTE, "warning")])
def test_the_room_is_held_against_the_memory_in_use(doctor, mount, used, grade):
    """The fake has two cards, both full."""
    found = doctor("--store", mount("tmpfs", "size=8M"), FAKE_MEMORY=used)
    assert re.match(f"{grade}: 8.39 MB free; the host uses", found["store room"])


@pytest.mark.parametrize(
    "name, expected",
    [("no such", "No such file.*mkdir -p -m 700 'no such'"), ("/dev/null", "Not a directory")],
)
def test_what_is_no_folder_is_a_problem(doctor, root, name, expected):
    assert re.match(f"problem: {name}: {expected}", doctor("--store", name, status=1)["store"])
    assert not (root.home / "no such").exists()


def test_a_process_is_judged_by_its_own_variable_and_its_own_rights(doctor, root, built):
    (root.home / "its/store").mkdir(parents=True)
    env = {"CKSCOPE_STORE": "store", "LD_PRELOAD": built.root / "lib/libckscope.so"}
    program = [shutil.which("env"), "--chdir=its", "sh", "-c", "echo $$; exec cat"]
    with root.start(*as_nobody(), *program, env=env) as server:
        pid = server.stdout.readline().strip()
        found = doctor("--pid", pid, CKSCOPE_STORE="/ours", status=1)
        assert re.match("problem: /.*/its/store: Permission denied", found["store"])
        assert found["preload"] == "ok: loaded"
        (root.home / "its/store").chmod(0o777)
        found = doctor("--pid", pid, CKSCOPE_STORE="/ours")
        assert found["store"].startswith(f"ok: {root.home}/its/store, ")
