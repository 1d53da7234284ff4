"""Registries that are cut off, busy, slow or elsewhere."""

import collections
import contextlib
import os
import signal
import subprocess
import threading
import time

import pytest

import harness
from registry import snapshots
from registry.proxy import Proxy
from registry.snapshots import BLOCK, MIB, weights
from workloads.registry import free_port
from workloads.whole import refusal, start


def first_times(count, rule):
    """Applies the rule so often to each kind of request."""
    tries = collections.Counter()

    def limited(request):
        kind = request.command, request.path.partition("uploads")[0]
        tries[kind] += 1
        return rule(request) if tries[kind] <= count else None

    return limited


@pytest.mark.parametrize("status", [429, 500, 503])
def test_a_busy_registry_is_asked_again(place, proxy, small, status):
    busy = place.through(proxy)
    proxy.rule = first_times(1, lambda request: (status,))
    busy.push(small)
    proxy.rule = first_times(1, lambda request: (status,))
    busy.pull(small)


def test_retry_after_is_heeded(place, proxy, small):
    def refuse_for_a_while(request):
        if "/manifests/" in request.path:
            times.append(time.monotonic())
            return (429, {"Retry-After": wait}) if len(times) == 1 else None

    place.push(small)
    proxy.rule, times, wait = refuse_for_a_while, [], 1
    place.through(proxy).pull(small)
    assert times[1] - times[0] >= 1
    times, wait = [], 3600
    assert (
        "with status 429, and asks to wait 3600 s" in place.through(proxy).refusal()
        and len(times) == 1
    )


def test_a_download_that_is_cut_goes_on_where_it_stopped(place, proxy, small):
    sent = place.push(small)["sent_bytes"]
    proxy.rule = lambda request: (*request.forward(), 300_000) if request.gets_blob else None
    assert place.through(proxy).pull(small)["received_bytes"] < sent + 5000
    assert sum(request.gets_blob for request in proxy.seen) > 7


def test_an_upload_that_is_cut_is_begun_again(place, proxy, small):
    """As the registry does with half an upload, the proxy forgets that session."""
    spoilt = []

    def cut(request):
        if request.command == "PUT" and len(request.body) > MIB and not spoilt:
            spoilt.append(request.path)
            request.connection.close()
        return (404,) if request.path in spoilt else None

    proxy.rule = cut
    place.through(proxy).push(small)
    place.pull(small)
    assert spoilt


def test_a_server_that_ignores_ranges_gives_each_blob_about_once(place, proxy, folder):
    blocks = weights(640, "ranges")
    whole = snapshots.make(folder / "whole", blocks)
    base = snapshots.make(folder / "base", [b for i, b in enumerate(blocks) if i % 64 != 40])
    sent = place.push(whole)["sent_bytes"]
    assert place.pull(whole, "v1", "--base", base)["received_bytes"] < sent * 0.6
    proxy.rule = lambda request: request.forward(without=["Range"])
    assert place.through(proxy).pull(whole, "v1", "--base", base)["received_bytes"] < sent * 1.3


def test_a_silent_registry_is_asked_again_and_then_given_up(place, proxy, small):
    place.push(small)
    proxy.rule = first_times(1, lambda it: it.gets_blob and (*it.forward(), 9, proxy.hang))
    place.through(proxy).pull(small, "v1", "--timeout", "2s")
    proxy.rule = lambda request: proxy.hang()
    assert "has been silent for more than" in place.through(proxy).refusal("v1", "--timeout=0.1")


def test_a_host_that_stands_still_is_no_silent_registry(place, proxy, small):
    def stop_the_client(request):
        if len(proxy.seen) == 1:
            os.killpg(harness.eventually(lambda: pulls)[0].pid, signal.SIGSTOP)
            time.sleep(5.5)
            os.killpg(pulls[0].pid, signal.SIGCONT)
            time.sleep(0.2)  # so that it looks at the clock before it has an answer

    place.push(small)
    proxy.rule, pulls = stop_the_client, []
    words = [harness.CKSCOPE, *place.through(proxy).pull_words(), "--timeout=5s"]
    pulls.append(subprocess.Popen(words, env=harness.environment(), start_new_session=True))
    assert pulls[0].wait(harness.TIMEOUT) == 0


def test_a_registry_that_is_down_is_named_at_once(place):
    place.host = f"127.0.0.1:{free_port()}"
    assert f"the connection to {place.host} failed" in place.refusal()


@pytest.mark.skipif(os.getppid() != 1, reason="it needs a loopback of its own: see tests/isolated")
def test_a_plain_registry_needs_no_port_in_its_address(place, plain, small):
    place.push(small)
    with contextlib.closing(Proxy(plain.host, 80)):
        place.host = "localhost"
        place.pull(small)


def test_redirects_are_followed_but_not_for_ever(place, proxy, plain, small):
    place.push(small)
    with contextlib.closing(Proxy(plain.host)) as storage:
        elsewhere = f"http://{storage.host}"
        proxy.rule = lambda it: (307, {"Location": elsewhere + it.path}) if it.gets_blob else None
        place.through(proxy).pull(small)
        assert all("Range" in request.headers for request in storage.seen) and storage.seen
    proxy.rule = lambda request: (302, {"Location": request.path})
    assert "redirects more than 10 times" in place.through(proxy).refusal()
    proxy.rule = lambda request: (302, {"Location": f"file://{place.key}"})
    assert "which has no TLS" in place.through(proxy).refusal()


def test_the_base_is_found_on_a_later_page_of_tags(place, proxy, small):
    place.push(small, "old")
    more = {"Link": f'</v2/{place.name}/tags/list?last=a>; rel="next"'}
    proxy.rule = lambda it: (200, more, b'{"tags": ["a"]}') if it.path.endswith("/list") else None
    (small / "images/pages-1.img").write_bytes(b"other")
    assert place.through(proxy).push(small)["sent_bytes"] < BLOCK


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_pull_goes_on_where_it_stopped(place, proxy, plain, large, ending):
    pushed = place.push(large)
    last = plain.layers(pushed["transfer"]["digest"])[2]
    proxy.rule = lambda it: (*it.forward(), 5 * MIB, proxy.hang) if last in it.path else None
    target = place.new_node()
    command = start(*place.through(proxy).pull_words(to=target))
    file = target.with_suffix(".pulling") / snapshots.STORE
    harness.eventually(lambda: file.exists() and file.stat().st_blocks * 512 > 72 * MIB)
    assert "another pull is writing" in refusal(*place.pull_words(to=target))
    os.kill(command.pid, ending)
    said = command.communicate()[1]
    assert command.returncode == -ending and not target.exists()
    assert ("the same command goes on" in said) == (ending == signal.SIGINT)
    assert "is no snapshot yet" in refusal("inspect", file.parent.parent)
    assert place.pull(large, to=target)["received_bytes"] < pushed["sent_bytes"] * 0.45


def test_what_is_left_of_another_snapshot_is_not_kept(place, proxy, plain, small, folder):
    (small / "images/only-in-the-first").write_text("stale")
    frames = plain.layers(place.push(small)["transfer"]["digest"])[1]
    proxy.rule = lambda request: (403,) if frames in request.path else None
    cut_off = place.through(proxy)
    cut_off.refusal(resumes=True)
    assert (
        "is encrypted"
        in harness.ckscope(*place.pull_words(to=cut_off.pulled)[:-2], status=1).stderr
    )
    assert (cut_off.pulled.with_suffix(".pulling") / "manifest.json").exists()
    other = snapshots.make(folder / "other", weights(3))
    place.push(other)
    place.pull(other, to=cut_off.pulled)


def test_an_interrupted_push_sends_only_what_is_missing(place, proxy, large):
    stored = threading.Semaphore(0)
    turn = threading.Lock()

    def take_one_blob(request):
        if request.command == "PUT" and len(request.body) > 10 * MIB:
            if not turn.acquire(blocking=False):
                proxy.hang()
                return (503,)
            answer = request.forward()
            stored.release()
            return answer

    place.key.write_bytes(os.urandom(32))
    proxy.rule = take_one_blob
    command = start("push", large, f"oci://{proxy.host}/{place.name}:v1", *place.secrecy)
    assert stored.acquire(timeout=harness.TIMEOUT)
    command.kill()
    command.communicate()
    assert "there is nothing at" in place.refusal()
    assert place.push(large)["transfer"]["reused_bytes"] >= 64 * MIB
    place.pull(large)


def test_progress_shows_on_a_terminal(place, proxy, plain, small):
    frames = plain.layers(place.push(small)["transfer"]["digest"])[1]
    shown = threading.Event()
    proxy.rule = lambda it: (*it.forward(), MIB, shown.wait) if frames in it.path else None
    ours, theirs = os.openpty()
    words = map(str, [harness.CKSCOPE, *place.through(proxy).pull_words()])
    with subprocess.Popen(words, stderr=theirs, env=harness.environment(TERM="xterm")):
        text = b""
        while b"fetch: 1.05 MB of 3.3" not in text:
            text += os.read(ours, 1000)
        shown.set()
