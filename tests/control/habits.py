"""A rank that can be told to do what gets in the way of a checkpoint."""

import ctypes
import os
import signal
import socket
import sys

from workloads import driver, memory_server
from workloads.serving import serve

SYS_IO_URING_SETUP = 425
kept = []


def fork():
    child = os.fork()
    if child == 0:
        signal.pause()
    return child


def connect():
    listener = socket.create_server(("127.0.0.1", 0))
    kept.extend([listener, socket.create_connection(listener.getsockname()), listener.accept()])


def io_uring():
    return ctypes.CDLL(None).syscall(SYS_IO_URING_SETUP, 4, ctypes.create_string_buffer(120))


def load(path):
    kept.append(ctypes.CDLL(path))


def rename():
    """As setproctitle does, which takes the environment's room for the new name."""
    with open("/proc/self/stat") as stat:
        start, end = map(int, stat.read().rpartition(")")[2].split()[47:49])
    ctypes.memset(start, 0, end - start)


def reserve(size):
    """Device memory that is never touched, which costs the stand-in nothing."""
    driver.call("cuMemAlloc_v2", ctypes.byref(ctypes.c_uint64()), ctypes.c_size_t(size))


def say(word):
    print(word, file=sys.stderr, flush=True)


if __name__ == "__main__":
    habits = {each.__name__: each for each in (fork, connect, io_uring, load, rename, reserve, say)}
    serve({**memory_server.commands(int(sys.argv[1])), **habits})
