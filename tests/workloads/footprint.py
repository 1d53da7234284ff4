"""What a process holds, as /proc shows it."""

import contextlib
import os
import re
from collections.abc import Callable
from pathlib import Path


def read_each(folder: str, read: Callable[[Path], str]) -> dict[int, str]:
    """Leaves out the entries that go away meanwhile."""
    entries = {}
    for entry in Path(folder).iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            entries[int(entry.name)] = read(entry)
    return entries


def threads(pid: int) -> dict[int, str]:
    return read_each(f"/proc/{pid}/task", lambda task: (task / "comm").read_text().strip())


def open_files(pid: int) -> list[str]:
    return list(read_each(f"/proc/{pid}/fd", os.readlink).values())


def mapped_files(pid: int) -> set[str]:
    return set(re.findall(r" (/.*)", Path(f"/proc/{pid}/maps").read_text()))


def inaccessible_bytes(pid: int) -> int:
    ranges = re.findall(r"(\w+)-(\w+) ---p", Path(f"/proc/{pid}/maps").read_text())
    return sum(int(end, 16) - int(start, 16) for start, end in ranges)


def restore_threads(pid: int) -> list[int]:
    """Those with the name that callers search for."""
    return [tid for tid, name in threads(pid).items() if re.fullmatch("cuda[0-9a-f]{11}", name)]


def own_memory(pid: int) -> int:
    """The resident bytes that no file backs, which a CRIU image must hold."""
    status = Path(f"/proc/{pid}/status").read_text()
    return sum(int(size) << 10 for size in re.findall(r"Rss(?:Anon|Shmem):\s*(\d+)", status))
