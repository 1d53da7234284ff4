"""
A caller, by one of three ways: ctypes, cuda-python, or the path of a cuda-checkpoint program.

Each action takes a pid, and `lock` a timeout in ms too; the answer is {"result", "ns"}.
"""

import ctypes
import functools
import subprocess
import sys
import time
from collections.abc import Callable

from . import driver
from .program import ACTIONS
from .serving import Commands, serve

Way = Callable[[str, int, int], int]


def through_ctypes(action: str, pid: int, timeout_ms: int) -> int:
    arguments = (ctypes.c_uint32 * 16)(timeout_ms)
    return int(driver.library()[f"cuCheckpointProcess{action.title()}"](pid, arguments))


def restore_with_map(pid: int, pairs: int, digits: str = "x") -> int:
    """The UUIDs are the hex digits that follow an x, and then zeros."""
    uuids = ctypes.create_string_buffer(bytes.fromhex(digits[1:]), 32 * pairs)
    arguments = (ctypes.c_uint64 * 8)(ctypes.addressof(uuids), pairs)
    return int(driver.library().cuCheckpointProcessRestore(pid, arguments))


def through_cuda_python() -> Way:
    from cuda.bindings import driver as bindings  # type: ignore

    bindings.cuInit(0)

    def way(action: str, pid: int, timeout_ms: int) -> int:
        arguments = None
        if action == "lock":
            arguments = bindings.CUcheckpointLockArgs()
            arguments.timeoutMs = timeout_ms
        return int(getattr(bindings, f"cuCheckpointProcess{action.title()}")(pid, arguments)[0])

    return way


def through_program(program: str, action: str, pid: int, timeout_ms: int) -> int:
    """The result is the program's exit status."""
    flags = ["--toggle"] if action == "toggle" else ["--action", action]
    if timeout_ms:
        flags += ["--timeout", str(timeout_ms)]
    return subprocess.run([program, *flags, "--pid", str(pid)], stdout=sys.stderr).returncode


def timed(way: Way, action: str, pid: int, timeout_ms: int = 0) -> dict[str, int]:
    start = time.monotonic_ns()
    result = way(action, pid, timeout_ms)
    return {"result": result, "ns": time.monotonic_ns() - start}


def commands(way: Way = through_ctypes) -> Commands:
    actions: Commands = {name: functools.partial(timed, way, name) for name in (*ACTIONS, "toggle")}
    return {**actions, "restore_with_map": restore_with_map}


def choose(name: str) -> Way:
    if name == "ctypes":
        driver.call("cuInit", 0)
        return through_ctypes
    if name == "cuda-python":
        return through_cuda_python()
    return functools.partial(through_program, name)


if __name__ == "__main__":
    serve(commands(choose(sys.argv[1])))
