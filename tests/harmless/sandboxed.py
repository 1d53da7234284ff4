"""Runs inside a sandbox: two ranks with the settings NAME=VALUE... go through two cycles."""

import contextlib
import json
import sys
import tempfile
from pathlib import Path

from workloads.program import perform
from workloads.rig import STAND_IN, Rig


def main():
    settings = dict(word.split("=") for word in sys.argv[1:])
    job = dict(MASTER_ADDR="localhost", MASTER_PORT=29500)
    with contextlib.closing(Rig(STAND_IN, Path(tempfile.mkdtemp()))) as rig:
        servers = [rig.server(RANK=rank, **job, **settings) for rank in range(2)]
        caller = rig.caller()
        for cycle in range(2):
            for server in servers:
                server.ask("fill", cycle, 50)
                perform(caller, server.pid)
                assert server.ask("damage") == []
        json.dump(rig.report(), sys.stdout)


if __name__ == "__main__":
    main()
