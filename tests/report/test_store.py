"""What the report says of the store."""

import re

import pytest
from harness import FIXTURES, ckscope, report
from report import store_scenes as scenes
from report.scenes import BOOST, pair, single
from report.store_scenes import PATH, file
from synthetic import ENUMS, GIB, MIB, MS


def finding_ids(found):
    return [finding["id"] for finding in found["findings"]]


def test_the_json(tmp_path):
    (checkpoint,) = report(scenes.stored().write(tmp_path / "store"))["operations"]
    expected = dict(path=PATH, state="stored", written_bytes=GIB, problem=None, access="mapped")
    assert checkpoint["mode"] == "store" and checkpoint["store"].items() >= expected.items()
    assert report(single().write(tmp_path / "stock"))["operations"][0]["store"] is None


def test_several_files_are_added_up_and_the_worst_speaks(tmp_path):
    full = dict(path="/store", state="memory", problem="no_room", written_bytes=0, memory_bytes=GIB)
    trace = single(store=[file(), file(**full), file()])
    store = report(trace.write(tmp_path))["operations"][0]["store"]
    assert store.items() >= {**full, "written_bytes": 2 * GIB, "bytes": 3 * GIB}.items()
    assert [each["state"] for each in store["files"]] == ["stored", "memory", "stored"]
    text = ckscope("report", tmp_path, "-v").stdout
    assert "[store, in memory]" in text and text.count("\n  store ") == 3


@pytest.mark.parametrize(
    "scene, limit",
    [
        (lambda: scenes.stored(copy_rate=50e9), "link"),
        (scenes.stored, "cpu"),
        (lambda: scenes.stored(wait_ns=20 * MS), "page_faults"),
        (scenes.on_disk, "disk"),
        (lambda: scenes.on_disk("restore"), "disk"),
        (lambda: scenes.on_disk(copy_rate=30e9, wait_ns=MS), "cpu"),
        (scenes.syncing, "disk"),
    ],
)
def test_what_bounds_the_copy_and_no_advice_for_boost(tmp_path, scene, limit):
    found = report(scene().write(tmp_path))
    assert found["operations"][0]["copy_limit"] == limit
    assert "store_on" in finding_ids(found)
    text = ckscope("report", tmp_path).stdout
    for advice in "BOOST_KEEP", "BOOST_SPARSE", "BOOST=1", "transparent huge", "boost_on":
        assert advice not in text


def test_a_file_on_tmpfs_that_was_not_mapped_is_still_memory(tmp_path):
    trace = scenes.stored(access="unmapped", wait_ns=20 * MS, host=dict(memory_limit=GIB // 2))
    found = report(trace.write(tmp_path))
    assert found["operations"][0]["copy_limit"] == "page_faults"
    assert "memory_limit" in finding_ids(found)
    text = " ".join(ckscope("report", "-v", tmp_path).stdout.split())
    assert "on tmpfs, without a mapping" in text and "A mapping saves a copy" in text
    assert "for the disk" not in text and "huge ones" not in text


def test_zeros_that_stayed_off_the_link_do_not_count_against_it(tmp_path):
    trace = scenes.with_zeros(copy_rate=70e9, unsent_bytes=6 * GIB)
    assert report(trace.write(tmp_path))["operations"][0]["copy_limit"] != "link"
    text = " ".join(ckscope("report", "-v", tmp_path).stdout.split())
    assert "6.44 GB kept off the link" in text
    assert "The link is not the limit: the 2.15 GB that cross it need 34.1 ms" in text
    assert "of the link's nominal 63.0 GB/s (6.44 GB kept off it)" in text


def test_a_full_link_and_a_faster_copy_are_told_apart(tmp_path):
    trace = scenes.with_zeros(copy_rate=200e9, unsent_bytes=6 * GIB)
    (found,) = [f for f in report(trace.write(tmp_path))["findings"] if f["id"] == "link_bound"]
    rates = [found["evidence"][f"{name}_rate"] for name in ("sent", "link", "copy")]
    assert re.findall(r"(\S+) GB/s", found["message"]) == [
        f"{r / 1e9:#.3g}".strip(".") for r in rates
    ]
    assert rates[2] == pytest.approx(4 * rates[0])


def test_the_time_between_copies_is_not_left_unexplained(tmp_path):
    def work(side):
        def copies():
            side.copies("memcpy_in", GIB, GIB / 0.3)
            side.process.trace.now += 500 * MS
            side.ioctl("UVM_FREE", 100 * MS)
            side.copies("memcpy_in", 2 * MIB, 1e12)

        side.phase("setup", lambda: side.emit("boost", 100 * MS, **BOOST))
        side.phase("copy", copies, GIB)

    store = file("restore", zero_bytes=GIB // 2, unsent_bytes=GIB // 2, zero_ns=650 * MS)
    folder = single("restore", size=GIB, work=work, store=[store]).write(tmp_path)
    assert (
        "Within the phases, 601 ms (60%) is between copies (inferred: waiting for the GPU), and "
        "another 100 ms (10%) is in no traced call. Chunks of zeros took 650 ms of the copy."
    ) in " ".join(ckscope("report", "-v", folder).stdout.split())


def test_the_wait_for_the_disk_has_one_value():
    text = " ".join(ckscope("report", "-v", FIXTURES / "store-refused").stdout.split())
    waits = re.findall(r"(?:waited|waiting for it took|disk_wait_ns) (\S+ ms)", text)
    assert sorted(waits) == ["18.8 ms"] * 4 + ["5.32 ms"] * 2


def test_the_sync_is_not_the_drivers_cost(tmp_path):
    assert finding_ids(report(scenes.syncing().write(tmp_path))) == ["store_on"]


@pytest.mark.parametrize(
    "scene, finding",
    [
        (scenes.refused, "store_refused"),
        (lambda: scenes.refused("lost", 0), "store_refused"),
        (scenes.ended, "store_ended_process"),
        (lambda: scenes.ended("unreadable_data"), "store_ended_process"),
        (scenes.lost, "store_lost"),
    ],
)
def test_a_fault_has_one_finding(tmp_path, scene, finding):
    assert finding_ids(report(scene().write(tmp_path))) == [finding]


def test_each_cause_of_a_refusal_has_its_own_words_and_remedy(tmp_path):
    causes = "missing unreadable short other_checkpoint damaged_index no_memory lost".split()
    trace, target, _ = pair()
    for cause in causes:
        trace.operation("restore", target, **scenes.refusal(cause, 0))
    findings = report(trace.write(tmp_path))["findings"]
    for key in "message", "remedy":
        assert len({finding[key] for finding in findings}) == len(causes)


def test_every_problem_has_words(tmp_path):
    store = [file(problem=problem) for problem in ENUMS["store_problem"]]
    text = ckscope("report", single(store=store).write(tmp_path)).stdout
    assert "not known" not in text and "(null)" not in text


def test_under_criu_the_store_is_recommended_and_boost_is_not(tmp_path):
    ids = finding_ids(report(scenes.under_criu().write(tmp_path)))
    assert "store_recommended" in ids and "boost_recommended" not in ids


def test_tmpfs_and_a_disk_are_not_averaged(tmp_path):
    trace, target, _ = pair()
    for access in "mapped", "direct", "direct":
        trace.operation(
            "checkpoint", target, size=GIB, **scenes.options("checkpoint", access=access)
        )
    assert [model["runs"] for model in report(trace.write(tmp_path))["cost_models"]] == [2]
    text = ckscope("report", tmp_path, "--predict=8G").stdout
    assert "The median of 2" in text and "(8 GiB) in the store" in text


@pytest.mark.parametrize("reused", [0, 1])
def test_reuse_is_advised_only_where_it_is_off(tmp_path, reused):
    trace = scenes.on_disk()
    second = scenes.options("checkpoint", access="direct", reused=reused)
    trace.operation("checkpoint", trace.processes[0], size=GIB, **second)
    assert ("CKSCOPE_STORE_REUSE" in str(report(trace.write(tmp_path))["findings"])) != reused
