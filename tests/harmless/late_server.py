"""A server whose thread touches a page from inside libcuda, as JAX's does after a lock."""

import ctypes
import faulthandler
import mmap
import signal
import threading

from workloads import driver
from workloads.serving import serve

page = mmap.mmap(-1, mmap.PAGESIZE)
version = ctypes.c_int.from_buffer(page)
late = threading.Thread(target=driver.call, args=["cuDriverGetVersion", ctypes.byref(version)])


def protect(protection):
    return ctypes.CDLL(None).mprotect(ctypes.byref(version), mmap.PAGESIZE, protection)


def start_late_thread():
    protect(0)
    late.start()
    return late.native_id


def join_late_thread():
    late.join()
    return version.value


def handler():
    """The address of the function that takes SIGSEGV."""
    action = (ctypes.c_size_t * 32)()
    ctypes.CDLL(None).sigaction(signal.SIGSEGV, None, action)
    return action[0]


if __name__ == "__main__":
    driver.create_context()
    serve(
        {
            "start_late_thread": start_late_thread,
            "bring_page_back": lambda: protect(mmap.PROT_READ | mmap.PROT_WRITE),
            "join_late_thread": join_late_thread,
            "pass_faults_on": faulthandler.enable,  # to the handler before, as crash reporters do
            "handler": handler,
            "fault": lambda: ctypes.string_at(1),
            "send_fault": lambda: signal.raise_signal(signal.SIGSEGV),
        }
    )
