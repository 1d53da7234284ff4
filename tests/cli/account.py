"""A user to run ckscope as, who sees no LTTng daemon but the ones that the test starts."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest

import harness

NOBODY = 65534

# Tests that run as a background job inherit SIGINT and SIGQUIT ignored.
DEFAULT_SIGNALS = [shutil.which("env"), "--default-signal"]


@contextlib.contextmanager
def open_folder():
    """A temporary folder that every user can write to, unlike pytest's."""
    with tempfile.TemporaryDirectory(dir="/tmp", prefix="test-") as name:
        os.chmod(name, 0o777)
        yield Path(name)


class Account:
    """Runs programs in `home`, and knows them and their descendants by a mark that they inherit."""

    def __init__(self, home, prefix):
        self.home = home
        self.prefix = prefix
        self.mark = str(uuid.uuid4())
        self.env = {
            "TEST_MARK": self.mark,
            "HOME": home,
            "LTTNG_HOME": home,
            "XDG_CACHE_HOME": home / ".cache",
            "XDG_CONFIG_HOME": home / ".config",
            "TMPDIR": home / "tmp",
            "PATH": home / "path",
        }
        for name in ("tmp", "path"):
            (home / name).mkdir()
            (home / name).chmod(0o777)
        # A PATH of its own, so that it does not matter whether the machine has CRIU.
        for name in ("sh", "env", "cat", "sleep", "true", "readlink", "lttng", "lttng-sessiond"):
            (home / "path" / name).symlink_to(shutil.which(name))

    def add_program(self, name, script):
        program = self.home / "path" / name
        program.unlink(missing_ok=True)
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)

    def run(self, *command, env=None, **options):
        env = {**self.env, **(env or {})}
        return harness.run(*self.prefix, *command, env=env, cwd=self.home, **options)

    def start(self, *command, env=None):
        return subprocess.Popen(
            [str(word) for word in (*DEFAULT_SIGNALS, *self.prefix, *command)],
            env=harness.environment(**{**self.env, **(env or {})}),
            cwd=self.home,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            bufsize=1,
            start_new_session=True,
        )

    def processes(self, name=""):
        found = []
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                marked = self.mark.encode() in (folder / "environ").read_bytes()
                if marked and name in (folder / "comm").read_text():
                    found.append(int(folder.name))
        return found

    def leftovers(self):
        return self.processes() + list((self.home / "tmp").iterdir())

    def end_processes(self):
        for pid in self.processes():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


def as_nobody(groups="--clear-groups"):
    return [shutil.which("setpriv"), f"--reuid={NOBODY}", f"--regid={NOBODY}", groups]


@contextlib.contextmanager
def own_run_folder(home):
    """Yields the words that run a command where /run, and so root's daemon, is the test's own."""
    if os.geteuid() != 0 or harness.run("unshare", "--mount", "true", status=None).returncode:
        pytest.skip("needs root and a mount namespace, to keep off the machine's LTTng daemon")
    script = "mount -t tmpfs run /run && mount -t tmpfs shm /dev/shm && echo ready && exec cat"
    with subprocess.Popen(
        ["unshare", "--mount", "sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        assert holder.stdout.readline() == b"ready\n"
        inside = f"/proc/{holder.pid}"
        nsenter = shutil.which("nsenter")
        yield [
            nsenter,
            f"--mount={inside}/ns/mnt",
            f"--root={inside}/root",
            f"--wd={inside}/root{home}",
        ]


@contextlib.contextmanager
def account(kind):
    """`kind` is "root" or "user"."""
    with contextlib.ExitStack() as stack:
        home = stack.enter_context(open_folder())
        if kind == "root":
            prefix = stack.enter_context(own_run_folder(home))
        else:
            prefix = as_nobody() if os.geteuid() == 0 else []
        result = Account(home, prefix)
        stack.callback(result.end_processes)
        yield result
