"""Holding a server's threads still, as CRIU does."""

import contextlib
import ctypes
import os
from collections.abc import Iterator

from .footprint import restore_threads, threads

PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT = 17, 0x4206, 0x4207
WAIT_FOR_THREADS = 0x40000000  # __WALL


def ptrace(request: int, tid: int) -> None:
    if ctypes.CDLL(None, use_errno=True).ptrace(request, tid, None, None) != 0:
        raise OSError(ctypes.get_errno(), f"ptrace {request:#x} of {tid}")


def let_go(tid: int) -> None:
    try:
        ptrace(PTRACE_DETACH, tid)
    except ProcessLookupError:  # it has crashed, and its tracer must reap it
        with contextlib.suppress(ChildProcessError):
            os.waitpid(tid, WAIT_FOR_THREADS)


@contextlib.contextmanager
def others_stopped(pid: int) -> Iterator[None]:
    """All threads but the driver's. The first is let go last, as it is reaped last."""
    with contextlib.ExitStack() as stopped:
        others = threads(pid).keys() - restore_threads(pid)
        for tid in sorted(others, key=lambda each: each != pid):
            with contextlib.suppress(ProcessLookupError):
                ptrace(PTRACE_SEIZE, tid)
                stopped.callback(let_go, tid)
                ptrace(PTRACE_INTERRUPT, tid)
                os.waitpid(tid, WAIT_FOR_THREADS)
        yield
