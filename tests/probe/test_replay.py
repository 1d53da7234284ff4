"""The stand-in driver behaves as the real one was seen to, and misbehaves when asked."""

import errno
import re
import select
import subprocess
from pathlib import Path

import pytest
from harness import PRELOAD, REPLAY, ckscope, eventually, report, run
from probe.support import call, replay, target
from workloads.program import ACTIONS

LIBRARY = REPLAY / "libcuda.so.1"
CONTEXT_BYTES = 22_432_912


def traced(folder, **settings):
    return {
        "LD_PRELOAD": PRELOAD,
        "CKSCOPE_SPOOL": folder,
        "CKSCOPE_TRACE": 1,
        **replay(**settings),
    }


def test_is_linked_like_the_real_driver():
    elf = run("readelf", "--wide", "--dynamic", "--relocs", "--segments", LIBRARY).stdout
    slots = set(re.findall(r"JUMP_SLOT +\w+ (\w+)", elf))
    assert slots >= set("ioctl mmap mmap64 munmap memcpy read write poll open open64 close".split())
    for present in "SYMBOLIC", "GNU_RELRO", "__gmon_start__", "soname: [libcuda.so.1]":
        assert present in elf
    assert "BIND_NOW" not in elf


def test_the_thread_is_named_after_the_callers_ends_of_its_pipes():
    with target() as server:
        tid = server.tool("--get-restore-tid").stdout.strip()
        name = Path(f"/proc/{server.pid}/task/{tid}/comm").read_text().strip()
        assert re.fullmatch("cuda[0-9a-f]{11}", name)
        for fd in divmod(int(name[4:], 16), 1 << 22):
            assert Path(f"/proc/{server.pid}/fd/{fd}").is_fifo()
        # CRIU asks with the thread's id.
        assert run(REPLAY / "cuda-checkpoint", "--get-state", "-p", tid).stdout == "running\n"


def test_a_checkpoint_moves_the_memory_off_the_device():
    def unreadable_bytes(pid):
        """Of mappings that may not be accessed, and how much of them is resident."""
        maps = Path(f"/proc/{pid}/smaps").read_text()
        found = re.findall(r" ---p .*?^Size: +(\d+).*?^Rss: +(\d+)", maps, re.S | re.M)
        return [sum(int(entry[column]) for entry in found) << 10 for column in (0, 1)]

    with target("--size=32M") as server:
        size_before, resident_before = unreadable_bytes(server.pid)
        server.tool("--toggle")
        size, resident = unreadable_bytes(server.pid)
        assert size - size_before >= 32 << 20 and resident == resident_before
        server.tool("--toggle")
        assert server.ask("verify") == "intact"


def test_a_locked_process_answers_only_once_unlocked():
    with target() as server:
        server.act("lock")
        server.send("x")
        # The stand-in sleeps only where a call waits for the unlock.
        eventually(lambda: "nanosleep" in Path(f"/proc/{server.pid}/wchan").read_text())
        assert not select.select([server.socket], [], [], 0)[0]
        server.act("unlock")
        assert server.receive() == "1"


def test_an_action_out_of_order_fails_and_changes_nothing():
    states = ["running", "locked", "checkpointed", "locked"]
    allowed = {"running": {"lock"}, "locked": {"checkpoint", "unlock"}, "checkpointed": {"restore"}}
    with target() as server:
        for state, step in zip(states, ACTIONS):
            for wrong in set(ACTIONS) - allowed[state]:
                assert "in this state" in server.tool("--action", wrong, status=1).stderr
            assert server.state() == state
            server.act(step)


def test_a_process_without_cuda_and_a_missing_one_are_told_apart():
    tool = [REPLAY / "cuda-checkpoint", "--toggle", "--pid"]
    with subprocess.Popen("cat", stdin=subprocess.PIPE) as plain:
        assert "initialization error" in run(*tool, plain.pid, status=1).stderr
    assert "OS call failed" in run(*tool, (1 << 22) + 1, status=1).stderr


def test_a_lock_waits_for_work_or_times_out():
    with target(env=replay(lock_wait_ms=300)) as server:
        assert "not ready" in server.tool("--action=lock", "--timeout=20", status=1).stderr
        assert server.ask("x") == "1"
        server.act("lock")
        assert server.state() == "locked"


@pytest.mark.parametrize(
    "place, action",
    [(action, action) for action in ACTIONS]
    + [("staging", "checkpoint"), ("copy-out", "checkpoint"), ("copy-in", "restore")],
)
def test_a_failed_action_can_be_tried_again(place, action):
    with target(env=replay(fail=place, fail_times=1, ruin=0)) as server:
        for step in ACTIONS:
            if step == action:
                assert "out of memory" in server.tool("--action", step, status=1).stderr
            server.act(step)
        assert server.ask("verify") == "intact"


@pytest.mark.parametrize(
    "settings, expected",
    [({"status": "0x65"}, "NV_ERR_TIMEOUT"), ({"errno": errno.EIO}, "Input/output error")],
)
def test_a_failure_shows_in_the_call_beneath(tmp_path, settings, expected):
    call("--replay", "--size=1M", env=traced(tmp_path, fail="restore", **settings), status=1)
    assert expected in ckscope("report", tmp_path).stdout


@pytest.mark.parametrize("settings", [{}, {"map_fixed": 1}, {"buffers": 3, "threads": 2}])
def test_a_traced_cycle_has_the_real_drivers_shape(tmp_path, settings):
    call("--replay", "--size=5M", env=traced(tmp_path, **settings))
    _, checkpoint, restore, _ = report(tmp_path)["operations"]
    assert checkpoint["bytes"] == restore["bytes"] == (5 << 20) + CONTEXT_BYTES

    def phases(operation):
        return list(dict.fromkeys(phase["name"] for phase in operation["phases"]))

    assert phases(checkpoint) == ["setup", "allocate", "copy", "teardown"]
    assert phases(restore) == ["setup", "copy", "rebuild", "free"]


def test_the_other_protocol_works_and_shows_no_phases(tmp_path):
    call("--replay", "--size=1M", env=traced(tmp_path, protocol="other"))
    operations = report(tmp_path)["operations"]
    assert [operation["action"] for operation in operations] == list(ACTIONS)
    assert not any(phase["name"] == "copy" for each in operations for phase in each["phases"])


def test_a_mistyped_setting_is_refused():
    done = call("--replay", env=replay(fail="chekpoint"), status=2)
    assert "CKSCOPE_REPLAY_FAIL cannot be 'chekpoint'" in done.stderr
