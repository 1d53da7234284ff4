"""How much host memory a run takes, and a cgroup that limits it."""

import contextlib
import os
import re
import threading
from collections.abc import Iterator
from pathlib import Path

SAMPLE_SECONDS = 0.02


def available() -> int:
    return int(re.findall(r"MemAvailable:\s*(\d+)", Path("/proc/meminfo").read_text())[0]) << 10


class Peak:
    """The deepest fall of the whole host's available memory, so files on tmpfs count."""

    def __init__(self) -> None:
        self.bytes = 0
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._watch, args=[available()])
        self._thread.start()

    def _watch(self, before: int) -> None:
        while not self._ended.wait(SAMPLE_SECONDS):
            self.bytes = max(self.bytes, before - available())

    def close(self) -> None:
        self._ended.set()
        self._thread.join()


class Cgroup:
    def __init__(self, folder: Path, is_v2: bool) -> None:
        self.members = folder / "cgroup.procs"
        self.limit = folder / ("memory.max" if is_v2 else "memory.limit_in_bytes")
        self.peak = folder / ("memory.peak" if is_v2 else "memory.max_usage_in_bytes")


def cgroup_parent() -> tuple[Path, bool]:
    """With v1, our own cgroup. With v2 the root, since no other may hold processes and cgroups."""
    for mount in Path("/proc/mounts").read_text().splitlines():
        _, point, kind, options, *_ = mount.split()
        if kind == "cgroup" and "memory" in options.split(","):
            own = re.findall(r"\bmemory\b[^:]*:/(.*)", Path("/proc/self/cgroup").read_text())[0]
            return Path(point, own) if Path(point, own).is_dir() else Path(point), False
        if kind == "cgroup2" and "memory" in Path(point, "cgroup.controllers").read_text().split():
            Path(point, "cgroup.subtree_control").write_text("+memory")
            return Path(point), True
    raise OSError("no cgroup file system with the memory controller is mounted")


@contextlib.contextmanager
def limited_to(limit: int) -> Iterator[Cgroup]:
    parent, is_v2 = cgroup_parent()
    folder = parent / f"ckscope-bench-{os.getpid()}"
    folder.mkdir()
    try:
        cgroup = Cgroup(folder, is_v2)
        cgroup.limit.write_text(str(limit))
        yield cgroup
    finally:
        folder.rmdir()
