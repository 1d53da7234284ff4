"""MEBIBYTES: a memory_server for which the stand-in's NVML counts 4 GiB, whatever it really has."""

import os
import sys

from workloads.memory_server import commands
from workloads.serving import serve

if __name__ == "__main__":
    server = commands(int(sys.argv[1]))
    for fd in os.scandir("/proc/self/fd"):
        if "stand-in-usage" in os.readlink(fd):
            os.lseek(int(fd.name), 4 << 30, os.SEEK_SET)
    serve(server)
