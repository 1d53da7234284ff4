"""The three exports, and what every command that writes a file must not do."""

import csv
import io
import json
import resource
import signal
from collections import defaultdict

import pytest
from harness import ckscope, report
from report import scenes
from synthetic import GIB, Trace


def export(folder, name):
    return ckscope("export", folder, "--format", name, "-o", "-", encoding="utf-8").stdout


def events_of(folder, kind):
    events = json.loads(export(folder, "perfetto"))["traceEvents"]
    return [event for event in events if event["ph"] == kind]


def span(event):
    start = round(event["ts"] * 1000)
    return start, start + round(event["dur"] * 1000)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def trace(tmp_path):
    return scenes.cycle().write(tmp_path / "a trace")


def test_perfetto_slices_are_the_reports_and_nest(trace):
    slices = events_of(trace, "X")
    assert [span(event) for event in slices if event["cat"] == "operation"] == [
        (operation["start_ns"], operation["start_ns"] + operation["duration_ns"])
        for operation in report(trace)["operations"]
    ]
    open_until = defaultdict(list)
    for event in sorted(slices, key=lambda event: (span(event)[0], -span(event)[1])):
        (start, end), stack = span(event), open_until[event["pid"], event["tid"]]
        while stack and stack[-1] <= start:
            stack.pop()
        assert start >= 0 and (not stack or end <= stack[-1])
        stack.append(end)


def test_perfetto_flows_lead_from_caller_to_target(trace):
    starts, ends = events_of(trace, "s"), events_of(trace, "f")
    assert [(event["id"], event["pid"]) for event in starts] == [(n, 630) for n in range(1, 5)]
    assert [(event["id"], event["pid"]) for event in ends] == [(n, 634) for n in range(1, 5)]
    assert all(start["ts"] < end["ts"] for start, end in zip(starts, ends))


def test_perfetto_counters_reach_the_bytes_at_the_rate(trace):
    values = defaultdict(list)
    for event in events_of(trace, "C"):
        values[event["name"]].extend(event["args"].values())
    assert values["copied"].count(GIB) == 2 and max(values["copied"]) == GIB
    assert values["copy rate"][0] == pytest.approx(6.7, rel=0.01) and values["copy rate"][-1] == 0


def test_perfetto_keeps_equal_pids_apart_and_marks_a_replay(tmp_path):
    twins = Trace()
    twins.cycle(twins.process(1, pid_ns=11))
    twins.cycle(twins.process(1, pid_ns=22))
    names = {event["pid"]: event["args"]["name"] for event in events_of(twins.write(tmp_path), "M")}
    assert list(names.values()) == ["[replayed] pid 1 (server) on node"] * 2


def test_both_formats_show_a_caller_that_never_returned(tmp_path):
    trace = scenes.single()
    caller = trace.processes[1]
    caller.events = [event for event in caller.events if not event.name.endswith("_end")]
    rows = csv.DictReader(io.StringIO(export(trace.write(tmp_path), "csv")))
    in_csv = {row["level"]: row["status"] for row in rows}
    in_perfetto = {each["cat"]: each["args"].get("status") for each in events_of(tmp_path, "X")}
    for statuses in in_csv, in_perfetto:
        assert (statuses["operation"], statuses["caller"]) == ("ok", "unfinished")


def test_csv_adds_up_to_the_report(trace):
    rows = list(csv.DictReader(io.StringIO(export(trace, "csv"))))
    checkpoint = [row for row in rows if row["operation"] == "1"]
    phases = [row for row in checkpoint if row["level"] == "phase"]
    copies = [row for row in checkpoint if row["name"] == "memcpy_out" and row["phase"] == "copy"]
    duration = report(trace)["operations"][1]["duration_ns"]
    assert sum(int(row["duration_ns"]) for row in phases) == duration
    assert sum(int(row["bytes"]) for row in copies) == int(checkpoint[0]["bytes"]) == GIB
    assert {row["replayed"] for row in rows} == {"true"}


def test_csv_has_no_formulas_or_controls(tmp_path):
    text = export(scenes.hostile().write(tmp_path), "csv")
    header, *rows = csv.reader(io.StringIO(text))
    assert len(rows) == text.count("\n") - 1 and {len(row) for row in rows} == {len(header)}
    cells = [cell for row in rows for cell in row if "cmd" in cell]
    assert len(cells) > len(rows)
    assert all(cell.startswith('\'=cmd|"x"') and cell.isprintable() for cell in cells)


def test_csv_has_no_formulas_when_split_on_semicolons(tmp_path):
    trace = Trace()
    trace.cycle(trace.process(634, 'a;=1; +2;"@3;b'))
    text = export(trace.write(tmp_path), "csv")
    cells = [cell for row in csv.reader(io.StringIO(text), delimiter=";") for cell in row]
    assert [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))] == []
    assert next(csv.DictReader(io.StringIO(text)))["command"] == "a;'=1;' +2;'\"@3;b"


@pytest.mark.parametrize(
    "driver, name", [("580.105.08", "DMA_XFER_FAILED"), ("595.45.04", "OPERATION_ABORTED")]
)
def test_a_status_is_named_as_its_driver_names_it(tmp_path, driver, name):
    def work(side):
        side.phase("setup", lambda: side.ioctl("RM_CONTROL", 1000, status=0x8B))

    trace = Trace()
    trace.operation("restore", trace.process(634, driver=f"{driver}-replay"), result=999, work=work)
    assert f"NV_ERR_{name} (0x8b)" in export(trace.write(tmp_path), "csv")


def test_ctf_gives_the_same_report_and_has_the_xml_beside_it(trace, tmp_path):
    ckscope("export", trace, "--format", "ctf", "-o", tmp_path / "out")
    assert (tmp_path / "out/ckscope.xml").exists() and (tmp_path / "out/ctf/metadata").exists()
    assert report(tmp_path / "out") == report(trace)


def test_no_trace_is_written_over(trace, tmp_path):
    converted = tmp_path / "converted"
    ckscope("export", trace, "--format", "ctf", "-o", converted)
    spool = next(trace.iterdir())
    (tmp_path / "link").symlink_to(spool)
    before = contents(tmp_path)
    of_the_export = [converted / name for name in ("ctf/metadata", "ctf/new", "ckscope.xml")]
    for path in spool, tmp_path / "link", *of_the_export, trace:
        ckscope("export", trace, "--format", "csv", "-o", path, status=1)
        ckscope("report", trace, "--html", path, status=1)
    roundabout = [f"{tmp_path}/new/../{name}/" for name in (f"{trace.name}/inside", "converted")]
    for path in trace, trace / "inside/deeper", converted, spool, *roundabout:
        ckscope("export", trace, "--format", "ctf", "-o", path, status=1)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("path", ["a/b/c", "a/../empty", "empty/a//b/", "a/" + "b" * 300])
def test_a_failed_ctf_export_takes_back_the_folders_it_made(tmp_path, path):
    (tmp_path / "empty").mkdir()
    ckscope("export", tmp_path / "missing", "--format", "ctf", "-o", f"{tmp_path}/{path}", status=1)
    assert list(tmp_path.rglob("*")) == [tmp_path / "empty"]


def test_an_earlier_output_is_replaced_once_the_trace_is_read(trace, tmp_path):
    page = trace / "report.html"
    page.write_text("earlier")
    ckscope("report", tmp_path / "missing", "--html", page, status=1)
    assert page.read_text() == "earlier"
    ckscope("report", trace, "--html", page)
    assert "</html>" in page.read_text()


def test_a_hard_link_to_a_spool_is_replaced_and_not_written_through(trace, tmp_path):
    spool = next(trace.rglob("*.spool"))
    before = spool.read_bytes()
    (tmp_path / "calls.csv").hardlink_to(spool)
    ckscope("export", trace, "--format", "csv", "-o", tmp_path / "calls.csv")
    assert spool.read_bytes() == before != (tmp_path / "calls.csv").read_bytes()


def test_a_failed_write_leaves_no_half_file(trace, tmp_path):
    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    path = tmp_path / "calls.csv"
    done = ckscope("export", trace, "--format=csv", "-o", path, status=1, preexec_fn=small_disk)
    assert "cannot write" in done.stderr and not path.exists()


@pytest.mark.parametrize(
    "flags", [(), ("--format=csv",), ("--format=xml", "-o", "-"), ("--format=ctf", "-o", "-")]
)
def test_wrong_usage(trace, flags):
    assert ckscope("export", trace, *flags, status=2).stderr.count("\n") == 1
