"""The timeline of other people's tooling, and of the probe's cold start."""

import pytest

import harness
from workloads.criu import reap
from workloads.whole import act, refusal, stage_names

HOOK = harness.BUILD / "bin/ckscope-criu-hook"


@pytest.mark.parametrize("env", [{}, {"CKSCOPE_TRACE": 0}])
def test_marks_make_a_transition(folder, env):
    for name in ("start", "download", " Ready"):
        harness.ckscope("mark", name, "-o", folder / "trace", env=env)
    assert stage_names(harness.report(folder / "trace")) == ["start", "download"]


def test_a_lost_mark_fails_but_never_stops_criu(folder):
    (folder / "file").touch()
    env = {"CKSCOPE_SPOOL": folder / "file/spool", "CRTOOLS_SCRIPT_ACTION": "pre-dump"}
    assert "the mark is lost" in harness.ckscope("mark", "start", env=env, status=1).stderr
    harness.run(HOOK, env=env)


@pytest.mark.parametrize("sink", ["lttng"])
def test_a_mark_needs_a_session_where_there_is_no_spool(rig):
    for name in ("start", "ready"):
        assert not harness.ckscope("mark", name, env=rig.sink_env).stderr
    rig.end_recording()
    assert len(harness.report(rig.trace)["transitions"]) == 1
    assert "the mark is lost: no LTTng session" in refusal("mark", "start", env=rig.sink_env)
    at_hook = {**rig.sink_env, "CRTOOLS_SCRIPT_ACTION": "pre-dump"}
    assert "the mark is lost" in harness.run(HOOK, env=at_hook, status=0).stderr
    assert not harness.ckscope("mark", "start", env={**rig.sink_env, "CKSCOPE_TRACE": 0}).stderr


def test_an_empty_spool_variable_leaves_the_marks_to_the_servers_spool(rig, serve):
    env = {"CKSCOPE_SPOOL": "", "CRTOOLS_INIT_PID": serve(1).pid}
    for hook in ("pre-dump", "post-dump"):
        harness.run(HOOK, env={**env, "CRTOOLS_SCRIPT_ACTION": hook})
    assert stage_names(harness.report(rig.trace)) == ["criu_dump"]


def test_the_action_script_gives_crius_stages(rig, serve, criu, folder):
    server = serve(1)
    act("suspend", server.pid)
    common = ["--images-dir", folder / "tmp", "--libdir", folder / "tmp", "--action-script", HOOK]
    harness.run(criu, "dump", "--tree", server.pid, *common)  # it finds the server's spool
    reap(server)
    harness.run(criu, "restore", "--restore-detached", *common, env=rig.sink_env)
    harness.ckscope("mark", "ready", env=rig.sink_env)

    _, dump, restore = rig.report()["transitions"]
    stages = {each["name"]: each["bytes"] for each in dump["stages"] + restore["stages"]}
    assert stages["criu_dump"] == stages["criu_memory"] > 1 << 20 and "ready" in stages
    act("resume", server.pid)
    assert server.ask("damage") == [[]]


@pytest.mark.parametrize("ranks", [1, 2])
def test_the_probes_cold_start(criu, folder, store, ranks):
    options = [
        "--size=8M",
        f"--ranks={ranks}",
        "--repeat=2",
        "--store",
        store,
        "-o",
        folder / "out",
    ]
    done = harness.ckscope("probe", "--cold-start", "--replay", *options)
    assert "criu_memory" in done.stdout and "every byte was intact" in done.stderr
    image = {}
    for mode in ("stock", "store"):
        report = harness.report(folder / "out" / mode)
        assert [each["command"] for each in report["transitions"]] == ["snapshot", "restore"] * 2
        assert {each["mode"] for each in report["operations"] if each["bytes"]} == {mode}
        stages = {each["name"]: each["bytes"] for each in report["transitions"][-1]["stages"]}
        image[mode] = stages["criu_memory"] + stages["host_memory"]
    assert image["stock"] - image["store"] > ranks * (8 << 20)
    assert not list(store.iterdir())


def test_the_probes_cold_start_notices_damage(criu, folder, store):
    options = ["--replay", "--size=8M", "--store", store, "-o", folder / "out"]
    env = {"CKSCOPE_REPLAY_DAMAGE": "byte"}
    assert "damaged" in harness.ckscope("probe", "--cold-start", *options, env=env, status=1).stderr
    assert not list(store.iterdir())


@pytest.mark.parametrize("option", ["--size=1M,2M", "--boost", "--sink=lttng"])
def test_options_that_do_not_suit_a_cold_start(folder, option):
    assert "--cold-start" in refusal("probe", "--cold-start", option, status=2, cwd=folder)
