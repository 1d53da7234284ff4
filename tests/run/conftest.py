"""`ckscope run` with real CRIU, and a server on the stand-in driver."""

import json
import os
import shlex
import shutil
import socket
import sys
import urllib.request
from pathlib import Path

import pytest

import harness
from workloads.program import python
from workloads.running import Run


class Replica(Run):
    port = 0

    def ask(self, path="/health"):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{self.port}{path}", timeout=harness.TIMEOUT) as answer:
            return json.load(answer)

    def descendants(self, pid=None):
        pid = pid or self.process.pid
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return [each for child in map(int, children) for each in (child, *self.descendants(child))]


class Deployment:
    """A folder with all that workloads.folder_server reads."""

    def __init__(self, folder, path):
        self.folder, self.snapshots, self.replicas = folder, folder / "snapshots", []
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.command = python("workloads.folder_server", self.port)
        self.env = {"PATH": f"{folder / 'bin'}:{path}", "LD_LIBRARY_PATH": harness.REPLAY}
        self.write("model/weights", "first")
        self.write("model/1.shard", "one")
        self.write("packages/engine.py", "VERSION = 1")
        self.write("settings.json", json.dumps({"weights": "model/weights"}))

    def write(self, name, text):
        """A while ago, since a start takes a file of its own moment for one that is changing."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        earlier = path.stat().st_mtime + 1 if path.exists() else 1e9
        path.write_text(text)
        os.utime(path, (earlier, earlier))
        return path

    def wrap_criu(self, script):
        """The shell runs it ahead of CRIU, with the action in $1."""
        real = shutil.which("criu", path=self.env["PATH"].partition(":")[2])
        self.write("bin/criu", f'#!/bin/sh\n{script}\nexec {real} "$@"\n').chmod(0o755)

    def visit(self, path):
        return shlex.join(["curl", "-sf", "--noproxy", "*", f"{self.url}{path}"])

    def launch(self, *flags, env={}, **options):
        own = ["--snapshots", self.snapshots, "--ready", f"{self.url}/health"]
        name, arguments = f"run-{len(self.replicas)}", [*own, *flags, "--", *self.command]
        self.replicas.append(Replica(self.folder, name, arguments, {**self.env, **env}, **options))
        self.replicas[-1].port = self.port
        return self.replicas[-1]

    def start(self, kind, *flags, **options):
        replica = self.launch(*flags, **options)
        assert replica.wait() == kind, replica.said
        replica.state = replica.ask()
        assert replica.state["damage"] == []
        assert replica.state["scratch"] == [replica.state["birth"]] * 2
        return replica

    def once(self, kind, *flags, **options):
        replica = self.start(kind, *flags, **options)
        assert replica.stop() == 7
        return replica

    @property
    def entries(self):
        return sorted(path.parent for path in self.snapshots.glob("*/snapshot"))

    def starts(self):
        transitions = harness.report(self.snapshots / "spool")["transitions"]
        return [each["run"] for each in transitions if each["run"]]


@pytest.fixture
def app(criu_path, folder, monkeypatch):
    monkeypatch.delenv("PYTHONPYCACHEPREFIX", raising=False)
    deployment = Deployment(folder, criu_path)
    yield deployment
    for replica in deployment.replicas:
        replica.close()
        print(replica.log.name, replica.log.read_text(errors="replace"), file=sys.stderr)
