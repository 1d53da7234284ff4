import contextlib
import itertools

import pytest

from workloads.watch import watching


@pytest.fixture
def sink():
    return "spool"


@pytest.fixture
def spool(tmp_path):
    (tmp_path / "spool").mkdir()
    return tmp_path / "spool"


@pytest.fixture
def watch(tmp_path):
    """Starts one on a folder. Each must end well when the test does."""
    logs = (tmp_path / f"watch-{number}.log" for number in itertools.count())
    with contextlib.ExitStack() as stack:
        yield lambda folder, *options: stack.enter_context(watching(folder, next(logs), *options))
