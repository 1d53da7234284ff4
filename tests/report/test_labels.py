"""Labels, ranks and GPUs in each view, and servers that share a spool kept apart."""

import csv
import io
import json
import re
import unicodedata

import pytest
from harness import ckscope, report
from report import scenes
from report.scenes import GPUS, LLAMA, QWEN, two_servers
from report.transition_scenes import transitions_of
from synthetic import GIB, MIB, MS, SECOND, Trace

UTF8 = dict(env={"LC_ALL": "C.UTF-8"}, encoding="utf-8")


def servers(**copy_rates):
    """One checkpoint for each model, of one size. A key's second word is its pod."""
    trace = Trace()
    for number, (name, rate) in enumerate(copy_rates.items()):
        labels = ",".join(map("=".join, zip(("model", "pod"), name.split("_"))))
        target = trace.process(100 + 2 * number, labels="" if name == "unnamed" else labels)
        trace.operation("checkpoint", target, size=256 * MIB, copy_rate=rate)
    return trace


def text_of(*arguments, **options):
    """With each run of spaces and line ends as one space."""
    return " ".join(ckscope(*arguments, **UTF8, **options).stdout.split())


def export(folder, name):
    return ckscope("export", folder, "--format", name, "-o", "-", **UTF8).stdout


def test_the_text_names_each_server_and_keeps_their_series_apart(tmp_path):
    text = text_of("report", two_servers().write(tmp_path))
    assert f"Server: {LLAMA}; ranks 4 and 5; GPU-aaaa, GPU-bbbb " in text
    assert f"Server: {QWEN} " in text
    series = re.findall(r"checkpoint (2 processes|pid 200)[^{]*{(.*?)}", text)
    assert sorted(series) == [("2 processes", LLAMA), ("pid 200", QWEN)]
    assert f"* boost_recommended (worst of 3) {{{QWEN}}}: " in text


def test_the_verbose_text_has_each_operations_rank_and_gpu(tmp_path):
    text = text_of("report", two_servers().write(tmp_path), "-v")
    assert f"server {LLAMA}; rank 5; GPU-bbbb" in text
    ranks = text.split("The checkpoint of 2 ranks")[1]
    assert ranks.index(LLAMA) < ranks.index("rank 4") < ranks.index("rank 5")


def test_servers_that_share_a_spool_are_not_ranks(tmp_path):
    found = report(two_servers().write(tmp_path))
    (group,) = found["ranks"]
    assert [found["operations"][i]["server"] for i in group["operations"]] == [LLAMA] * 2
    assert "straggler" not in [finding["id"] for finding in found["findings"]]


def test_many_servers_fit_a_screen_and_verbose_has_all(tmp_path):
    folder = servers(**{f"m{number}": 5e9 for number in range(40)}).write(tmp_path)
    brief = ckscope("report", folder).stdout
    assert brief.count("\n") <= 36 and "37 more servers" in brief and "of other servers" in brief
    verbose = ckscope("report", folder, "-v").stdout
    assert all(f"{{model=m{number}}}" in verbose for number in range(40))


def test_csv(tmp_path):
    rows = list(csv.DictReader(io.StringIO(export(two_servers().write(tmp_path), "csv"))))
    assert {row["level"] for row in rows} == {"operation", "phase", "call"}
    assert {(row["pid"], row["labels"], row["rank"], row["gpus"]) for row in rows} == {
        ("100", LLAMA, "4", GPUS[0]),
        ("102", LLAMA, "5", GPUS[1]),
        ("200", QWEN, "", ""),
    }


def test_perfetto(tmp_path):
    events = json.loads(export(two_servers().write(tmp_path), "perfetto"))["traceEvents"]
    names = {each["pid"]: each["args"]["name"] for each in events if each["ph"] == "M"}
    assert names[102].endswith(f"on node, rank 5 {{{LLAMA}}}")
    assert names[200].endswith(f"on node {{{QWEN}}}")
    told = {each["pid"]: each["args"] for each in events if each.get("cat") == "operation"}[102]
    assert (told["labels"], told["rank"]) == (dict(model="llama", pod="a"), 5)
    assert told["gpus"] == GPUS[1:]


VALUE = "%s%n{x};=1+1" + scenes.HOSTILE + "</script>\\"


@pytest.fixture
def odd(tmp_path):
    trace = scenes.cycle(64 * MIB, identity=dict(labels=f"a={VALUE}"))
    return trace.write(tmp_path / "odd")


def test_labels_stay_text_on_a_terminal(odd):
    for command in ("report", odd), ("report", odd, "-v"), ("compare", odd, odd):
        text = ckscope(*command, **UTF8).stdout
        assert r'a=%s%n{x};=1+1=cmd|"x"\x1b]0;t\x07\x0a' in text
        assert {char for char in text if unicodedata.category(char) in ("Cc", "Cf")} == {"\n"}


def test_labels_stay_text_in_files(odd):
    labels = {"a": VALUE.replace("\udcff", "\ufffd")}
    assert report(odd)["operations"][0]["labels"] == labels
    events = json.loads(export(odd, "perfetto"))["traceEvents"]
    lock = next(each for each in events if each.get("cat") == "operation")
    assert lock["args"]["labels"] == labels
    table = export(odd, "csv")
    (cell,) = {row["labels"] for row in csv.DictReader(io.StringIO(table))}
    assert cell.startswith('a=%s%n{x};\'=1+1=cmd|"x"\\x1b') and cell.endswith("</script>\\")


def pairs(tmp_path, before, after):
    folders = before.write(tmp_path / "a"), after.write(tmp_path / "b")
    found = json.loads(ckscope("compare", *folders, "--json").stdout)
    return [
        tuple("_".join(pair[side]["labels"].values()) for side in "ab")
        for pair in found["operations"]
    ]


@pytest.mark.parametrize(
    "before, after, expected",
    [
        ("llama qwen", "qwen llama", [("llama", "llama"), ("qwen", "qwen")]),
        ("llama_a qwen_b", "qwen_c llama_d", [("llama_a", "llama_d"), ("qwen_b", "qwen_c")]),
        ("llama_a llama_b", "llama_b", [("llama_b", "llama_b")]),
        ("llama qwen", "llama phi", [("llama", "llama")]),
        ("llama", "qwen", [("llama", "qwen")]),
        ("unnamed", "llama", [("", "llama")]),
    ],
)
def test_compare_pairs_a_server_with_itself(tmp_path, before, after, expected):
    traces = (servers(**dict.fromkeys(names.split(), 5e9)) for names in (before, after))
    assert pairs(tmp_path, *traces) == expected


def test_compare_names_the_server_that_got_slower(tmp_path):
    before = servers(llama=6e9, qwen=2e9).write(tmp_path / "a")
    after = servers(qwen=2e9, llama=2e9, phi=2e9).write(tmp_path / "b")
    done = ckscope("compare", before, after, "--fail-above", "10", status=3)
    assert "model=llama: the checkpoint" in done.stderr
    assert "\n  model=qwen\n" in done.stdout and "{model=phi}" in done.stdout


def test_compare_has_the_ranks_and_gpus(tmp_path):
    folder = two_servers().write(tmp_path)
    assert f"{LLAMA}; ranks 4 and 5; GPU-aaaa, GPU-bbbb" in text_of("compare", folder, folder)
    series = json.loads(text_of("compare", folder, folder, "--json"))["operations"][0]["b"]
    assert (series["rank_numbers"], series["gpus"]) == ([4, 5], GPUS)


@pytest.mark.parametrize("other, blamed", [(LLAMA, True), (QWEN, False)])
def test_another_server_is_no_peer_to_blame(tmp_path, other, blamed):
    trace = Trace()
    trace.operation("lock", trace.process(100, labels=other))
    hung = trace.process(200, labels=LLAMA)
    trace.operation("lock", hung)
    del hung.events[3:]
    assert ("pid 100 (server) was locked" in text_of("report", trace.write(tmp_path))) == blamed


def summary_of(transition):
    return transition["server"], [operation["pid"] for operation in transition["operations"]]


def test_the_marks_of_two_servers_may_overlap(tmp_path):
    trace = Trace()
    for labels in LLAMA, QWEN:
        trace.mark("start", MS, identity=dict(labels=labels))
    for pid, labels in (200, QWEN), (100, LLAMA):
        trace.operation("restore", trace.process(pid, labels=labels))
    for labels in LLAMA, QWEN:
        trace.mark("ready", SECOND, identity=dict(labels=labels))
    found = transitions_of(trace, tmp_path)
    assert list(map(summary_of, found)) == [(LLAMA, [100]), (QWEN, [200])]
    assert [(each["status"], each["ranks"]) for each in found] == [("ok", 1)] * 2


@pytest.mark.parametrize(
    "fields, expected",
    [
        (dict(target_pid=100), (LLAMA, [100])),
        ({}, (QWEN, [200])),
        (dict(identity=dict(labels="model=phi")), ("model=phi", [])),
    ],
    ids=["by pid", "the first", "none of them"],
)
def test_marks_take_the_operations_of_one_server(tmp_path, fields, expected):
    trace = Trace()
    trace.mark("start", **fields)
    for pid, labels in (200, QWEN), (100, LLAMA):
        trace.operation("restore", trace.process(pid, labels=labels), size=GIB // 8)
    trace.mark("ready", MS, **fields)
    folder = trace.write(tmp_path)
    assert list(map(summary_of, transitions_of(trace, folder))) == [expected]
    headline = text_of("report", folder).split("[marks]")[1]
    assert headline.startswith(f" {{{expected[0]}}}")
    (row,) = (line for line in export(folder, "csv").splitlines() if line.startswith("transition"))
    assert row.endswith(f'"{expected[0]}",,')
