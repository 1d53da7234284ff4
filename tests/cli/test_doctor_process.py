"""`doctor --pid` on an id that is not a target that answers."""

import os
import re
import shutil
from pathlib import Path

import pytest

import harness
from workloads.program import perform, python
from workloads.troubles import doctor, frozen

SERVER = python("workloads.memory_server", 8)


@pytest.fixture
def sink():
    return "spool"


def below_a_shell(rig, *command, **env):
    return rig.start("server", ["sh", "-c", '"$@"; true', "sh", *command], **env)


def test_a_frozen_process(rig):
    pid = rig.server().pid
    with frozen(pid):
        harness.eventually(lambda: "problem: the process is frozen" in doctor(rig, pid)["state"])


def test_a_process_that_is_frozen_through_version_2_beside_version_1(rig):
    pid = rig.server().pid
    own = Path(f"/proc/{pid}/cgroup").read_text().partition("0::")[2].strip()
    home = Path(f"/sys/fs/cgroup/unified{own}")
    group = home / f"ckscope-test-{pid}"
    try:
        group.mkdir()
    except OSError as error:
        pytest.skip(f"this host does not mount both versions, or not for us: {error}")
    try:
        (group / "cgroup.procs").write_text(str(pid))
        (group / "cgroup.freeze").write_text("1")
        harness.eventually(lambda: "frozen 1" in (group / "cgroup.events").read_text())
        assert "problem: the process is frozen" in doctor(rig, pid)["state"]
    finally:
        (home / "cgroup.procs").write_text(str(pid))
        group.rmdir()
    assert doctor(rig, pid)["state"] == "ok: running"


def test_a_rank_that_waits_for_its_peer(rig):
    first, second = (rig.server(CKSCOPE_REPLAY_PEERS=rig.folder / "locked") for _ in range(2))
    perform(rig.caller(), first.pid, "lock")
    assert re.match("warning: hung or waiting.*locked peer", doctor(rig, second.pid)["state"])


def test_a_launcher(rig):
    server = below_a_shell(rig, *SERVER).ready()
    assert f"these do: {server.pid} " in doctor(rig, server.process.pid)["state"]


def test_a_fork(rig):
    server = rig.server()
    assert f"fork of pid {server.pid}," in doctor(rig, server.ask("fork"))["state"]


def test_a_thread(rig):
    pid = rig.server().pid
    thread = next(
        task.name for task in Path(f"/proc/{pid}/task").iterdir() if task.name != str(pid)
    )
    found = doctor(rig, thread)
    assert found["process"].startswith(f"warning: {thread} is a thread of {pid}")
    assert found["state"] == "ok: running"


def test_a_zombie(rig):
    server = rig.server().ready()
    server.process.kill()
    os.waitid(os.P_PID, server.pid, os.WEXITED | os.WNOWAIT)
    found = doctor(rig, server.pid)
    assert found["process"].startswith(f"problem: {server.pid} has ended") and "state" not in found


def test_a_pid_from_inside_a_container(rig):
    container = ("unshare", "--pid", "--fork", "--kill-child")
    if harness.run(*container, "true", status=None).returncode:
        pytest.skip("needs a pid namespace")
    inner = 4_000_000 % int(Path("/proc/sys/kernel/pid_max").read_text())
    while Path(f"/proc/{inner}").exists():
        inner -= 1
    script = f'echo {inner - 1} >/proc/sys/kernel/ns_last_pid; "$@"; true'
    if rig.start("server", [*container, "sh", "-c", script, "sh", *SERVER]).pid != inner:
        pytest.skip("the next pid cannot be chosen here")
    refusal = harness.ckscope("doctor", "--pid", inner, status=1).stderr
    outer = re.search(r"in its container is pid (\d+)", refusal)[1]
    assert re.search(f"NSpid:.*\t{inner}\n", Path(f"/proc/{outer}/status").read_text())


@pytest.fixture
def taken_for_real(rig, tmp_path):
    """A server on a copy of the stand-in, so that the doctor asks through its own libcuda."""
    driver = tmp_path / "libcuda.so.580.1"
    shutil.copy(harness.REPLAY / "libcuda.so.1", driver)
    (tmp_path / "libcuda.so.1").symlink_to(driver)
    return rig.server(LD_LIBRARY_PATH=tmp_path).pid, driver


def test_a_state_that_cannot_be_asked_for_is_unknown(rig, taken_for_real):
    pid, _ = taken_for_real
    found = doctor(rig, pid, LD_LIBRARY_PATH=harness.TEST_PROGRAMS / "old-driver")
    assert found["state"].startswith("unknown: the doctor has no driver that can ask it")


def test_it_asks_through_a_layer_that_passes_on_few_functions(rig, taken_for_real, tmp_path):
    pid, driver = taken_for_real
    layer = tmp_path / "layer"
    layer.mkdir()
    (layer / "libcuda.so.1").symlink_to(harness.TEST_PROGRAMS / "libfront.so")
    found = doctor(rig, pid, LD_LIBRARY_PATH=layer, TRUE_DRIVER=driver)
    assert (found["checkpoint API"], found["state"]) == ("ok: present", "ok: running")


def test_a_launcher_that_clears_the_environment(rig):
    kept = f"LD_LIBRARY_PATH={harness.REPLAY}", f"PYTHONPATH={harness.SOURCE / 'tests'}"
    sanitizer = f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}"
    server = below_a_shell(rig, "env", "-i", *kept, sanitizer, *SERVER)
    assert f"lost below pid {server.process.pid}," in doctor(rig, server.pid)["preload"]


def test_a_preload_whose_path_is_wrong(rig):
    pid = rig.server(LD_PRELOAD="/absent/libckscope.so").pid
    assert "names /absent/libckscope.so, which it does not have" in doctor(rig, pid)["preload"]


def test_a_preload_that_was_removed(rig, tmp_path):
    copy = Path(shutil.copy(harness.PRELOAD, tmp_path))
    pid = rig.server(LD_PRELOAD=copy).pid
    copy.unlink()
    assert doctor(rig, pid)["preload"].startswith("warning: loaded, but its file")
