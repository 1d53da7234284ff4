"""status, suspend and resume, when all goes well."""

import os
import pty
import re
import subprocess

import pytest

import harness
from report import scenes
from synthetic import MS
from workloads.program import perform, python
from workloads.troubles import doctor
from workloads.whole import act, ranks_of, refusal, stage_names, states


@pytest.mark.parametrize("mode", ["no preload", "stock", "boost", "store"])
def test_every_rank_goes_and_comes_back(serve, store, mode):
    settings = {
        "no preload": dict(traced=False),
        "boost": dict(CKSCOPE_BOOST=1),
        "store": dict(CKSCOPE_STORE=store),
    }
    server = serve(3, **settings.get(mode, {}))
    before = ranks_of(server)
    assert [rank["state"] for rank in before] == ["running"] * 3
    assert {rank["mode"] if rank["preload"] else "no preload" for rank in before} == {mode}

    assert stage_names(act("suspend", server.pid)) == ["check", "lock", "gpu_checkpoint"]
    during = ranks_of(server)
    assert [rank["state"] for rank in during] == ["checkpointed"] * 3
    assert [rank["gpu_memory"] for rank in during] == [rank["gpu_memory"] for rank in before]
    files = {file["path"] for rank in during for file in rank["store_files"]}
    assert files == set(map(str, store.iterdir())) and len(files) == 3 * (mode == "store")

    report = act("resume", server.pid)
    assert stage_names(report) == ["check", "gpu_restore", "unlock"]
    assert len(report["operations"]) == (0 if mode == "no preload" else 6)
    moved = {stage["name"]: stage["bytes"] for stage in report["transitions"][0]["stages"]}
    assert moved["gpu_restore"] > 3 * (4 << 20)
    assert not report["warnings"] and not report["lost_events"]
    assert server.ask("damage") == [[]] * 3
    assert not list(store.iterdir())


def test_ranks_are_locked_at_once_and_before_any_checkpoint(serve):
    server = serve(3, CKSCOPE_REPLAY_LOCK_WAIT_MS=500)
    spans = {"lock": [], "checkpoint": []}
    for each in act("suspend", server.pid)["operations"]:
        spans[each["action"]].append((each["start_ns"], each["start_ns"] + each["duration_ns"]))
    starts, ends = zip(*spans["lock"])
    assert max(starts) < min(ends) and max(ends) < min(spans["checkpoint"])[0]


def test_large_ranks_on_one_gpu_come_back_in_waves(serve, store):
    server = serve(3, module="control.large_server", CKSCOPE_STORE=store)
    act("suspend", server.pid)
    report = act("resume", server.pid)
    (stage,) = (
        each for each in report["transitions"][0]["stages"] if each["name"] == "gpu_restore"
    )
    starts = [each["start_ns"] for each in report["operations"] if each["action"] == "restore"]
    assert len(starts) == 3
    for wave, start_ns in enumerate(sorted(starts)):
        assert start_ns - stage["start_ns"] >= wave * 90 * MS
    assert server.ask("damage") == [[]] * 3


def test_twice_is_harmless(serve):
    server = serve()
    assert "running already" in harness.ckscope("resume", server.pid).stderr
    act("suspend", server.pid)
    assert "suspended already" in harness.ckscope("suspend", server.pid).stderr
    act("resume", server.pid)
    assert server.ask("damage") == [[], []]


@pytest.mark.parametrize("command, goal", [("suspend", "checkpointed"), ("resume", "running")])
def test_ranks_in_different_states_are_brought_together(rig, serve, command, goal):
    server, caller = serve(3), rig.caller(traced=False)
    first, second, _ = (rank["pid"] for rank in ranks_of(server))
    perform(caller, first, "lock")
    perform(caller, second, "lock", "checkpoint")
    assert act("status", server.pid)["state"] == "mixed"
    act(command, server.pid)
    assert states(server) == [goal] * 3


def redirected(redirection, *arguments, **options):
    script = f'exec "$@" {redirection}'
    return harness.run("sh", "-c", script, "sh", harness.CKSCOPE, *arguments, **options)


def test_a_report_that_cannot_be_written_fails_with_one_line(serve):
    server = serve(1)
    (line,) = redirected(">/dev/full", "suspend", server.pid, status=1).stderr.splitlines()
    assert "all else is done" in line and "No space left" in line
    assert states(server) == ["checkpointed"]


def test_a_closed_stderr_is_not_mistaken_for_the_way_to_the_driver(serve):
    server = serve(1)
    unlisted = {"CKSCOPE_REPLAY_MEMORY": "1G"}  # which brings a note before the lock
    redirected("2>&-", "suspend", server.pid, env=unlisted)
    assert states(server) == ["checkpointed"]


def test_without_the_preload_it_says_what_that_would_gain(serve):
    server = serve(1, traced=False)
    for command in ("status", "suspend", "resume"):
        assert f"LD_PRELOAD={harness.PRELOAD}" in harness.ckscope(command, server.pid).stderr


@pytest.mark.parametrize("sink", ["spool", "lttng"])
def test_stages_go_where_the_servers_events_go(rig, serve):
    server = serve()
    for command in ("suspend", "resume"):
        assert "check" in stage_names(act(command, server.pid))
    transitions = rig.report()["transitions"]
    assert [each["command"] for each in transitions] == ["suspend", "resume"]
    assert [len(each["operations"]) for each in transitions] == [4, 4]


def test_a_named_folder_gets_the_stages_and_the_operations_of_that_time(rig, serve, folder):
    server = serve()
    act("suspend", server.pid)
    act("resume", server.pid, "-o", folder / "new/trace")
    act("suspend", server.pid, "-o", folder / "new/trace")
    report = harness.report(folder / "new/trace")
    assert [len(each["operations"]) for each in report["transitions"]] == [4, 4]
    assert len(report["operations"]) == 8 and not report["lost_events"] and not report["warnings"]
    assert len(rig.report()["transitions"]) == 1


def test_the_servers_own_spool_may_be_named(rig, serve):
    act("suspend", serve().pid, "-o", rig.trace)
    assert len(rig.report()["operations"]) == 4


def test_without_a_spool_nothing_is_left_behind(serve, folder):
    server = serve(CKSCOPE_TRACE=0)
    (folder / "tmp").mkdir()
    assert "gpu_checkpoint" in stage_names(
        act("suspend", server.pid, env={"TMPDIR": folder / "tmp"})
    )
    assert not list((folder / "tmp").iterdir())


def test_a_rank_that_overwrote_its_environment_has_its_parents_settings(rig, serve, store):
    server = serve(1, module="control.habits", CKSCOPE_STORE=store)
    server.ask("rename")
    (rank,) = ranks_of(server)
    assert (rank["spool"], rank["store"]) == (str(rig.trace), str(store))


def test_a_preload_that_no_variable_names_is_found_with_its_store(rig, store):
    """As through /etc/ld.so.preload."""
    target = harness.PRIVATE / "probe-target"
    loader = re.search(r"/\S*/ld-\S+", harness.run("ldd", target).stdout)[0]
    command = [loader, "--preload", harness.PRELOAD, *python("workloads.memory_server", 4)]
    server = rig.start("server", command, traced=False, CKSCOPE_STORE=store, CKSCOPE_TRACE=0)
    (rank,) = ranks_of(server)
    assert (rank["mode"], rank["store"]) == ("store", str(store))


def test_the_doctor_finds_the_store_of_a_rank_that_overwrote_its_environment(rig, serve, store):
    server = serve(1, module="control.habits", CKSCOPE_STORE=store)
    server.ask("rename")
    assert doctor(rig, ranks_of(server)[0]["pid"])["store"].startswith(f"ok: {store},")


def test_events_that_cannot_be_copied_to_a_named_folder_are_not_lost_silently(serve, folder):
    server = serve(1)
    command = [harness.CKSCOPE, "suspend", server.pid, "-o", folder / "named"]
    said = harness.run("prlimit", "--fsize=4096", *command).stderr
    assert re.search(f"the trace lacks events: .*{folder}/named.*File too large", said)
    assert states(server) == ["checkpointed"]


@pytest.mark.parametrize("reason", ["asked", "linked", "reused"])
def test_store_files_that_may_be_needed_stay(rig, serve, store, folder, reason):
    server = serve(1, CKSCOPE_STORE=store, CKSCOPE_STORE_REUSE=int(reason == "reused"))
    act("suspend", server.pid)
    (file,) = store.iterdir()
    if reason == "linked":
        os.link(file, folder / "link")
    act("resume", server.pid, *["--keep-store"] * (reason == "asked"))
    assert file.exists()
    if reason != "reused":
        perform(rig.caller(), ranks_of(server)[0]["pid"])
        assert list(store.iterdir()) == [file]


def test_ready_is_tried_until_it_succeeds(serve, folder):
    server = serve(1)
    act("suspend", server.pid)
    third_time = "echo $CKSCOPE_PID | tee -a tries; [ $(wc -l <tries) = 3 ]"
    assert stage_names(act("resume", server.pid, "--ready", third_time, cwd=folder))[-1] == "ready"
    assert (folder / "tries").read_text().split() == [str(server.pid)] * 3


@pytest.mark.parametrize(
    "ready, message",
    [
        ("echo no answer >&2; false", "did not succeed within 300 ms: no answer"),
        ("sleep 1000", "did not succeed"),
        ("no-such-program", "cannot be run"),
        ("/dev/null", "cannot be run"),
    ],
)
def test_a_server_that_is_never_ready_runs_on(serve, ready, message):
    server = serve(1)
    act("suspend", server.pid)
    assert message in refusal("resume", server.pid, "--ready", ready, "--ready-timeout", 300, "ms")
    assert states(server) == ["running"]


@pytest.mark.parametrize(
    "pairs", ["0=1", "0 = 1, 1=0", "gpu-00000000-0000-0000-0000-0000000000A0=1"]
)
def test_a_device_map_decides_which_gpu_needs_the_room(serve, pairs):
    env = {"CKSCOPE_REPLAY_DEVICES": 2}
    server = serve(1, **env)
    act("suspend", server.pid, env=env)
    small = {**env, "CKSCOPE_REPLAY_MEMORY": "8M"}
    assert "on GPU 1" in refusal("resume", server.pid, "--device-map", pairs, env=small)
    act("resume", server.pid, "--device-map", pairs, env=env)


def test_long_work_shows_progress_on_a_terminal_alone(serve):
    server = serve(CKSCOPE_REPLAY_LOCK_WAIT_MS=1000)
    assert not harness.ckscope("suspend", server.pid).stderr
    act("resume", server.pid)
    ours, theirs = pty.openpty()
    command = [harness.CKSCOPE, "suspend", str(server.pid)]
    env = harness.environment(TERM="xterm")
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=theirs, env=env, check=True)
    os.close(theirs)
    shown = os.read(ours, 65536).decode()
    os.close(ours)
    assert re.search(r"\d s  lock: 0 of 2 ranks done", shown) and shown.endswith("\x1b[K\r")


def test_status_as_text(serve, store):
    server = serve(1, CKSCOPE_STORE=store)
    act("suspend", server.pid)
    (file,) = store.iterdir()
    file.unlink()
    text = harness.ckscope("status", server.pid).stdout
    assert re.search(r"1 rank: checkpointed\n.* checkpointed +store +\S+ MB from GPU 0\n", text)
    assert f"{file} is missing" in text and "GPU 0 (stand-in GPU)" in text


def test_the_report_leaves_out_the_spools_past(rig, serve):
    scenes.cut_short(rig.trace)
    assert not act("suspend", serve(1).pid)["lost_events"]
    assert harness.report(rig.trace)["lost_events"]
