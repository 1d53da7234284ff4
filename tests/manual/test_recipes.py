"""The manual's recipes work as written. Those that build or install are in tests/install."""

import contextlib
import json

import pytest

import harness
from manual.reader import Reader, recipe
from workloads.folders import tmpfs_folder
from workloads.registry import Registry

TOGGLE = "cuda-checkpoint --toggle --pid PID"


@pytest.fixture
def reader(folder):
    with tmpfs_folder(256 << 20) as tmpfs, contextlib.closing(Reader(folder, tmpfs)) as made:
        yield made


@pytest.fixture
def criu(criu_path, monkeypatch):
    """It also makes `record` take the spool, which leaves no session daemon when it is killed."""
    monkeypatch.setenv("PATH", criu_path)


def transitions(trace):
    return [(each["command"], each["mode"]) for each in harness.report(trace)["transitions"]]


def cycle(mode):
    return [("checkpoint", mode), ("restore", mode)]


def copies(trace):
    operations = harness.report(trace)["operations"]
    return [(each["action"], each["mode"]) for each in operations if each["bytes"]]


@pytest.mark.parametrize("page", ["README.md", "docs/run.md"])
def test_a_second_run_restores(reader, criu, page):
    line = recipe(page, "vllm serve").replace("/var/lib", "/dev/shm")
    line = line.replace("-- vllm serve MODEL", "--ready-file ready -- python3 server.py")
    wait = "until [ -s ready ]; do kill -0 $!; sleep 0.05; done"
    start = [line, wait, "healthy", "kill $!", "wait $! || true"]
    try:
        reader.follow(*start, *start)
    finally:
        (reader.folder / "server.pid").unlink(missing_ok=True)  # it is of another pid namespace
    runs = [each["run"] for each in harness.report(reader.tmpfs / "ckscope/spool")["transitions"]]
    assert [run["kind"] for run in runs if run] == ["first", "restored"]


def test_a_cold_start(reader, criu):
    shown = reader.follow(recipe("docs/server.md", "setsid"), "healthy")
    assert "to the first answer" in shown
    assert transitions(reader.folder / "trace") == [("snapshot", "store"), ("restore", "store")]


def test_each_command_on_a_whole_server(reader, criu):
    start = "setsid python3 server.py </dev/null >>server.log 2>&1 &"
    reader.follow(start, recipe("docs/server.md", "ckscope status"), "healthy")
    assert (reader.folder / "llama/manifest.json").exists()


def test_a_registry(reader, criu):
    start = "setsid python3 server.py </dev/null >>server.log 2>&1 &"
    with contextlib.closing(Registry(reader.folder / "registry")) as registry:
        commands = recipe("docs/run.md", "urandom") + recipe("docs/run.md", "ckscope push")
        commands = commands.replace("registry.example.com", registry.host)
        reader.follow(start, "ckscope snapshot PID --to llama", commands, "healthy")
    assert (reader.folder / "pulled/manifest.json").exists()


@pytest.mark.parametrize("page", ["README.md", "docs/record.md"])
def test_a_diagnosis_leaves_the_server_running(reader, criu, page):
    shown = reader.follow(recipe(page, "ckscope record"), "healthy")
    assert "allocate" in shown
    assert copies(reader.folder / "trace") == cycle("stock")


def test_boost(reader, criu):
    _, traced = recipe("docs/store.md", "--boost").splitlines()
    reader.follow(traced, TOGGLE, TOGGLE, "healthy")
    assert copies(next(reader.folder.glob("ckscope-*"))) == cycle("boost")


def test_the_store(reader):
    reader.follow(recipe("docs/store.md", "CKSCOPE_STORE"), TOGGLE, TOGGLE, "healthy")
    assert (reader.tmpfs / "store").is_dir() and not list(reader.tmpfs.glob("store/*.store"))


def test_a_spool_that_is_left_on(reader):
    start, ask = recipe("docs/operating.md", "CKSCOPE_SPOOL").splitlines()
    reader.follow(start, TOGGLE, TOGGLE, ask, recipe("docs/operating.md", "--redact"))
    assert copies(reader.folder / "public") == cycle("stock")


def test_the_probe(reader, criu):
    shown = reader.follow(recipe("docs/probe.md", "--cold-start"))
    assert "criu_memory" in shown


def test_the_probes_caller(reader):
    shown = reader.follow(recipe("docs/probe.md", "probe-caller"))
    events = [json.loads(line)["event"] for line in shown.splitlines() if line.startswith("{")]
    assert events.count("verified") == 10


def test_the_sweep_behind_the_cost_model(reader):
    shown = reader.follow(recipe("docs/performance.md", "sweep"))
    assert "Prediction for 32 MiB" in shown
