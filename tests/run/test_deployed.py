"""The examples in packaging/deploy: a real container with the pod's rights, and systemd's units."""

import contextlib
import json
import os
import shutil
import subprocess

import pytest
import yaml

import harness
from workloads.program import environment

DEPLOY = harness.SOURCE / "packaging/deploy"
DEPLOYMENT = next(yaml.safe_load_all((DEPLOY / "kubernetes.yaml").read_text()))
SERVER = DEPLOYMENT["spec"]["template"]["spec"]["containers"][0]
CAPABILITIES = SERVER["securityContext"]["capabilities"]["add"]


def mount(place, kind, source, *options):
    return dict(destination=str(place), type=kind, source=str(source), options=options)


class Pod:
    """As containerd makes one: `run` is its first process, and the host's files are its image."""

    def __init__(self, app, name):
        self.name, self.bundle = name, app.folder / name
        self.runtime = ["runc", "--root", self.bundle / "state", "--rootless=true"]
        (self.bundle / "root").mkdir(parents=True)
        for folder in "bin", "sbin", "lib", "lib64":
            (self.bundle / "root" / folder).symlink_to(f"usr/{folder}")
        app.snapshots.mkdir(exist_ok=True)
        image = ["/usr", "/etc", harness.SOURCE, harness.BUILD]
        image.append((harness.SOURCE / "build-criu").resolve())
        command = [harness.CKSCOPE, *SERVER["command"][1:], *app.command[:-1], 8000]
        rights = [f"CAP_{name}" for name in CAPABILITIES]
        variables = environment({**app.env, "HOSTNAME": name, "XDG_CACHE_HOME": "/tmp"})
        configuration = {
            "ociVersion": "1.0.2",
            "root": {"path": "root"},
            "hostname": name,
            "process": {
                "user": {"uid": 0, "gid": 0},
                "args": [str(word) for word in command],
                "env": [f"{name}={value}" for name, value in variables.items()],
                "cwd": str(app.folder),
                "capabilities": dict.fromkeys(("bounding", "effective", "permitted"), rights),
            },
            "mounts": [
                mount("/proc", "proc", "proc"),
                mount("/sys", "sysfs", "sysfs", "ro"),
                *(mount(place, "tmpfs", "tmpfs") for place in ("/dev", "/tmp", "/run")),
                mount("/dev/pts", "devpts", "devpts", "newinstance", "ptmxmode=0666"),
                mount("/dev/shm", "tmpfs", "shm", "noexec", "size=64m"),
                *(
                    mount(each, "bind", each, "rbind", "ro")
                    for each in filter(os.path.exists, image)
                ),
                mount(app.folder, "bind", app.folder, "bind", "ro"),
                mount("/var/lib/ckscope", "bind", app.snapshots, "bind"),
            ],
            "linux": {
                "namespaces": [
                    {"type": each} for each in ("pid", "mount", "network", "ipc", "uts")
                ],
                "maskedPaths": ["/proc/kcore", "/proc/keys", "/proc/timer_list"],
                "readonlyPaths": ["/proc/sys", "/proc/sysrq-trigger"],
            },
        }
        (self.bundle / "config.json").write_text(json.dumps(configuration))
        start = [*self.runtime, "run", "--bundle", self.bundle, self.id]
        self.process = subprocess.Popen(start, stdin=subprocess.DEVNULL)

    @property
    def id(self):
        return f"ckscope-{os.getpid()}-{self.name}"

    def inside(self, *command, status=0):
        return harness.run(*self.runtime, "exec", self.id, *command, status=status)

    def wait(self):
        def is_ready():
            assert self.process.poll() is None
            probe = SERVER["readinessProbe"]["exec"]["command"]
            return self.inside(*probe, status=None).returncode == 0

        harness.eventually(is_ready)
        answer = self.inside("curl", "-s", "--noproxy", "*", "127.0.0.1:8000/health").stdout
        return self.inside("cat", "/run/ready").stdout.strip(), json.loads(answer)

    def stop(self):
        harness.run(*self.runtime, "kill", self.id, "TERM")
        return self.process.wait(harness.TIMEOUT)

    def close(self):
        harness.run(*self.runtime, "kill", self.id, "KILL", status=None)
        self.process.wait()


def test_two_replicas_at_once_as_first_processes(app):
    with contextlib.closing(Pod(app, "first")) as first:
        kind, state = first.wait()
        assert kind == "first" and first.stop() == 7
    with contextlib.closing(Pod(app, "a")) as a, contextlib.closing(Pod(app, "b")) as b:
        for pod in a, b:
            kind, replica = pod.wait()
            assert (kind, replica["birth"], replica["damage"]) == ("restored", state["birth"], [])
            assert replica["replica"]["variables"]["HOSTNAME"] == pod.name
        assert a.stop() == b.stop() == 7


def test_systemd_accepts_the_units(folder):
    if not shutil.which("systemd-analyze"):
        pytest.skip("there is no systemd-analyze")
    for unit in (DEPLOY / "systemd").iterdir():
        text = unit.read_text().replace("/opt/ckscope/bin/ckscope", str(harness.CKSCOPE))
        (folder / unit.name).write_text(text)
    assert "llama" not in harness.run("systemd-analyze", "verify", *folder.iterdir()).stderr
