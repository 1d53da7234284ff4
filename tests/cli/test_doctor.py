import os
import re
import shutil
import signal

import pytest

import harness
from workloads.troubles import doctors_lines


@pytest.fixture
def doctor(user, built):
    """Runs the doctor on the stand-in driver, and returns {topic: "grade: text"}."""
    nvml = shutil.copytree(harness.TEST_PROGRAMS / "fake-nvml", user.home / "nvml")
    (user.home / "path/lttng-sessiond").unlink()  # a session takes a second

    def run(*arguments, status=0, driver=built.replay, **env):
        env = {"LD_LIBRARY_PATH": f"{driver}:{nvml}", "FAKE_PERSISTENT": 2, **env}
        output = user.run(built.ckscope, "doctor", *arguments, env=env, status=status).stdout
        return doctors_lines(output)

    return run


@pytest.fixture
def target(user, built):
    def start(**env):
        process = user.start(*built.workload, env=env)
        assert int(process.stdout.readline()) == process.pid
        return process

    return start


def test_a_healthy_machine(doctor, user):
    (user.home / "path/lttng-sessiond").symlink_to(shutil.which("lttng-sessiond"))
    found = doctor(FAKE_MEMORY=1000000)
    assert found["driver"] == "ok: 580.178.04-replay, CUDA 13.0"
    assert found["cards"] == "ok: 2 x Fake card 0, 1.00 MB"
    for topic in ("checkpoint API", "persistence", "LTTng", "memory limit", "CRIU"):
        assert found[topic].startswith("ok")
    assert "huge pages" in found and not user.leftovers()


def test_warnings_do_not_fail(doctor):
    found = doctor(FAKE_PERSISTENT=1, FAKE_MEMORY=10**15)
    assert re.match("warning: off on 1 of 2.*nvidia-smi -pm 1", found["persistence"])
    assert re.match("warning: .*a full card needs", found["memory limit"])
    assert re.match("warning: .*install lttng-tools", found["LTTng"])


def test_an_old_driver(doctor, user):
    old = shutil.copytree(harness.TEST_PROGRAMS / "old-driver", user.home / "old", symlinks=True)
    assert re.match("problem: .*driver 570", doctor(driver=old, status=1)["checkpoint API"])


def test_no_card(doctor):
    assert "CUDA_ERROR_NO_DEVICE" in doctor(CKSCOPE_REPLAY_DEVICES=0, status=1)["driver"]


def test_a_driver_that_does_not_load(doctor, user):
    (user.home / "libcuda.so.1").write_text("not a library")
    assert doctor(driver=user.home, status=1)["driver"].startswith("problem: libcuda.so.1 does not")


def test_criu_step_by_step(doctor, user):
    def verdict():
        return doctor(CRIU_LIBS_DIR=user.home)["CRIU"]

    user.add_program("criu", "echo Version: 3.17.1")
    assert verdict().startswith("warning: 3.17.1 cannot dump")
    user.add_program("criu", "echo Version: 4.2")
    assert "plugin was not found" in verdict()
    (user.home / "cuda_plugin.so").touch()
    assert "needs cuda-checkpoint" in verdict()
    user.add_program("cuda-checkpoint", "")
    assert verdict().startswith("ok: 4.2")


def test_a_check_that_hangs_is_unknown(doctor, user):
    user.add_program("criu", "exec sleep 1000")
    assert doctor()["CRIU"].startswith("unknown: the check failed, or did not end")
    harness.eventually(lambda: not user.processes())


def test_only_the_folder_that_criu_looks_in_counts(doctor, user):
    usage = "  -L|--libdir           path to a plugin directory (by default /built/in/)"
    user.add_program("criu", f"echo Version: 4.2; echo '{usage}'")
    assert "not found in /built/in/" in doctor()["CRIU"]
    assert "not found in /chosen" in doctor(CRIU_LIBS_DIR="/chosen")["CRIU"]
    configuration = user.home / "criu.conf"
    configuration.write_text('libdir /first\n libdir "/con figured"\n# libdir /old\n')
    found = doctor(CRIU_LIBS_DIR="/chosen", CRIU_CONFIG_FILE=configuration)
    assert "not found in /con figured" in found["CRIU"]


def test_a_launcher_that_has_replaced_ld_preload(doctor, target):
    process = target(CKSCOPE_SPOOL="/tmp", LD_PRELOAD="libutil.so.1")
    assert "a launcher has replaced LD_PRELOAD" in doctor("--pid", process.pid, status=1)["preload"]


def test_a_process_without_the_preload(doctor, target):
    found = doctor("--pid", target().pid, status=1)
    assert found["preload"].startswith("problem: not loaded")
    assert found["state"] == "ok: running"


@pytest.mark.parametrize(
    "settings, sink",
    [
        ({}, "ok: LTTng, to be loaded"),
        ({"CKSCOPE_SPOOL": "/tmp"}, "ok: the spool, in /tmp"),
        ({"CKSCOPE_SPOOL": "/proc/absent"}, "warning: the spool, but /proc/absent does not exist"),
        ({"CKSCOPE_SPOOL": "/usr"}, "warning: the spool, but no file can be made in /usr"),
        ({"CKSCOPE_TRACE": "off"}, "warning: none"),
    ],
)
def test_the_sink(doctor, target, built, settings, sink):
    process = target(LD_PRELOAD=built.root / "lib/libckscope.so", **settings)
    assert doctor("--pid", process.pid)["sink"].startswith(sink)


def test_a_checkpointed_process(doctor, target, user, built):
    pid = target().pid
    user.run(built.replay / "cuda-checkpoint", "--toggle", "--pid", pid)
    assert doctor("--pid", pid, status=1)["state"] == "ok: checkpointed"


@pytest.mark.parametrize("place", ["checkpoint", "copy-out"])
def test_a_hung_process_does_not_hang_the_doctor(doctor, target, place):
    process = target(CKSCOPE_REPLAY_HANG=place)
    process.stdin.write("\n")
    harness.eventually(
        lambda: doctor("--pid", process.pid, status=1)["state"].startswith("warning: hung")
    )


def test_a_stopped_process_is_not_asked(doctor, target, user):
    pid = target().pid
    os.kill(pid, signal.SIGSTOP)
    assert "the process is stopped" in doctor("--pid", pid, status=1)["state"]
    assert user.processes() == [pid]


@pytest.mark.parametrize("pid, status", [("x", 2), ("0", 2), ("1 2", 2), ("2147483647", 1)])
def test_a_bad_pid(pid, status):
    done = harness.ckscope("doctor", "--pid", pid, status=status)
    assert not done.stdout and done.stderr.count("\n") == 1 and pid in done.stderr
