"""The commands that act on a whole server."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import harness
from gpu.needs import require
from gpu.test_store import JAX_SHARES_THE_GPU, jax  # noqa: F401
from workloads import folders
from workloads.criu import kill, reap
from workloads.http_front import get, ready_command
from workloads.program import python
from workloads.whole import act, ranks_of, refusal, stage_names, states

MIB = 1 << 20
START_SECONDS = 180  # importing from a cold disk
MARGIN = 32 * MIB  # that ckscope asks for beyond what the ranks had
SLACK = 16 * MIB  # for the command's own cuInit


@pytest.fixture(autouse=True)
def own_stand_in(monkeypatch):
    """In a rehearsal, other programs on the stand-in do not share a device of this size."""
    monkeypatch.setenv("CKSCOPE_REPLAY_MEMORY", "7G")


@pytest.fixture
def store():
    with folders.tmpfs_folder(16 << 30) as folder:
        yield folder


def gpu_bytes(server):
    return sum(share["bytes"] for rank in ranks_of(server) for share in rank["gpu_memory"])


@pytest.mark.parametrize("ranks", [1, 3])
def test_an_http_server_with_a_model_answers_the_same(rig, criu, store, ranks):
    require("torch")
    device, mebibytes = ("cpu", 16) if rig.site.replayed else ("cuda", 1536)
    tree = python("workloads.ranks", ranks, *python("gpu.cache_server", device))
    server = rig.start("server", python("workloads.http_front", *tree), CKSCOPE_STORE=store)
    port = server.ready(START_SECONDS).ask("port")
    get(port, "load", mebibytes)
    before = get(port, "state")

    act("snapshot", server.pid, "--to", store / "snapshot")
    reap(server)
    report = act("restore", store / "snapshot", "--ready", ready_command(port, "answer"))
    assert get(port, "state") == before
    assert stage_names(report)[-1] == "ready" and report["transitions"][0]["ranks"] == ranks
    assert [each["mode"] for each in report["operations"] if each["bytes"]] == ["store"] * ranks
    rig.report()
    kill(server)


@pytest.mark.parametrize("way", ["resume", "restore"])
def test_a_full_card_is_refused_and_the_least_room_that_passes_is_enough(rig, criu, store, way):
    tree = python("workloads.ranks", 2, *python("workloads.memory_server", 256))
    server, hog = rig.start("server", tree, CKSCOPE_STORE=store), rig.start(
        "hog", python("gpu.hog")
    )
    needed = gpu_bytes(server)
    if way == "resume":
        operand = server.pid
        act("suspend", server.pid)
    else:
        operand = store / "snapshot"
        act("snapshot", server.pid, "--to", operand)
        reap(server)

    hog.ask("leave", needed - 128 * MIB)
    assert "ruins it for good" in refusal(way, operand)
    hog.ask("leave", needed + MARGIN + SLACK)
    act(way, operand)
    assert server.ask("damage") == [[], []]
    kill(server)


@pytest.mark.parametrize("ranks, traced", [(8, True), (2, False)], ids=["eight", "no preload"])
def test_ranks_go_and_come_back_at_once(rig, store, ranks, traced):
    tree = python("workloads.ranks", ranks, *python("workloads.memory_server", 16))
    server = rig.start("server", tree, traced=traced, CKSCOPE_STORE=store)
    assert gpu_bytes(server) > ranks * 16 * MIB
    act("suspend", server.pid)
    assert states(server) == ["checkpointed"] * ranks
    report = act("resume", server.pid, *([] if traced else ["--device-map", "0=0"]))
    assert server.ask("damage") == [[]] * ranks
    assert len(report["operations"]) == 2 * ranks * traced and not list(store.iterdir())
    if traced:
        rig.report()


def test_the_probes_cold_start(site, criu, store, folder):
    size = ["--size=8M", "--replay"] if site.replayed else ["--size=512M"]
    done = harness.ckscope("probe", "--cold-start", *size, "--store", store, "-o", folder / "trace")
    print(done.stdout)
    assert "criu_memory" in done.stdout and "every byte was intact" in done.stderr


def test_jax_goes_and_comes_back_just_after_a_computation(jax, rig, criu, store):  # noqa: F811
    """Several at once, since only busy cores leave a thread inside libcuda after the lock."""

    def try_one(server):
        snapshot, expected = store / f"snapshot-{server.pid}", server.ask("compute")
        act("suspend", server.pid)
        act("resume", server.pid)
        assert server.ask("compute") == expected
        act("snapshot", server.pid, "--to", snapshot)
        reap(server)
        act("restore", snapshot)
        assert server.ask("compute") == expected
        kill(server)

    command = python("gpu.framework_server", "jax", "cpu" if rig.site.replayed else "cuda")
    env = dict(CKSCOPE_STORE=store, **JAX_SHARES_THE_GPU)
    servers = [rig.start("server", command, **env) for _ in range(2 if rig.site.replayed else 6)]
    with ThreadPoolExecutor(len(servers)) as pool:
        list(pool.map(try_one, [server.ready(START_SECONDS) for server in servers]))
