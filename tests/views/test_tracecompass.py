"""The XML analysis. Trace Compass skips what it cannot find, so a wrong name draws nothing."""

import fnmatch
import json
import os
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
import synthetic
from harness import SOURCE, ckscope, run
from synthetic import ENUMS, Trace

ANALYSIS = SOURCE / "analysis/tracecompass/ckscope.xml"
ROOT = ElementTree.parse(ANALYSIS).getroot()
SCHEMA = os.environ.get("CKSCOPE_TRACECOMPASS_XSD")

EVERY_EVENT_HAS = {"op", "pid", "tid", "depth", "TIMESTAMP"}
EVENTS = {
    f"ckscope:{name}": EVERY_EVENT_HAS | {field for field, _, _ in fields}
    for name, (_, fields) in synthetic.EVENTS.items()
}


def fields_read(node, scope):
    """The event fields below a node, also through the locations that it names."""
    fields = set()
    for child in node.iter():
        if child.get("type") == "eventField":
            fields.add(child.get("value"))
        elif child.get("type") == "location":
            fields |= fields_read(scope.find(f"location[@id='{child.get('value')}']"), scope)
    return fields


def test_it_is_valid():
    if not SCHEMA or not shutil.which("xmllint"):
        pytest.skip("needs xmllint, and Trace Compass's schema in CKSCOPE_TRACECOMPASS_XSD")
    run("xmllint", "--noout", "--schema", Path(SCHEMA) / "xmlDefinition.xsd", ANALYSIS)


@pytest.mark.parametrize(
    "handler", list(ROOT.iter("eventHandler")), ids=lambda h: h.get("eventName")
)
def test_a_handler_reads_fields_that_its_events_have(handler):
    names = fnmatch.filter(EVENTS, handler.get("eventName"))
    if handler.find(".//condition/stateValue[@value='depth']") is not None:
        spans = ("api", "request", "operation", "phase", "transition", "stage")
        names = [name for name in names if not name.startswith(spans, len("ckscope:"))]
    assert names
    for name in names:
        assert fields_read(handler, ROOT.find("stateProvider")) <= EVENTS[name], name


@pytest.mark.parametrize("transition", list(ROOT.iter("transition")), ids=lambda t: t.get("action"))
def test_a_transition_reads_fields_that_its_events_have(transition):
    pattern = ROOT.find("pattern")
    steps = [pattern.find(f".//action[@id='{id}']") for id in transition.get("action").split(":")]
    if "cond" in transition.attrib:
        steps.append(pattern.find(f".//test[@id='{transition.get('cond')}']"))
    for name in transition.get("event").split("|"):
        for step in steps:
            assert fields_read(step, pattern) <= EVENTS[name], name


def test_every_action_phase_and_command_has_its_name_in_the_time_graph():
    labels = [*ENUMS["action"], *ENUMS["phase_kind"]]
    labels.remove("query")  # no event has it
    labels += [name for name in ENUMS["transition_command"] if name not in labels]
    labels += ["criu", "host", "gpu", "ready", "stage"]
    numbers = {key.get("value"): value.get("value") for key, value in ROOT.find(".//mappingGroup")}
    names = {value.get("value"): value.get("name") for value in ROOT.iter("definedValue")}
    assert sorted(numbers) == sorted(labels)
    assert [names[numbers[label]] for label in labels] == labels


def test_no_enum_is_mapped_before_it_is_a_string():
    mapped = ROOT.findall(".//stateValue[@mappingGroup]")
    assert mapped and "eventField" not in [value.get("type") for value in mapped]


@pytest.mark.skipif(not shutil.which("node"), reason="needs nodejs")
@pytest.mark.parametrize(
    "fields, ending",
    [
        (dict(labels="a=');x('\n", has_rank=1, rank=0), ", rank 0 {a=');x(' }"),
        (dict(labels="", has_rank=0, rank=0), ""),
        ({}, ""),
    ],
    ids=["named", "unnamed", "older trace"],
)
def test_a_process_is_named_with_its_rank_and_labels(fields, ending):
    """Trace Compass hands a script its fields as variables, and null for one that is missing."""
    event = dict(fields, command="server", pid=7, host="node", pid_ns=5, driver="580.1")
    script = ROOT.find(".//eventHandler[@eventName='ckscope:process']//stateValue[@type='script']")
    variables = {each.get("id"): event.get(each.get("value")) for each in script}
    program = "vm.runInNewContext(process.argv[1], JSON.parse(process.argv[2]))"
    name = run("node", "-p", program, script.get("value"), json.dumps(variables)).stdout
    assert name == f"server 7 on node, namespace 5{ending}\n"


def test_every_view_has_its_analysis():
    analyses = {provider.get("id") for provider in ROOT.iter("stateProvider")}
    for view in ("callstack", "timeGraphView", "xyView"):
        assert ROOT.find(f"{view}//analysis").get("id") in analyses


def test_an_export_has_it_beside_the_trace(tmp_path):
    trace = Trace()
    trace.cycle(trace.process(7))
    ckscope("export", trace.write(tmp_path / "spool"), "--format", "ctf", "-o", tmp_path / "out")
    assert (tmp_path / "out/ckscope.xml").read_bytes() == ANALYSIS.read_bytes()
    (metadata,) = (tmp_path / "out").glob("*/metadata")
    assert 'domain = "ust"' in metadata.read_text()
