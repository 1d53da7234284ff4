"""The store's findings, on what the preload really emits on the stand-in driver."""

import pytest
from workloads.program import perform

ENDED_BY_CKSCOPE = 74


@pytest.fixture
def sink():
    return "spool"


@pytest.fixture
def store(tmp_path):
    (tmp_path / "store").mkdir()
    return tmp_path / "store"


def problems(rig):
    return [each for each in rig.report()["findings"] if each["severity"] == "problem"]


def checkpoint(rig, store):
    server, caller = rig.server(CKSCOPE_STORE=store), rig.caller()
    perform(caller, server.pid, "lock", "checkpoint")
    return server, caller


def test_a_missing_folder(rig, store):
    checkpoint(rig, store / "absent")
    (found,) = problems(rig)
    assert found["id"] == "store_in_memory" and "Create the folder" in found["remedy"]


def test_a_refusal_and_its_retry(rig, store):
    server, caller = checkpoint(rig, store)
    (file,) = store.iterdir()
    aside = file.rename(store / "aside")
    assert caller.ask("restore", server.pid)["result"] != 0
    aside.rename(file)
    perform(caller, server.pid, "restore", "unlock")
    (found,) = problems(rig)
    assert found["id"] == "store_refused" and f"{file} was refused" in found["message"]
    assert [each["id"] for each in rig.report()["findings"]].count("store_on") == 2


def test_damaged_data(rig, store):
    server, caller = checkpoint(rig, store)
    (file,) = store.iterdir()
    head = 2 << 20
    with file.open("r+b") as stream:
        stream.seek(head)
        stream.write(b"x" * (file.stat().st_size - head))
    assert caller.ask("restore", server.pid)["result"] != 0
    assert server.process.wait() == ENDED_BY_CKSCOPE
    (found,) = problems(rig)
    assert found["id"] == "store_ended_process" and "failed its hash" in found["message"]
