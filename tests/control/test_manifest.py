"""What snapshot and restore refuse before CRIU starts, or make of its failures. None needs CRIU."""

import json
import os
import shutil

import pytest

import harness
from workloads.whole import refusal, states

pytestmark = pytest.mark.skipif(os.getuid() != 0, reason="these commands need root")

FIXTURE = harness.SOURCE / "tests/control/snapshot-1"


@pytest.fixture
def snapshot(folder, fake_criu):
    fake_criu('echo "$@" >"$TMPDIR/arguments"; exit 1')
    return shutil.copytree(FIXTURE, folder / "snapshot")


def test_version_1_is_read_whole(snapshot, folder):
    """The fixture has no real image, so it gets as far as CRIU."""
    assert "CRIU's restore failed" in refusal("restore", snapshot, "-o", folder / "trace")
    arguments = (folder / "fake/arguments").read_text()
    assert "--tcp-established" in arguments and "]:opt/ckscope-1.0/lib/libckscope.so" in arguments
    (transition,) = harness.report(folder / "trace")["transitions"]
    assert transition["target_pid"] == 4194301


@pytest.mark.parametrize(
    "change, message",
    [
        ({"version": 3}, "use a newer ckscope"),
        ({"from_a_later_release": [1]}, "CRIU's restore failed"),
        (
            {"driver": "575.57.08-replay"},
            "made with driver 575.57.08-replay, and this host has 580",
        ),
        ({"ids": [os.getpid()]}, f"needs pid {os.getpid()}, which is in use"),
        (
            {"host_files": [{"path": "/no/such.so", "size": 1, "use": "mapped"}]},
            "/no/such.so, which",
        ),
        ({"host_files": [{"path": "/bin/sh", "size": 1, "use": "mapped"}]}, "/bin/sh has changed"),
        ({"contents": [{"path": "store/gone", "size": 1}]}, "store/gone is missing"),
        ({"contents": [{"path": "images/pages-1.img", "size": 99}]}, "has another size"),
        ({"contents": [{"path": "../outside", "size": 1}]}, "is damaged"),
        ({"own_files": [{"path": "/a", "size": 1}]}, "is damaged"),
        ({"format": "another"}, 'is damaged in its key "format"'),
        ({"ranks": []}, 'is damaged in its key "ranks"'),
        ({"ids": [-1]}, 'is damaged in its key "ids"'),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_refused_beforehand(snapshot, folder, change, message):
    manifest = snapshot / "manifest.json"
    manifest.write_text(json.dumps({**json.loads(manifest.read_text()), **change}))
    assert message in refusal("restore", snapshot)
    assert (folder / "fake/arguments").exists() == message.startswith("CRIU")


def test_any_value_of_the_wrong_kind_gets_one_line(snapshot):
    manifest = json.loads((snapshot / "manifest.json").read_text())
    for key in manifest:
        for value in (None, -1, "text", [None], [{}]):
            (snapshot / "manifest.json").write_text(json.dumps({**manifest, key: value}))
            refusal("restore", snapshot)


def test_what_is_no_snapshot(snapshot, folder):
    assert "is no snapshot" in refusal("restore", folder)
    os.truncate(snapshot / "manifest.json", 100)
    assert "manifest.json' is damaged at line 6, column" in refusal("restore", snapshot)


def test_no_criu(without_own_criu, snapshot):
    assert "no criu on the PATH" in refusal("restore", snapshot, env={"PATH": "/nowhere"})


def test_an_old_criu_is_named_as_the_likely_cause(without_own_criu, snapshot, folder):
    (folder / "old").mkdir()
    source = '#include <stdio.h>\nint main() { puts("Version: 4.1.1"); }'
    harness.run("cc", "-xc", "-", "-o", folder / "old/criu", input=source)
    env = {"PATH": f"{folder / 'old'}:{os.environ['PATH']}"}
    assert "older than 4.2" in refusal("restore", snapshot, env=env)
    for words in ["restore", snapshot, "--check"], ["doctor"]:
        done = harness.ckscope(*words, env=env, status=None)
        assert "older than 4.2" in done.stdout + done.stderr


def test_a_criu_that_restores_nothing_has_failed(snapshot, fake_criu):
    fake_criu("exit 0")
    assert "CRIU's restore failed" in refusal("restore", snapshot)


def test_a_hung_criu_ends_in_a_timeout(snapshot, fake_criu):
    fake_criu("exec sleep 1000")
    assert "did not end within" in refusal("restore", snapshot, "--timeout", "100ms")


@pytest.mark.parametrize(
    "logged, message",
    [
        ("Can't bind inet socket (id 9): Address already in use", "port is in use"),
        ("CPU xsave size mismatch (2696/11008)", "the same kind of CPU"),
        ("Can't open file lib/a.so on restore: No such file or directory", "/lib/a.so is missing"),
        ("Can't open file lib/a.so on restore: Input/output error", "restore: Input/output error"),
        ("Something new \033[2J", r'CRIU says "Something new \x1b[2J"; its log may say more (log'),
    ],
)
def test_crius_log_becomes_one_line(snapshot, fake_criu, logged, message):
    harmless = "Error (criu/util.c:1): Can't setup RLIMIT_NOFILE for self"
    lines = f"{harmless}\nError (criu/a.c:2): {logged}\nError (criu/b.c:3): Restoring FAILED."
    fake_criu(f'echo "{lines}" >"$log"; exit 1')
    assert message in refusal("restore", snapshot)


@pytest.mark.parametrize("obstacle", ["not empty", "not a folder"])
def test_nothing_is_overwritten(serve, snapshot, obstacle):
    server = serve(1)
    name = snapshot if obstacle == "not empty" else snapshot / "manifest.json"
    assert obstacle in refusal("snapshot", server.pid, "--to", name)
    assert (snapshot / "manifest.json").read_text() == (FIXTURE / "manifest.json").read_text()
    assert states(server) == ["running"]


def test_the_current_folder_is_not_replaced(serve, snapshot, store):
    assert "the current folder" in refusal("snapshot", serve(1).pid, "--to", ".", cwd=store)


def test_a_server_on_lttng_is_refused_before_it_loads_it(serve, snapshot, folder):
    server = serve(1, CKSCOPE_SPOOL="")
    assert "CKSCOPE_SPOOL=DIR" in refusal("snapshot", server.pid, "--to", folder / "new")


@pytest.mark.parametrize("status", [0, 1])
def test_a_failed_dump_leaves_the_server_running(serve, fake_criu, store, folder, status):
    fake_criu(f"echo Usage; exit {status}")
    server = serve(CKSCOPE_STORE=store)
    assert "every rank is as it was" in refusal("snapshot", server.pid, "--to", folder / "new")
    assert server.ask("damage") == [[], []]
    assert not list(folder.glob("new*")) and not list(store.iterdir())


def test_io_uring_is_refused(serve, snapshot, folder):
    server = serve(1, module="control.habits")
    if server.ask("io_uring") == [-1]:
        pytest.skip("io_uring is off here")
    assert "uses io_uring" in refusal("snapshot", server.pid, "--to", folder / "new")
