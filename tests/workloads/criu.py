"""CRIU with its CUDA plugin, as in "Your own CRIU tooling" of docs/server.md."""

import contextlib
import ctypes
import os
import shutil
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path

from harness import REPLAY, environment

from .program import Program

FORCE_CUDA_PLUGIN = 138  # CRIU's own switch for a machine without a GPU
PR_SET_CHILD_SUBREAPER = 36
TIMEOUT = 600


def adopt_orphans(wanted: bool) -> None:
    """A restored server has lost its parent, and its pids are in use until someone reaps it."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(wanted))


def reap(server: Program) -> None:
    """Frees the pids of a tree that has been killed, for a restore."""
    server.process.wait(TIMEOUT)
    with contextlib.suppress(ChildProcessError):
        while True:
            os.waitpid(-server.pid, 0)


def kill(server: Program) -> None:
    os.killpg(server.pid, signal.SIGKILL)
    reap(server)


class Criu:
    def __init__(
        self, replayed: bool, images: Path, logs: Path, prefix: Sequence[str] = ()
    ) -> None:
        """`prefix` is a command that runs CRIU elsewhere, as in a container."""
        self.images, self.logs, self.prefix = images, logs, prefix
        path = f"{REPLAY}:{os.environ['PATH']}"
        stand_in = dict(CRIU_FAULT=FORCE_CUDA_PLUGIN, LD_LIBRARY_PATH=REPLAY, PATH=path)
        self.env = environment(**stand_in) if replayed else environment()
        adopt_orphans(True)

    def _run(self, action: str, *flags: str, expected: str) -> None:
        log = self.logs / f"criu-{action}.log"
        command = ["criu", action, f"--images-dir={self.images}", f"--log-file={log}", "-v3"]
        done = subprocess.run(
            [*self.prefix, *command, *flags],
            env=self.env,
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
        )
        lines = log.read_text().splitlines() if log.exists() else []
        account = "\n".join(line for line in lines if "Error" in line or "cuda_plugin" in line)
        assert done.returncode == 0, f"{done.stderr}\n{account}"
        # Neither a disabled plugin nor its failure in a restore shows in CRIU's exit status.
        assert "failed with" not in account, account
        assert expected in account, f"CRIU's CUDA plugin did not act\n{account}"

    def dump_pid(self, pid: int, *flags: str) -> None:
        self._run("dump", f"--tree={pid}", *flags, expected="Checkpointing CUDA devices")

    def dump(self, server: Program, leave_running: bool = False) -> int:
        """Returns the image's size."""
        shutil.rmtree(self.images, ignore_errors=True)
        self.images.mkdir()
        self.dump_pid(server.pid, *(["--leave-running"] if leave_running else []))
        if not leave_running:
            reap(server)
        return sum(image.stat().st_size for image in self.images.iterdir())

    def restore(self, *flags: str) -> None:
        self._run("restore", "--restore-detached", *flags, expected="resuming devices")

    def close(self) -> None:
        adopt_orphans(False)
        shutil.rmtree(self.images, ignore_errors=True)
