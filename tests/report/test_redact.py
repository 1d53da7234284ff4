"""export --redact: nothing that names anything is left, and no figure changes."""

import csv
import io
import re
import struct

import pytest
from harness import FIXTURES, ckscope, report
from report import scenes, store_scenes, transition_scenes
from synthetic import EVENTS, MS, ORIGIN, Trace

FORMATS = ("ctf", "csv", "perfetto")
REAL = sorted(path.name for path in FIXTURES.glob("*") if path.is_dir())

# No user chooses these texts. Any other text of any event, present or future, must go.
WORDS = {"host_state.huge_pages", "boost.instructions", "probe_link.card"}
IDS = re.compile(r"(\w+_)?(pid|tid|id)|op|pid_ns|job|process_group|channel|client|handle|address")

NAMES = {"pid", "tid", "pid_ns", "command", "host", "server", "labels", "gpus", "path", "cause"}
NAMES |= {"hostname", "target_command", "boot_id", "target_pid", "module", "build_id", "warnings"}


def redact(folder, name, place):
    """All that was written, names of files included."""
    place.mkdir()
    done = ckscope("export", folder, "--redact", "--format", name, "-o", place / "out")
    files = [path for path in place.rglob("*") if path.is_file()]
    assert files and not done.stdout
    return b"\0".join(bytes(path.relative_to(place)) + path.read_bytes() for path in files)


def secret_trace():
    """A cycle within a transition, then every event once, with a secret in each text and id."""
    trace, ids = Trace(), {}
    who = dict(host="SECRET-host", boot_id="SECRET-boot", labels="secret_name=SECRET-value")
    target = trace.process(3_141_592, "SECRET-server", pid_ns=4_026_539_871, **who)
    caller = trace.process(2_718_281, "SECRET-caller", pid_ns=4_026_539_871, **who)
    trace.mark("start", identity=who)
    trace.mark("SECRET-stage", MS, identity=who)
    trace.cycle(target, caller, store=[store_scenes.file(path="/SECRET/file")])
    trace.mark("ready", MS, identity=who)

    side = target.side()
    for event, (_number, layout) in EVENTS.items():
        fields = {}
        for name, code, _enum in ORIGIN + layout:
            if code == "s":
                fields[name] = f"/SECRET:{event}.{name}:"
            elif IDS.fullmatch(name) and (name, code, None) not in ORIGIN:
                fields[name] = ids[f"{event}.{name}"] = 1_987_654_321 + 1009 * len(ids)
        side.emit(event, MS, **fields)
    side.emit("api_end", function="cuCheckpointProcessGetRestoreThreadId", value=3_141_600)
    return trace, [*ids.values(), 3_141_592, 3_141_593, 3_141_600, 2_718_281, 4_026_539_871]


def holds_number(written, number):
    return b"%d" % number in written or struct.pack("<I", number) in written


def test_the_secrets_are_in_a_plain_export(tmp_path):
    trace, ids = secret_trace()
    ckscope("export", trace.write(tmp_path / "in"), "--format", "ctf", "-o", tmp_path / "out")
    written = (tmp_path / "out/ctf/channel0_0").read_bytes()
    assert b"SECRET:notice.text" in written and all(holds_number(written, each) for each in ids)


@pytest.mark.parametrize("name", FORMATS)
def test_no_text_or_id_of_any_event_is_left(tmp_path, name):
    trace, ids = secret_trace()
    written = redact(trace.write(tmp_path / "SECRET-folder"), name, tmp_path / "public")
    for word in WORDS:
        written = written.replace(f"/SECRET:{word}:".encode(), b"")
    assert re.findall(rb"(?i)secret[ -~]*", written) == []
    assert [number for number in ids if holds_number(written, number)] == []


@pytest.mark.parametrize("name", FORMATS)
def test_a_warning_takes_no_path_into_the_output(tmp_path, name):
    scenes.cut_short(tmp_path / "SECRET-folder")
    assert "SECRET" in str(report(tmp_path / "SECRET-folder")["warnings"])
    assert b"SECRET" not in redact(tmp_path / "SECRET-folder", name, tmp_path / "public")


def texts_under(value, keys, key=None):
    if isinstance(value, dict):
        return {text for name, item in value.items() for text in texts_under(item, keys, name)}
    if isinstance(value, list):
        return {text for item in value for text in texts_under(item, keys, key)}
    return {value} if key in keys and isinstance(value, str) and value else set()


def figures(value, place=""):
    """All but the names, by place. Of a finding its words go too, since they name processes."""
    if isinstance(value, list):
        items = enumerate(value)
    elif isinstance(value, dict):
        left_out = NAMES | ({"function"} if "stack" in place else set())
        items = [(key, item) for key, item in value.items() if key not in left_out]
    elif re.search(r"^/findings/\d+/(?!id|severity|operation)", place) and isinstance(value, str):
        return {}
    else:
        return {place: value}
    return {at: leaf for key, item in items for at, leaf in figures(item, f"{place}/{key}").items()}


def check_figures(folder, tmp_path):
    redact(folder, "ctf", tmp_path / "public")
    before, after = report(folder), report(tmp_path / "public/out")
    assert figures(after) == figures(before)
    for key in ("pid", "server"):
        pairs = [(a[key], b[key]) for a, b in zip(before["operations"], after["operations"])]
        assert len(set(pairs)) == len(dict(pairs)) == len({new for _old, new in pairs})


@pytest.mark.parametrize("fixture", REAL)
def test_a_real_trace_keeps_its_figures_and_loses_its_names(tmp_path, fixture):
    check_figures(FIXTURES / fixture, tmp_path)
    keys = {"hostname", "boot_id", "target_command", "path", "module", "build_id"}
    names = texts_under(report(FIXTURES / fixture), keys)
    assert names and not names & texts_under(report(tmp_path / "public/out"), keys)
    written = (tmp_path / "public/out/ctf/channel0_0").read_bytes()
    assert [name for name in names if len(name) > len("uvm") and name.encode() in written] == []


@pytest.mark.parametrize(
    "scene",
    [
        scenes.ranks,
        scenes.strangers,
        scenes.hanging,
        scenes.joined_late,
        scenes.sweep,
        scenes.custom_storage,
        scenes.caller_alone,
        scenes.two_servers,
        store_scenes.refused,
        store_scenes.under_criu,
        transition_scenes.failed,
        transition_scenes.own_tooling,
    ],
)
def test_a_scene_keeps_its_figures(tmp_path, scene):
    check_figures(scene().write(tmp_path / "in"), tmp_path)


def test_a_table_keeps_its_figures(tmp_path):
    def table(*flags):
        text = ckscope("export", FIXTURES / "cold-start", "--format=csv", "-o", "-", *flags).stdout
        return figures(list(csv.DictReader(io.StringIO(text))))

    assert table("--redact") == table() != {}


def test_versions_and_the_drivers_own_files_stay_known(tmp_path):
    def work(side):
        side.call("file", "open", MS, dict(path="/dev/nvidiactl"))
        side.call("file", "open", MS, dict(path="/dev/nvidia0/SECRET"))

    trace = Trace()
    trace.operation("restore", trace.process(634, driver="580.178.04-SECRET-replay"), work=work)
    written = redact(trace.write(tmp_path / "in"), "ctf", tmp_path / "public")
    assert b"\x00580.178.04-replay\0" in written and b"nvidiactl\0" in written
    assert b"SECRET" not in written and b"/dev" not in written


def test_a_kernel_module_keeps_its_version_and_a_stage_its_place(tmp_path):
    trace = Trace()
    trace.mark("start")
    trace.operation("restore", trace.process(634, kernel_module="570.86.10-SECRET"))
    trace.mark("SECRET", MS)
    trace.mark("ready", MS)
    assert b"SECRET" not in redact(trace.write(tmp_path / "in"), "ctf", tmp_path / "public")
    found = report(tmp_path / "public/out")
    assert found["operations"][0]["kernel_module"] == "570.86.10"
    assert found["transitions"][0]["stages"][-1]["name"] == "stage-1"


def test_the_scratch_trace_is_removed_and_a_failure_names_the_users_folder(tmp_path):
    empty, scratch = Trace(), tmp_path / "scratch"
    empty.process(634).side()
    scratch.mkdir()
    flags = "--redact", "--format=csv", "-o", "-"
    ckscope("export", scenes.cycle().write(tmp_path / "a"), *flags, env={"TMPDIR": scratch})
    done = ckscope("export", empty.write(tmp_path / "b"), *flags, env={"TMPDIR": scratch}, status=1)
    assert f"the trace in {tmp_path / 'b'} has no" in done.stderr and not list(scratch.iterdir())
    done = ckscope("export", tmp_path / "a", *flags, env={"TMPDIR": scratch / "no"}, status=1)
    assert "set TMPDIR" in done.stderr and done.stderr.count("\n") == 1
