"""The flags, traces and real snapshots of release 1.1.0 still work. It is built from its commit."""

import contextlib
import json
import re
from types import SimpleNamespace

import pytest

import harness
from control.pods import POWERLESS, Pod
from harness import eventually
from install.conftest import build_step, configure
from install.test_released import check_events, check_report
from registry.proxy import Proxy
from workloads.registry import Registry
from workloads.whole import act, stage_names

RELEASE = "8221721"

# Those that release 1.0.0 did not have.
TRACES = ["cold-start", "criu-store", "driver-590", "driver-595", "eight-ranks", "store-refused"]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    if harness.run("git", "-C", harness.SOURCE, "cat-file", "-e", RELEASE, status=None).returncode:
        pytest.skip("NOT TESTED AGAINST THE RELEASE: this clone lacks its commit")
    root = tmp_path_factory.mktemp("release")
    build_step("git", "-C", harness.SOURCE, "archive", "--output", root / "source.tar", RELEASE)
    build_step("tar", "-xf", root / "source.tar", "-C", root)
    configure(root, root / "build", "-DCMAKE_BUILD_TYPE=None")
    build_step("cmake", "--build", root / "build")
    return root / "build"


def test_every_flag_is_still_accepted(made, release):
    completion = release / "share/bash-completion/completions/ckscope"
    flags = re.findall(r"^_ckscope_options\['(\w+) (\S+)'\]='(.*)'", completion.read_text(), re.M)
    assert ("snapshot", "--to", "DIR") in flags
    for command, flag, takes in flags:
        # The first flag that is not accepted ends the command, so nothing is carried out.
        words = [command, flag, *["1"] * bool(takes), "--no-such-flag"]
        done = harness.run(made.prefixes["deb"] / "bin/ckscope", *words, status=2)
        assert "--no-such-flag" in done.stderr, words


@pytest.mark.parametrize("trace", TRACES)
def test_a_trace_gives_all_that_it_gave(made, release, trace):
    report = [made.prefixes["deb"] / "bin/ckscope", "report", trace, "--json"]
    done = harness.run(*report, cwd=release.parent / "tests/fixtures")
    check_report(json.loads(done.stdout), release.parent, trace)


def test_events_keep_their_numbers_names_and_fields(release):
    check_events(release.parent)


@pytest.fixture
def old_snapshot(made, release, criu_path, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", criu_path)
    monkeypatch.setattr(harness, "CKSCOPE", made.prefixes["bundle"] / "bin/ckscope")
    monkeypatch.setattr(harness, "BUILD", made.root)  # a pod mounts it, and there may be no build
    harness.run("cp", "-r", release / "bin", release / "lib", tmp_path)
    old = {
        "LD_PRELOAD": tmp_path / "lib/libckscope.so",
        "LD_LIBRARY_PATH": tmp_path / "lib/ckscope/replay",
    }
    with Pod(tmp_path, made.root) as first:
        first.serve("log = open('app.log', 'w', 1); log.write('one\\n')", POWERLESS, **old)
        first.ask("gpu.fill(7)")
        first.run("bin/ckscope", "snapshot", first.server, "--to", first.snapshot)
    assert json.loads((first.snapshot / "manifest.json").read_text())["version"] == 1
    return first.snapshot


def test_its_rank_is_restored_from_a_registry_only_once_all_is_there(made, old_snapshot, tmp_path):
    def waits():
        done = harness.ckscope("report", tmp_path / "trace", "--json", status=None)
        return done.returncode == 0 and stage_names(json.loads(done.stdout)).count("fetch") == 2

    with contextlib.ExitStack() as ending:
        registry = ending.enter_context(contextlib.closing(Registry(tmp_path / "registry")))
        proxy = ending.enter_context(contextlib.closing(Proxy(registry.host)))
        pushed = act("push", old_snapshot, f"oci://{registry.host}/old", "--unencrypted")
        last = registry.layers(pushed["transitions"][0]["transfer"]["digest"])[-1]
        proxy.rule = lambda it: last in it.path and (*it.forward(), -10, lambda: eventually(waits))
        fresh = ending.enter_context(Pod(tmp_path, made.root, network=SimpleNamespace(pid="self")))
        fresh.snapshot = f"oci://{proxy.host}/old"
        fresh.restore("-o", "trace", "--timeout", "5min")


@pytest.mark.parametrize("is_upgraded", [False, True])
def test_it_restores_and_can_be_saved_again(made, old_snapshot, tmp_path, is_upgraded):
    if is_upgraded:
        harness.run("rm", "-r", tmp_path / "lib")

    for word in "two", "three":
        with Pod(tmp_path, made.root) as fresh:
            assert fresh.obstacles("restore") == {}
            fresh.restore().ask(f"log.write('{word}\\n')")
            fresh.snapshot = tmp_path / word
            fresh.save()
            fresh.restore()
    assert (tmp_path / "app.log").read_text() == "one\ntwo\nthree\n"
    assert "by ckscope 1.1.0" in harness.ckscope("inspect", old_snapshot).stdout
