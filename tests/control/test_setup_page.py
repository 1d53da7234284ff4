"""The commands go by what the preload publishes, and by the environment only without that."""

import re
import shutil
import sys
from pathlib import Path

import pytest

import harness
from workloads.criu import reap
from workloads.program import perform, python
from workloads.troubles import doctor
from workloads.whole import act, ranks_of, refusal, states

MAGIC = b"CKSCOPE SETUP 1\0"
SINK, LABELS, SPOOL, SPARE = 16, 38, 3511, 11703  # offsets, which images depend on


def lone_rank(rig, **env):
    return rig.start("server", python("control.habits", 4), **env).ready()


def told(server):
    (rank,) = ranks_of(server)
    return rank["mode"], rank["spool"], rank["store"], rank["labels"]


def write_page(pid, offset, content):
    maps = Path(f"/proc/{pid}/maps").read_text()
    data = re.search(r"(\w+)-(\w+) rw-p .*/libckscope.so", maps)
    start, end = (int(address, 16) for address in data.groups())
    with open(f"/proc/{pid}/mem", "r+b", buffering=0) as memory:
        memory.seek(start)
        memory.seek(start + memory.read(end - start).index(MAGIC) + offset)
        memory.write(content)


@pytest.mark.parametrize("boost, mode", [("", "stock"), ("1", "stock"), ("force", "store")])
def test_an_untried_driver_leaves_the_store_off(rig, store, folder, boost, mode):
    copy = shutil.copy(harness.REPLAY / "libcuda.so.1", folder / "libcuda.so.575.57.08-replay")
    (folder / "libcuda.so.1").symlink_to(copy)
    server = lone_rank(rig, LD_LIBRARY_PATH=folder, CKSCOPE_STORE=store, CKSCOPE_BOOST=boost)
    stores = mode == "store"
    assert told(server) == (mode, str(rig.trace), str(store) if stores else None, {})
    found = doctor(rig, server.pid)
    assert ("store" in found, "boost" in found) == (stores, not stores)
    act("suspend", server.pid)
    assert any(store.iterdir()) == stores


def test_a_server_without_an_environment_or_an_ancestor_that_has_it(rig, store):
    server = lone_rank(rig, CKSCOPE_STORE=store, CKSCOPE_LABELS="pod=a")
    server.ask("rename")
    assert told(server) == ("store", str(rig.trace), str(store), {"pod": "a"})
    assert doctor(rig, server.pid)["sink"] == f"ok: the spool, in {rig.trace}"


def test_an_untraced_server_has_its_labels(rig):
    server = lone_rank(rig, CKSCOPE_TRACE=0, CKSCOPE_LABELS="pod=a")
    assert told(server) == ("stock", None, None, {"pod": "a"})


def test_relative_folders_are_those_of_the_start(rig, store, folder):
    for name in ("trace", "store"):
        (folder / "later" / name).mkdir(parents=True)
    code = "import os, runpy; os.chdir('later'); runpy.run_module('control.habits', {}, '__main__')"
    command = [sys.executable, "-Bc", code, 4]
    server = rig.start("server", command, CKSCOPE_SPOOL="trace", CKSCOPE_STORE="./store")
    assert told(server) == ("store", str(rig.trace), str(store), {})


@pytest.mark.parametrize("has_fallback", [True, False])
def test_a_sink_that_gave_way(rig, has_fallback):
    fallback = str(rig.trace) if has_fallback else ""
    without_modules = shutil.copy(harness.PRELOAD, rig.folder)
    server = lone_rank(
        rig, LD_PRELOAD=without_modules, CKSCOPE_SPOOL="", CKSCOPE_SPOOL_FALLBACK=fallback
    )
    assert told(server)[1] is None
    assert doctor(rig, server.pid)["sink"].startswith("ok: LTTng")
    perform(rig.caller(traced=False), server.pid)
    assert told(server)[1] == (fallback or None)
    instead = f"the spool, in {fallback}" if has_fallback else "none"
    assert doctor(rig, server.pid)["sink"].startswith(f"warning: {instead}, since LTTng could not")
    assert len(act("suspend", server.pid)["operations"]) == (2 if has_fallback else 0)


def test_lttng_stands_in_criu_s_way_also_after_it_gave_way(rig, fake_criu, folder):
    fake_criu("exit 1")
    no_session = dict(CKSCOPE_SPOOL="", CKSCOPE_SPOOL_FALLBACK=rig.trace, LTTNG_HOME=folder)
    server = lone_rank(rig, CKSCOPE_RECORDING=1, **no_session)
    perform(rig.caller(traced=False), server.pid)
    assert told(server)[1] == str(rig.trace)
    assert "CRIU cannot dump" in doctor(rig, server.pid)["sink"]
    assert "LTTng" in refusal("snapshot", server.pid, "--to", folder / "snapshot")


@pytest.mark.parametrize(
    "offset, content, expected",
    [
        (SINK, b"\xff" * (SPARE - SINK), ("stock", None, None, {})),
        (LABELS, b"/" * (SPARE - LABELS), ("stock", None, None, {})),
        (SPOOL, b"relative\0", ("stock", None, None, {})),
        (SPOOL, b"/../../absent\0", ("stock", "/absent", None, {})),
        (SPOOL, b"\0", ("stock", None, None, {})),
    ],
    ids=["all ones", "no end", "relative", "above the root", "empty"],
)
def test_a_page_is_untrusted_text(rig, offset, content, expected):
    server = lone_rank(rig)
    write_page(server.pid, offset, content)
    assert told(server) == expected
    assert doctor(rig, server.pid)["state"] == "ok: running"


def test_forged_labels_do_not_reach_the_terminal_raw(rig):
    server = lone_rank(rig)
    write_page(server.pid, LABELS, b"no name,pod=\x1b[2J\xff\0")
    assert list(told(server)[3]) == ["pod"]
    assert "\x1b" not in harness.ckscope("status", server.pid).stdout


def test_without_a_page_the_environment_of_an_ancestor_counts(rig, serve, store):
    server = serve(1, module="control.habits", CKSCOPE_STORE=store, CKSCOPE_LABELS="pod=a,rank=1")
    write_page(ranks_of(server)[0]["pid"], 0, bytes(SPARE))
    server.ask("rename")
    assert told(server) == ("store", str(rig.trace), str(store), {"pod": "a"})
    act("suspend", server.pid)
    act("resume", server.pid)
    assert states(server) == ["running"] and not any(store.iterdir())


def test_a_restored_server_still_has_its_page(rig, serve, criu, store, folder):
    server = serve(1, module="control.habits", CKSCOPE_STORE=store)
    write_page(ranks_of(server)[0]["pid"], LABELS, b"only_in=the page\0")
    act("snapshot", server.pid, "--to", folder / "snapshot")
    reap(server)
    act("restore", folder / "snapshot")
    assert told(server) == ("store", str(rig.trace), str(store), {"only_in": "the page"})
