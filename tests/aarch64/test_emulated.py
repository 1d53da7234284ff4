"""The build for AArch64 and its packages, under qemu-user. `.ci/aarch64` builds and runs this."""

import contextlib
import json
import re
import socket

import pytest

from harness import FIXTURES, SOURCE, run
from report.test_fixtures import NAMES, figures
from workloads.folders import DISK, folder_below, tmpfs_folder
from workloads.program import Program, perform
from workloads.rig import check_boosted, check_cycles

BUILD = SOURCE / "build-aarch64"
SYSROOT = SOURCE / "build-sysroot"
LARGEST_PAGE = 65536

pytestmark = pytest.mark.skipif(not BUILD.exists(), reason="it needs the build of .ci/aarch64")


def emulated(program, options=("-L", SYSROOT), **env):
    """The command. The variables are for the program, and not for the emulator."""
    words = [word for name, value in env.items() for word in ("-E", f"{name}={value}")]
    return ["qemu-aarch64", "-cpu", "neoverse-n1", *options, *words, program]


@pytest.fixture(params=[4096, LARGEST_PAGE])
def with_pages(request, tmp_path_factory):
    """
    The emulator's options for one page size. qemu-user accepts addresses that are off a page's
    boundary, which a kernel refuses, so its log of system calls is checked for them afterwards.
    """
    root = tmp_path_factory.mktemp("root")
    for name in ("lib", "usr"):
        (root / name).symlink_to(SYSROOT / name)
    # With large pages qemu-user cannot map /dev/zero, where the stand-in has its pinned buffers.
    (root / "dev").mkdir()
    (root / "dev/zero").write_bytes(bytes(2 << 20))

    yield ["-L", root, "-p", request.param, "-strace", "-D", root / "calls"]

    calls = (root / "calls").read_text(errors="replace")
    found = re.findall(r"\b(mmap|munmap|mremap|mprotect|madvise)\((0x[0-9a-f]{16}),", calls)
    assert found
    assert not [(call, address) for call, address in found if int(address, 16) % request.param]


def report(folder, ckscope=BUILD / "bin/ckscope"):
    return json.loads(run(*emulated(ckscope), "report", folder, "--json").stdout)


def traced(spool, prefix=BUILD, **settings):
    (preload,) = prefix.glob("lib/**/libckscope.so")
    replay = preload.parent / "ckscope/replay"
    return dict(LD_PRELOAD=preload, LD_LIBRARY_PATH=replay, CKSCOPE_SPOOL=spool, **settings)


def cycle_twice(*options, **env):
    """Returns the pid of the program, which checkpoints itself."""
    done = run(*emulated(BUILD / "tests/bin/self_checkpoint", *options, **env), input="\n\n")
    pid, *cycles = done.stdout.split()
    assert cycles == ["cycled"] * 2 and not done.stderr
    return int(pid)


@pytest.mark.parametrize("way", ["linked", "dlsym", "cuGetProcAddress"])
def test_a_caller_and_its_target_are_traced_with_their_stacks(tmp_path, way):
    def start(name):
        command = emulated(BUILD / "tests/bin/linked_caller", **traced(tmp_path / "spool"))
        return contextlib.closing(Program([*command, way], {}, tmp_path / name))

    with start("caller") as caller, start("target") as target:
        perform(caller, target.pid)
    operations = report(tmp_path / "spool")["operations"]
    check_cycles(operations, target.pid)
    checkpoint = operations[1]
    assert checkpoint["caller"]["function"] == "cuCheckpointProcessCheckpoint"
    assert "main" in [frame["function"] for frame in checkpoint["caller"]["stack"]]
    stacks = [call["stack"] for phase in checkpoint["phases"] for call in phase["calls"]]
    assert any(len(stack) > 2 and "/libcuda.so" in stack[0]["module"] for stack in stacks)


def test_dlsym_still_sees_who_calls_it(tmp_path):
    env = traced(tmp_path)
    env["LD_PRELOAD"] = f"{env['LD_PRELOAD']}:{BUILD}/tests/bin/libshim.so"
    lines = run(*emulated(BUILD / "tests/bin/routes", **env)).stdout.splitlines()
    assert lines and all(line.endswith("allocation 2") for line in lines)


@pytest.mark.parametrize(
    "mode, setting", [("sparse", "CKSCOPE_BOOST_SPARSE"), ("boost", "CKSCOPE_REPLAY_MAP_FIXED")]
)
def test_boost_copies_with_vectors(tmp_path, with_pages, mode, setting):
    env = traced(tmp_path, CKSCOPE_BOOST=1, CKSCOPE_BOOST_THREADS=2, **{setting: 1})
    pid = cycle_twice(with_pages, **env)
    operations = report(tmp_path)["operations"]
    check_cycles(operations, pid, 2)
    check_boosted(operations, mode)
    assert operations[1]["boost"]["instructions"] == "neon"


@pytest.mark.parametrize("kind", ["tmpfs", "disk"])
def test_the_store_writes_and_reads(tmp_path, with_pages, kind):
    room = 256 << 20
    with tmpfs_folder(room) if kind == "tmpfs" else folder_below(DISK, room) as store:
        pid = cycle_twice(with_pages, **traced(tmp_path, CKSCOPE_STORE=store))
    operations = report(tmp_path)["operations"]
    check_cycles(operations, pid, 2)
    assert {each["mode"] for each in operations if each["bytes"]} == {"store"}


@pytest.mark.parametrize("name", NAMES)
def test_a_trace_from_x86_64_gives_the_same_report(name):
    done = run(*emulated(BUILD / "bin/ckscope"), "report", name, "--json", cwd=FIXTURES)
    expected = (SOURCE / f"tests/report/expected/{name}.figures.txt").read_text()
    assert figures(json.loads(done.stdout)) == expected


@pytest.fixture(scope="session", params=["deb", "bundle"])
def prefix(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    version = run(*emulated(BUILD / "bin/ckscope"), "--version").stdout.split()[1]
    if request.param == "bundle":
        archive = BUILD / f"ckscope-{version}-aarch64.tar.gz"
        run("tar", "-xf", archive, "-C", folder, "--strip-components=1")
        return folder
    deb = BUILD / f"ckscope_{version}_arm64.deb"
    assert "libbabeltrace2-0" in run("dpkg-deb", "--field", deb, "Depends").stdout
    run("dpkg-deb", "--extract", deb, folder)
    return folder / "usr"


def test_a_package_traces_and_reads(prefix, tmp_path, with_pages):
    pid = cycle_twice(with_pages, **traced(tmp_path, prefix))
    check_cycles(report(tmp_path, prefix / "bin/ckscope")["operations"], pid, 2)
    assert report(FIXTURES / "probe-lttng", prefix / "bin/ckscope")["operations"]


def test_a_package_pulls_as_far_as_the_network(prefix, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{closed.getsockname()[1]}"
        pull = ["pull", f"oci://{host}/x", "--to", tmp_path / "y"]
        done = run(*emulated(prefix / "bin/ckscope"), *pull, status=1)
    assert f"the connection to {host} failed" in done.stderr


@pytest.mark.parametrize("prefix", ["bundle"], indirect=True)
def test_the_bundles_criu_starts(prefix, tmp_path):
    """As its launcher starts it, but with an empty folder in the place of the sysroot."""
    criu = prefix / "lib/ckscope/criu"
    loader = emulated(criu / "lib/criu", ("-L", tmp_path), LD_BIND_NOW=1)
    libraries = f"{criu}/lib:{prefix}/lib/ckscope/bundled"
    done = run(*loader, "--library-path", libraries, criu / "libexec/criu", "--version")
    assert re.match(r"Version: [4-9]", done.stdout)


def test_every_file_of_a_package_loads_with_any_page_size(prefix):
    files = [path for path in prefix.rglob("*") if path.is_file() and not path.is_symlink()]
    programs = [path for path in files if path.read_bytes()[:4] == b"\x7fELF"]
    assert programs
    for path in programs:
        headers = run("readelf", "--wide", "--file-header", "--segments", path).stdout
        assert "AArch64" in headers, path
        for offset, address in re.findall(r"LOAD +(\S+) (\S+)", headers):
            assert (int(address, 16) - int(offset, 16)) % LARGEST_PAGE == 0, path
