"""Servers of several ranks on the stand-in driver, and real CRIU where there is one."""

import contextlib
import os
import shutil
import signal
from pathlib import Path

import pytest

from control.pods import Pod
from workloads.criu import adopt_orphans, reap
from workloads.program import python

# The first rank to start gets the settings, and leaves its pid.
ONE_RANK_DIFFERS = 'if mkdir odd 2>/dev/null; then echo $$ >odd/pid; export {}; fi; exec "$@"'


@pytest.fixture
def sink():
    return "spool"


@pytest.fixture
def store(folder):
    (folder / "store").mkdir()
    return folder / "store"


@pytest.fixture
def serve(rig):
    """Starts a server. One rank has the stand-in's settings `odd`, and is `server.odd_pid`."""
    servers = []

    def start(ranks=2, odd=None, prefix=(), module="workloads.memory_server", **env):
        command = python(module, 4)
        if odd:
            settings = " ".join(f"CKSCOPE_REPLAY_{name}={value}" for name, value in odd.items())
            command = ["sh", "-c", ONE_RANK_DIFFERS.format(settings), "sh", *command]
        server = rig.start("server", [*prefix, *python("workloads.ranks", ranks, *command)], **env)
        servers.append(server.ready())
        if odd:
            server.odd_pid = int((rig.folder / "odd/pid").read_text())
        return server

    adopt_orphans(True)
    yield start
    for server in servers:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(server.process.pid, signal.SIGKILL)
        reap(server)
    adopt_orphans(False)


@pytest.fixture
def criu(criu_path, monkeypatch, folder):
    monkeypatch.setenv("PATH", criu_path)
    (folder / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder / "tmp"))
    return Path(shutil.which("criu"))


@pytest.fixture
def pod(criu_path, monkeypatch, folder):
    """Makes fresh containers, each with the test's folder as its volume."""
    monkeypatch.setenv("PATH", criu_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
    with contextlib.ExitStack() as ending:
        yield lambda **options: ending.enter_context(Pod(folder, **options))


@pytest.fixture
def fake_criu(folder, monkeypatch):
    """Puts a shell script on the PATH as criu. It finds the file for its log in $log."""

    def install(script):
        program = folder / "fake/criu"
        program.parent.mkdir(exist_ok=True)
        find_log = 'for word; do [ "$last" = --work-dir ] && log=$word/criu.log; last=$word; done'
        program.write_text(f"#!/bin/sh\n{find_log}\n{script}\n")
        program.chmod(0o755)
        monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
        monkeypatch.setenv("TMPDIR", str(program.parent))

    return install
