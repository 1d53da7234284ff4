"""`report --last`, `--since` and `--label`, and that they read only the end of a spool."""

import json
import os
import random

import pytest
from analysis.timelines import export, one_cycle
from harness import FIXTURES, ckscope, report
from synthetic import ACTIONS, EPOCH, MIB, MS, SECOND, Trace

HOUR = 3600 * SECOND
SIZE = 4 * MIB


def selected(folder, *options):
    return json.loads(ckscope("report", folder, "--json", *options).stdout)


def outline(found, kind="operations"):
    """What does not depend on where the timeline begins."""
    keys = "action", "command", "pid", "status", "duration_ns", "bytes", "start_missing", "labels"
    return [
        (found["origin_unix_ns"] + item["start_ns"], bool(item.get("caller")), *map(item.get, keys))
        for item in found[kind]
    ]


def unix_time(trace):
    return "@%d.%09d" % divmod(EPOCH + trace.now, SECOND)


def swap(trace, ranks, inward, pause=0, **options):
    """Each action on one rank after the other, by a caller of its own."""
    for action in ACTIONS[2:] if inward else ACTIONS[:2]:
        for rank in ranks:
            caller = trace.process(5000 + len(trace.processes), "cuda-checkpoint")
            trace.operation(action, rank, caller, options.get("size", SIZE), api=False)
        trace.now += pause


def test_the_last_swaps_are_whole(tmp_path):
    trace = Trace()
    ranks = [trace.process(100 + rank, labels="model=a") for rank in range(3)]
    for inward in False, True, False, True:
        swap(trace, ranks, inward, pause=HOUR)
    folder = trace.write(tmp_path)
    whole = outline(report(folder))
    for count in 1, 2, 4, 9:
        assert outline(selected(folder, "--last", count)) == whole[-6 * count :]
    assert selected(folder, "--last", 1)["ranks"][0]["operations"] == [0, 1, 2]
    assert "The last swap, at 2025-06-15" in ckscope("report", folder, "--last", 1).stdout


@pytest.mark.parametrize("name", ["cold-start", "criu", "eight-ranks", "probe-lttng"])
def test_recorded_traces(name):
    whole, last = report(FIXTURES / name), selected(FIXTURES / name, "--last", 1)
    count = len(last["operations"])
    assert 0 < count < len(whole["operations"]) and outline(last) == outline(whole)[-count:]
    assert outline(last, "transitions") == outline(whole, "transitions")[-1:]
    assert outline(selected(FIXTURES / name, "--since", "2001-01-01")) == outline(whole)


@pytest.mark.parametrize("seed", range(3))
def test_the_tails_of_a_long_spool_give_what_the_whole_does(tmp_path, seed):
    """Several megabytes, from servers with ranks, large images, long pauses and moving clocks."""
    trace, dice = Trace(), random.Random(seed)
    servers = [
        [trace.process(100 * s + rank, labels=f"model={s}") for rank in range(dice.choice([1, 4]))]
        for s in range(1, 6)
    ]
    is_out, counts, times = [False] * 5, [], []
    for _ in range(200):
        index = dice.randrange(5)
        trace.now += dice.choice([3 * SECOND, HOUR])
        times.append(unix_time(trace))
        for rank in servers[index]:
            rank.identity["clock_offset_ns"] += dice.choice([0, 50 * MS])
        size = dice.choice([SIZE, SIZE, 800 * MIB])
        swap(trace, servers[index], is_out[index], dice.choice([0, HOUR]), size=size)
        is_out[index] ^= True
        counts.append(2 * len(servers[index]))
    folder = trace.write(tmp_path)
    whole = outline(report(folder))
    for last in 1, 2, *dice.sample(range(3, 200), 5):
        expected = whole[-sum(counts[-last:]) :]
        assert outline(selected(folder, "--last", last)) == expected
        assert outline(selected(folder, "--since", times[-last])) == expected
    for last in 1, 7, 200:
        model = dice.randrange(5)
        own = [item for item in whole if item[-1] == {"model": str(model + 1)}]
        expected, label = own[-last * 2 * len(servers[model]) :], f"--label=model={model + 1}"
        assert outline(selected(folder, label, "--last", last)) == expected


@pytest.fixture
def long_life():
    trace = Trace()
    server = trace.process(100)
    for _ in range(500):
        trace.cycle(server, size=64 * MIB)
    return trace, server


def test_old_events_are_not_read(long_life, tmp_path):
    trace, server = long_life
    server.named("process")[0].fields["format"] = 99
    assert "newer ckscope" in ckscope("report", trace.write(tmp_path), status=1).stderr
    assert len(selected(tmp_path, "--last", 1)["operations"]) == 2


def test_a_lock_long_before_its_checkpoint_is_found(long_life, tmp_path):
    trace, _ = long_life
    patient, end = trace.process(200, labels="model=b"), trace.now
    trace.now = 900 * SECOND
    trace.operation("lock", patient)
    trace.now = end
    since = unix_time(trace)
    trace.operation("checkpoint", patient)
    (checkpoint,) = selected(trace.write(tmp_path), "--since", since)["operations"]
    assert checkpoint["action"] == "checkpoint"


def test_a_torn_last_record_is_told(long_life, tmp_path):
    (file,) = long_life[0].write(tmp_path).iterdir()
    file.write_bytes(file.read_bytes()[:-9])
    found = selected(tmp_path, "--last", 1)
    assert [item["status"] for item in found["operations"]] == ["ok", "unfinished"]
    assert "truncated" in found["warnings"][0]


def test_old_losses_and_drivers_are_left_out(tmp_path):
    trace = Trace()
    old, new = trace.process(100, driver="570.1"), trace.process(200, driver="580.2")
    old.side().emit("notice", text="the disk was full", gaps=3)
    trace.cycle(old)
    trace.now += HOUR
    since = unix_time(trace)
    trace.cycle(new)
    (trace.write(tmp_path) / "0-100.spool").rename(tmp_path / "0-100.cut.spool")
    for options in ("--last", 2), ("--since", since):
        found = selected(tmp_path, *options)
        assert (found["lost_events"], found["warnings"], found["drivers"]) == (0, [], ["580.2"])
    assert selected(tmp_path, "--last", 3)["lost_events"] == 1
    assert selected(tmp_path, "--last", 4)["lost_events"] == 4


def test_a_server_that_only_its_command_names_is_kept(tmp_path):
    trace = Trace()
    trace.cycle(trace.process(100, labels="model=old"))
    side = trace.process(50, "ckscope", labels="model=new").side()
    side.emit("transition_begin", HOUR, command="suspend")
    side.stage("lock", MS)
    side.emit("transition_end", command="suspend", status="ok")
    found = selected(trace.write(tmp_path), "--last", 1, "--history")
    assert [each["server"] for each in found["transitions"]] == ["model=new"]
    assert [each["server"] for each in found["history"]] == ["model=new"]


def test_nothing_since_is_an_error_that_dates_the_last_swap(long_life, tmp_path):
    folder = long_life[0].write(tmp_path)
    done = ckscope("report", folder, "--since", "2025-07-01", status=1, env={"TZ": "UTC"})
    assert "since 2025-07-01 00:00:00 UTC: the last swap was at 2025-06-15 15:25:" in done.stderr


def test_a_trace_that_is_read_twice_leaves_no_mended_copy(tmp_path):
    ctf = export(one_cycle().write(tmp_path / "spool"), tmp_path / "ctf")
    os.truncate(ctf / "channel0_0", (ctf / "channel0_0").stat().st_size - 9)
    (tmp_path / "scratch").mkdir()
    done = ckscope("report", ctf, "--last", 1, env={"TMPDIR": tmp_path / "scratch"})
    assert "truncated" in done.stdout and not os.listdir(tmp_path / "scratch")


@pytest.fixture
def shared(tmp_path):
    """Two pods of Llama, one without labels, and last a Qwen that loses events and fails."""
    trace = Trace()
    for pid, labels in enumerate(["model=Llama-3,pod=a", "model=Llama-3,pod=b", ""], 100):
        trace.now += HOUR
        swap(trace, [trace.process(pid, labels=labels)], inward=False)
    qwen = trace.process(200, labels="model=qwen \u00e9,pod=c")
    qwen.side().emit("notice", text="the disk was full", gaps=3)
    trace.operation("restore", qwen, result=2)
    return trace.write(tmp_path)


@pytest.mark.parametrize(
    "options, pids",
    [
        (["--label", "model=Llama-3"], {100, 101}),
        (["--label", " MODEL = 'llama-3' "], {100, 101}),
        (["--label", "model=Llama-3", "--last", 1], {101}),
        (["--label", "pod=a", "--last", 1], {100}),
        (["--label", "pod=b", "--label", "model=Llama-3"], {101}),
        (["--label", "pod=b,", "model=Llama-3"], {101}),
        (["--label", "model=qwen \u00e9"], {200}),
    ],
)
def test_a_label_selects_its_servers(shared, options, pids):
    found = selected(shared, "--history", *options)
    assert {operation["pid"] for operation in found["operations"]} == pids
    assert len(found["history"]) == len(pids)


def test_the_report_says_that_it_is_of_one_model(shared):
    assert selected(shared, "--label=pod=a")["selection"]["labels"] == {"pod": "a"}
    text = ckscope("report", shared, "--label=pod=a").stdout
    assert "only servers with pod=a" in text and "whole trace" not in text


def test_another_models_trouble_does_not_fail_the_gate(shared):
    passed = ckscope("report", shared, "--label", "model=Llama-3", "--check", "--html", "-")
    assert "qwen" not in passed.stdout and "disk was full" not in passed.stdout
    ckscope("report", shared, "--label", "pod=c", "--check", status=3)
    assert selected(shared, "--label", "pod=c")["lost_events"] == 3


@pytest.mark.parametrize(
    "options, words",
    [
        (["model=llama"], "has model=llama; the labels there are model=Llama-3; model=qwen"),
        (["modle=x", "--last", 1], "are model=Llama-3; pod=a; pod=b; model=qwen"),
        (["model=Llama-3,pod=c"], "are model=Llama-3,pod=a; model=Llama-3,pod=b; model=qwen"),
        (["pod=a", "--since", "2025-06-15 17:00"], "the last swap was at 2025-06-15 16:23"),
    ],
)
def test_a_label_that_selects_nothing_says_what_there_is(shared, options, words):
    done = ckscope("report", shared, "--label", *options, status=1, env={"TZ": "UTC"})
    assert words in done.stderr and not done.stdout


def test_the_labels_that_are_named_include_those_of_old_swaps(long_life, tmp_path):
    trace, _ = long_life
    assert (
        "CKSCOPE_LABELS=a=b"
        in ckscope("report", trace.write(tmp_path), "--label=a=b", status=1).stderr
    )
    trace.now = 900 * SECOND
    trace.cycle(trace.process(200, labels="model=old"))
    done = ckscope("report", trace.write(tmp_path), "--label=model=new", "--last=1", status=1)
    assert "there are model=old" in done.stderr
    assert len(selected(tmp_path, "--label=model=old", "--last=1")["operations"]) == 2


def test_values_that_differ_only_in_case_stay_apart(tmp_path):
    trace = Trace()
    for pid, labels in (100, "model=llama"), (200, "model=Llama"):
        trace.cycle(trace.process(pid, labels=labels))
    found = selected(trace.write(tmp_path), "--label=model=Llama")
    assert {operation["pid"] for operation in found["operations"]} == {200}
    done = ckscope("report", tmp_path, "--label=model=LLAMA", status=1)
    assert "model=llama; model=Llama" in done.stderr


def test_a_commands_label_selects_a_server_without_the_preload(tmp_path):
    trace = Trace()
    side = trace.process(50, "ckscope", labels="model=a").side()
    side.emit("transition_begin", command="suspend", target_pid=634)
    side.stage("lock", MS)
    side.emit("transition_end", command="suspend", status="ok")
    trace.now += HOUR
    trace.cycle(trace.process(100, labels="model=other"))
    found = selected(trace.write(tmp_path), "--label=model=a", "--last=1")
    assert (len(found["transitions"]), found["operations"]) == (1, [])


@pytest.mark.parametrize("label", ["", "llama", "model=", "pod=a,model=''", "1=a", "a=1,a=2", ","])
def test_a_malformed_label_is_wrong_usage(shared, label):
    (line,) = ckscope("report", shared, f"--label={label}", status=2).stderr.splitlines()
    assert "--label" in line
