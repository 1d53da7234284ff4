"""SETUP: a rank that runs that code, and then answers each line on port 8000 with its value."""

import contextlib
import json
import socket
import sys

from workloads.memory_server import Memory

IMPORTS = "import ctypes, fcntl, mmap, os, socket, sys, threading; libc = ctypes.CDLL(None)"


def main(setup):
    scope = {}
    exec(f"{IMPORTS}\n{setup}", scope)
    scope["gpu"] = Memory(4)
    scope["run"] = lambda code: exec(code, scope)
    front = socket.create_server(("127.0.0.1", 8000))
    while True:
        with contextlib.suppress(OSError), front.accept()[0] as client:
            scope["client"] = client
            try:
                answer = eval(json.loads(client.makefile().readline()), scope)
            except Exception as error:
                answer = type(error).__name__
            client.sendall(json.dumps(answer, default=lambda value: value.decode()).encode())


if __name__ == "__main__":
    main(sys.argv[1])
