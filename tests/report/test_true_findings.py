"""Findings on speed name the real cause, and no setting that is already on."""

import re

import pytest
from harness import FIXTURES, ckscope, report
from report import scenes
from report import store_scenes as store
from report import transition_scenes as server
from report.scenes import BOOST, HOST, edited, single
from synthetic import GIB, MIB, MS, SECOND, Trace


def findings(trace, folder):
    return {found["id"]: found for found in report(trace.write(folder))["findings"]}


def slow_restore(boost=None, pause=0, **usage):
    """Its copies take a second, and are followed by `pause` and a last one."""

    def work(side):
        def copies():
            side.copies("memcpy_in", GIB, GIB)
            side.process.trace.now += pause
            side.copies("memcpy_in", 2 * MIB, GIB)

        side.phase("copy", copies, GIB, **{"user_ns": 150 * MS, **usage})

    return single("restore", work=work, host=HOST, boost=boost)


@pytest.mark.parametrize(
    "scene, says, advises",
    [
        (dict(system_ns=850 * MS, minor_faults=262144), "262 k faults", "load its pages"),
        (dict(major_faults=4000, voluntary_switches=4000), "4000 of them major", "swapped out"),
        (dict(system_ns=850 * MS, faults_unknown=1), "Page faults slow the restore", "load its"),
        (dict(system_ns=850 * MS, minor_faults=18000, boost=BOOST), "18.0 k faults", "load its"),
    ],
    ids=["absent", "swapped", "uncounted", "boosted"],
)
def test_a_restore_slowed_by_faults_says_so(tmp_path, scene, says, advises):
    found = findings(slow_restore(**scene), tmp_path)
    assert says in found["page_faults"]["message"] and advises in found["page_faults"]["remedy"]
    assert found["page_faults"]["evidence"]["fault_ns"] == pytest.approx(850 * MS, rel=0.01)
    limit = report(tmp_path)["operations"][0]["copy_limit"]
    assert limit == ("cpu" if "boost" in scene else "page_faults")
    assert "cpu_copy" not in found and "KEEP" not in str(found)


def test_a_busy_host_does_not_hide_the_faults(tmp_path):
    usage = dict(system_ns=250 * MS, minor_faults=262144, involuntary_switches=80)
    found = findings(slow_restore(**usage), tmp_path)
    assert found["page_faults"]["evidence"]["fault_ns"] == pytest.approx(250 * MS, rel=0.01)
    assert "cpu_contended" in found and "cpu_copy" not in found


@pytest.mark.parametrize(
    "scene",
    [
        dict(system_ns=850 * MS, minor_faults=16),
        dict(user_ns=SECOND, minor_faults=500),
        dict(user_ns=SECOND, system_ns=SECOND, minor_faults=500, pause=SECOND),
        dict(system_ns=850 * MS, minor_faults=500, boost=BOOST),
    ],
    ids=["few", "cheap", "in the kernel between copies", "boost's threads wait"],
)
def test_other_time_in_the_kernel_is_no_fault(tmp_path, scene):
    assert "page_faults" not in findings(slow_restore(**scene), tmp_path)


@pytest.mark.parametrize(
    "scene, contended",
    [
        (dict(), True),
        (dict(voluntary_switches=3), True),
        (dict(voluntary_switches=512), False),
        (dict(voluntary_switches=1, user_ns=SECOND, pause=SECOND), False),
        (dict(voluntary_switches=1, involuntary_switches=12), False),
    ],
    ids=["never slept", "hardly slept", "slept often", "slept between copies", "slept once"],
)
def test_a_thread_that_sleeps_is_not_short_of_cpu(tmp_path, scene, contended):
    trace = slow_restore(**{"involuntary_switches": 80, **scene})
    assert ("cpu_contended" in findings(trace, tmp_path)) == contended


def test_throttling_is_not_also_blamed_on_neighbours(tmp_path):
    trace = edited(slow_restore(involuntary_switches=80), "operation_end", throttled_ns=850 * MS)
    assert {"cpu_throttled", "cpu_contended"} & set(findings(trace, tmp_path)) == {"cpu_throttled"}


def boosted_cycle(host=None, restore=None, **checkpoint):
    trace, target, _ = scenes.pair()
    pace = dict(copy_rate=30e9, fault_rate=1e13, host={**HOST, **(host or {})})
    trace.operation("checkpoint", target, size=GIB, boost={**BOOST, **checkpoint}, **pace)
    trace.operation("restore", target, size=GIB, boost={**BOOST, **(restore or {})})
    return trace


def stayed_out():
    return scenes.cycle(boost=dict(state="unknown_driver"))


FAULTING, TIGHT = dict(fault_wait_ns=20 * MS), dict(memory_limit=GIB // 2)
ABSENT = dict(system_ns=850 * MS, minor_faults=262144)

# What a remedy says, a trace without that setting, and one with it.
SETTINGS = [
    ("CKSCOPE_BOOST=1", scenes.cycle, stayed_out),
    ("Boost takes", scenes.cycle, stayed_out),
    ("Boost shares", scenes.cycle, stayed_out),
    ("`always`", scenes.on_host, lambda: scenes.on_host(huge_pages="always")),
    ("`always`", scenes.on_host, single),
    (
        "`madvise`",
        lambda: boosted_cycle(dict(huge_pages="never"), huge_pages=0),
        lambda: boosted_cycle(huge_pages=0),
    ),
    (
        "CKSCOPE_BOOST_KEEP",
        lambda: boosted_cycle(**FAULTING),
        lambda: boosted_cycle(restore=dict(kept_bytes=GIB), **FAULTING),
    ),
    ("CKSCOPE_BOOST_SPARSE", lambda: boosted_cycle(TIGHT), lambda: boosted_cycle(TIGHT, sparse=1)),
    (
        "store on a disk",
        lambda: store.in_memory(access="mapped", host=TIGHT),
        lambda: store.in_memory(access="direct", host=TIGHT),
    ),
    (
        "CKSCOPE_STORE=DIR, which reads",
        lambda: slow_restore(**ABSENT),
        lambda: slow_restore(dict(state="unknown_driver"), **ABSENT),
    ),
    (
        "--toggle",
        lambda: scenes.tools(SECOND),
        lambda: edited(
            edited(scenes.tools(SECOND), "operation_begin", toggle=1), "request_begin", toggle=1
        ),
    ),
]


@pytest.mark.parametrize("words, off, on", SETTINGS, ids=[setting[0] for setting in SETTINGS])
def test_no_setting_is_recommended_that_is_on(tmp_path, words, off, on):
    def remedies(trace, name):
        return " ".join(each["remedy"] for each in report(trace.write(tmp_path / name))["findings"])

    assert words in remedies(off(), "off") and words not in remedies(on(), "on")


def test_an_unknown_version_is_called_that(tmp_path):
    trace = Trace()
    trace.operation("checkpoint", trace.process(634, driver=""), boost=dict(state="unknown_driver"))
    message = findings(trace, tmp_path)["boost_stayed_out"]["message"]
    assert message.endswith("It could not tell the driver's version.")


def test_the_real_restore_of_a_sparse_image_faults_only_after_criu():
    found = report(FIXTURES / "criu-boost")["findings"]
    (faults,) = (each for each in found if each["id"] == "page_faults")
    assert faults["operations"] == [6] and "without CKSCOPE_BOOST_SPARSE" in faults["remedy"]


def test_fewer_bytes_are_not_advised_where_they_would_not_help():
    found = report(FIXTURES / "eight-ranks")["findings"]
    remedies = [each["remedy"] for each in found if each["id"] == "dominant_stage"]
    assert len(remedies) == 2 and all("neither boost nor fewer bytes" in each for each in remedies)


def test_a_server_that_criu_dumps_is_not_also_sent_to_boost():
    """The trace's second cycle is without CRIU."""
    remedies = {each["id"]: each["remedy"] for each in report(FIXTURES / "criu")["findings"]}
    assert "CKSCOPE_STORE=DIR" in remedies["boost_recommended"]
    assert "CKSCOPE_BOOST=1" not in str(remedies)


def test_the_callers_of_crius_plugin_are_not_the_users_to_change(tmp_path):
    trace = scenes.tools(SECOND)
    restore = trace.processes[0].named("process")[2]
    restore.fields["clock_offset_ns"] += SECOND
    remedy = findings(trace, tmp_path)["caller_startup"]["remedy"]
    assert "`ckscope snapshot`" in remedy and "--toggle" not in remedy


def test_a_refusal_that_was_mended_stays_apart_from_one_that_holds(tmp_path):
    trace, target, _ = scenes.pair()
    trace.operation("restore", target, **store.refusal())
    trace.operation("restore", target, size=GIB, **store.options("restore"))
    trace.operation("restore", trace.process(700), **store.refusal())
    found = report(trace.write(tmp_path))["findings"]
    refusals = [each for each in found if each["id"] == "store_refused"]
    said = {tuple(each["operations"]): each["message"] for each in refusals}
    assert said[0,].endswith("a later restore succeeded.")
    assert said[2,].endswith("the process is still checkpointed.")


def test_one_rank_outside_the_store_is_not_hidden_by_the_first(tmp_path):
    pair = server.Server()
    full = dict(state="memory", problem="no_room", written_bytes=0, memory_bytes=server.SIZE)

    def checkpoints():
        for rank, fields in zip(pair.ranks, ({}, full)):
            options = store.options("checkpoint", server.SIZE, **fields)
            pair.trace.operation("checkpoint", rank, size=server.SIZE, **options)

    pair.run("snapshot", [("gpu_checkpoint", checkpoints), ("criu_dump", SECOND, GIB)])
    assert "did not reach the store" in findings(pair.trace, tmp_path)["dominant_stage"]["remedy"]
    assert "GB to the store" not in ckscope("report", tmp_path).stdout


@pytest.mark.parametrize(
    "first, last",
    [("restore", "restore"), ("checkpoint", "restore")],
    ids=["a small rank", "a snapshot that leaves it running"],
)
def test_a_stage_is_judged_by_the_copy_that_it_waited_for(tmp_path, first, last):
    pair = server.Server()

    def copy(action, rank, size):
        options = store.options(action, size)
        return f"gpu_{action}", lambda: pair.trace.operation(action, rank, size=size, **options)

    pair.run("snapshot", [copy(first, pair.ranks[0], MIB), copy(last, pair.ranks[1], 6 * GIB)])
    assert "KV cache" in findings(pair.trace, tmp_path)["dominant_stage"]["remedy"]


def test_a_store_on_a_disk_is_not_said_to_need_host_memory(tmp_path):
    def caveats(trace, name):
        return ckscope("report", trace.write(tmp_path / name), "--predict=140G").stdout

    assert "memory free" in " ".join(caveats(store.stored(), "tmpfs").split())
    assert "memory free" not in " ".join(caveats(store.on_disk(), "disk").split())


@pytest.mark.parametrize("driver, stays_off", [("595.45.04", False), ("615.10.01", True)])
def test_advice_to_boost_says_where_boost_would_stay_off(tmp_path, driver, stays_off):
    trace = Trace()
    trace.operation("checkpoint", trace.process(634, driver=f"{driver}-replay"), size=GIB)
    remedies = {name: found["remedy"] for name, found in findings(trace, tmp_path).items()}
    assert ("stay off unless CKSCOPE_BOOST=force" in remedies["boost_recommended"]) == stays_off
    assert "stay off" not in remedies["cpu_copy"]


@pytest.mark.parametrize("name", ["criu", "probe-ranks", "criu-boost", "store-refused"])
def test_a_rate_in_a_finding_is_that_of_its_evidence(name):
    found = [f for f in report(FIXTURES / name)["findings"] if "copy_rate" in f["evidence"]]
    assert found
    for finding in found:
        said = re.findall(r"(\S+) GB/s", finding["message"])
        assert said == [f"{finding['evidence']['copy_rate'] / 1e9:#.3g}"]
