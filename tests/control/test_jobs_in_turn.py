"""One process that runs several jobs."""

import shutil

import pytest

import harness

TRIED, OTHER = "580.178.04-replay", "590.48.01-replay"


def run_jobs(*jobs, **env):
    words = [word for command, server, folder in jobs for word in (command, server.pid, folder)]
    return harness.run(harness.TEST_PROGRAMS / "jobs_in_turn", harness.PRIVATE, *words, env=env)


def told(report):
    assert report["lost_events"] == 0 and report["warnings"] == []
    return [(each["command"], each["status"], each["server"]) for each in report["transitions"]]


def test_each_has_its_own_folder_labels_and_driver(serve, folder):
    copy = shutil.copy(harness.REPLAY / "libcuda.so.1", folder / f"libcuda.so.{OTHER}")
    (folder / "libcuda.so.1").symlink_to(copy)
    named = serve(1, CKSCOPE_TRACE=0, CKSCOPE_LABELS="pod=a")
    nameless = serve(1, CKSCOPE_TRACE=0, LD_LIBRARY_PATH=folder)
    jobs = [
        ("suspend", named, "pod=a", TRIED),
        ("suspend", nameless, None, OTHER),
        ("resume", named, "pod=a", TRIED),
    ]
    done = run_jobs(*((job[0], job[1], folder / str(index)) for index, job in enumerate(jobs)))
    assert done.stderr == ""
    for index, (command, _, labels, driver) in enumerate(jobs):
        assert told(harness.report(folder / str(index))) == [(command, "ok", labels)]
        (file,) = (folder / str(index)).iterdir()
        assert [each for each in (TRIED, OTHER) if each.encode() in file.read_bytes()] == [driver]


@pytest.mark.parametrize("sink", ["spool", "lttng"])
def test_all_reach_the_servers_own_sink(rig, serve, folder):
    server = serve(1, CKSCOPE_LABELS="pod=a")
    jobs = [("suspend", ""), ("resume", folder / "aside"), ("suspend", ""), ("resume", "")]
    assert run_jobs(*((command, server, place) for command, place in jobs)).stderr == ""
    assert told(harness.report(folder / "aside")) == [("resume", "ok", "pod=a")]
    assert told(rig.report()) == [(command, "ok", "pod=a") for command, place in jobs if not place]


def test_a_problem_of_one_is_not_in_the_trace_of_the_next(serve, folder):
    nameless, named = serve(1, traced=False), serve(1, CKSCOPE_LABELS="pod=a")
    jobs = ("suspend", nameless, folder / "1"), ("suspend", named, folder / "2")
    run_jobs(*jobs, CKSCOPE_LABELS="junk")
    assert "junk" in harness.report(folder / "1")["warnings"][0]
    assert told(harness.report(folder / "2")) == [("suspend", "ok", "pod=a")]
