"""What programs may rely on in `report --json`."""

import json
import re

from harness import SOURCE, ckscope, report
from report import scenes, transition_scenes
from synthetic import GIB, MIB


def test_a_cycle(tmp_path):
    found = report(scenes.cycle().write(tmp_path))
    assert (found["schema"], found["replayed"], found["lost_events"]) == (1, True, 0)
    lock, checkpoint, restore, unlock = found["operations"]
    assert (lock["bytes"], checkpoint["bytes"], restore["bytes"]) == (0, GIB, GIB)
    assert (checkpoint["pid"], checkpoint["status"], checkpoint["result"]) == (634, "ok", 0)
    assert checkpoint["caller"]["function"] == "cuCheckpointProcessCheckpoint"
    assert checkpoint["link"] == {"rate": 63 * 10**9, "source": "nominal"}
    assert sum(phase["duration_ns"] for phase in restore["phases"]) == restore["duration_ns"]
    assert sum(phase["unaccounted_ns"] for phase in restore["phases"]) == restore["unaccounted_ns"]


def test_what_is_not_known_is_null(tmp_path):
    (waited,) = report(scenes.caller_alone().write(tmp_path / "caller"))["operations"]
    assert (waited["phases"], waited["bytes"], waited["link"]) == ([], None, None)
    (hung,) = report(scenes.hanging().write(tmp_path / "hung"))["operations"]
    assert (hung["status"], hung["result"], hung["caller"]) == ("unfinished", None, None)
    assert (hung["bytes"], hung["last_call"]["finished"]) == (20 * MIB, False)


def test_text_comes_back_as_it_was(tmp_path):
    (operation,) = report(scenes.hostile().write(tmp_path))["operations"]
    assert operation["command"] == scenes.HOSTILE.replace("\udcff", "\ufffd")


def keys_in(value):
    if isinstance(value, list):
        return set().union(*map(keys_in, value))
    if isinstance(value, dict):
        return set(value).union(*(keys_in(value[key]) for key in value if key != "evidence"))
    return set()


def test_every_key_is_documented(tmp_path):
    traces = [scenes.sweep(), scenes.ranks(), scenes.boosted(), scenes.hostile(), scenes.hanging()]
    traces.append(transition_scenes.cold_start())
    folders = [trace.write(tmp_path / str(number)) for number, trace in enumerate(traces)]
    outputs = [report(folder) for folder in folders]
    outputs.append(json.loads(ckscope("report", folders[0], "--json", "--predict=1G").stdout))
    for folder in folders[0], folders[-1]:
        outputs.append(json.loads(ckscope("compare", folder, folder, "--json").stdout))
    documented = set(re.findall(r"`(\w+)`", (SOURCE / "docs/json.md").read_text()))
    assert keys_in(outputs) - documented == set()
