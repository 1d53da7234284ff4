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


@pytest.mark.parametrize("name", NAMES)
def test_json(name):
    found = json.loads(output(name, "--json"))
    check(f"{name}.json", json.dumps(abridged(found), indent=1) + "\n")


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
