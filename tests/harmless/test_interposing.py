"""The loader, errno, unwinding and other preloads behave as they do without ours."""

import re
import sys

import pytest

from harness import PRELOAD, REPLAY, TEST_PROGRAMS
from workloads.program import ACTIONS, perform
from workloads.rig import check_cycles, outline


def test_errno_and_dlerror_are_unchanged(rig):
    plain = rig.run(TEST_PROGRAMS / "errors", env={"traced": False}).stdout
    # A known limit: loading LTTng, in the first action, clears a pending dlerror() message.
    cleared = re.sub(r"(ProcessLock\(pid.*dlerror) .*", r"\1 none", plain, count=1)
    traced = rig.run(TEST_PROGRAMS / "errors").stdout
    assert traced.splitlines() == (cleared if rig.daemon else plain).splitlines()
    assert len(rig.report()["operations"]) == 6


@pytest.mark.parametrize("sink", ["spool"])
def test_an_old_driver_still_lacks_the_checkpoint_functions(rig):
    old = {"LD_LIBRARY_PATH": TEST_PROGRAMS / "old-driver"}
    assert rig.run(TEST_PROGRAMS / "routes", env=old).stdout.count("lock 0, later 0") == 9
    script = f"import ctypes; ctypes.CDLL('{TEST_PROGRAMS}/liblinked_plugin.so')"
    refusal = rig.run(sys.executable, "-c", script, env=old, status=1).stderr
    assert "undefined symbol: cuCheckpointProcess" in refusal


@pytest.mark.parametrize("sink", ["spool"])
@pytest.mark.parametrize("mode", ["RTLD_NOW", "RTLD_LAZY"])
def test_a_module_that_links_the_driver_is_traced(rig, mode):
    script = f"""
import ctypes, os
libc = ctypes.CDLL(None)
libc.dlopen.restype = ctypes.c_void_p
handle = libc.dlopen(b"{TEST_PROGRAMS}/liblinked_plugin.so", os.{mode})  # ctypes adds RTLD_NOW
plugin = ctypes.CDLL(None, handle=handle)
plugin.cuInit(0)
exit(plugin.lock_and_unlock({rig.server(traced=False).pid}))
"""
    rig.run(sys.executable, "-c", script)
    functions = [each["caller"]["function"] for each in rig.report()["operations"]]
    assert functions == ["cuCheckpointProcessLock", "cuCheckpointProcessUnlock"]


@pytest.mark.parametrize("name", ["libcuda.so.580.178.04-replay", "renamed.so"])
def test_the_driver_behind_a_layer_named_libcuda_is_traced(rig, name):
    (rig.folder / "libcuda.so.1").symlink_to(TEST_PROGRAMS / "libfront.so")
    (rig.folder / name).symlink_to(REPLAY / "libcuda.so.1")
    layered = {"LD_LIBRARY_PATH": rig.folder, "TRUE_DRIVER": rig.folder / name}
    server = rig.caller(**layered)
    perform(server, server.pid)
    operations = rig.report()["operations"]
    assert outline(operations) == [(action, server.pid, "ok") for action in ACTIONS]
    assert all(each["phases"] and each["caller"]["function"] for each in operations[1:3])


def test_destructors_run_on_throw_and_at_a_threads_end(rig):
    said = rig.run(TEST_PROGRAMS / "unwinding").stdout.split()
    assert said == ["throw", "caught", "pthread_exit", "pthread_cancel"]
    assert len(rig.report()["operations"]) == 4


def test_a_plugin_on_an_origin_run_path_may_call_from_its_constructor(rig):
    said = rig.run(TEST_PROGRAMS / "plugin_host", rig.server(traced=False).pid).stdout
    assert said.splitlines() == ["unlock: 401", "unlock: 401", "finds itself: 1"]


@pytest.mark.parametrize("place", [0, 1, 2])
def test_rtld_next_in_other_preloads(rig, place):
    preloads = [TEST_PROGRAMS / f"libneighbour_{name}.so" for name in ("first", "second")]
    preloads.insert(place, PRELOAD)
    env = {"LD_PRELOAD": ":".join(map(str, preloads))}
    script = "import ctypes; ctypes.CDLL(None).close(777)"
    assert rig.run(sys.executable, "-c", script, env=env).stdout.split() == ["first", "second"]


@pytest.mark.parametrize("program", ["profiled_caller", "profiled_linked_caller"])
def test_a_profiled_host_is_traced_and_still_profiled(rig, program):
    """Its own __gmon_start__ hides the preload's."""
    server = rig.start("server", [TEST_PROGRAMS / program, "dlsym"])
    perform(rig.caller(traced=False), server.pid)
    assert server.finish() == 0
    assert (rig.folder / "gmon.out").exists()
    check_cycles(rig.report()["operations"], server.pid)
