"""Containers that share one volume, and eval_server.py in them."""

import json
import os
import shutil
import textwrap

import harness
from workloads.container import Container
from workloads.inference import preloaded
from workloads.program import python

# Root without capabilities is bound by files' modes, and CRIU dumps it without CAP_SYS_RESOURCE.
POWERLESS = ("setpriv", "--bounding-set=-all", "--inh-caps=-all")


def wrap_criu(folder, before):
    """The variables under which that shell command runs before each start of CRIU."""
    wrapper = folder / "wrapper/criu"
    wrapper.parent.mkdir()
    wrapper.write_text(f'#!/bin/sh\n{before}\nexec {shutil.which("criu")} "$@"\n')
    wrapper.chmod(0o755)
    return {"PATH": f"{wrapper.parent}:{os.environ['PATH']}"}


def at_hook(folder, hook, command):
    """CRIU's options for running that shell command at a hook."""
    script = folder / "script"
    script.write_text(f'#!/bin/sh\n[ "$CRTOOLS_SCRIPT_ACTION" != {hook} ] || {{ {command}; }}\n')
    script.chmod(0o755)
    return "--", "--action-script", script


class Pod(Container):
    server = 301  # the pid that Container.start gives

    def __init__(self, folder, *volumes, **options):
        super().__init__(folder, *volumes, **options)
        self.snapshot = folder / "snapshot"

    def settings(self, **extra):
        stand_in = {"LD_LIBRARY_PATH": harness.REPLAY, "PYTHONPATH": harness.SOURCE / "tests"}
        return {**preloaded(self.folder), **stand_in, **extra}

    def program(self, setup=""):
        return python("control.eval_server", textwrap.dedent(setup))

    def serve(self, setup="", prefix=(), streams=">>log 2>&1", **env):
        self.server = self.start([*prefix, *self.program(setup)], self.settings(**env), streams)
        return self.await_server()

    def await_server(self):
        def answers():
            try:
                return self.ask("True")
            except OSError:
                log = self.folder / "log"
                assert not log.exists() or "Traceback" not in log.read_text(), log.read_text()

        harness.eventually(answers, timeout=60)
        return self

    def ask(self, expression):
        with self.socket() as client:
            client.settimeout(60)
            client.connect(("127.0.0.1", 8000))
            client.sendall(json.dumps(expression).encode() + b"\n")
            return json.loads(client.makefile().read())

    def do(self, code):
        assert self.ask(f"run({code!r})") is None

    def ckscope(self, *words, **options):
        return self.run(harness.CKSCOPE, *words, **options)

    def save(self, *options, **more):
        done = self.ckscope("snapshot", self.server, "--to", self.snapshot, *options, **more)
        if done.returncode == 0 and "--leave-running" not in options:
            harness.eventually(lambda: not self.is_running(self.server))
        return done

    def restore(self, *options, **more):
        self.ckscope("restore", self.snapshot, *options, **more)
        assert self.ask("gpu.damage()") == []
        return self

    def stop(self):
        self.kill(self.server)

    def obstacles(self, command, *options):
        """Each one's text, by its id. The command itself must be refused with the same lines."""
        words = ["restore", self.snapshot]
        if command == "snapshot":
            words = ["snapshot", self.server, "--to", self.snapshot]
        done = self.ckscope(*words, "--check", "--json", *options, status=None)
        found = json.loads(done.stdout)
        assert done.returncode == bool(found["obstacles"]) == (not found["ok"]), done.stderr
        texts = {each["id"]: f"{each['cause']}; {each['remedy']}" for each in found["obstacles"]}
        assert all(each["remedy"] for each in found["obstacles"])
        if texts:
            refused = self.ckscope(*words, *options, status=1).stderr
            assert all(text in refused for text in texts.values()) or "trust" in texts, refused
        return texts
