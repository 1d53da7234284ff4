"""A real snapshot by release 1.1.0 restores. That release is built for it, from its commit."""

import json

import pytest

import harness
from control.pods import POWERLESS, Pod
from install.conftest import build_step, configure

RELEASE = "8221721"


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


@pytest.mark.parametrize("is_upgraded", [False, True])
def test_it_restores_and_can_be_saved_again(
    made, release, criu_path, monkeypatch, tmp_path, is_upgraded
):
    monkeypatch.setenv("PATH", criu_path)
    monkeypatch.setattr(harness, "CKSCOPE", made.prefixes["bundle"] / "bin/ckscope")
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
    assert "by ckscope 1.1.0" in harness.ckscope("inspect", first.snapshot).stdout
