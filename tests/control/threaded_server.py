"""A server with idle threads, whose first thread must wake for SIGTERM to end it."""

import faulthandler
import os
import signal
import threading
from pathlib import Path

from workloads import driver
from workloads.serving import serve

ENDED_BY_HANDLER = 42


def start_idle_threads(count):
    idle = [threading.Thread(target=threading.Event().wait, daemon=True) for _ in range(count)]
    for thread in idle:
        thread.start()
    return [thread.native_id for thread in idle]


def exec_once_traced(tid):
    while "TracerPid:\t0" in Path(f"/proc/self/task/{tid}/status").read_text():
        pass
    os.execlp("cat", "cat")


if __name__ == "__main__":
    driver.create_context()
    signal.signal(signal.SIGTERM, lambda *_: os._exit(ENDED_BY_HANDLER))
    threading.stack_size(128 << 10)
    serve(
        {
            "start_idle_threads": start_idle_threads,
            "handle_faults": faulthandler.enable,
            "exec_once_traced": exec_once_traced,
        }
    )
