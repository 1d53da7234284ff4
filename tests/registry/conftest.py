"""Real registries, and `place`: a repository in one, with the commands that use it."""

import contextlib
import itertools
import json
import re
import tempfile
from pathlib import Path

import pytest

import harness
from registry import snapshots
from registry.proxy import Proxy
from workloads.registry import Registry

NAMES = (f"models/test-{number}" for number in itertools.count())


class Place:
    def __init__(self, host, folder, env={}, name=None):
        self.host, self.folder, self.env, self.name = host, folder, dict(env), name or next(NAMES)
        self.key = folder / "key"
        self.key.write_text("ab" * 32)
        self.secrecy = ["--key-file", self.key]

    def through(self, proxy):
        return Place(proxy.host, self.folder, self.env, self.name)

    def address(self, reference="v1"):
        return f"oci://{self.host}/{self.name}{'@' if ':' in reference else ':'}{reference}"

    def act(self, *words):
        done = harness.ckscope(*words, "--json", env=self.env)
        (transition,) = json.loads(done.stdout)["transitions"]
        return transition

    def push(self, snapshot, tag="v1", *flags):
        secrecy = self.secrecy or ["--unencrypted"]
        return self.act("push", snapshot, self.address(tag), *secrecy, *flags)

    def new_node(self):
        """A path with no snapshot beside it."""
        return Path(tempfile.mkdtemp(prefix="node-", dir=self.folder)) / "snapshot"

    def pull_words(self, reference="v1", to=None):
        self.pulled = to or self.new_node()
        return ["pull", self.address(reference), "--to", self.pulled, *self.secrecy]

    def pull(self, original, reference="v1", *flags, to=None):
        transition = self.act(*self.pull_words(reference, to), *flags)
        assert snapshots.contents(self.pulled) == snapshots.contents(original)
        assert not self.pulled.with_suffix(".pulling").exists()
        return transition

    def refusal(self, reference="v1", *flags, resumes=False):
        """The last line of a pull that fails."""
        said = harness.ckscope(*self.pull_words(reference), *flags, env=self.env, status=1).stderr
        left = [path.name for path in self.pulled.parent.glob("*")]
        assert left == ["snapshot.pulling"] * resumes and said.count("\n") == 1 + resumes, said
        return re.sub("^ckscope: ", "", said.splitlines()[-1])


@pytest.fixture(autouse=True)
def no_logins_of_the_user(monkeypatch, folder):
    for name in "HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME":
        monkeypatch.setenv(name, str(folder / name.lower()))
    for name in "DOCKER_CONFIG", "REGISTRY_AUTH_FILE", "SSL_CERT_FILE":
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def plain(tmp_path_factory):
    with contextlib.closing(Registry(tmp_path_factory.mktemp("plain") / "registry")) as made:
        yield made


@pytest.fixture(scope="session")
def secure(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secure") / "registry"
    with contextlib.closing(Registry(folder, secure=True)) as made:
        yield made


@pytest.fixture
def place(plain, folder):
    return Place(plain.host, folder)


@pytest.fixture
def secure_place(secure, folder):
    return Place(secure.host, folder, secure.env)


@pytest.fixture
def proxy(plain):
    with contextlib.closing(Proxy(plain.host)) as made:
        yield made


@pytest.fixture
def small(folder, request):
    """Four frames, with blocks that no other test has."""
    return snapshots.make(folder / "small", snapshots.weights(100, request.node.nodeid))


@pytest.fixture(scope="session")
def large(tmp_path_factory):
    """Three blobs."""
    return snapshots.make(tmp_path_factory.mktemp("large") / "large", snapshots.weights(4200, 1))
