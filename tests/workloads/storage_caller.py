"""A caller with custom storage, a step at a time. It keeps each target's bytes in its memory."""

import ctypes

from . import caller, driver
from .serving import serve

VERSION = 13040
ARGUMENT_WORD = {"Checkpoint": 0, "Restore": 2}


class Mapped(ctypes.Structure):
    _fields_ = [
        ("address", ctypes.c_uint64),
        ("size", ctypes.c_size_t),
        ("stream", ctypes.c_void_p),
    ]


class Info(ctypes.Structure):
    _fields_ = [
        ("handle", ctypes.c_void_p),
        ("devices", ctypes.POINTER(Mapped)),
        ("count", ctypes.c_uint),
    ]


opened: dict[int, Info] = {}
saved: dict[int, list[bytes]] = {}


def retain() -> None:
    count, context = ctypes.c_int(), ctypes.c_void_p()
    driver.call("cuDeviceGetCount", ctypes.byref(count))
    for device in range(count.value):
        driver.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)


def begin(action: str, pid: int) -> int:
    info, arguments = ctypes.POINTER(Info)(), (ctypes.c_uint64 * 8)()
    arguments[ARGUMENT_WORD[action]] = ctypes.addressof(info)
    result = int(driver.library()[f"cuCheckpointProcess{action}"](pid, arguments))
    if result == 0:
        opened[pid] = info.contents
    return result


def parts(pid: int) -> list[tuple[ctypes.c_uint64, ctypes.c_size_t]]:
    devices = opened[pid].devices[: opened[pid].count]
    return [(ctypes.c_uint64(each.address), ctypes.c_size_t(each.size)) for each in devices]


def save(pid: int) -> int:
    """Returns the bytes that it copied."""
    saved[pid] = []
    for address, size in parts(pid):
        buffer = ctypes.create_string_buffer(size.value)
        driver.call("cuMemcpyDtoH_v2", buffer, address, size)
        saved[pid].append(buffer.raw)
    return sum(map(len, saved[pid]))


def load(pid: int) -> None:
    for (address, size), content in zip(parts(pid), saved[pid]):
        driver.call("cuMemcpyHtoD_v2", address, content, size)


def complete(pid: int) -> int:
    found, name = ctypes.c_void_p(), b"cuCheckpointOperationComplete"
    driver.call("cuGetProcAddress_v2", name, ctypes.byref(found), VERSION, ctypes.c_uint64(), None)
    function = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(found.value or 0)
    return int(function(opened[pid].handle))


if __name__ == "__main__":
    driver.call("cuInit", 0)
    serve(
        {
            **caller.commands(),
            "retain": retain,
            "map_checkpoint": lambda pid: begin("Checkpoint", pid),
            "map_restore": lambda pid: begin("Restore", pid),
            "save": save,
            "load": load,
            "complete": complete,
        }
    )
