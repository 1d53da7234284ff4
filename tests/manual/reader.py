"""Types the manual's commands into a shell, with only what is particular to a machine replaced."""

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
import sys

import harness
from workloads.criu import adopt_orphans

BLOCK = re.compile(r"^```sh\n(.*?)^```", re.M | re.S)

PRELUDE = """
set -e -o pipefail
healthy() { curl -sf -m 60 --retry 60 --retry-connrefused --retry-delay 1 --retry-max-time 60 \\
                localhost:8000/health; }
server_pid() { [ -s server.pid ] || healthy; cat server.pid; }
set -x
"""


def recipe(page, words):
    """The page's first block of commands that has these words."""
    blocks = BLOCK.findall((harness.SOURCE / page).read_text())
    return next(block for block in blocks if words in block)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Reader:
    """Works in `folder`, on the stand-in driver, with `tmpfs` for /dev/shm."""

    def __init__(self, folder, tmpfs):
        self.folder = folder
        self.tmpfs = tmpfs
        self.port = free_port()
        self.shells = []
        (folder / "build").symlink_to(harness.BUILD)
        (folder / "python3").symlink_to(sys.executable)
        shutil.copy(harness.SOURCE / "tests/manual/server.py", folder)
        adopt_orphans(True)

    def as_typed_here(self, commands):
        here = {
            r"/dev/shm": self.tmpfs,
            r"/opt/ckscope|/usr(/local)?(?=/lib/libckscope)": harness.BUILD,
            r"/var/spool": self.folder,
            r"localhost:8000": f"127.0.0.1:{self.port}",
            r"\b(PID|634)\b": "$(server_pid)",
            r"(?<=\d)G\b": "M",  # the stand-in's device memory is the host's
            r"(?<=server\.py)(?= *(#|$))": " &",  # the reader goes on in another terminal
        }
        for pattern, ours in here.items():
            commands = re.sub(pattern, str(ours), commands, flags=re.M)
        return commands

    def follow(self, *commands):
        """Runs them in one shell, stops at the first that fails, and returns what was printed."""
        script = self.as_typed_here("\n".join([PRELUDE, *commands]))
        path = [self.folder, harness.BUILD / "bin", harness.REPLAY, os.environ["PATH"]]
        log = self.folder / f"terminal-{len(self.shells)}"
        with open(log, "w") as terminal:
            shell = subprocess.Popen(
                ["bash", "-c", script],
                cwd=self.folder,
                env=harness.environment(
                    PATH=":".join(map(str, path)),
                    PYTHONPATH=harness.SOURCE / "tests",
                    LD_LIBRARY_PATH=harness.REPLAY,
                    PORT=self.port,
                    no_proxy="*",
                ),
                stdin=subprocess.DEVNULL,
                stdout=terminal,
                stderr=terminal,
                start_new_session=True,
            )
        self.shells.append(shell)
        assert shell.wait(harness.TIMEOUT) == 0, log.read_text()
        return log.read_text()

    def close(self):
        groups = [shell.pid for shell in self.shells]
        with contextlib.suppress(FileNotFoundError):
            groups.append(int((self.folder / "server.pid").read_text()))  # if it ran setsid
        for group in groups:
            with contextlib.suppress(ProcessLookupError, ChildProcessError):
                os.killpg(group, signal.SIGKILL)
                while True:
                    os.waitpid(-group, 0)
        adopt_orphans(False)
