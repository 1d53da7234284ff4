"""A host with the habits of real servers. It starts without libcuda, and can be either end."""

import ctypes
import fcntl
import multiprocessing
import os
import re
import resource
import signal
import subprocess
import sys
from pathlib import Path

from harness import TEST_PROGRAMS
from workloads import caller, driver, memory_server
from workloads.serving import serve

LIBC = ctypes.CDLL(None)
FIRST_FD, LOW_FDS, FD_LIMIT = 3, 256, 1000
CLOSE_RANGE_CLOEXEC = 4
CLONE_NEWUSER = 0x10000000


def wait_for(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def fork(target):
    """The child is a caller, and leaves through exit(), which runs every library's destructors."""
    child = os.fork()
    if child == 0:
        results = [caller.through_ctypes(action, target, 0) for action in ("lock", "unlock")]
        LIBC.exit(any(results))
    return {"pid": child, "status": wait_for(child)}


def daemonise():
    """The parent stays only to pass on the daemon's exit status."""
    child = os.fork()
    if child:
        os._exit(wait_for(child))
    os.setsid()
    os.chdir("/")
    LIBC.closefrom(FIRST_FD)
    return os.getpid()


def spawn(count):
    """Returns the distinct exit statuses of children started in the ways that Python has."""
    styles = [{}, {"close_fds": False}, {"preexec_fn": os.setsid}]
    return sorted({subprocess.call("true", **style) for style in styles for _ in range(count)})


def inherited_fds():
    listing = subprocess.check_output(["ls", "/proc/self/fd"], close_fds=False, text=True)
    return listing.split()


def use_pool(method):
    with multiprocessing.get_context(method).Pool(2) as pool:
        return pool.map(abs, [-1, -2, -3])


def is_open(fd):
    return os.path.exists(f"/proc/self/fd/{fd}")


def take_all_fds(method):
    """Puts the file `own` at every number. Returns whether its earlier fds were dealt with."""
    own = os.open("own", os.O_CREAT | os.O_RDWR | os.O_APPEND)
    earlier = [own, fcntl.fcntl(own, fcntl.F_DUPFD, FD_LIMIT - 1)]
    if method.startswith("dup2"):
        limit = LOW_FDS if method == "dup2_low" else FD_LIMIT
        return all(os.dup2(own, fd) == fd for fd in range(FIRST_FD, limit))
    if method == "closefrom":
        LIBC.closefrom(FIRST_FD)
    elif method == "close_range":
        LIBC.close_range(FIRST_FD, -1, 0)
    else:
        for fd in range(FIRST_FD, FD_LIMIT):
            LIBC.close(fd)
    closed = not any(map(is_open, earlier))
    while os.open("own", os.O_RDWR | os.O_APPEND) < FD_LIMIT - 1:
        pass
    return closed


def mark_close_on_exec():
    """Returns whether close_range, asked only to mark an fd, did that and left it open."""
    fd = os.open(os.devnull, os.O_RDONLY)
    os.set_inheritable(fd, True)
    LIBC.close_range(FIRST_FD, -1, CLOSE_RANGE_CLOEXEC)
    return is_open(fd) and not os.get_inheritable(fd)


def limit_files(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def leave_room(kind, room):
    """Sets a limit that leaves so many MiB of address space, fds or threads."""
    if kind == "fds":
        used = len(os.listdir("/proc/self/fd"))
        resource.setrlimit(resource.RLIMIT_NOFILE, (used + room, used + room))
    elif kind == "threads":
        resource.setrlimit(resource.RLIMIT_NPROC, (room, room))
    else:
        status = Path("/proc/self/status").read_text()
        used = int(re.search(r"VmSize:\s*(\d+)", status)[1]) << 10
        resource.setrlimit(resource.RLIMIT_AS, (used + (room << 20), resource.RLIM_INFINITY))


def break_stderr():
    reader, writer = os.pipe()
    os.dup2(writer, sys.stderr.fileno())
    os.close(reader)


def hold_locks():
    """Answers twice: once the locks are held, and after the next line has released them."""
    ctypes.CDLL(TEST_PROGRAMS / "liblock_holders.so").hold_locks()


HABITS = [fork, daemonise, spawn, inherited_fds, use_pool, take_all_fds, mark_close_on_exec]
HABITS += [limit_files, leave_room, break_stderr, hold_locks]
COMMANDS = {
    **caller.commands(),
    **{habit.__name__: habit for habit in HABITS},
    "unshare_user": lambda: LIBC.unshare(CLONE_NEWUSER),
    "become": os.setuid,
    "can_read": lambda path: os.access(path, os.R_OK),
    "load_driver": lambda: bool(driver.library()),
    "allocate": lambda mebibytes: COMMANDS.update(memory_server.commands(mebibytes)),
    "exec": lambda: os.execv(sys.executable, sys.orig_argv),
}

if __name__ == "__main__":
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    serve(COMMANDS)
