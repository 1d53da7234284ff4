"""A server comes back from a registry, with real CRIU, in a container that has nothing."""

import contextlib
import json
import subprocess
import threading
import types

import pytest

import harness
from control.pods import POWERLESS, Pod
from registry.snapshots import MIB
from workloads.folders import tmpfs_folder
from workloads.whole import stage_names

OURS = types.SimpleNamespace(pid="self")


@pytest.fixture
def node(criu_path, monkeypatch, folder):
    """Makes fresh containers on our own network, where the registries are."""
    monkeypatch.setenv("PATH", criu_path)
    with contextlib.ExitStack() as ending:
        yield lambda *volumes: ending.enter_context(Pod(folder, *volumes, network=OURS))


def saved(node, place, **options):
    with node() as first:
        first.serve(**options).save()
    return place.push(first.snapshot)


def restore_words(place, *flags):
    return ["restore", place.address(), *place.secrecy, "--json", *flags]


def test_skopeo_copies_it_to_another_registry_from_which_it_restores(
    node, secure_place, secure, place, folder
):
    digest = saved(node, secure_place)["transfer"]["digest"]
    harness.run(
        *("skopeo", "copy", "--src-cert-dir", secure.certificate.parent, "--dest-tls-verify=false"),
        *(f"docker{each.address()[3:]}" for each in (secure_place, place)),
        env=secure.env,
    )
    harness.run("rm", "-r", folder / "snapshot", folder / "store")
    with node() as new:
        done = new.ckscope("restore", place.address(digest), *place.secrecy, "--json")
        assert new.ask("gpu.damage()") == []
        report = json.loads(done.stdout)
        assert stage_names(report)[:4] == ["catalog", "reuse", "fetch", "check"]
        assert report["transitions"][0]["received_bytes"] > MIB
        assert not list(new.path("/tmp").glob("ckscope-*/snapshot*"))
    assert harness.report(folder / "spool")["transitions"][-1]["transfer"]["digest"] == digest


def test_a_check_pulls_it_and_to_keeps_it(node, place, folder):
    saved(node, place)
    with node() as new:
        assert json.loads(new.ckscope(*restore_words(place, "--check")).stdout)["ok"]
        new.ckscope(*restore_words(place, "--to", "elsewhere/kept"))
    with node() as later:
        later.snapshot = folder / "elsewhere/kept"
        later.restore()


def test_what_a_killed_restore_leaves_goes_with_the_next(node, place, proxy, plain):
    frames = plain.layers(saved(node, place)["transfer"]["digest"])[1]
    proxy.rule = lambda request: frames in request.path and proxy.hang()
    with node() as new:
        killed = new.start([harness.CKSCOPE, *restore_words(place.through(proxy))], {})
        (left,) = harness.eventually(lambda: list(new.path("/tmp").glob("*/*/manifest.json")))
        new.ckscope(*restore_words(place, "--check"), status=None)
        assert left.exists()
        new.kill(killed)
        new.ckscope(*restore_words(place))
        assert not list(new.path("/tmp").glob("*/snapshot*"))


@contextlib.contextmanager
def held_back(node, place, proxy, plain, kind, **options):
    """A restore whose rank is on its way to the GPU, while its last frame has not been sent."""
    last = plain.layers(saved(node, place, **options)["transfer"]["digest"])[-1]
    gate = threading.Event()

    def hold(request):
        if last in request.path and gate.is_set():
            return None if gate.lets_through else (403,)
        if last in request.path:
            return *request.forward(), -10, lambda: gate.wait() and gate.lets_through

    proxy.rule = hold
    with tmpfs_folder(512 * MIB) as memory, node(memory) as new:
        memory.chmod(0o755)
        to = (memory if kind == "tmpfs" else place.folder) / "new/snapshot"
        words = restore_words(place.through(proxy), "--to", to, "--timeout", "5min")
        with subprocess.Popen(
            new.command(harness.CKSCOPE, *words), stdout=subprocess.PIPE, stderr=subprocess.PIPE
        ) as command:
            try:
                harness.eventually(
                    lambda: command.poll() is not None or "-> OFDLCK" in open("/proc/locks").read()
                )
                assert command.poll() is None and new.is_running(new.server), command.communicate()
                yield new, command, gate
            finally:
                gate.lets_through = False
                gate.set()


@pytest.mark.parametrize("kind", ["tmpfs", "disk"])
def test_the_rank_waits_for_bytes_that_are_still_to_come(node, place, proxy, plain, kind):
    with held_back(node, place, proxy, plain, kind, prefix=POWERLESS) as (new, command, gate):
        gate.lets_through = True
        gate.set()
        output, said = command.communicate()
        assert command.returncode == 0, said
        assert new.ask("gpu.damage()") == []
        (restore,) = [it for it in json.loads(output)["operations"] if it["action"] == "restore"]
        assert restore["store"]["access"] == "arriving"


def test_a_fetch_that_fails_under_a_rank_leaves_no_process(node, place, proxy, plain):
    with held_back(node, place, proxy, plain, "disk") as (new, command, gate):
        gate.lets_through = False
        gate.set()
        said = command.communicate()[1].decode()
        assert command.returncode == 1 and "refuses to give the blob" in said
        assert "damaged" not in said and not new.is_running(new.server)
        assert "its pull has stopped short" in (place.folder / "log").read_text()
        done = new.ckscope(*restore_words(place, "--to", "new/snapshot"))
        assert new.ask("gpu.damage()") == []
        assert json.loads(done.stdout)["transitions"][0]["received_bytes"] < 2 * MIB
