"""The preload under hosts that do awkward things."""

import pytest

from workloads.criu import adopt_orphans
from workloads.program import python


@pytest.fixture
def start_host(rig):
    return lambda **env: rig.start("host", python("harmless.habits"), **env)


@pytest.fixture
def may_snapshot(criu_path, monkeypatch):
    """ckscope finds CRIU, and the test can reap a restored server."""
    monkeypatch.setenv("PATH", criu_path)
    adopt_orphans(True)
    yield
    adopt_orphans(False)
