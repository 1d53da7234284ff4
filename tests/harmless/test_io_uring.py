"""CKSCOPE_IO_URING=0, in processes that never load libcuda."""

import errno
import sys

import pytest

import harness

PROGRAM = harness.TEST_PROGRAMS / "ring"
DENIED = str(errno.ENOSYS)
ASK = """
import ctypes, os
libc = ctypes.CDLL({!r}, use_errno=True)
{}
ring = libc.syscall(425, 4, ctypes.create_string_buffer(120))
print(ctypes.get_errno() if ring < 0 else 0)
"""


def library(binding):
    return harness.TEST_PROGRAMS / f"libring_{binding}.so"


def python(code):
    return [sys.executable, "-c", code]


def load(binding, mode="RTLD_LOCAL"):
    flags = f"os.{mode} | os.RTLD_{binding.upper()}"
    dlopen = "ctypes.CDLL(None).dlopen"  # CDLL itself would add RTLD_NOW
    return python(f"import ctypes, os; {dlopen}({bytes(library(binding))!r}, {flags})")


WAYS = {
    "program": lambda: [PROGRAM],
    "after exec": lambda: ["sh", "-c", f"{PROGRAM} | cat"],
    "lazy library": lambda: load("lazy"),
    "read-only slots": lambda: load("now"),
    "deep binding": lambda: load("lazy", "RTLD_DEEPBIND"),
    "dlsym": lambda: python(ASK.format(None, "")),
    "dlsym in libc": lambda: python(ASK.format("libc.so.6", "")),
    "forked": lambda: python(ASK.format(None, "os.fork() and os._exit(os.wait()[1])")),
}


def answer(command, preload=harness.PRELOAD, **env):
    return harness.run(*command, env={"LD_PRELOAD": preload, **env}).stdout.strip()


@pytest.fixture(autouse=True)
def kernel_gives_rings():
    if answer([PROGRAM], preload="") != "0":
        pytest.skip("io_uring is off here")


@pytest.mark.parametrize("way", WAYS)
def test_a_ring_is_denied_only_on_request(way):
    if harness.SANITIZED and way == "deep binding":
        pytest.skip("ASan refuses RTLD_DEEPBIND")
    assert answer(WAYS[way]()) == "0"
    assert answer(WAYS[way](), CKSCOPE_IO_URING=0, CKSCOPE_TRACE=0) == DENIED


@pytest.mark.parametrize("value, expected", [(" Off ", DENIED), ("1", "0"), ("", "0"), ("x", "0")])
def test_it_is_a_switch_like_the_others(value, expected):
    assert answer([PROGRAM], CKSCOPE_IO_URING=value) == expected


@pytest.mark.parametrize("order", [1, -1])
def test_a_constructor_is_denied_whether_it_runs_before_ours_or_after(order):
    preloads = ":".join(map(str, [harness.PRELOAD, library("lazy")][::order]))
    assert answer(["true"], preloads, CKSCOPE_IO_URING=0) == DENIED


def test_other_calls_keep_their_six_arguments_and_their_errno():
    code = """
import ctypes, mmap, os, platform
libc = ctypes.CDLL(None, use_errno=True)
libc.syscall.restype, libc.syscall.argtypes = ctypes.c_long, [ctypes.c_long] * 7
number = {"x86_64": 9, "aarch64": 222}[platform.machine()]
file = os.memfd_create("")
os.pwrite(file, b"second", mmap.PAGESIZE)
start = libc.syscall(number, 0, 6, mmap.PROT_READ, mmap.MAP_SHARED, file, mmap.PAGESIZE)
print(ctypes.string_at(start, 6).decode())
print(libc.syscall(number, 0, 6, mmap.PROT_READ, mmap.MAP_SHARED, -1, 0), ctypes.get_errno())
"""
    assert answer(python(code), CKSCOPE_IO_URING=0).split() == ["second", "-1", str(errno.EBADF)]
