"""A fresh container: its own pids, network and IPC, and an empty /dev/shm, /tmp and /run."""

import contextlib
import ctypes
import fcntl
import os
import signal
import socket
import struct
import subprocess
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import harness

from .program import environment, python

EMPTIED = ("/dev/shm", "/tmp", "/run")
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


class Container:
    """It sees the host's other files, and its volumes even where they lie in an emptied folder."""

    def __init__(self, *volumes: Path, network: "Container | None" = None) -> None:
        own = ["--pid", "--fork", "--kill-child", "--mount-proc", "--ipc"]
        prefix = ["nsenter", f"--net=/proc/{network.pid}/ns/net"] if network else []
        init = python("workloads.container", harness.SOURCE, harness.BUILD, *volumes)
        self.folder = volumes[0]
        self._init = subprocess.Popen(
            [str(word) for word in (*prefix, "unshare", *own, *["--net"] * (not network), *init)],
            env=environment({}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self._init.stdout and self._init.stdout.readline(), "the container did not start"
        self.pid: int = int(
            Path(f"/proc/{self._init.pid}/task/{self._init.pid}/children").read_text()
        )

    def __enter__(self) -> "Container":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Returns when all its processes have ended."""
        if self._init.returncode is None:
            self._init.communicate()

    def command(self, *words: object) -> list[str]:
        enter = ["nsenter", f"--target={self.pid}", "--pid", "--mount", "--net", "--ipc"]
        return [str(word) for word in (*enter, f"--wdns={self.folder}", *words)]

    def run(self, *words: object, **options: Any) -> "subprocess.CompletedProcess[str]":
        return harness.run(*self.command(*words), **options)

    def path(self, inside: object) -> Path:
        """How we reach what it has at that path."""
        return Path(f"/proc/{self.pid}/root{inside}")

    def start(
        self, command: Sequence[object], env: Mapping[str, object], streams: str = ">>log 2>&1"
    ) -> int:
        """Starts a daemon, and returns its pid in the container. `streams` is the shell's."""
        script = f'echo 300 >/proc/sys/kernel/ns_last_pid; "$@" </dev/null {streams} & echo $!'
        settings = (f"{name}={value}" for name, value in env.items())
        daemon = ("setsid", "env", *settings, *command)
        return int(self.run("sh", "-c", script, "sh", *daemon).stdout)

    def is_running(self, pid: int) -> bool:
        return self.path(f"/proc/{pid}/stat").exists()

    def kill(self, pid: int, number: int = signal.SIGKILL) -> None:
        """Ends the process group, and waits until its pids are free."""
        self.run("sh", "-c", f"kill -{number} -{pid}; while kill -0 -{pid}; do sleep .01; done")

    def socket(self, family: int = socket.AF_INET, kind: int = socket.SOCK_STREAM) -> socket.socket:
        def make() -> socket.socket:
            with open(f"/proc/{self.pid}/ns/net") as network:
                if ctypes.CDLL(None).setns(network.fileno(), 0) != 0:
                    raise OSError("cannot enter the container's network")
            return socket.socket(family, kind)

        with ThreadPoolExecutor(1) as visitor:
            return visitor.submit(make).result()


def be_init(volumes: Sequence[str]) -> None:
    kept = {volume: os.open(volume, os.O_PATH) for volume in sorted(volumes)}
    for folder in EMPTIED:
        subprocess.run(["mount", "-t", "tmpfs", "tmpfs", folder], check=True)
    for volume, fd in kept.items():
        if not os.path.exists(volume):
            os.makedirs(volume)
            bind = ["mount", "--no-canonicalize", "--rbind", f"/proc/1/fd/{fd}", volume]
            subprocess.run(bind, check=True)
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # which reaps every orphan
    print("up", flush=True)
    with contextlib.suppress(KeyboardInterrupt):
        sys.stdin.read()


if __name__ == "__main__":
    be_init(sys.argv[1:])
