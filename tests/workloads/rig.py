"""One test's servers, callers and trace. `Site` is what differs between a GPU and the stand-in."""

import contextlib
import dataclasses
import json
import shutil
from collections.abc import Callable

import harness

from .program import ACTIONS, Program, python


@dataclasses.dataclass
class Site:
    replayed: bool
    env: dict
    cuda_checkpoint: Callable  # () -> the program's path
    c_caller: Callable  # way -> caller.c, built for it


STAND_IN = Site(
    replayed=True,
    env={"LD_LIBRARY_PATH": harness.REPLAY},
    cuda_checkpoint=lambda: harness.REPLAY / "cuda-checkpoint",
    c_caller=lambda way: harness.TEST_PROGRAMS / ("linked_caller" if way == "linked" else "caller"),
)


class Rig:
    """Traces into a session of `daemon`, or without one into a spool."""

    def __init__(self, site, folder, daemon=None):
        self.site = site
        self.folder = folder
        self.trace = folder / "trace"
        self.trace.mkdir(parents=True)
        self.daemon = daemon
        self._programs = []
        self._recording = daemon is not None
        if daemon:
            daemon.start_session()
        self.sink_env = daemon.env if daemon else {"CKSCOPE_SPOOL": self.trace}

    def env(self, traced=True, **extra):
        preload = {"LD_PRELOAD": harness.PRELOAD, **self.sink_env} if traced else {}
        return {**self.site.env, **preload, **extra}

    def start(self, name, command, **env):
        log = self.folder / f"{len(self._programs)}-{name}.log"
        self._programs.append(Program(command, self.env(**env), log))
        return self._programs[-1]

    def server(self, mebibytes=8, **env):
        return self.start("server", python("workloads.memory_server", mebibytes), **env)

    def caller(self, way="dlsym", **env):
        if way == "cuda-checkpoint":
            command = python("workloads.caller", self.site.cuda_checkpoint())
        elif way in ("ctypes", "cuda-python"):
            command = python("workloads.caller", way)
        else:
            command = [self.site.c_caller(way), way]
        return self.start("caller", command, **env)

    def run(self, *command, env=None, **options):
        return harness.run(*command, env=self.env(**(env or {})), cwd=self.folder, **options)

    def end_recording(self):
        if self._recording:
            self._recording = False
            self.daemon.end_session(self.trace)

    def abandon_recording(self):
        """For a daemon that will not answer any more."""
        self._recording = False

    def report(self):
        """Ends an LTTng session. Both forms of the report stay beside the trace."""
        self.end_recording()
        report = harness.report(self.trace)
        (self.folder / "report.json").write_text(json.dumps(report, indent=1))
        (self.folder / "report.txt").write_text(harness.ckscope("report", "-v", self.trace).stdout)
        assert report["replayed"] == self.site.replayed
        assert report["lost_events"] == 0
        return report

    def discard_trace(self):
        """For one too large to be worth keeping."""
        shutil.rmtree(self.trace)
        for report in self.folder.glob("report.*"):
            report.unlink()

    def close(self):
        with contextlib.ExitStack() as steps:
            steps.callback(self.end_recording)
            for program in self._programs:
                steps.callback(program.close)


def outline(operations):
    return [(each["action"], each["pid"], each["status"]) for each in operations]


def check_phases(operation):
    """The phases tile the operation, and the bytes copied are the staging buffer's length."""
    phases = operation["phases"]
    assert sum(phase["duration_ns"] for phase in phases) == operation["duration_ns"]
    mapping = {"checkpoint": "allocate", "restore": "free"}.get(operation["action"])
    if mapping:
        staged = sum(phase["bytes"] for phase in phases if phase["name"] == mapping)
        copied = sum(phase["bytes"] for phase in phases if phase["name"] == "copy")
        assert operation["bytes"] == copied == staged == operation["staging_bytes"] > 0


def check_cycles(operations, pid, cycles=1):
    """The operations are so many whole cycles of that target, traced in the target."""
    assert outline(operations) == [(action, pid, "ok") for action in ACTIONS] * cycles
    for operation in operations:
        check_phases(operation)


def check_boosted(operations, mode):
    """Boost steps aside on a driver that it does not know, and would then pass every check."""
    boosts = [each["boost"] for each in operations if each["action"] == "checkpoint"]
    if mode == "stock":
        assert not any(boosts)
        return
    assert {boost and boost["state"] for boost in boosts} == {"on"}
    assert {boost["sparse"] for boost in boosts} == {"sparse" in mode}
    keeps = "keep" in mode and not operations[0]["driver"].startswith("595.")
    assert all(boost["reused"] == keeps for boost in boosts[1:])


def finding_ids(report):
    return [finding["id"] for finding in report["findings"]]


def calls_named(operation, name):
    """Each phase's total of that call."""
    calls = (call for phase in operation["phases"] for call in phase["calls"])
    return [call for call in calls if call["name"] == name]
