"""A server under `ckscope run`."""

import contextlib
import json
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ContextManager

import harness

from .container import Container
from .inference import START_SECONDS, Inference
from .program import environment

POST = (
    "import sys, urllib.request as r; r.build_opener(r.ProxyHandler({})).open(r.Request("
    "sys.argv[1], sys.argv[2].encode(), {'Content-Type': 'application/json'})).read()"
)


class Run:
    """`name` tells its log and its ready file, in `folder`, from those of others."""

    def __init__(
        self,
        folder: Path,
        name: str,
        arguments: Sequence[object],
        env: Mapping[str, object],
        prefix: Sequence[object] = (),
        **streams: Any,
    ) -> None:
        self.log, self.ready_file = folder / f"{name}.log", folder / f"{name}.ready"
        command = (*prefix, harness.CKSCOPE, "run", "--ready-file", self.ready_file, *arguments)
        self.began = time.monotonic()
        with self.log.open("w") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, **streams}
            self.process = subprocess.Popen(
                [str(word) for word in command],
                env=environment(env),
                cwd=folder,
                **streams,
            )

    def wait(self, patience: float = harness.TIMEOUT, most_said: int | None = None) -> str:
        """Until it is announced. Returns the kind of its start, or "" at a sign of a fallback."""
        while not self.ready_file.exists():
            if self.process.poll() is not None or time.monotonic() > self.began + patience:
                log = self.log.read_text(errors="replace")[-4000:]
                raise RuntimeError(f"not announced, status {self.process.returncode}:\n{log}")
            if most_said is not None and self.falls_back(most_said):
                return ""
            time.sleep(0.002)
        return self.ready_file.read_text().strip()

    def falls_back(self, most_said: int) -> bool:
        starts = [line for line in self.said if re.match(r"(an ordinary|a first) start", line)]
        return len(starts) > most_said or any("ordinary start" in line for line in starts)

    @property
    def said(self) -> list[str]:
        lines = self.log.read_text(errors="replace").splitlines()
        return [line.removeprefix("ckscope: ") for line in lines if line.startswith("ckscope: ")]

    def stop(self) -> int:
        self.process.terminate()
        return self.process.wait(harness.TIMEOUT)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()


class Pods:
    """Starts a server with OpenAI's API under `run`, each time in a fresh container."""

    def __init__(self, server: Inference, folder: Path, env: Mapping[str, object] = {}) -> None:
        self.server, self.folder, self.env, self.count = server, folder, env, 0
        self.snapshots = folder / "snapshots"

    def arguments(self) -> list[object]:
        url = f"http://127.0.0.1:{self.server.port}"
        question = dict(model=self.server.model, prompt="Hello there", max_tokens=16, temperature=0)
        warm_up = [sys.executable, "-c", POST, f"{url}/v1/completions", json.dumps(question)]
        command = [word.replace("{port}", str(self.server.port)) for word in self.server.command]
        flags = ["--ready", f"{url}/health", "--warm-up", shlex.join(warm_up)]
        return ["--snapshots", self.snapshots, *flags, "--", *command]

    def new_pod(self) -> ContextManager[Container]:
        return Container(self.folder)

    @contextlib.contextmanager
    def start(self, kind: str) -> Iterator[tuple[Container, float]]:
        """Gives the seconds until it was announced. It gives up at a sign of another kind."""
        self.count += 1
        with self.new_pod() as pod:
            run = Run(self.folder, f"run-{self.count}", self.arguments(), self.env, pod.command())
            with contextlib.closing(run):
                if run.wait(START_SECONDS, most_said=int(kind == "first")) != kind:
                    raise RuntimeError(f"the start is not of the kind {kind}: {run.said}")
                yield pod, time.monotonic() - run.began

    def keep_evidence(self, kept: Path) -> None:
        for log in *self.folder.glob("*.log"), *self.snapshots.glob("*/criu.log"):
            shutil.copy(log, kept)
        for inputs in self.snapshots.glob("*/inputs"):
            shutil.copy(inputs, kept)
        for spool in self.snapshots.glob("spool"):
            shutil.copytree(spool, kept / "trace")
            with (kept / "report.txt").open("w") as report:
                subprocess.run([harness.CKSCOPE, "report", spool], stdout=report)
