"""Cold starts from each installation, and the CRIU that comes with it."""

import os
import re
import shutil
from pathlib import Path

import pytest

import harness
from harness import SOURCE, run
from run.conftest import Deployment
from workloads.troubles import doctors_lines

WAYS = ["as built", "installed", "deb", "bundle"]


@pytest.fixture(params=WAYS)
def prefix(request, made, criu_path, monkeypatch):
    """Only the .deb gets a criu on the PATH."""
    folders = [each for each in criu_path.split(":") if not Path(each, "criu").exists()]
    monkeypatch.setenv("PATH", criu_path if request.param == "deb" else ":".join(folders))
    monkeypatch.setattr(harness, "CKSCOPE", made.prefixes[request.param] / "bin/ckscope")
    return made.prefixes[request.param]


def test_run_starts_cold_and_then_restores(prefix, tmp_path, monkeypatch):
    if " " in str(prefix):  # LD_PRELOAD cannot name it, so `run` has the user move it
        prefix = shutil.copytree(prefix, tmp_path / "moved", symlinks=True)
        monkeypatch.setattr(harness, "CKSCOPE", prefix / "bin/ckscope")
    app = Deployment(tmp_path / "app", os.environ["PATH"])
    (app.env["LD_LIBRARY_PATH"],) = prefix.glob("**/replay")
    try:
        first, second = app.once("first"), app.once("restored")
    finally:
        for replica in app.replicas:
            replica.close()
    assert second.state["birth"] == first.state["birth"]


def test_a_cold_start_through_the_store(prefix, tmp_path):
    probe = ["probe", "--cold-start", "--replay", "--size=8M", "--store=store", "-o", "out"]
    assert "every byte was intact" in harness.ckscope(*probe, cwd=tmp_path).stderr
    report = harness.report(tmp_path / "out/store")
    moves = [(each["command"], each["status"]) for each in report["transitions"]]
    assert moves == [("snapshot", "ok"), ("restore", "ok")]
    assert [each["mode"] for each in report["operations"] if each["bytes"]] == ["store"] * 2


def test_quickstart_shows_root_a_cold_start(made, criu_path):
    assert "B: whole restore with the store" in made.quickstart_said


def test_quickstart_succeeds_without_the_rights_for_criu(made, criu_path):
    assert made.powerless_quickstart_said.count("No cold start is shown") == 1


def test_the_deb_recommends_criu_and_names_the_remedy(user, made):
    assert run("dpkg-deb", "--field", made.deb, "Recommends").stdout == "criu (>= 4.2)\n"
    ckscope = made.prefixes["deb"] / "bin/ckscope"
    for command in (["probe", "--replay", "--cold-start"], ["snapshot", os.getpid(), "--to=new"]):
        (line,) = user.run(ckscope, *command, status=1).stderr.splitlines()
        assert "CRIU 4.2 or newer" in line


@pytest.mark.parametrize(
    "version, is_used", [("3.17.1", False), ("4.1.1", False), ("4.2", True), ("4.10", True)]
)
def test_a_criu_on_the_path_is_used_unless_it_is_too_old(user, made, version, is_used):
    source = f'#include <stdio.h>\nint main() {{ puts("Version: {version}"); }}'
    run("cc", "-xc", "-", "-o", user.home / "path/criu", input=source)
    shown = user.run(made.prefixes["bundle"] / "bin/ckscope", "doctor", status=None).stdout
    verdicts = doctors_lines(shown)
    assert version in verdicts["CRIU"]
    assert ("ckscope's CRIU" in verdicts) != is_used


def test_a_script_on_the_path_is_used_and_not_asked(made, criu_path, tmp_path):
    script = tmp_path / "criu"
    script.write_text(f'#!/bin/sh\necho "$1" >>{tmp_path}/calls; echo Version: 3.17.1; exit 1\n')
    script.chmod(0o755)
    probe = ["probe", "--cold-start", "--replay", "--size=8M", "--store=store", "-o", "out"]
    ckscope = made.prefixes["bundle"] / "bin/ckscope"
    run(ckscope, *probe, env={"PATH": f"{tmp_path}:{criu_path}"}, cwd=tmp_path, status=1)
    assert (tmp_path / "calls").read_text() == "dump\n"


def test_the_bundles_criu_takes_nothing_from_the_host_in_any_folder(made, tmp_path):
    moved = shutil.copytree(made.prefixes["bundle"] / "lib/ckscope", tmp_path / "a: 'b' $c")
    (tmp_path / "link").symlink_to(moved / "criu/bin/criu")
    env = {"PATH": "/nowhere", "LD_BIND_NOW": 1, "LD_DEBUG": "libs"}
    done = run(tmp_path / "link", "--version", env=env)
    # The loader logs the launcher's shell too. CRIU is the last program that it starts.
    loaded = re.findall(r"calling init: (.*)", done.stderr.split("transferring control:")[-2])
    assert loaded and all(path.startswith(str(moved)) for path in loaded)

    version = re.fullmatch(r"Version: ([4-9]\S+)\n", done.stdout)[1]
    sources = made.prefixes["bundle"] / "licences/criu/SOURCES"
    assert f"criu: source criu {version}" in sources.read_text()


def test_a_bundle_that_cannot_get_criu_is_refused(user):
    packaging = shutil.copytree(SOURCE / "packaging", user.home / "packaging")
    user.add_program("apt-get", "exit 100")
    env = {"PATH": f"{user.env['PATH']}:{os.environ['PATH']}"}
    done = run(packaging / "bundle/make-bundle", *"abcde", env=env, status=1)
    assert "Could not get CRIU" in done.stderr and "The bundle needs CRIU" in done.stderr
    assert not list(user.home.glob("build-criu*"))
