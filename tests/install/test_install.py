"""Each way to install ckscope works for an ordinary user, with source and build tree gone."""

import json
import os
import re
import shutil
import socket
from pathlib import Path

import pytest

from workloads.program import ACTIONS
from workloads.watch import check_against_report, watching
from harness import FIXTURES, SOURCE, run

OLDEST_GLIBC = (2, 35)
GLIBC_LIBRARY = r"(lib(c|m|dl|rt|pthread|resolv)\.so|ld-linux)"

SELF_CHECKPOINT = """
import ctypes, os, sys
driver = ctypes.CDLL(sys.argv[1])
assert driver.cuInit(0) == 0
for action in ("Lock", "Checkpoint", "Restore", "Unlock"):
    assert driver["cuCheckpointProcess" + action](os.getpid(), None) == 0
print(open("/proc/self/maps").read())
"""


def workload(prefix):
    (driver,) = prefix.glob("**/replay/libcuda.so.1")
    return ["/usr/bin/python3", "-c", SELF_CHECKPOINT, driver]


def actions(user, prefix, folder):
    report = json.loads(user.run(prefix / "bin/ckscope", "report", folder, "--json").stdout)
    return [operation["action"] for operation in report["operations"]]


def elf_files(folder):
    """Without CRIU's, which have a glibc of their own."""
    files = [path for path in folder.rglob("*") if path.is_file() and not path.is_symlink()]
    files = [path for path in files if not path.is_relative_to(folder / "lib/ckscope/criu")]
    return [path for path in files if path.read_bytes()[:4] == b"\x7fELF"]


def needed_by(path):
    return run("patchelf", "--print-needed", path).stdout.split()


@pytest.fixture(params=["as built", "installed", "deb", "bundle"])
def prefix(request, made, user):
    if request.param == "bundle":
        (user.home / "path/lttng-sessiond").unlink()
    return made.prefixes[request.param]


@pytest.fixture
def bundle(made):
    return made.prefixes["bundle"]


def test_quickstart_in_a_fresh_clone_traces_a_checkpoint(user, made):
    assert actions(user, made.prefixes["as built"], made.root / "first-trace") == list(ACTIONS)


def test_probe(user, prefix):
    (user.home / "path/link").symlink_to(prefix / "bin/ckscope")
    done = user.run("env", "link", "probe", "--replay", "--size=16M", "-o", "out")
    assert "replayed" in done.stdout.lower()
    assert actions(user, prefix, "out") == list(ACTIONS)
    assert not user.leftovers()


@pytest.mark.parametrize("sink", ["lttng", "spool"])
def test_record(user, prefix, sink):
    user.run(prefix / "bin/ckscope", "record", "--sink", sink, "-o", "out", *workload(prefix))
    assert actions(user, prefix, "out") == list(ACTIONS)
    assert not user.leftovers()


def test_watch(prefix, tmp_path, monkeypatch):
    monkeypatch.setattr("harness.CKSCOPE", prefix / "bin/ckscope")
    expected = json.loads(run(prefix / "bin/ckscope", "report", FIXTURES / "criu", "--json").stdout)
    with watching(FIXTURES / "criu", tmp_path / "log") as watch:
        check_against_report(watch.metrics(), expected)


def test_pull_gets_as_far_as_the_network(user, prefix):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{closed.getsockname()[1]}"
        done = user.run(prefix / "bin/ckscope", "pull", f"oci://{host}/x", "--to", "y", status=1)
    assert f"the connection to {host} failed" in done.stderr


def test_the_hook_for_criu_finds_its_ckscope(user, prefix):
    (user.home / "spool").mkdir()
    (user.home / "spool").chmod(0o777)
    (user.home / "path/dirname").symlink_to(shutil.which("dirname"))
    env = {"CKSCOPE_SPOOL": user.home / "spool", "CRTOOLS_SCRIPT_ACTION": "pre-restore"}
    assert not user.run(prefix / "bin/ckscope-criu-hook", env=env).stderr
    (spool,) = (user.home / "spool").iterdir()
    assert b"pre-restore" in spool.read_bytes()


def test_without_lttng_the_remedy_is_named_and_the_spool_steps_in(user, made):
    (user.home / "path/lttng-sessiond").unlink()
    prefix = made.prefixes["installed"]
    record = [prefix / "bin/ckscope", "record", "-o", "out"]
    assert "install lttng-tools" in user.run(*record, "--sink=lttng", "true", status=1).stderr
    assert "install lttng-tools" in user.run(*record, *workload(prefix)).stderr
    assert actions(user, prefix, "out") == list(ACTIONS)


@pytest.mark.parametrize("package", ["babeltrace2", "lttng-tools"])
def test_a_package_that_the_bundle_lacks_is_named(user, package):
    user.add_program("dpkg-query", f'case "$*" in *{package}) exit 1;; esac; echo installed')
    env = {"PATH": f"{user.env['PATH']}:{os.environ['PATH']}"}
    done = run(SOURCE / "packaging/bundle/make-bundle", *"abcde", env=env, status=1)
    assert done.stderr.count("\n") == 1 and done.stderr.endswith(f"apt-get install {package}\n")


def test_an_xxhash_that_hashes_differently_is_refused(tmp_path):
    (tmp_path / "xxhash.h").write_text("#define XXH_VERSION_MINOR    7\n")
    options = ["-DCKSCOPE_PRELOAD_ONLY=ON", f"-DXXHASH_INCLUDE_DIR={tmp_path}"]
    refusal = run("cmake", "-S", SOURCE, "-B", tmp_path / "build", *options, status=1).stderr
    assert "older than 0.8" in " ".join(refusal.split())


def test_every_way_has_the_same_version(user, made, prefix):
    version = user.run(prefix / "bin/ckscope", "--version").stdout.split()[1]
    assert run("dpkg-deb", "--field", made.deb, "Version").stdout.strip() == version
    assert Path(made.archive).name.startswith(f"ckscope-{version}-")


@pytest.mark.parametrize("way", ["installed", "deb", "bundle"])
def test_manual_completion_and_licence(made, way):
    for name in (
        "man/man1/ckscope.1",
        "bash-completion/completions/ckscope",
        "doc/ckscope/copyright",
        "doc/ckscope/packaging/deploy/alerts.yml",
    ):
        assert (made.prefixes[way] / "share" / name).stat().st_size


def test_the_deb_depends_on_all_that_it_uses(made):
    depends = run("dpkg-deb", "--field", made.deb, "Depends").stdout
    packages = [entry.split()[0] for entry in depends.split(",")]
    provided = {Path(line).name for line in run("dpkg-query", "-L", *packages).stdout.splitlines()}
    provided |= {path.name for path in made.prefixes["deb"].rglob("*")}

    used = {"lttng-sessiond", "libunwind.so.8", "babeltrace-plugin-ctf.so"}
    for path in elf_files(made.prefixes["deb"]):
        used.update(needed_by(path))
    assert used <= provided
    assert not re.search("nvidia|cuda", depends)


def test_the_preload_alone_needs_only_libc(made, user):
    (preload,) = elf_files(made.root / "preload-only")
    assert all(re.match(GLIBC_LIBRARY, name) for name in needed_by(preload))

    full = made.prefixes["deb"]
    (user.home / "spool").mkdir()
    (user.home / "spool").chmod(0o777)
    user.run(*workload(full), env={"LD_PRELOAD": preload, "CKSCOPE_SPOOL": user.home / "spool"})
    assert actions(user, full, "spool") == list(ACTIONS)


def test_the_bundle_is_small(made):
    assert os.path.getsize(made.archive) < 16 * 2**20


def test_the_bundle_runs_on_an_older_glibc(bundle):
    for path in elf_files(bundle):
        needs = run("readelf", "--version-info", path).stdout.partition("Version needs")[2]
        for version in re.findall(r"Name: GLIBC_(\S+)", needs):
            assert re.fullmatch(r"[\d.]+", version), f"{path} needs GLIBC_{version}"
            assert tuple(map(int, version.split("."))) <= OLDEST_GLIBC, path


def test_the_bundle_takes_only_glibc_from_the_host(bundle):
    for path in elf_files(bundle):
        listing = run("ldd", "-r", path).stdout
        # That one leaves some symbols to the daemon that links it.
        assert "undefined symbol" not in listing or path.name.startswith("liblttng-ust-ctl")
        for name, place in re.findall(r"(\S+) => (\S+)", listing):
            assert place.startswith(str(bundle)) or re.match(GLIBC_LIBRARY, name), (path, name)


@pytest.mark.parametrize(
    "folder, expected",
    [
        ("licences", {"lttng-tools", "babeltrace2", "libunwind8", "libxml2", "libssl3"}),
        ("licences/criu", {"criu", "libc6", "libnftables1"}),
    ],
)
def test_the_bundle_names_the_licence_of_what_it_carries(bundle, folder, expected):
    packages = re.findall(
        r"^(\S+): source \S+ \S+$", (bundle / folder / "SOURCES").read_text(), re.M
    )
    assert expected <= set(packages)
    assert all((bundle / folder / package).stat().st_size for package in packages)


def test_the_bundle_stays_out_of_the_programs_environment(user, bundle):
    before = set(user.run("env").stdout.splitlines())
    after = set(user.run(bundle / "bin/ckscope", "record", "env").stdout.splitlines())
    changed = {line.partition("=")[0] for line in before ^ after}
    theirs = {name for name in changed if not name.startswith("CKSCOPE_")}
    assert theirs == {"LD_PRELOAD", "LTTNG_HOME", "ASAN_OPTIONS"}


def test_the_bundles_libraries_do_not_pass_for_the_servers_own(bundle):
    commands_own = {bundle / "lib/ckscope" / name for name in ("http.so", "registry.so")}
    for module in {bundle / "lib/libckscope.so", *bundle.glob("lib/ckscope/*.so")} - commands_own:
        for name in re.findall(r"(\S+) =>", run("ldd", module).stdout):
            assert re.match(rf"{GLIBC_LIBRARY}|liblttng-ust|.*-ckscope$", name), module


def test_the_bundles_lttng_works_by_hand(user, bundle):
    (user.home / "path/lttng-sessiond").unlink()
    lttng = bundle / "bin/lttng"
    user.run(lttng, "create", "--output", user.home / "out")
    user.run(lttng, "enable-event", "-u", "ckscope:*")
    user.run(lttng, "start")
    maps = user.run(*workload(bundle), env={"LD_PRELOAD": bundle / "lib/libckscope.so"}).stdout
    user.run(lttng, "destroy")

    for pid in user.processes("lttng"):
        maps += Path(f"/proc/{pid}/maps").read_text()
    used = set(re.findall(r" (/\S*/(?:lib)?(?:lttng-[suc]|unwind)[^/\s]*)$", maps, re.M))
    assert used and all(path.startswith((str(bundle), "/dev/shm")) for path in used)
    assert "ckscope:operation_end" in user.run(bundle / "bin/babeltrace2", "out").stdout
    assert actions(user, bundle, "out") == list(ACTIONS)
