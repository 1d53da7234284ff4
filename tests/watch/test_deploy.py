"""The Kubernetes example's sidecars, with folders for its volumes. tests/run has its server."""

import contextlib
import re
import shutil

import yaml

from harness import BUILD, SOURCE, report, run
from workloads.program import perform
from workloads.watch import Watch, check_against_report

DEPLOY = SOURCE / "packaging/deploy"
POD = next(yaml.safe_load_all((DEPLOY / "kubernetes.yaml").read_text()))["spec"]["template"]
(INIT,), (SERVER, SIDECAR) = POD["spec"]["initContainers"], POD["spec"]["containers"]


def test_the_pods_three_containers_work_together(rig, tmp_path):
    for volume in POD["spec"]["volumes"]:
        (tmp_path / volume["name"]).mkdir()
    for name in ("bin", "lib"):
        shutil.copytree(BUILD / name, tmp_path / "image" / name, symlinks=True)

    def seen_from(container, word):
        places = {each["mountPath"]: each["name"] for each in container["volumeMounts"]}
        for place, name in {"/opt/ckscope": "image", **places}.items():
            if word.startswith(place):
                return f"{tmp_path / name}{word.removeprefix(place)}"
        assert not word.startswith("/"), f"{container['name']} has no volume for {word}"
        return word.replace("0.0.0.0:9477", "127.0.0.1:0")

    run(*(seen_from(INIT, word) for word in INIT["command"]))
    command, spool, *options = (seen_from(SIDECAR, word) for word in SIDECAR["args"])
    assert command == "watch"
    with contextlib.closing(Watch(spool, tmp_path / "log", *options)) as watcher:
        env = {each["name"]: seen_from(SERVER, each["value"]) for each in SERVER["env"]}
        preload = seen_from(
            SERVER, SERVER["command"][0].replace("bin/ckscope", "lib/libckscope.so")
        )
        server = rig.server(traced=False, LD_PRELOAD=preload, **env)
        perform(server, server.pid)
        metrics = watcher.until(lambda metrics: metrics.operations(model="llama") == 4)
    check_against_report(metrics, report(spool))


def test_the_port_agrees_everywhere():
    port = POD["metadata"]["annotations"]["prometheus.io/port"]
    assert f"0.0.0.0:{port}" in SIDECAR["args"]
    assert SIDECAR["ports"][0]["containerPort"] == int(port)
    assert re.search(f"^EXPOSE {port}$", (DEPLOY / "Containerfile").read_text(), re.M)
