"""From events to operations, phases and calls."""

import errno
import os
import random
import re
import shutil

import pytest
from analysis.timelines import DUMP, SIZE, column, load, one_cycle, refusal
from harness import run
from synthetic import ACTIONS, CHUNK, EPOCH, MS, SECOND, US, Trace


@pytest.fixture
def trace():
    return Trace()


@pytest.fixture
def target(trace):
    return trace.process(634)


@pytest.fixture
def caller(trace):
    return trace.process(630, "caller")


@pytest.fixture
def operations(trace, tmp_path):
    return lambda: load(trace.write(tmp_path))["operations"]


def cut_after(process, name, occurrence=0):
    del process.events[process.events.index(process.named(name)[occurrence]) + 1 :]


def test_each_operation_appears_once_with_the_targets_times(tmp_path):
    trace = one_cycle()
    timeline = load(trace.write(tmp_path))
    found = timeline["operations"]
    assert column(found, "action") == list(ACTIONS)
    assert column(found, "status") == ["ok"] * 4
    assert column(found, "bytes") == column(found, "staging_bytes") == [0, SIZE, SIZE, 0]
    assert column(found[2]["phases"], "name") == ["setup", "copy", "rebuild", "free", "rebuild"]
    assert found[1]["caller"]["function"] == "cuCheckpointProcessCheckpoint"
    assert (timeline["processes"], timeline["replayed"], timeline["lost_events"]) == (2, 1, 0)

    target = trace.processes[0]
    ends = zip(found, target.named("operation_begin"), target.named("operation_end"))
    for operation, begin, end in ends:
        assert timeline["origin_unix_ns"] + operation["start_ns"] == EPOCH + begin.time
        assert operation["duration_ns"] == end.time - begin.time


def test_a_real_driver_is_not_replayed(trace, tmp_path):
    trace.cycle(trace.process(634, driver="580.178.04"))
    assert not load(trace.write(tmp_path))["replayed"]


def test_a_caller_alone_gives_no_phases(trace, caller, operations):
    trace.cycle(634, caller)
    for operation in operations():
        assert (operation["target"]["pid"], operation["target"]["traced"]) == (634, 0)
        assert (operation["status"], operation["phases"]) == ("ok", [])
        assert operation["duration_ns"] == operation["caller"]["duration_ns"] > 100 * MS
        assert not operation["conversation_unknown"]


def test_a_toggle_has_no_function(trace, target, caller, operations):
    trace.operation("checkpoint", target, caller, api=False, toggle=1)
    (operation,) = operations()
    assert operation["toggle"] and operation["caller"]["function"] is None


def test_a_process_may_be_its_own_caller(trace, operations):
    process = trace.process(634, age_ns=60 * SECOND)
    trace.cycle(process, process)
    callers = column(operations(), "caller")
    assert column(callers, "pid") == [634] * 4
    assert column(callers, "process_startup_ns") == [0] * 4


def ask_for_state(caller):
    side = caller.side()
    side.emit("api_begin", US, function="cuCheckpointProcessGetState", target_pid=634)
    side.emit("api_end", US, function="cuCheckpointProcessGetState")


def test_asking_for_the_state_is_part_of_starting_up(trace, target, operations):
    caller = trace.process(630, age_ns=175 * MS, startup_ns=25 * MS)
    ask_for_state(caller)
    trace.cycle(target, caller)
    callers = column(operations(), "caller")
    assert column(callers, "process_startup_ns") == [150 * MS, 0, 0, 0]
    assert callers[0]["tracer_startup_ns"] == 25 * MS + US


def test_a_trace_of_queries_alone_is_refused(trace, caller, tmp_path):
    ask_for_state(caller)
    assert "has no lock, checkpoint" in refusal(trace.write(tmp_path))


@pytest.mark.parametrize("differs", ["pid_ns", "boot_id"])
def test_equal_pids_at_once_are_not_confused(trace, operations, differs):
    start = trace.now
    for number, value in enumerate({"pid_ns": [1, 2], "boot_id": ["a", "b"]}[differs]):
        trace.now = start + number
        if differs == "boot_id":
            trace.channels = iter([77])
        pair = [trace.process(pid, f"in {number}", **{differs: value}) for pid in (7, 8)]
        trace.operation("checkpoint", *pair)
    found = operations()
    assert column(column(found, "target"), "command") == ["in 0", "in 1"]
    assert column(column(found, "caller"), "command") == ["in 0", "in 1"]


def test_a_pid_that_is_used_again_is_another_process(trace, operations):
    for command in "first", "second":
        trace.operation("lock", trace.process(634, command))
    assert column(column(operations(), "target"), "command") == ["first", "second"]


def fail_in_the_caller(caller, result, pid=634):
    side = caller.side()
    side.emit("api_begin", US, function="cuCheckpointProcessLock", target_pid=pid)
    side.emit("api_end", MS, function="cuCheckpointProcessLock", result=result)


def test_a_caller_outside_the_container_uses_another_pid(trace, caller, operations):
    inside = trace.process(1, host="container", pid_ns=9)
    trace.operation("lock", inside, caller, target_pid=40001)
    fail_in_the_caller(caller, 304, pid=40001)
    joined, failed = operations()
    assert joined["caller"]["pid"] == 630 and joined["target"]["pid"] == 1
    assert failed["target"] == joined["target"]


def test_a_failure_before_the_request_is_no_unknown_conversation(caller, operations):
    fail_in_the_caller(caller, 304)
    (operation,) = operations()
    assert (operation["status"], operation["result"]) == ("failed", 304)
    assert not operation["conversation_unknown"]


def test_one_channel_used_again_and_again(trace, target, caller, operations):
    trace.channels = iter([77] * 3)
    trace.operation("lock", target, caller)
    trace.operation("lock", target, result=401)
    trace.operation("lock", target, caller, result=401)
    assert [bool(operation["caller"]) for operation in operations()] == [True, False, True]


def test_an_unknown_conversation_is_joined_by_pid(trace, target, caller, operations):
    asking = caller.side()
    asking.emit("api_begin", US, function="cuCheckpointProcessCheckpoint", target_pid=634)
    for _ in range(2):
        side = target.side()
        side.staging("mmap", 5 * MS, SIZE)
        side.emit("boost", state="unknown_driver")
    asking.emit("api_end", 50 * MS, function="cuCheckpointProcessCheckpoint")
    trace.now += SECOND
    target.side().staging("munmap", MS, SIZE)

    checkpoint, restore = operations()
    assert checkpoint["conversation_unknown"] and checkpoint["target"]["traced"]
    assert (checkpoint["status"], checkpoint["boost"]) == ("ok", "unknown_driver")
    assert (checkpoint["staging_bytes"], checkpoint["staging_buffers"]) == (2 * SIZE, 2)
    assert checkpoint["duration_ns"] == checkpoint["caller"]["duration_ns"]
    assert (restore["action"], restore["conversation_unknown"]) == ("restore", 1)


def test_threads_that_overlap_are_counted_once(trace, target, operations):
    def work(side):
        side.emit("phase_begin", phase="copy")
        side.emit("copy_begin", 1 * MS, call="memcpy_out", buffer=0)
        side.emit("copy_begin", 2 * MS, call="memcpy_out", buffer=1, tid=700)
        side.emit("copy_end", 3 * MS, call="memcpy_out", bytes=CHUNK)
        side.emit("copy_end", 4 * MS, call="memcpy_out", bytes=CHUNK, tid=700)
        side.emit("copy_begin", 5 * MS, call="memcpy_out")
        side.emit("copy_end", 6 * MS, call="memcpy_out", bytes=CHUNK)
        side.emit("phase_end", phase="copy", tracer_ns=2 * MS)

    trace.operation("checkpoint", target, work=work)
    (operation,) = operations()
    (phase,) = operation["phases"]
    assert phase["memcpy_ns"] == phase["traced_ns"] == 15 * MS
    assert phase["between_copies_ns"] == 4 * MS
    assert (phase["copy_threads"], operation["staging_buffers"]) == (2, 2)
    assert [(total["count"], total["duration_ns"]) for total in phase["totals"]] == [(3, 18 * MS)]
    assert column(operation["slowest_calls"], "duration_ns") == [7 * MS, 6 * MS, 5 * MS]


def test_a_hung_operation_tells_how_far_it_got(trace, target, caller, operations):
    trace.operation("checkpoint", target, caller)
    cut_after(target, "copy_begin", 3)
    cut_after(caller, "request_begin")
    (operation,) = operations()
    assert (operation["status"], operation["bytes"]) == ("unfinished", 3 * CHUNK)
    phase = operation["phases"][-1]
    assert (phase["name"], phase["finished"], phase["bytes"]) == ("copy", 0, 3 * CHUNK)
    assert (operation["last_call"]["name"], operation["last_call"]["finished"]) == ("memcpy_out", 0)
    assert operation["caller"]["unfinished"]
    assert operation["caller"]["duration_ns"] > operation["duration_ns"]


def test_a_killed_target_lasts_until_its_caller_noticed(trace, target, caller, operations):
    trace.operation("checkpoint", target, caller)
    cut_after(target, "mapping_begin")
    (end,) = caller.named("request_end")
    end.fields.update(answered=0, result=-1, state=-1)
    caller.named("api_end")[0].fields.update(result=304)
    (operation,) = operations()
    assert operation["status"] == "unfinished" and operation["caller"]["target_went_away"]
    assert operation["duration_ns"] == end.time - target.named("operation_begin")[0].time
    assert operation["last_call"]["duration_ns"] == operation["duration_ns"] - US


def test_a_lost_end_is_made_good_by_the_caller(trace, target, caller, operations):
    trace.operation("checkpoint", target, caller)
    target.events.pop()
    assert [(op["status"], op["state_after"]) for op in operations()] == [("ok", 2)]


def test_the_first_failure_is_one_that_success_does_not_have(trace, target, operations):
    def harmless(side):
        side.ioctl("RM_CONTROL", US, subject=1, status=0x1F)

    def failing(side):
        harmless(side)
        side.call("file", "open", US, dict(path="/maybe"), dict(error=errno.ENOENT))
        side.ioctl("RM_ALLOC", US, subject=0x40, status=0x51)
        side.staging("mmap", US, SIZE, error=errno.ENOMEM)

    trace.operation("restore", target, work=failing, result=2)
    trace.operation("restore", target, work=harmless)
    failed, done = operations()
    assert (failed["status"], failed["result"], failed["staging_bytes"]) == ("failed", 2, 0)
    assert (failed["first_failure"]["name"], failed["first_failure"]["status"]) == (
        "RM_ALLOC",
        0x51,
    )
    assert done["first_failure"] is None
    assert column(done["phases"][0]["totals"], "failures") == [1]


def test_a_free_has_the_size_of_its_own_allocation(trace, target, operations):
    trace.operation("restore", target, size=SIZE)
    trace.operation("checkpoint", trace.process(634, pid_ns=5))
    trace.operation("checkpoint", target)
    trace.operation("checkpoint", target)
    assert [op["last_call"]["bytes"] for op in operations()[1:]] == [0, SIZE, 0]


def test_a_session_may_start_in_mid_operation(trace, target, caller, operations):
    trace.cycle(target, caller, SIZE)
    start = target.named("copy_end")[1].time
    for process in target, caller:
        process.events = [event for event in process.events if event.time >= start]

    checkpoint, restore, _ = operations()
    assert (checkpoint["action"], checkpoint["status"]) == ("checkpoint", "ok")
    assert checkpoint["start_missing"] and not restore["start_missing"]
    assert column(checkpoint["phases"], "name") == ["copy", "teardown"]
    assert checkpoint["target"] == restore["target"] and restore["start_ns"] < SECOND


@pytest.mark.parametrize("seed", range(25))
def test_any_events_may_be_lost(tmp_path, seed):
    trace, dice = one_cycle(), random.Random(seed)
    for process in trace.processes:
        process.events[1:] = [event for event in process.events[1:] if dice.random() > 0.2]
    actions = column(load(trace.write(tmp_path))["operations"], "action")
    assert actions == [action for action in ACTIONS if action in actions]


def test_probe_runs_hold_until_the_next(trace, target, caller, tmp_path):
    caller.side().emit("probe_link", card="H100", to_host=1, to_device=1)
    trace.operation("lock", target, caller)
    for size in 111, 222:
        trace.now += MS
        caller.side().emit("probe_run", target_pid=634, size=size)
        trace.operation("lock", target, caller)
        trace.operation("unlock", target, host=dict(huge_pages="madvise"))
        trace.operation("lock", trace.process(634, pid_ns=5))
    timeline = load(trace.write(tmp_path))
    assert column(timeline["operations"], "probe_size") == [None, 111, 111, None, 222, 222, None]
    assert (timeline["card"], timeline["operations"][2]["huge_pages"]) == ("H100", "madvise")


def test_text_is_made_valid(trace, operations):
    trace.operation("lock", trace.process(634, "bad\udcff<b>"))
    assert operations()[0]["target"]["command"] == "bad\ufffd<b>"


def test_frames_are_named_only_from_the_right_file(trace, target, tmp_path, operations):
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", DUMP).stdout)[1]
    start = int(re.search(r"(\w+) T timeline_load\n", run("nm", DUMP).stdout)[1], 16)
    os.mkfifo(tmp_path / "fifo")
    shutil.copy(DUMP, tmp_path / "gone.debug")
    modules = [(DUMP, build_id), (tmp_path / "gone", build_id), (DUMP, "00ff00"), (DUMP, "")]
    modules += [(path, build_id) for path in (tmp_path / "fifo", "/dev/zero", __file__, "")]

    def work(side):
        side.ioctl("RM_ALLOC", MS, subject=0x40)
        for index, (path, identity) in enumerate(modules):
            frame = dict(index=index, module=str(path), build_id=identity, offset=start + 5)
            side.emit("stack_frame", call="RM_ALLOC", subject=0x40, **frame)

    trace.operation("restore", target, work=work)
    stack = operations()[0]["phases"][0]["totals"][0]["stack"]
    assert column(stack, "function") == ["timeline_load"] * 2 + [None] * 6


def test_cxx_frames_are_demangled(trace, target, tmp_path, operations):
    names = {
        "_ZN3c104cuda4initEi": "c10::cuda::init(int)",
        "_Z4lockv.cold": "lock() [clone .cold]",
        "_Znonsense": "_Znonsense",
        "f": "f",
    }
    source = "".join(f'void f{i}() asm("{name}"); void f{i}() {{}}' for i, name in enumerate(names))
    (tmp_path / "a.c").write_text(source)
    run("cc", "-shared", "-Wl,--build-id=0xabcdef01", "a.c", "-o", "a.so", cwd=tmp_path)
    symbols = run("nm", tmp_path / "a.so").stdout

    def work(side):
        side.ioctl("RM_FREE", MS)
        for index, name in enumerate([*names] * 2):
            offset = int(re.search(rf"(\w+) T {name}\n", symbols)[1], 16) + 1
            frame = dict(module=str(tmp_path / "a.so"), build_id="abcdef01", offset=offset)
            side.emit("stack_frame", call="RM_FREE", index=index, **frame)

    trace.operation("restore", target, work=work)
    stack = operations()[0]["phases"][0]["totals"][0]["stack"]
    assert column(stack, "function") == [*names.values()] * 2


def test_the_callers_stack_is_attached(trace, target, caller, operations):
    trace.operation("lock", target, caller)
    side = caller.side()
    caller.events.pop()
    side.op = caller.events[0].fields["op"]
    side.emit("stack_frame", call="none", module="/bin/orchestrator", offset=7)
    assert column(operations()[0]["caller"]["stack"], "module") == ["/bin/orchestrator"]
