"""Real traces against the reports that they are expected to give.

After a change that is meant, rewrite the expected files and read their diff:

    CKSCOPE_REGENERATE=1 /usr/bin/python3 -m pytest tests/report/test_fixtures.py
"""

import json
import os
import re

import pytest
from harness import FIXTURES, SOURCE, ckscope

EXPECTED = SOURCE / "tests/report/expected"
ONE_SCREEN = 36
NAMES = sorted(path.name for path in FIXTURES.glob("*") if path.is_dir())


def output(name, *flags):
    env = {"LC_ALL": "C.UTF-8"}
    return ckscope("report", name, *flags, cwd=FIXTURES, env=env, encoding="utf-8").stdout


def check(name, text):
    path = EXPECTED / name
    if os.environ.get("CKSCOPE_REGENERATE"):
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8")


def abridged(value, key=None):
    """Without the long tails of calls, and with no symbols: those depend on the machine's files."""
    if key == "stack":
        return " ".join(f"{frame['module']}+{frame['offset']:#x}" for frame in value[:2])
    if isinstance(value, dict):
        return {name: abridged(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [abridged(item) for item in (value[:1] if key.endswith("calls") else value)]
    return value


@pytest.mark.parametrize("name", NAMES)
def test_text(name):
    text = output(name)
    check(f"{name}.txt", text)
    assert text.count("\n") <= ONE_SCREEN


@pytest.mark.parametrize("name", ["cold-start", "probe-ranks", "store-refused"])
def test_verbose_text(name):
    """Without the calls and their stacks, which are most of it."""
    lines = output(name, "-v").splitlines(keepends=True)
    check(f"{name}.verbose.txt", "".join(line for line in lines if not re.search(r" x |0x", line)))


def figures(found):
    """The chief values of a JSON report: a line for each operation, transition, finding and fit."""

    def line(item, keys, parts=()):
        words = [f"{key}={item[key]}" for key in keys.split() if item[key] not in (None, [], 0)]
        return " ".join(words + [f"{part['name']}:{part['duration_ns']}" for part in parts]) + "\n"

    lines = [line(found, "origin_unix_ns drivers card lost_events warnings")]
    for each in found["operations"]:
        keys = "action pid status result mode start_ns duration_ns bytes copy_limit"
        lines.append(line(each, keys, each["phases"]))
    for each in found["transitions"]:
        lines.append(line(each, "command status duration_ns bytes operations", each["stages"]))
    lines += [line(each, "id operations transitions evidence") for each in found["findings"]]
    lines += [line(each, "action operations wall_ns in_turn straggler") for each in found["ranks"]]
    lines += [line(each, "action mode method fixed_ns rate") for each in found["cost_models"]]
    return "".join(lines)


@pytest.mark.parametrize("name", NAMES)
def test_json_figures(name):
    check(f"{name}.figures.txt", figures(json.loads(output(name, "--json"))))


@pytest.mark.parametrize(
    "name, part, index",
    [
        ("cold-start", "operations", 2),
        ("cold-start", "transitions", 0),
        ("probe-ranks", "operations", 2),
        ("probe-ranks", "cost_models", 0),
        ("probe-ranks", "ranks", 0),
        ("store-refused", "findings", 0),
        ("wrong-order", "operations", 0),
    ],
)
def test_one_json_object_of_each_kind_in_full(name, part, index):
    item = abridged(json.loads(output(name, "--json"))[part][index])
    lines = []
    for key, value in item.items():
        has_objects = isinstance(value, list) and value and isinstance(value[0], dict)
        lines += [f"{key}: {json.dumps(each)}\n" for each in (value if has_objects else [value])]
    check(f"{name}.{part}.txt", "".join(lines))


def holds(now, then):
    """Whether `now` has all that `then` has. Keys may have been added."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], then[key]) for key in then)
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_the_released_json_still_holds():
    """Never regenerate that file. Findings may be added, and their words may change."""
    then = json.loads((SOURCE / "tests/report/released/criu-boost.json").read_text())
    now = abridged(json.loads(output("criu-boost", "--json")))
    for finding in then.pop("findings"):
        stable = {key: finding[key] for key in ("id", "severity", "evidence", "operations")}
        assert any(holds(found, stable) for found in now["findings"]), stable
    assert holds(now, then)
