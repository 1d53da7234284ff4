"""The hooks and URLs of `run`, on `snapshot` and `restore`."""

import json

import harness
from workloads.container import Container
from workloads.program import environment


def test_hooks_round_a_snapshot_by_hand(app):
    replica = app.write("replica.json", "{}")
    env = environment({**app.env, "CKSCOPE_REPLICA": replica})
    sleep, wake = ("--before-snapshot", app.visit("/sleep")), (
        "--after-restore",
        app.visit("/wake"),
    )
    with Container(app.folder) as host:

        def ckscope(*words, status=0):
            return host.run(harness.CKSCOPE, *words, env=env, status=status)

        def visits():
            return json.loads(host.run("sh", "-c", app.visit("/health")).stdout)["visits"]

        pid = host.start(app.command, env)
        harness.eventually(
            lambda: not host.run("sh", "-c", app.visit("/health"), status=None).returncode
        )
        refused = ckscope("snapshot", pid, "--to=s", "--before-snapshot=false", *wake, status=1)
        assert "--before-snapshot failed" in refused.stderr and visits() == ["/wake"]
        ckscope("snapshot", pid, "--to=s", *sleep, *wake)
        ready = f" localhost:{app.port}/health"
        done = ckscope("restore", "s", *wake, "--ready", ready, "--json")
        stages = json.loads(done.stdout)["transitions"][0]["stages"]
        assert [stage["name"] for stage in stages[-2:]] == ["after_restore", "ready"]
        assert visits() == ["/wake", "/sleep", "/wake"]
