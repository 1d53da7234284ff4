"""The commands tell whose transition it is, also where it fails before any operation."""

import harness
from workloads.criu import reap
from workloads.whole import act, ranks_of, refusal

TYPED = "Pod=a, model=llama, rank=3, junk"
NAME = "model=llama,pod=a"


def test_status(serve):
    server = serve(1, CKSCOPE_LABELS=TYPED)
    assert ranks_of(server)[0]["labels"] == dict(model="llama", pod="a")
    assert f"running {{{NAME}}}\n" in harness.ckscope("status", server.pid).stdout


def test_a_refused_command_has_the_servers_labels_and_not_the_users(rig, serve):
    server = serve(1, CKSCOPE_LABELS=TYPED)
    act("suspend", server.pid)
    refusal("resume", server.pid, "--device-map=0=7", status=2, env={"CKSCOPE_LABELS": "me=x"})
    told = [(each["status"], each["server"]) for each in rig.report()["transitions"]]
    assert told == [("ok", NAME), ("failed", NAME)]


def test_the_user_may_name_a_server_without_the_preload(serve):
    report = act("suspend", serve(1, traced=False).pid, env={"CKSCOPE_LABELS": NAME})
    assert report["transitions"][0]["server"] == NAME


def test_a_snapshot_keeps_the_labels_for_a_restore_that_fails(rig, serve, criu, fake_criu, folder):
    server = serve(1, CKSCOPE_LABELS=TYPED)
    act("snapshot", server.pid, "--to", folder / "snapshot")
    reap(server)
    fake_criu("exit 1")
    refusal("restore", folder / "snapshot")
    restore = rig.report()["transitions"][-1]
    assert (restore["status"], restore["operations"], restore["server"]) == ("failed", [], NAME)
