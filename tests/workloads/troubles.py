"""What the tests of failures share, on the stand-in and on a GPU."""

import contextlib
import os
import re
import signal
import subprocess
import uuid
from pathlib import Path

import pytest

import harness

from .program import PATIENCE, environment


def said(report, name):
    """The findings of that id, each as one text with its remedy."""
    return [
        f"{each['message']} {each['remedy']}" for each in report["findings"] if each["id"] == name
    ]


def report_when(rig, condition):
    """The report of a live trace, once its last operation is so."""

    def report():
        if harness.ckscope("report", rig.trace, status=None).returncode != 0:
            return None
        found = rig.report()
        return condition(found["operations"][-1]) and found

    return harness.eventually(report, PATIENCE)


def is_unfinished(operation):
    return operation["status"] == "unfinished"


@contextlib.contextmanager
def tool(rig, pid, *flags, **env):
    """A cuda-checkpoint that is killed at the end, as by a checkpointer's timeout."""
    command = [str(word) for word in (rig.site.cuda_checkpoint(), *flags, "--pid", pid)]
    with subprocess.Popen(command, env=environment(rig.env(**env))) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def stopped(program):
    os.kill(program.pid, signal.SIGSTOP)
    os.waitid(os.P_PID, program.pid, os.WSTOPPED)
    try:
        yield
    finally:
        os.kill(program.pid, signal.SIGCONT)


@contextlib.contextmanager
def frozen(pid):
    """In a new cgroup below its own."""
    own = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().split())
    name, freeze, thaw = "cgroup.freeze", "1", "0"
    if "freezer" in own:
        name, freeze, thaw = "freezer.state", "FROZEN", "THAWED"
    home = Path("/sys/fs/cgroup" + ("/freezer" + own["freezer"] if "freezer" in own else own[""]))
    group = home / f"ckscope-test-{uuid.uuid4()}"
    try:
        group.mkdir()
    except OSError as error:
        pytest.skip(f"no cgroup can be made here: {error}")
    try:
        (group / "cgroup.procs").write_text(str(pid))
        (group / name).write_text(freeze)
        yield
    finally:
        (group / name).write_text(thaw)
        (home / "cgroup.procs").write_text(str(pid))
        group.rmdir()


def doctor(rig, pid, **env):
    """What it says of the process: {topic: "grade: text"}. With no PATH, it leaves LTTng alone."""
    env = {**rig.site.env, "PATH": "/absent", **env}
    text = harness.ckscope("doctor", "--pid", pid, env=env, status=None).stdout
    return doctors_lines(text)


def doctors_lines(text):
    lines = re.sub(r"\n +", " ", text).splitlines()
    assert all(line.startswith("ok") or "Remedy: " in line for line in lines)
    return {line[9:25].strip(): f"{line[:9].strip()}: {line[25:]}" for line in lines}
