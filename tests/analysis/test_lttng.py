"""Traces that LTTng itself wrote, in the shapes that its sessions can give them."""

import os
import shutil

import pytest
from analysis.timelines import SIZE, column, export, load, one_cycle, refusal
from harness import PRIVATE, TEST_PROGRAMS, eventually, run
from synthetic import ACTIONS, CHUNK, GIB, SPOOL_HEADER, Trace
from workloads.lttng import Daemon


@pytest.fixture(scope="module")
def daemon():
    daemon = Daemon()
    yield daemon
    daemon.close()


@pytest.fixture
def session(daemon, tmp_path):
    yield Session(daemon, tmp_path)
    daemon.lttng("destroy", "--all")  # what a failed test leaves would spoil the next one's trace
    shutil.rmtree(daemon.home / "trace", ignore_errors=True)


class Session:
    def __init__(self, daemon, scratch):
        self.daemon, self.scratch = daemon, scratch

    def start(self, *channel, events="ckscope:*"):
        self.daemon.lttng("create", f"--output={self.daemon.home / 'trace'}")
        self.daemon.lttng("enable-channel", "-u", "events", *channel)
        self.daemon.lttng("enable-event", "-u", "-c", "events", events)
        self.daemon.lttng("add-context", "-u", "-t", "vpid", "-t", "procname")
        self.daemon.lttng("start")

    def emit(self, events, *prefix):
        """In the order given, and at LTTng's own times."""
        spool = self.scratch / "in.spool"
        spool.write_bytes(SPOOL_HEADER + b"".join(event.encode() for event in events))
        run(*prefix, TEST_PROGRAMS / "emit_again", PRIVATE, spool, env=self.daemon.env)

    def await_metadata(self):
        """LTTng writes it packet by packet, just as the program leaves."""
        (metadata,) = (self.daemon.home / "trace").rglob("metadata")
        eventually(lambda: last_packet(metadata).endswith(b"};\n\n"))

    def end(self):
        self.daemon.end_session(self.scratch / "a session")
        return self.scratch / "a session"


def last_packet(metadata):
    """Without its padding. LTTng's take 4 KiB, and their head gives the content's size in bits."""
    packet = metadata.read_bytes()[-4096:]
    return packet[: int.from_bytes(packet[24:28], "little") // 8]


def by_time(trace):
    events = [event for process in trace.processes for event in process.events]
    return sorted(events, key=lambda event: event.time)


def story(timeline):
    """All but the times."""
    return [
        (op["action"], op["status"], op["bytes"], op["target"], op["caller"]["function"])
        + (column(op["phases"], "name"), column(op["phases"], "bytes"), column(op["calls"], "name"))
        for op in timeline["operations"]
    ]


def long_checkpoint(size):
    trace = Trace()
    trace.operation("checkpoint", trace.process(634), size=size)
    return by_time(trace)


@pytest.mark.parametrize("buffers", ["--buffers-uid", "--buffers-pid"])
def test_both_sinks_tell_the_same_story(session, tmp_path, buffers):
    trace = one_cycle()
    session.start(buffers, events="*")
    session.emit(by_time(trace))
    session.emit(Trace().process(1).side().process.events)
    folder = session.end()
    assert "lttng_ust_statedump:" in run("babeltrace2", folder).stdout

    timeline = load(folder)
    assert story(timeline) == story(load(trace.write(tmp_path / "spool")))
    assert (timeline["warnings"], timeline["lost_events"]) == ([], 0)
    assert load(export(folder, tmp_path / "copy")) == timeline


def test_a_running_session_and_its_rotated_chunks(session, daemon):
    events = by_time(one_cycle())
    middle = next(i for i, event in enumerate(events) if event.name == "copy_end") + 1
    session.start()
    session.emit(events[:middle])
    session.await_metadata()
    assert "lttng rotate" in refusal(daemon.home / "trace")

    daemon.lttng("rotate")
    so_far = load(daemon.home / "trace")["operations"][-1]
    assert (so_far["status"], so_far["bytes"]) == ("unfinished", CHUNK)

    session.emit(events[middle:])
    timeline = load(session.end())
    assert column(timeline["operations"], "action") == list(ACTIONS)
    assert column(timeline["operations"][1]["phases"], "bytes") == [SIZE, 0, SIZE, 0]
    assert (timeline["warnings"], timeline["lost_events"]) == ([], 0)


def test_discarded_events_are_counted(session, tmp_path):
    events = long_checkpoint(16 * GIB)
    session.start("--subbuf-size=4096", "--num-subbuf=2", "--read-timer=1000000")
    session.emit(events)
    folder = session.end()
    timeline = load(folder)
    kept = run("babeltrace2", folder).stdout.count("\n")
    assert timeline["lost_events"] == len(events) + 1 - kept > 0  # emit_again has a `process` too
    assert load(export(folder, tmp_path / "copy"))["lost_events"] == timeline["lost_events"]


def test_cuts_in_what_lttng_wrote(session, tmp_path):
    session.start("--subbuf-size=16384", "--num-subbuf=64")
    one_stream = "taskset", "--cpu-list", min(os.sched_getaffinity(0))
    session.emit(long_checkpoint(4 * GIB), *one_stream)
    original = session.end()

    def cut(pattern, keep):
        copy = tmp_path / "cut"
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(original, copy)
        path = max(copy.rglob(pattern), key=os.path.getsize)
        os.truncate(path, keep)
        return copy

    calls = []
    for keep in 16384, 20000, 30000:
        timeline = load(cut("events_*[0-9]", keep))
        (warning,) = timeline["warnings"]
        assert "is truncated" in warning
        calls.append(len(timeline["operations"][0]["calls"]))
    assert 0 < calls[0] < calls[1] < calls[2] < 4 * GIB // CHUNK

    for keep in 20, 3000, 5000:
        assert "truncated or damaged" in refusal(cut("metadata", keep))
