"""
Counts how often a checkpoint breaks JAX: with and without the store, and with the server's other
threads running or stopped. It takes minutes, so it runs only with CKSCOPE_GPU_JAX_RUNS set.
"""

import collections
import contextlib
import itertools
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from gpu.needs import require
from gpu.test_store import JAX_SHARES_THE_GPU, START_SECONDS
from workloads import driver, folders
from workloads.holding import others_stopped
from workloads.program import ProgramError, perform, python

RUNS = int(os.environ.get("CKSCOPE_GPU_JAX_RUNS", 0))
CYCLES = 3
ROOM_OF_A_RUN = 3 << 30

# The actions after the lock, in stretches, and whether the other threads are stopped in each.
THREADS = {
    "running": [(False, ["checkpoint", "restore", "unlock"])],
    "stopped throughout": [(True, ["checkpoint", "restore", "unlock"])],  # as under CRIU
    "stopped in each copy": [(True, ["checkpoint"]), (True, ["restore", "unlock"])],
}
MEMORIES = ["no preload", "store"]
OUTCOMES = ["fine", "checkpoint", "restore", "compute", "wrong result", "lock", "unlock", "start"]

pytestmark = pytest.mark.skipif(not RUNS, reason="CKSCOPE_GPU_JAX_RUNS is not set")


def outcome_of(server, caller, stretches):
    """The step that failed, if any. Each lock comes as soon as a result is on the host."""
    step = "start"
    try:
        expected = server.ready(START_SECONDS).ask("compute")
        for _ in range(CYCLES):
            perform(caller, server.pid, step := "lock")
            for are_stopped, actions in stretches:
                with others_stopped(server.pid) if are_stopped else contextlib.nullcontext():
                    for step in actions:
                        perform(caller, server.pid, step)
            step = "compute"
            if server.ask("compute") != expected:
                return "wrong result"
    except (ProgramError, FileNotFoundError, PermissionError):  # these two, if it has ended
        return step
    return "fine"


def run_once(rig, store, memory, threads, number):
    name = f"{memory}-{threads}-{number}".replace(" ", "-")
    command = python("gpu.framework_server", "jax", "cpu" if rig.site.replayed else "cuda")
    env = dict(CKSCOPE_STORE=store, CKSCOPE_TRACE=0) if memory == "store" else dict(traced=False)
    with contextlib.ExitStack() as ending:
        server = rig.start(name, command, **env, **JAX_SHARES_THE_GPU)
        ending.callback(server.close)
        caller = rig.caller(traced=False)
        ending.callback(caller.close)
        outcome = outcome_of(server, caller.ready(), THREADS[threads])
    said = server.log.read_text(errors="replace")
    assert "stay in memory" not in said and "stays off" not in said, said
    for file in store.glob(f"ckscope-{server.process.pid}-*"):
        file.unlink()
    return outcome


def print_table(library, counts):
    print(f"\nJAX with {library}: of {RUNS} runs of {CYCLES} cycles, those that failed in")
    print(f"{'memory':12}{'other threads':22}", *(f"{each:>12}" for each in OUTCOMES[1:]), "  any")
    for (memory, threads), count in counts.items():
        numbers = (f"{count[each]:12}" for each in OUTCOMES[1:])
        print(f"{memory:12}{threads:22}", *numbers, f"{RUNS - count['fine']:5}")


def test_count_the_crashes(rig):
    """The crashes were seen on busy cores, so runs go at once, and all settings take turns."""
    require("jax")
    at_once = 2 if rig.site.replayed else 12
    counts = {each: collections.Counter() for each in itertools.product(MEMORIES, THREADS)}
    runs = [(*setting, number) for number in range(RUNS) for setting in counts]
    rig.caller(traced=False).close()  # builds it, once
    room = at_once * ROOM_OF_A_RUN // (8 if rig.site.replayed else 1)
    with folders.tmpfs_folder(room) as store, ThreadPoolExecutor(at_once) as pool:
        for run, outcome in zip(runs, pool.map(lambda run: run_once(rig, store, *run), runs)):
            counts[run[:2]][outcome] += 1
            print(*run, outcome, sep=", ", flush=True)
    print_table("the stand-in driver" if rig.site.replayed else driver.hold_gpu(), counts)
    assert not any(count["wrong result"] or count["start"] for count in counts.values())
    assert not any(counts["store", each]["checkpoint"] for each in THREADS)
    assert not any(counts["store", each]["restore"] for each in THREADS)
