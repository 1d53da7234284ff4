"""A link of a given rate, from a container's loopback to a port on ours."""

import contextlib
import fcntl
import os
import socket
import threading
import time

from .container import Container

splice = getattr(os, "splice")  # which mypy 1.0 does not know

STEP = 256 << 10
BURST_SECONDS = 0.005  # what an idle link may make up for


class Link:
    """All connections share `bytes_per_second` towards the container."""

    def __init__(self, container: Container, port: int, bytes_per_second: float) -> None:
        self.port, self.rate = port, bytes_per_second
        self.turn, self.free_at = threading.Lock(), 0.0
        self.listener = container.socket()
        self.listener.bind(("127.0.0.1", port))
        self.listener.listen(64)
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                near, _ = self.listener.accept()
                threading.Thread(target=self.connect, args=[near], daemon=True).start()

    def connect(self, near: socket.socket) -> None:
        with near, socket.create_connection(("127.0.0.1", self.port)) as far:
            for end in near, far:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            requests = threading.Thread(target=self.relay, args=[near, far, False], daemon=True)
            requests.start()
            self.relay(far, near, True)
            requests.join()

    def await_turn(self, size: int) -> None:
        with self.turn:
            now = time.monotonic()
            self.free_at = due = max(self.free_at, now - BURST_SECONDS) + size / self.rate
        time.sleep(max(due - now, 0))

    def relay(self, source: socket.socket, sink: socket.socket, is_capped: bool) -> None:
        """The bytes stay in the kernel."""
        outlet, inlet = os.pipe()
        fcntl.fcntl(inlet, fcntl.F_SETPIPE_SZ, STEP)
        with contextlib.suppress(OSError):
            while size := splice(source.fileno(), inlet, STEP):
                if is_capped:
                    self.await_turn(size)
                while size:
                    size -= splice(outlet, sink.fileno(), size)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_WR)
        os.close(outlet)
        os.close(inlet)

    def close(self) -> None:
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
