"""What the preload brings into a process, and what it leaves there."""

import os
import re

import pytest

import harness
from workloads.footprint import mapped_files, open_files, restore_threads, threads
from workloads.program import ACTIONS, BOOST_MODES, perform

EXPORTS = "__gmon_start__ dlsym close close_range closefrom"

unsanitized = pytest.mark.skipif(harness.SANITIZED, reason="the sanitizers bring their own")


@unsanitized
def test_libc_is_the_only_dependency():
    dynamic = harness.run("readelf", "--dynamic", harness.PRELOAD).stdout
    assert re.findall(r"NEEDED.*\[(.*)\]", dynamic) == ["libc.so.6"]


def test_the_exports_are_exactly_these():
    listing = harness.run("nm", "--dynamic", "--defined-only", harness.PRELOAD).stdout
    assert sorted(line.split()[-1] for line in listing.splitlines()) == sorted(EXPORTS.split())


def files_added(rig, traced, plain):
    """The names of the files that only the traced process maps. It has nothing else of its own."""
    assert len(threads(traced.pid)) == len(threads(plain.pid))
    assert len(open_files(traced.pid)) == len(open_files(plain.pid))
    assert list(rig.trace.iterdir()) == []
    return [os.path.basename(path) for path in mapped_files(traced.pid) - mapped_files(plain.pid)]


@unsanitized
def test_a_process_without_libcuda_gets_no_thread_fd_or_further_library(rig, start_host):
    traced, plain = start_host(**BOOST_MODES["keep"]), start_host(traced=False)
    assert files_added(rig, traced, plain) == ["libckscope.so"]


@unsanitized
def test_a_server_gets_no_thread_fd_or_lttng_before_its_first_operation(rig):
    traced, plain = rig.server(**BOOST_MODES["keep"]), rig.server(traced=False)
    assert [name for name in files_added(rig, traced, plain) if "lttng" in name] == []
    rig.run(rig.site.cuda_checkpoint(), "--get-state", "--pid", traced.pid, env={"traced": False})
    assert [path for path in mapped_files(traced.pid) if "lttng-ust" in path] == []


@pytest.mark.parametrize("sink", ["spool"])
@pytest.mark.parametrize("mode", BOOST_MODES)
def test_nothing_that_criu_would_dump_is_left_after_a_reply(rig, mode):
    server = rig.server(64, **BOOST_MODES[mode], CKSCOPE_BOOST_THREADS=3)
    caller = rig.caller(traced=False)
    own_threads = threads(server.pid)
    for action in ACTIONS * 2:
        perform(caller, server.pid, action)
        if action in ("lock", "checkpoint"):  # a dump follows; after a restore, freeing may go on
            assert threads(server.pid) == own_threads
        held = [*open_files(server.pid), *mapped_files(server.pid)]
        assert [path for path in held if path.startswith(str(rig.trace))] == []


@pytest.mark.parametrize("sink", ["spool"])
def test_the_unwinder_keeps_no_pipe(rig, start_host):
    caller = start_host()
    before = open_files(caller.pid)
    perform(caller, rig.server(traced=False).pid, "lock", "unlock")
    assert open_files(caller.pid) == before
    assert rig.report()["operations"][0]["caller"]["stack"]


def test_no_new_thread_takes_the_name_that_callers_search_for(rig):
    server = rig.server(**BOOST_MODES["boost"])
    (before,) = restore_threads(server.pid)
    perform(rig.caller(), server.pid, "lock", "checkpoint")
    assert restore_threads(server.pid) == [before]
