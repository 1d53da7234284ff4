"""An unmodified server with OpenAI's API, such as vLLM, in containers."""

import http.client
import json
import shlex
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import harness

from .container import Container

START_SECONDS = 400
RESTORE_SECONDS = 120


def preloaded(folder: Path) -> dict[str, object]:
    """The variables that docs/server.md gives a server."""
    for name in ("store", "spool"):
        (folder / name).mkdir(exist_ok=True)
    folders = {"CKSCOPE_STORE": folder / "store", "CKSCOPE_SPOOL": folder / "spool"}
    return {"LD_PRELOAD": harness.PRELOAD, "CKSCOPE_IO_URING": 0, **folders}


class Inference:
    """`command` has `{port}` where the port goes, and `model` is the name that it serves."""

    def __init__(self, command: str, model: str, port: int = 8000) -> None:
        self.command, self.model, self.port = shlex.split(command), model, port

    def start(
        self, container: Container, env: Mapping[str, object], prefix: Sequence[object] = ()
    ) -> int:
        command = [word.replace("{port}", str(self.port)) for word in self.command]
        return container.start([*prefix, *command], env, f">>{self.port}.log 2>&1")

    def complete(self, container: Container, tokens: int) -> Any:
        """A greedy completion. Raises OSError while the server is not up."""
        question = dict(model=self.model, prompt="Hello there", max_tokens=tokens, temperature=0)
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        with container.socket() as connection.sock:
            connection.sock.settimeout(START_SECONDS)
            connection.sock.connect(("127.0.0.1", self.port))
            headers = {"Content-Type": "application/json"}
            connection.request("POST", "/v1/completions", json.dumps(question), headers)
            return json.load(connection.getresponse())

    def ask(self, container: Container, tokens: int = 16) -> str:
        text: str = self.complete(container, tokens)["choices"][0]["text"]
        return text

    def first_answer(
        self,
        container: Container,
        may_come: Callable[[], bool],
        tokens: int = 16,
        patience: float = START_SECONDS,
    ) -> str:
        deadline = time.monotonic() + patience
        while True:
            try:
                return self.ask(container, tokens)
            except OSError:
                if time.monotonic() > deadline or not may_come():
                    log = (container.folder / f"{self.port}.log").read_text(errors="replace")
                    raise RuntimeError(f"the server did not start:\n{log[-4000:]}") from None
                time.sleep(0.005)


def act(container: Container, command: str, *arguments: object) -> Any:
    """Returns the JSON that a command of ckscope prints."""
    return json.loads(container.run(harness.CKSCOPE, command, "--json", *arguments).stdout)
