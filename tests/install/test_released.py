"""What worked with release 1.0.0 works with the installed ckscope: its traces, flags and events.

The traces, and the reports that it gave for them, are taken from the release's own commit.
"""

import json
import re
import shlex

import pytest

from harness import SOURCE, run
from install.test_install import workload
from report.test_fixtures import abridged, holds

RELEASE = "7adb967"

TRACES = ["caller-alone", "criu", "criu-boost", "cuda-checkpoint", "cuda-python", "lock-timeout"]
TRACES += ["probe-lttng", "probe-ranks", "wrong-order"]

COMMANDS = ["compare", "doctor", "export", "probe", "record", "report"]

CSV_COLUMNS = (
    "level,operation,action,phase,name,host,pid,command,tid,start_ns,"
    "duration_ns,bytes,status,error,path,replayed,lost_events"
)


@pytest.fixture(scope="session")
def released(made):
    """The release's files."""
    if run("git", "-C", SOURCE, "cat-file", "-e", RELEASE, status=None).returncode:
        pytest.skip("NOT TESTED AGAINST THE RELEASE: this clone lacks its commit")
    folder = made.root / "released"
    folder.mkdir()
    run("git", "-C", SOURCE, "archive", "--output", made.root / "released.tar", RELEASE)
    run("tar", "-xf", made.root / "released.tar", "-C", folder)
    return folder


@pytest.fixture
def ckscope(made, user, released):
    """Runs a command line as an ordinary user, in a folder that has the release's traces."""
    for name in TRACES:
        (user.home / name).symlink_to(released / "tests/fixtures" / name)
    program = made.prefixes["deb"] / "bin/ckscope"
    return lambda line, **options: user.run(program, *shlex.split(line), **options).stdout


@pytest.mark.parametrize("trace", TRACES)
def test_a_trace_gives_all_that_it_gave(ckscope, released, trace):
    check_report(json.loads(ckscope(f"report {trace} --json")), released, trace)


def check_report(report, released, trace):
    then = json.loads((released / f"tests/report/expected/{trace}.json").read_text())
    now = abridged(report)
    for finding in then.pop("findings"):
        stable = {key: finding[key] for key in ("id", "severity", "evidence", "operations")}
        if (trace, finding["id"]) == ("criu", "boost_recommended"):
            # For the operations that CRIU asked for, the advice is now the store.
            advised = [each for each in now["findings"] if each["id"].endswith("_recommended")]
            covered = {operation for each in advised for operation in each["operations"]}
            assert covered >= set(stable.pop("operations"))
            del stable["evidence"]
        assert any(holds(found, stable) for found in now["findings"]), stable
    for key in then:
        assert holds(now[key], then[key]), key


@pytest.mark.parametrize("trace", TRACES)
def test_a_trace_goes_into_every_view(ckscope, user, trace):
    assert "lock" in ckscope(f"report {trace} --html page.html")
    assert "</html>" in (user.home / "page.html").read_text()
    assert ckscope(f"export {trace} --format csv --output -").startswith(CSV_COLUMNS)
    assert json.loads(ckscope(f"export {trace} --format perfetto -o -"))["traceEvents"]

    ckscope(f"export {trace} --format ctf -o exported")
    before, after = (json.loads(ckscope(f"report {each} --json")) for each in (trace, "exported"))
    assert after["operations"] == before["operations"]


def test_the_words_for_help_and_the_version(ckscope):
    assert ckscope("--version") == ckscope("-V") == ckscope("version")
    assert re.fullmatch(r"ckscope \d+\.\d+\.\d+\n", ckscope("--version"))
    assert ckscope("--help") == ckscope("-h") == ckscope("help")
    for command in COMMANDS:
        assert f"ckscope {command}" in ckscope(f"help {command}") == ckscope(f"{command} --help")


def test_the_flags_of_report(ckscope):
    verbose = ckscope("report criu --verbose")
    assert verbose == ckscope("report criu -v") and len(verbose) > len(ckscope("report criu"))
    assert "140 GiB" in ckscope("report criu --predict 140G")


def test_the_flags_of_compare(ckscope):
    assert json.loads(ckscope("compare criu criu-boost --json"))["schema"] == 1
    ckscope("compare criu criu --fail-above 10")
    ckscope("compare criu-boost criu --fail-above 10", status=3)


def test_the_flags_of_probe(ckscope, made):
    (target,) = made.prefixes["deb"].glob("**/probe-target")
    sweep = "--size 2M,4M --allocations 2 --zeros 50 --increments 3 --ranks 2 --repeat 2"
    ckscope(f"probe --replay {sweep} --boost --sink spool --target {target} --output out")
    operations = json.loads(ckscope("report out --json"))["operations"]
    boosts = [each["boost"]["state"] for each in operations if each["action"] == "checkpoint"]
    assert boosts == ["on"] * 8


@pytest.mark.parametrize("sink", ["auto", "lttng", "spool"])
def test_the_flags_of_record(ckscope, sink):
    shown = ckscope(f"record --sink {sink} --boost --output out -- sh -c 'env; exit 7'", status=7)
    assert "CKSCOPE_BOOST=1\n" in shown and ("CKSCOPE_SPOOL=" in shown) == (sink == "spool")


@pytest.mark.parametrize("flag", ["-p", "--pid"])
def test_the_flags_of_doctor(ckscope, flag):
    shown = ckscope(f"record -o out -- sh -c '/proc/$PPID/exe doctor {flag} $$; true'")
    assert re.search(r"^ok +preload +loaded", shown, re.M)


def test_the_variables_of_the_preload(ckscope):
    def last_checkpoint(folder, **env):
        ckscope(f"probe --replay --size 8M --repeat 2 --sink spool -o {folder}", env=env)
        return json.loads(ckscope(f"report {folder} --json"))["operations"][-3]

    tuned = dict(CKSCOPE_BOOST_KEEP=1, CKSCOPE_BOOST_SPARSE=1, CKSCOPE_BOOST_THREADS=3)
    boost = last_checkpoint("tuned", CKSCOPE_BOOST=1, **tuned)["boost"]
    assert (boost["reused"], boost["sparse"], boost["threads"]) == (True, True, 3)
    assert not last_checkpoint("stock")["boost"]


@pytest.mark.parametrize(
    "sink, change, count",
    [
        ("spool", "CKSCOPE_TRACE=1", 4),
        ("spool", "CKSCOPE_TRACE=0", 0),
        ("lttng", "CKSCOPE_TRACE=1", 4),
        ("lttng", "CKSCOPE_RECORDING=0", 0),
    ],
)
def test_the_variables_that_keep_a_process_out(ckscope, made, sink, change, count):
    once = shlex.join(map(str, workload(made.prefixes["deb"])))
    both = shlex.quote(f"{once}; env {change} {once}")
    ckscope(f"record --sink {sink} -o out -- sh -c {both}")
    assert len(json.loads(ckscope("report out --json"))["operations"]) == 4 + count


def test_events_keep_their_numbers_names_and_fields(released):
    check_events(released)


def check_events(released):
    def events(tree):
        definitions = (tree / "tracepoints/events.def").read_text().split("\nEVENT(")[1:]
        return {
            re.match(r"\w+, \d+, \w+", each)[0]: re.findall(r"^    (\w+\([\w, ]+\))", each, re.M)
            for each in definitions
        }

    then, now = events(released), events(SOURCE)
    assert any(then.values())
    assert {name: now[name][: len(fields)] for name, fields in then.items()} == then
