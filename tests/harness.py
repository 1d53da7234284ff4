"""Where the built parts are, and how the end-to-end tests run them."""

import json
import os
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("CKSCOPE_BUILD", SOURCE / "build")).resolve()
CKSCOPE = BUILD / "bin/ckscope"
PRELOAD = BUILD / "lib/libckscope.so"
PRIVATE = BUILD / "lib/ckscope"
REPLAY = PRIVATE / "replay"
TEST_PROGRAMS = BUILD / "tests/bin"
FIXTURES = SOURCE / "tests/fixtures"

SANITIZED = PRELOAD.exists() and b"__asan_init" in PRELOAD.read_bytes()

if SANITIZED:
    # The preload comes before ASan's runtime, and brings it into programs that were built without.
    os.environ.setdefault("ASAN_OPTIONS", "verify_asan_link_order=0")

# Only against a hang: no test asserts a speed.
TIMEOUT = 180


def environment(**extra: object) -> dict[str, str]:
    return {**os.environ, **{name: str(value) for name, value in extra.items()}}


def run(
    *command: object,
    status: int | None = 0,
    env: Mapping[str, object] | None = None,
    **options: Any,
) -> "subprocess.CompletedProcess[str]":
    """Runs a command to its end and checks its exit status, unless that is None."""
    done = subprocess.run(
        [str(word) for word in command],
        env=environment(**(env or {})),
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
        **options,
    )
    assert status is None or done.returncode == status, done.stdout + done.stderr
    return done


def ckscope(*arguments, **options):
    return run(CKSCOPE, *arguments, **options)


def report(folder):
    return json.loads(ckscope("report", folder, "--json").stdout)


def eventually(condition: Callable[[], Any], timeout: float = TIMEOUT) -> Any:
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result
