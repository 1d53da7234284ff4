"""Each rule, on a trace where it must fire and on a near miss where it must not."""

import re

import pytest
from harness import SOURCE, TEST_PROGRAMS, ckscope, report, run
from report import scenes
from report import store_scenes as store
from report import transition_scenes as server
from report.scenes import HOST, edited, on_host, single
from synthetic import GIB, MIB, MS, SECOND

FAST = dict(fault_rate=1e13)


def throttled(ns):
    return edited(on_host(cpu_quota_milli=500), "operation_end", throttled_ns=ns)


def in_state(state):
    trace = single("restore", result=401, work=lambda side: None)
    return edited(edited(trace, "operation_begin", state=state), "request_begin", state=state)


def calling(call, ns):
    """A restore that copies for 143 ms, and makes that call."""

    def work(side):
        side.phase("setup", lambda: side.call("file", call, ns))
        side.phase("copy", lambda: side.copies("memcpy_in", GIB, 7.5e9), GIB)

    return single("restore", work=work)


def timed_out():
    return edited(single("lock", result=600, wait_ns=200 * MS), "operation_begin", timeout_ms=200)


# id, a trace where it fires, what its message then says, and a trace where it does not
RULES = [
    (
        "failed",
        lambda: scenes.failing(status=0x51),
        r"CUDA_ERROR_OUT_OF_MEMORY.*RM_ALLOC.*NV_ERR_NO_MEMORY",
        timed_out,
    ),
    ("failed", lambda: scenes.failing(error=12), r"RM_ALLOC.*errno 12", lambda: in_state(0)),
    ("failed", lambda: in_state(2), r"ILLEGAL_STATE.*No traced call", scenes.cycle),
    (
        "unfinished",
        scenes.hanging,
        r"copy phase, with 21.0 MB copied.*memcpy_out, never returned",
        scenes.failing,
    ),
    (
        "caller_left",
        lambda: edited(single(), "operation_end", caller_left=1),
        r"went away before the reply.*left checkpointed",
        single,
    ),
    ("start_missing", scenes.joined_late, r"only the rest", scenes.hanging),
    ("lock_timeout", timed_out, r"timeout was 200 ms", lambda: single("lock", wait_ns=200 * MS)),
    ("wrong_order", lambda: in_state(0), r"checkpointed process.*was running", lambda: in_state(2)),
    ("target_not_traced", scenes.caller_alone, r"pid 634", lambda: scenes.caller_alone(304)),
    ("unknown_conversation", scenes.unknown_conversation, r"580.*missing", scenes.caller_alone),
    ("page_faults", single, r"358 ms.*262 k page faults", lambda: single(**FAST)),
    (
        "cpu_copy",
        single,
        r"at 6.68 GB/s, .* on 1 thread",
        lambda: on_host(link_nominal=8 * 10**9),
    ),
    ("link_bound", lambda: on_host(link_nominal=8 * 10**9), r"nominal 8.00 GB/s", on_host),
    ("gpu_wait", scenes.waiting_for_gpu, r"between one memcpy and the next", single),
    ("fixed_cost", lambda: single(size=16 * MIB), r"68.0 ms", single),
    (
        "fixed_cost",
        lambda: calling("open", SECOND),
        r"1.00 s",
        lambda: calling("boost_end", SECOND),
    ),
    (
        "map_reading",
        lambda: calling("read_maps", 30 * MS),
        r"30.0 ms, 17%",
        lambda: calling("read_maps", 5 * MS),
    ),
    ("lock_wait", lambda: single("lock", wait_ns=2 * SECOND), r"2.00 s", lambda: single("lock")),
    ("lock_wait", lambda: single("lock", wait_ns=200 * MS), r"200 ms", timed_out),
    ("caller_startup", lambda: scenes.tools(175 * MS), r"4 callers", lambda: scenes.tools(5 * MS)),
    (
        "caller_startup",
        lambda: scenes.tools(SECOND),
        r"spent 4.00 s",
        lambda: scenes.cycle(identity=dict(age_ns=60 * SECOND)),
    ),
    ("ranks_in_turn", scenes.ranks, r"4 ranks", lambda: scenes.ranks(at_once=True)),
    ("ranks_in_turn", lambda: scenes.ranks(pause=200 * MS), r"in turn", scenes.strangers),
    ("straggler", lambda: scenes.ranks((64 * MIB, GIB, 64 * MIB)), r"pid 102", scenes.ranks),
    ("cpu_throttled", lambda: throttled(300 * MS), r"300 ms.*0.5 CPUs", lambda: throttled(MS)),
    (
        "cpu_contended",
        lambda: edited(single(), "phase_end", system_ns=0, involuntary_switches=40),
        r"80 times.*358 ms",
        lambda: edited(single(), "phase_end", involuntary_switches=40),
    ),
    (
        "remote_numa",
        lambda: on_host(thread_node=0, gpu_node=1),
        r"node 0.*node 1",
        lambda: on_host(thread_node=0, gpu_node=-1),
    ),
    (
        "memory_limit",
        lambda: on_host(memory_limit=2 * GIB, memory_used=900 * MIB),
        r"near.*94% of the cgroup",
        lambda: on_host(memory_limit=2 * GIB, memory_used=100 * MIB),
    ),
    (
        "memory_limit",
        lambda: on_host(memory_available=GIB // 2),
        r"above.*on the host",
        lambda: single(host={**HOST, "memory_limit": GIB}, boost=dict(state="on", reused=1)),
    ),
    (
        "memory_limit",
        lambda: scenes.ranks(at_once=True, host=dict(memory_limit=900 * MIB)),
        r"3 more beside it, is above",
        lambda: scenes.ranks((256 * MIB,) * 2, at_once=True, host=dict(memory_limit=900 * MIB)),
    ),
    ("boost_recommended", single, r"88% of the checkpoint", scenes.boosted),
    ("boost_recommended", single, r"518 ms", scenes.joined_late),
    (
        "boost_recommended",
        lambda: on_host(cpus=1),
        r"61% of the checkpoint",
        lambda: on_host(cpus=1, huge_pages="never"),
    ),
    (
        "boost_recommended",
        lambda: single(host=HOST, **FAST),
        r"160 ms",
        lambda: single(host={**HOST, "link_nominal": 8 * 10**9}, **FAST),
    ),
    ("boost_on", scenes.boosted, r"14 threads. The CPUs limit", single),
    ("boost_on", lambda: scenes.boosted(50e9), r"The link limits", single),
    ("boost_on", lambda: scenes.boosted(fault_wait_ns=20 * MS), r"Page faults limit", single),
    (
        "boost_on",
        lambda: scenes.waiting_for_gpu(boost=scenes.BOOST),
        r"The driver limits",
        lambda: scenes.boosted(state="no_memory"),
    ),
    (
        "custom_storage",
        scenes.custom_storage,
        r"8.59 GB of 2 GPUs at 7.81 GB/s or more, in 1.00 s of its own and 100 ms",
        lambda: scenes.custom_storage(result=401),
    ),
    ("boost_stayed_out", lambda: scenes.boosted(state="unknown_driver"), r"580", scenes.boosted),
    ("store_recommended", store.under_criu, r"the 1.07 GB", lambda: store.under_criu(jump=MS)),
    (
        "store_recommended",
        lambda: store.under_criu(boost=scenes.BOOST),
        r"Boost alone",
        lambda: store.under_criu(store=[store.file()]),
    ),
    ("store_recommended", lambda: server.cold_start(store=False), r"537 MB", server.cold_start),
    ("store_on", store.stored, r"wrote 1.07 GB on tmpfs.*Memory limits", scenes.boosted),
    ("store_on", lambda: store.stored(copy_rate=50e9), r"The link limits", store.in_memory),
    ("store_on", lambda: store.stored(wait_ns=20 * MS), r"20.0 ms for the file's pages", single),
    (
        "store_on",
        lambda: store.on_disk("restore"),
        r"read.*direct I/O.*disk.*450 ms",
        store.refused,
    ),
    (
        "many_zeros",
        lambda: store.with_zeros(zero_ns=90 * MS, unsent_bytes=5 * GIB),
        r"6.44 GB of the 8.59 GB.*75%.*took 90.0 ms of the restore.*5.37 GB of them were kept off",
        lambda: store.with_zeros(GIB),
    ),
    (
        "many_zeros",
        store.with_zeros,
        r"took about 21\d ms",
        lambda: store.stored(zero_bytes=GIB // 2),
    ),
    ("store_ended_process", lambda: store.ended("pull_stopped"), r"its pull", store.refused),
    ("store_ended_process", lambda: store.ended("pinned_lost"), r"pinned buffer", store.refused),
    ("store_in_memory", store.in_memory, r"no room.*No space left", store.lost),
    ("store_refused", store.refused, r"1.store was refused: the file is missing", store.ended),
    ("store_ended_process", store.ended, r"failed its hash", scenes.hanging),
    ("store_lost", store.lost, r"cannot be restored", store.in_memory),
    (
        "memory_limit",
        lambda: store.stored(host=dict(memory_limit=GIB // 2)),
        r"above",
        lambda: store.on_disk(host=dict(memory_limit=GIB // 2)),
    ),
    (
        "memory_limit",
        lambda: store.in_memory(access="direct", host=dict(memory_limit=GIB // 2)),
        r"above",
        lambda: store.stored(reused=1, host=dict(memory_limit=GIB // 2)),
    ),
    ("transition_failed", server.failed, r"gpu_restore stage.*no store file", server.killed),
    ("transition_unfinished", server.killed, r"gpu_checkpoint stage.*killed", server.failed),
    *(
        ("transfer_limit", lambda times=times: server.pulled(*times), words, server.cold_start)
        for times, words in [
            ((6, 1, 1), r"The network or the registry held the fetch back.* 75% .* at 1.00 GB/s"),
            ((1, 3, 0), r"The CPU held the fetch back.* 75% "),
            ((1, 1, 8), r"The disk held the fetch back.* 80% "),
        ]
    ),
    (
        "dominant_stage",
        lambda: server.one_stage("ready"),
        r"is ready: 1.00 s, 88% of the 1.14 s to the first answer",
        server.failed,
    ),
]


def findings(trace, folder, name):
    return [found for found in report(trace.write(folder))["findings"] if found["id"] == name]


@pytest.mark.parametrize("name, fires, says, silent", RULES, ids=[rule[0] for rule in RULES])
def test_rule(tmp_path, name, fires, says, silent):
    (found,) = findings(fires(), tmp_path / "fires", name)
    assert re.search(says, found["message"]), found["message"]
    assert found["remedy"] and found["evidence"] and (found["operations"] or found["transitions"])
    assert not findings(silent(), tmp_path / "silent", name)


@pytest.mark.parametrize(
    "stage, has_store, remedy",
    [
        ("criu_memory", False, "CKSCOPE_STORE=DIR"),
        ("criu_memory", True, "the server's own host memory"),
        ("criu_plugin", True, "`ckscope restore`"),
        ("criu_tree", True, "CRIU's own work"),
        ("gpu_restore", False, "CKSCOPE_STORE=DIR"),
        ("gpu_restore", True, "KV cache"),
        ("ready", True, "Warm it up"),
        ("download", True, "Shorten that step"),
    ],
)
def test_the_remedy_fits_the_stage(tmp_path, monkeypatch, stage, has_store, remedy):
    if stage == "gpu_restore":  # so much that the copy outweighs the work around it
        monkeypatch.setattr(server, "SIZE", 6 * GIB)
    (found,) = findings(server.one_stage(stage, store=has_store), tmp_path, "dominant_stage")
    assert remedy in found["remedy"] and found["transitions"] == [0]


def test_lost_events_are_stated_in_every_output(tmp_path):
    folder = scenes.cut_short(tmp_path / "cut")
    assert report(folder)["findings"][0]["id"] == "lost_events"
    assert "LOST EVENTS: this trace lost at least 1 event" in ckscope("report", folder).stdout
    assert "LOST EVENTS: B" in ckscope("compare", folder, folder).stdout
    assert "[events lost]" in ckscope("export", folder, "--format=perfetto", "-o", "-").stdout
    assert ckscope("export", folder, "--format=csv", "-o", "-").stdout.endswith(",1,,,\n")
    assert not findings(scenes.cycle(), tmp_path / "whole", "lost_events")


def test_huge_evidence_has_no_exponent(tmp_path):
    trace = edited(on_host(cpu_quota_milli=10**15), "operation_end", throttled_ns=SECOND)
    text = " ".join(ckscope("report", trace.write(tmp_path), "-v").stdout.split())
    for phrase in "quota_cpus {}", "Its quota is {} CPUs", "quota of {} CPUs":
        assert phrase.format(10**12) in text


def test_every_rule_is_tested_and_documented():
    names = set(run(TEST_PROGRAMS / "list_names", "rules").stdout.split())
    assert names == {rule[0] for rule in RULES} | {"lost_events"}
    manual = (SOURCE / "docs/report.md").read_text()
    assert [name for name in names if f"| `{name}` |" not in manual] == []


def test_repeats_make_one_finding_with_the_worst_figures(tmp_path):
    trace, target, _ = scenes.pair()
    for wait in (200, 900, 300):
        trace.operation("lock", target, wait_ns=wait * MS)
    (found,) = findings(trace, tmp_path, "lock_wait")
    assert found["operations"] == [0, 1, 2]
    assert "lock_wait (worst of 3): " in ckscope("report", tmp_path).stdout
    assert found["evidence"]["wait_ns"] == pytest.approx(900 * MS, abs=MS)


def test_different_failures_stay_apart_and_come_first(tmp_path):
    trace, target, _ = scenes.pair()
    trace.operation("checkpoint", target, size=GIB)
    for result in (2, 2, 999):
        trace.operation("restore", target, result=result)
    first, second, third, *_ = report(trace.write(tmp_path))["findings"]
    assert sorted([first["operations"], second["operations"]]) == [[1, 2], [3]]
    assert (first["id"], second["id"], third["severity"]) == ("failed", "failed", "advice")
