"""`run --registry`. A new node is an empty folder of snapshots."""

import contextlib
import shutil
import threading
from pathlib import Path

import pytest

import harness
from registry.proxy import Proxy
from workloads.registry import Registry, free_port

PUSHED = "the snapshot is pushed as"
OWN_NETWORK = "unshare", "--net", "sh", "-c", 'ip link set lo up; exec "$@"', "sh"


@pytest.fixture
def registry(folder):
    with contextlib.closing(Registry(folder / "registry")) as made:
        yield made


@pytest.fixture
def proxy(registry):
    with contextlib.closing(Proxy(registry.host)) as made:
        yield made


@pytest.fixture
def flags(app, proxy):
    key = app.write("key", "ab" * 32)
    return "--registry", f"oci://{proxy.host}/models/llama", "--key-file", key


def serve_until(app, words, kind, *flags, **options):
    replica = app.start(kind, *flags, **options)
    harness.eventually(lambda: any(words in line for line in replica.said))
    assert replica.stop() == 7
    return replica


def publish(app, flags):
    first = serve_until(app, PUSHED, "first", *flags)
    shutil.rmtree(app.snapshots)
    return first


def start_and_keep(app, flags):
    replica = app.start("restored", *flags)
    harness.eventually(lambda: list(app.snapshots.glob("*/registry")))
    assert replica.stop() == 7 and not replica.said
    return replica


def test_a_new_node_without_weights_starts_from_the_registry(app, flags, proxy):
    first = publish(app, flags)
    assert "has no snapshot yet, and there is nothing at oci://" in first.said[0]
    shutil.rmtree(app.folder / "model")
    assert start_and_keep(app, flags).state["birth"] == first.state["birth"]
    (restore,) = harness.report(app.snapshots / "spool")["transitions"]
    assert restore["received_bytes"] and restore["run"]["kind"] == "restored"
    assert restore["run"]["ordinary_ns"] and restore["stages"][0]["name"] == "catalog"

    proxy.seen.clear()
    assert app.once("restored", *flags).state["birth"] == first.state["birth"]
    assert not proxy.seen


def test_a_registrys_snapshot_of_old_files_is_replaced(app, flags):
    old = publish(app, flags)
    app.write("model/weights", "other")
    new = publish(app, flags)
    assert "model/weights has changed" in new.said[0] and new.state["birth"] != old.state["birth"]
    assert start_and_keep(app, flags).state["birth"] == new.state["birth"]


def test_another_servers_snapshot_under_the_tag_is_not_served(app, flags, proxy):
    other = publish(app, flags).said[-1].rpartition(":")[2]

    def swap(request):
        if request.command == "GET" and "/manifests/" in request.path:
            request.path = f"{request.path.rpartition('/')[0]}/{other}"

    proxy.rule = swap
    said = app.once("first", *flags, env={"API_KEY": "new"}).said
    assert "it is of another command or host" in said[0]


def test_a_push_that_failed_is_made_up_for_by_the_next_start(app, flags, proxy):
    proxy.rule = lambda request: (403,) if request.command == "POST" else None
    first = serve_until(app, "the snapshot is not pushed: ", "first", *flags)
    proxy.rule = lambda request: None
    serve_until(app, PUSHED, "restored", *flags)
    shutil.rmtree(app.snapshots)
    assert start_and_keep(app, flags).state["birth"] == first.state["birth"]


def test_only_a_push_that_has_ended_is_in_the_spool(app, flags, proxy):
    proxy.rule = lambda request: request.command == "POST" and proxy.hang()
    replica = app.start("first", *flags)
    harness.eventually(lambda: any(request.command == "POST" for request in proxy.seen))
    assert replica.stop() == 7
    proxy.rule = lambda request: None
    serve_until(app, PUSHED, "restored", *flags)
    transitions = harness.report(app.snapshots / "spool")["transitions"]
    assert [each["status"] for each in transitions if each["command"] == "push"] == ["ok"]


def test_a_late_push_does_not_replace_a_newer_snapshot(app, flags):
    app.once("first")
    old_node = app.snapshots.rename(app.folder / "old node")
    app.write("model/weights", "other")
    new = publish(app, flags)
    shutil.rmtree(app.folder / "model")
    old_node.rename(app.snapshots)
    serve_until(app, "has a newer one", "restored", *flags)
    shutil.rmtree(app.snapshots)
    assert start_and_keep(app, flags).state["birth"] == new.state["birth"]


def test_a_new_key_gets_a_push_of_its_own(app, flags):
    plain = serve_until(app, PUSHED, "first", *flags[:2], "--unencrypted")
    keyed = serve_until(app, PUSHED, "restored", *flags)
    assert plain.said[-1] != keyed.said[-1] and app.entries[0].name[:32] not in keyed.said[-1]


def test_a_damaged_registry_is_mended_by_the_next_new_node(app, flags, registry):
    publish(app, flags)
    blob = max(registry.folder.rglob("data"), key=lambda path: path.stat().st_size)
    blob.write_bytes(blob.read_bytes()[:-1] + b"?")
    assert "has been changed" in publish(app, flags).said[-2]
    start_and_keep(app, flags)


def test_a_registry_that_is_down_costs_an_ordinary_start(app):
    said = app.once("first", "--registry", f"127.0.0.1:{free_port()}/a", "--unencrypted").said
    assert "the pull failed: the connection to 127.0.0.1" in said[0]
    assert app.starts()[0]["cause"] == "registry"


def trickle(request):
    """The connection is never silent for long, and never ends."""
    request.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n")
    while not request.server.ending.wait(0.5):
        request.wfile.write(b"0")
    return (200,)


def test_a_registry_that_stalls_costs_an_ordinary_start(app, flags, proxy):
    def harm_frames(request):
        if request.gets_blob and sum(each.gets_blob for each in proxy.seen) > 1:
            return trickle(request)

    old = publish(app, flags)
    proxy.seen.clear()
    proxy.rule = harm_frames
    new = app.once("first", *flags)
    assert (
        "received less than 100 MiB in 10 s" in new.said[0]
        and new.state["birth"] != old.state["birth"]
    )
    assert app.starts()[0]["cause"] == "registry" and not list(
        app.snapshots.glob("*.pull/snapshot*")
    )


def is_waiting(replica):
    """Its starter sleeps only between two tries for the lock."""
    wchans = (Path(f"/proc/{pid}/wchan").read_text() for pid in replica.descendants()[1:2])
    return any("nanosleep" in wchan for wchan in wchans)


def test_two_replicas_on_one_node_pull_once(app, flags, proxy):
    """The second cannot reach the registry, so it can only have waited for the first."""
    app.env["PWD"] = app.folder  # as the shell sets it
    publish(app, flags)
    proxy.seen.clear()
    both_run = threading.Event()
    proxy.rule = lambda request: both_run.wait() and None
    first = app.launch(*flags)
    harness.eventually(lambda: proxy.seen)
    second = app.launch(*flags, prefix=OWN_NETWORK)
    harness.eventually(lambda: is_waiting(second))
    both_run.set()
    assert (first.wait(), second.wait()) == ("restored", "restored")


@pytest.mark.parametrize("fate", ["ended", "failed"])
def test_a_replica_that_waited_pulls_itself_unless_that_has_just_failed(app, flags, proxy, fate):
    publish(app, flags)
    proxy.seen.clear()
    both_run = threading.Event()
    proxy.rule = lambda request: request is proxy.seen[0] and both_run.wait() and (400,)
    first = app.launch(*flags)
    harness.eventually(lambda: proxy.seen)
    second = app.launch(*flags)
    harness.eventually(lambda: is_waiting(second))
    if fate == "ended":
        first.stop()
        both_run.set()
        assert second.wait() == "restored"
    else:
        both_run.set()
        assert "the pull failed" in harness.eventually(lambda: second.said)[0]
