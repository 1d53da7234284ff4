"""Runs the commands that act on a whole server, and looks at the outcome."""

import json
import subprocess
from typing import Any

import harness

from .program import Program


def act(command: str, *arguments: object, **options: Any) -> Any:
    """Returns the JSON that it prints."""
    return json.loads(harness.ckscope(command, "--json", *arguments, **options).stdout)


def refusal(*arguments: object, status: int = 1, **options: Any) -> str:
    """Returns the one line that it fails with."""
    done = harness.ckscope(*arguments, status=status, **options)
    assert not done.stdout and done.stderr.count("\n") == 1, done.stdout + done.stderr
    line: str = done.stderr
    return line


def start(*arguments: object, **env: object) -> "subprocess.Popen[str]":
    """For a command that is to be interrupted, also where the tests run as a background job."""
    words = ["env", "--default-signal", harness.CKSCOPE, *arguments]
    return subprocess.Popen(
        [str(word) for word in words],
        env=harness.environment(**env),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def ranks_of(server: Program) -> Any:
    return act("status", server.pid)["ranks"]


def states(server: Program) -> list[str]:
    return [rank["state"] for rank in ranks_of(server)]


def stage_names(report: Any) -> list[str]:
    """Less `other`: a busy host can hold a command up for a millisecond between any two stages."""
    (transition,) = report["transitions"]
    return [stage["name"] for stage in transition["stages"] if stage["name"] != "other"]
