"""What suspend and resume check before they act, and how they put the ranks back."""

import os
import shlex
import re
import signal
import subprocess
import time

import pytest

import harness
from workloads.program import perform
from workloads.troubles import frozen
from workloads.whole import act, ranks_of, refusal, stage_names, start, states

FULL_GPU = {"CKSCOPE_REPLAY_MEMORY": "40M"}
HUGE_GPU = {"CKSCOPE_REPLAY_MEMORY": "100T"}


@pytest.mark.parametrize(
    "line, message",
    [
        ("suspend", "needs PID"),
        ("suspend llama", "takes one process id"),
        ("status 1 2", "unexpected argument '2'"),
        ("suspend 1 --timeout soon", "give a time"),
        ("suspend 1 --timeout 0", "give a time"),
        ("suspend 1 --timeout 25h", "to 24h"),
        ("snapshot 1", "needs --to DIR"),
        ("snapshot 1 2 --to new", "unexpected argument '2'"),
        ("snapshot 1 --to new -- --leave-running", "decides CRIU's --leave-running"),
        ("snapshot 1 --to new -- --leave-run", "decides CRIU's --leave-run "),
        ("snapshot 1 --to new -- -jR", "decides CRIU's -jR"),
        ("snapshot 1 --to new -- --help", "CRIU would do nothing"),
        ("snapshot 1 --to new -- -V", "CRIU would do nothing"),
        ("restore -- --tcp-close", "needs DIR"),
        ("mark ' '", "needs NAME"),
    ],
)
def test_wrong_usage(folder, line, message):
    assert message in refusal(*shlex.split(line), status=2, cwd=folder)
    assert not list(folder.iterdir())


@pytest.mark.parametrize("command", ["status", "suspend", "resume"])
def test_no_server(command):
    assert "there is no process" in refusal(command, 2**31 - 1)
    with subprocess.Popen("cat", stdin=subprocess.PIPE) as idle:
        assert "uses CUDA" in refusal(command, idle.pid)


@pytest.mark.parametrize("pairs", ["0", "0=7", "7=0", "0=0,0=0", "GPU-x=0", ""])
def test_a_bad_device_map(serve, pairs):
    server = serve(1)
    act("suspend", server.pid)
    assert "--device-map" in refusal("resume", server.pid, f"--device-map={pairs}", status=2)


@pytest.mark.parametrize("suspender", ["ckscope", "another tool", "another tool, store"])
def test_a_full_gpu_is_refused_until_there_is_room(rig, serve, store, suspender):
    server = serve(1, CKSCOPE_STORE=store if "store" in suspender else "")
    if suspender == "ckscope":
        act("suspend", server.pid)
    else:
        perform(rig.caller(), ranks_of(server)[0]["pid"], "lock", "checkpoint")
    assert "on GPU 0" in refusal("resume", server.pid, env=FULL_GPU)
    assert "restore" not in [each["action"] for each in rig.report()["operations"]]
    act("resume", server.pid)
    assert server.ask("damage") == [[]]


def test_force_goes_past_the_check(serve):
    server = serve(1)
    act("suspend", server.pid)
    act("resume", server.pid, "--force", env=FULL_GPU)
    assert states(server) == ["running"]


def test_too_little_host_memory(serve):
    server = serve(1, module="control.habits", **HUGE_GPU)
    server.ask("reserve", 50 << 40)
    assert "of host memory" in refusal("suspend", server.pid, env=HUGE_GPU)
    assert states(server) == ["running"]


def test_too_little_room_in_the_store(serve, store):
    server = serve(1, module="control.habits", CKSCOPE_STORE=store, **HUGE_GPU)
    server.ask("reserve", 50 << 40)
    line = refusal("suspend", server.pid, env=HUGE_GPU)
    assert re.search(
        r"up to 5\d\.\d TB of host memory.* it fits if 5\d\.\d TB are zeros", line
    ), line


def test_a_store_that_is_not_there(serve, folder):
    server = serve(1, CKSCOPE_STORE=folder / "absent")
    assert "absent, cannot be used" in refusal("suspend", server.pid)


@pytest.mark.parametrize("fault", ["is missing", "is cut short", "of another checkpoint"])
def test_a_store_file_that_is_not_right(serve, store, folder, fault):
    server = serve(CKSCOPE_STORE=store)
    act("suspend", server.pid)
    file, other = store.iterdir()
    file.rename(folder / "aside")
    if fault != "is missing":
        file.write_bytes(other.read_bytes()[: 1 << 20 if "short" in fault else None])
    line = refusal("resume", server.pid)
    assert str(file) in line and fault in line
    (folder / "aside").rename(file)
    act("resume", server.pid)
    assert server.ask("damage") == [[], []]


def test_a_forked_child_that_holds_the_gpu(serve):
    server = serve(1, module="control.habits")
    (child,) = server.ask("fork")
    assert f"pid {child} " in harness.ckscope("status", server.pid).stderr
    assert f"pid {child} " in refusal("suspend", server.pid)
    act("suspend", server.pid, "--force")
    assert states(server) == ["checkpointed"]


def test_a_stopped_rank(serve):
    server = serve()
    pid = ranks_of(server)[1]["pid"]
    os.kill(pid, signal.SIGSTOP)
    harness.eventually(lambda: states(server) == ["running", "stopped"])
    assert f"pid {pid} (python3) is stopped" in refusal("suspend", server.pid)
    os.kill(pid, signal.SIGCONT)
    assert states(server) == ["running", "running"]


def test_a_frozen_rank(serve):
    server = serve(1)
    with frozen(ranks_of(server)[0]["pid"]):
        harness.eventually(lambda: states(server) == ["frozen"], timeout=10)
        assert "is frozen" in refusal("suspend", server.pid)


@pytest.mark.parametrize("place", ["lock", "staging", "checkpoint", "copy-out"])
def test_when_a_rank_fails_to_suspend_the_others_run_on(serve, store, place):
    server = serve(3, odd={"FAIL": place}, CKSCOPE_STORE="" if place == "staging" else store)
    line = refusal("suspend", server.pid)
    assert f"of pid {server.odd_pid} " in line and "every rank is as it was" in line
    assert server.ask("damage") == [[]] * 3
    assert not list(store.iterdir())


@pytest.mark.parametrize("how", ["restore", "restore --force", "copy-in", "unlock"])
def test_when_a_rank_fails_to_resume_the_others_are_suspended_again(serve, store, how):
    place, *options = how.split()
    server = serve(3, odd={"FAIL": place, "FAIL_TIMES": 1, "STATUS": 1}, CKSCOPE_STORE=store)
    act("suspend", server.pid)
    report = act("resume", server.pid, *options, status=1)
    assert stage_names(report)[-1] == "rollback"
    assert f"of pid {server.odd_pid} " in report["transitions"][0]["cause"]
    assert states(server) == ["checkpointed"] * 3 and len(list(store.iterdir())) == 3
    act("resume", server.pid)
    assert server.ask("damage") == [[]] * 3
    assert not list(store.iterdir())


def test_a_rank_that_moved_before_it_was_put_back_is_known_on_its_new_gpu(serve):
    env = {"CKSCOPE_REPLAY_DEVICES": 2}
    server = serve(odd={"FAIL": "restore", "STATUS": 1}, **env)
    act("suspend", server.pid, env=env)
    refusal("resume", server.pid, "--device-map", "0=1", env=env)
    places = {rank["pid"]: rank["gpu_memory"][0]["uuid"][-1] for rank in ranks_of(server)}
    assert places.pop(server.odd_pid) == "0" and list(places.values()) == ["1"]


def test_a_lock_that_times_out(serve):
    server = serve(odd={"LOCK_WAIT_MS": 60000})
    line = refusal("suspend", server.pid, "--timeout", "0.3 S")
    assert f"pid {server.odd_pid} " in line and "raise --timeout" in line
    assert states(server) == ["running", "running"]


@pytest.mark.parametrize("place", ["lock", "copy-out"])
def test_a_hung_rank_ends_in_a_timeout_and_each_ranks_state(serve, place):
    server = serve(odd={"HANG": place})
    (other,) = {rank["pid"] for rank in ranks_of(server)} - {server.odd_pid}
    line = refusal("suspend", server.pid, "--timeout", "1s")
    assert "did not end within" in line
    assert f"pid {server.odd_pid} is busy" in line and f"pid {other} is running" in line
    if place == "lock":
        assert "is busy" in refusal("resume", server.pid, "--timeout", "100ms")


def await_locking(rig):
    harness.eventually(lambda: len(list(rig.trace.iterdir())) == 3)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_puts_the_ranks_back(rig, serve, number):
    server = serve(CKSCOPE_REPLAY_LOCK_WAIT_MS=1500)
    with start("suspend", server.pid) as command:
        await_locking(rig)
        os.killpg(command.pid, number)
        assert "interrupted; every rank is as it was" in command.communicate()[1]
    assert command.returncode == -number
    assert states(server) == ["running", "running"]


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM, signal.SIGINT])
def test_of_repeated_signals_only_ctrl_c_ends_it_at_once(rig, serve, number):
    server = serve(CKSCOPE_REPLAY_LOCK_WAIT_MS=4000)
    with start("suspend", server.pid) as command:
        await_locking(rig)
        for _ in range(4):
            command.send_signal(number)
            time.sleep(0.2)
        said = command.communicate()[1]
    assert ("every rank is as it was" in said) == (number != signal.SIGINT)
    assert command.returncode == -number and server.ask("damage") == [[], []]


def test_a_command_that_is_killed_leaves_no_rank_locked(rig, serve):
    server = serve(CKSCOPE_REPLAY_LOCK_WAIT_MS=1500)
    with start("suspend", server.pid) as command:
        await_locking(rig)
        command.kill()
    assert server.ask("damage") == [[], []]


def test_a_lock_that_is_granted_after_the_timeout_is_undone(rig, serve):
    def has_given_up():
        transitions = harness.report(rig.trace)["transitions"]
        return [each["status"] for each in transitions] == ["failed"]

    server = serve(CKSCOPE_REPLAY_LOCK_WAIT_MS=2000)
    late = ranks_of(server)[0]["pid"]
    with start("suspend", server.pid, "--json", "--timeout", "3s") as command:
        # A full pipe holds the command in its report, so that it is there when the lock comes.
        output = os.open(f"/proc/{command.pid}/fd/1", os.O_WRONLY | os.O_NONBLOCK)
        os.write(output, b" " * (4 << 20))
        os.close(output)
        await_locking(rig)
        os.kill(late, signal.SIGSTOP)
        harness.eventually(has_given_up)
        os.kill(late, signal.SIGCONT)
        assert server.ask("damage") == [[], []]
        assert f"the lock of pid {late} (python3) did not end" in command.communicate()[1]
    assert states(server) == ["running", "running"]


def test_a_rank_that_dies(rig, serve):
    server = serve(odd={"LOCK_WAIT_MS": 60000})
    with start("suspend", server.pid) as command:
        await_locking(rig)
        os.kill(server.odd_pid, signal.SIGKILL)
        line = command.communicate()[1]
    assert f"pid {server.odd_pid} is gone" in line and states(server) == ["running"]


def test_two_commands_do_not_act_at_once(rig, serve):
    server = serve(CKSCOPE_REPLAY_LOCK_WAIT_MS=1500)
    with start("suspend", server.pid) as first:
        await_locking(rig)
        assert "another ckscope command" in refusal("resume", server.pid)
        first.communicate()
    assert first.returncode == 0
