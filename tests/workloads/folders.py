"""Temporary folders of the two kinds that the store tells apart."""

import contextlib
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

SHARED_MEMORY = Path("/dev/shm")
DISK = Path("/var/tmp")


def file_system(folder: Path) -> str:
    command = ["df", "--output=fstype", str(folder)]
    return subprocess.check_output(command, text=True).split()[-1]


@contextlib.contextmanager
def folder_below(parent: Path, room: int) -> Iterator[Path]:
    free = shutil.disk_usage(parent).free
    if free < room:
        raise OSError(f"{parent} has {free / 1e9:.1f} GB free, and {room / 1e9:.1f} are needed")
    with tempfile.TemporaryDirectory(prefix="ckscope-", dir=parent) as folder:
        yield Path(folder).resolve()


@contextlib.contextmanager
def tmpfs_folder(room: int) -> Iterator[Path]:
    """In /dev/shm, or where that is too small, as in containers, on a plain tmpfs of its own."""
    if SHARED_MEMORY.is_dir() and file_system(SHARED_MEMORY) == "tmpfs":
        if shutil.disk_usage(SHARED_MEMORY).free >= room:
            with folder_below(SHARED_MEMORY, room) as folder:
                yield folder
            return
    with tempfile.TemporaryDirectory(prefix="ckscope-") as point:
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={room}", "tmpfs", point], check=True)
        try:
            yield Path(point).resolve()
        finally:
            subprocess.run(["umount", "--lazy", point], check=True)


def empty(folder: Path) -> None:
    for file in folder.iterdir():
        file.unlink()
