"""Obstacles are named all at once and beforehand, and each remedy brings the server back."""

import json
import os
import shutil

import pytest

import harness
from cli.account import NOBODY
from control.pods import POWERLESS

RING = "libc.syscall(425, 4, ctypes.create_string_buffer(120))"
SEGMENT = """
    libc.shmat.restype = ctypes.c_void_p
    segment = libc.shmat(libc.shmget(0, 4096, 0o600), None, 0); ctypes.memmove(segment, b'v', 1)
"""


def comes_back(first, pod):
    assert first.obstacles("snapshot") == {}
    first.save()
    return pod().restore()


def test_all_are_named_at_once_and_nothing_is_touched(pod, folder):
    setup = f"""
        ring = {RING}; faults = libc.syscall(323 if os.uname().machine == 'x86_64' else 282, 0)
        os.mknod('loop', 0o60600, os.makedev(7, 0)); device = os.open('loop', os.O_PATH)
        assert min(ring, faults) > 0
    """
    first = pod().serve(setup, CKSCOPE_IO_URING=1)
    first.snapshot.mkdir()
    (first.snapshot / "mine").touch()
    before = sorted(folder.rglob("*"))
    shown = first.ckscope("snapshot", first.server, "--check", status=1)
    assert shown.stdout.count("\n") == 3 and "3 obstacles are in the way" in shown.stderr
    assert sorted(folder.rglob("*")) == before

    found = first.obstacles("snapshot")
    assert sorted(found) == ["device", "folder", "io_uring", "kernel_object"]
    assert "CKSCOPE_IO_URING=0" in found["io_uring"]
    assert not harness.report(folder / "spool")["operations"]
    first.do("[os.close(fd) for fd in (ring, faults, device)]")
    shutil.rmtree(first.snapshot)
    comes_back(first, pod)


def test_a_ring_that_the_preload_cannot_deny_gets_another_remedy(pod):
    setup = f"ring = int(os.environ.get('RING') or {RING})"
    inherit = (
        "os.set_inheritable(ring, True); os.environ.update(RING=str(ring), CKSCOPE_IO_URING='0')"
    )
    again = f"'RING' in os.environ or exec({inherit!r}) or os.execv(sys.executable, sys.orig_argv)"
    first = pod().serve(f"{setup}\n{again}", CKSCOPE_IO_URING=1)
    assert "in the library that uses it" in first.obstacles("snapshot")["io_uring"]
    first.do("os.close(ring)")
    comes_back(first, pod)


def test_system_v_memory_needs_a_namespace_of_its_own(pod):
    assert "unshare --ipc" in pod().serve(SEGMENT).obstacles("snapshot")["system_v_memory"]
    fresh = comes_back(pod().serve(SEGMENT, ("unshare", "--ipc")), pod)
    assert fresh.ask("ctypes.string_at(segment)") == "v"


def test_a_message_queue(pod):
    first = pod().serve("queue = libc.mq_open(b'/jobs', os.O_CREAT | os.O_RDWR, 0o600, None)")
    assert "message queue /jobs" in first.obstacles("snapshot")["kernel_object"]
    first.do("os.close(queue)")
    comes_back(first, pod)


def test_a_child_in_a_session_that_would_not_come_back(pod):
    line = '"$@" > >(exec cat)'
    first = pod().serve(prefix=("bash", "-c", f"setsid {line}; true", "bash"))
    first.server = first.ask("os.getpid()")
    cause = first.obstacles("snapshot")["session"]
    assert "(cat) is in a session" in cause
    first.do(f"os.kill({cause.split()[1]}, 9); os.wait(); os.dup2(2, 1)")
    comes_back(first, pod)
    shutil.rmtree(first.snapshot)
    comes_back(pod().serve(prefix=("bash", "-c", f"exec {line}", "bash")), pod)


def test_a_snapshot_that_the_servers_user_cannot_reach(pod, folder):
    (folder / "home").mkdir(0o700)
    os.chown(folder / "home", NOBODY, NOBODY)
    first = pod().serve(prefix=POWERLESS)
    first.snapshot = folder / "home/snapshot"
    assert f"cannot enter {folder}/home" in first.save().stderr
    assert "move the snapshot" in first.obstacles("restore")["folder"]
    first.snapshot.rename(folder / "snapshot")
    pod().restore()


def test_a_socket_that_criu_does_not_know(pod):
    first = pod().serve()
    if first.ask("run('odd = socket.socket(socket.AF_INET, socket.SOCK_STREAM, 262)')"):
        if first.ask("run('odd = socket.socket(socket.AF_VSOCK)')"):
            pytest.skip("this kernel has neither MPTCP nor vsock")
    assert "have it close that" in first.obstacles("snapshot")["socket"]
    first.do("odd.close()")
    comes_back(first, pod)


def test_a_process_that_holds_the_gpus_files_is_named(pod, folder):
    (folder / "dev/nvidia-demo").mkdir(parents=True)
    setup = """
        os.mknod('control', 0o20600, os.makedev(195, 255)); nvml = os.open('control', os.O_PATH)
        log = open('dev/nvidia-demo/log', 'w')
    """
    first = pod().serve(setup)
    child = first.ask("os.fork() or os.close(client.fileno()) or libc.pause()")
    assert f"pid {child} " in first.obstacles("snapshot")["gpu_file"]
    first.ask(f"os.kill({child}, 9), os.wait()")

    # Whether a rank keeps one shows only after its checkpoint.
    line = first.save(status=1).stderr
    assert f"pid {first.server} " in line and "nvmlShutdown first; every rank is as it was" in line
    first.do("os.close(nvml)")
    comes_back(first, pod)


@pytest.mark.parametrize(
    "kind, setup",
    [
        ("proc_file", "f = open('/proc/1/stat')"),
        ("lost_name", "f = open('a', 'w'); os.link('a', 'store/b'); os.unlink('a')"),
    ],
)
def test_a_file_that_would_not_come_back(pod, kind, setup):
    first = pod().serve(f"own = open('/proc/self/stat'); host = open('/proc/meminfo'); {setup}")
    assert list(first.obstacles("snapshot")) == [kind]
    first.do("f = open('store/b', 'a')")
    comes_back(first, pod)


@pytest.mark.parametrize(
    "opening, cause",
    [
        ("libc.syscall(430, b'tmpfs', 0)", "(anon anon_inode:[fscontext]) is of a kind that"),
        ("os.open('{terminal}', os.O_RDWR | os.O_NOCTTY)", "a terminal open besides"),
    ],
)
def test_what_only_criu_finds_gets_a_remedy_too(pod, opening, cause):
    ours, theirs = os.openpty()
    with open(ours), open(theirs):
        first = pod().serve(f"fd = {opening.format(terminal=os.ttyname(theirs))}")
        line = first.save(status=1).stderr
        assert cause in line and "have it close that" in line
        first.do("os.close(fd)")
        comes_back(first, pod)


def test_a_server_that_traces_with_lttng(pod):
    first = pod().serve(CKSCOPE_SPOOL="")
    assert "CKSCOPE_TRACE=0" in first.obstacles("snapshot")["lttng"]
    comes_back(pod().serve(CKSCOPE_SPOOL="", CKSCOPE_TRACE=0), pod)


def test_a_debugger(pod):
    first = pod().serve()
    seize = (
        f"import ctypes; c = ctypes.CDLL(None); c.ptrace(0x4206, {first.server}, 0, 0); c.pause()"
    )
    first.run("sh", "-c", 'setsid python3 -c "$0" >/dev/null 2>&1 & echo $! >debugger', seize)
    status = first.path(f"/proc/{first.server}/status")
    harness.eventually(lambda: "TracerPid:\t0" not in status.read_text())
    assert "end that" in first.obstacles("snapshot")["debugger"]
    first.kill(int((first.folder / "debugger").read_text()))
    comes_back(first, pod)


def test_a_server_with_mounts_of_its_own_is_saved_from_inside(pod, folder):
    """Its streams were opened outside them, as a service manager does."""
    first = pod().serve("", ("unshare", "--mount"))
    assert f"nsenter --all --target {first.server}" in first.obstacles("snapshot")["namespace"]
    inside = ("nsenter", "--all", "--target", first.server, harness.CKSCOPE)
    first.run(*inside, "snapshot", first.server, "--to", first.snapshot)
    assert pod().restore().ask("print('again', flush=True), sys.stdin.read()") == [None, ""]
    assert (folder / "log").read_text() == "again\n"


def test_a_server_with_users_of_its_own_is_refused(pod):
    with pod().serve("", ("unshare", "--map-root-user")) as first:
        assert "start it outside" in first.obstacles("snapshot")["namespace"]
    comes_back(pod().serve(), pod)


def test_a_containers_first_process_is_refused_and_its_child_is_not(pod):
    first = pod().serve()
    first.server, child = 1, first.server
    assert "under an init" in first.obstacles("snapshot")["first_process"]
    first.server = child
    comes_back(first, pod)


def test_a_server_in_a_session_outside_the_container(pod):
    first = pod()
    settings = [f"{name}={value}" for name, value in first.settings().items()]
    first.run("sh", "-c", '"$@" </dev/null >log 2>&1 &', "sh", "env", *settings, *first.program())
    first.server = first.await_server().ask("os.getpid()")
    assert "start it with setsid" in first.obstacles("snapshot")["session"]
    comes_back(pod().serve(), pod)


def test_a_command_from_within_the_server(pod):
    first = pod().serve("import subprocess")
    command = f"[{str(harness.CKSCOPE)!r}, 'snapshot', str(os.getpid()), '--check']"
    shown = first.ask(f"subprocess.run({command}, capture_output=True).stdout")
    assert "run it from another shell" in shown
    comes_back(first, pod)


def test_without_root_nothing_is_touched(pod, folder):
    first = pod().serve("", POWERLESS)
    words = ("snapshot", first.server, "--to", first.snapshot)
    assert "run ckscope as root" in first.run(*POWERLESS, harness.CKSCOPE, *words, status=1).stderr
    assert not harness.report(folder / "spool")["operations"]
    first.save()
    line = first.run(*POWERLESS, harness.CKSCOPE, "restore", first.snapshot, status=1).stderr
    assert "run ckscope as root" in line
    first.restore()


def test_another_users_server_needs_a_capability(pod):
    first = pod().serve()
    first.do(f"os.setgid({NOBODY})")
    lacking = ("setpriv", "--bounding-set=-sys_resource", harness.CKSCOPE)
    assert (
        "CAP_SYS_RESOURCE"
        in first.run(*lacking, "snapshot", first.server, "--check", status=1).stdout
    )
    first.do("os.setgid(0)")
    comes_back(first, pod)


def test_too_few_fds_for_the_servers_files(pod):
    first = pod().serve("files = [open(f'/tmp/{n}', 'w') for n in range(100)]")
    few = ("prlimit", "--nofile=60", harness.CKSCOPE)
    assert "ulimit -Hn" in first.run(*few, "snapshot", first.server, "--check", status=1).stdout
    comes_back(first, pod)


def test_what_cannot_be_carried(pod, folder):
    first = pod().serve()
    assert "below it" in first.obstacles("snapshot", "--carry", folder)["carry"]
    assert "No such file" in first.obstacles("snapshot", "--carry", "absent")["carry"]
    first.save("--carry", "log")
    pod().restore()


@pytest.mark.parametrize(
    "part", [".", "manifest.json", "images", "images/files.img", "memory/0.store"]
)
@pytest.mark.parametrize("change", ["chown 1234", "chmod o+w"])
def test_a_snapshot_that_another_user_can_write_is_refused(pod, part, change):
    first = pod().serve()
    first.save()
    harness.run(*change.split(), first.snapshot / part)
    assert os.path.normpath(first.snapshot / part) in first.obstacles("restore")["trust"]
    if part == ".":
        pod().restore("--force")
    harness.run("sh", "-c", 'chown -R root: "$0" && chmod -R go-w "$0"', first.snapshot)
    assert first.obstacles("restore") == {}


def test_a_restore_names_all_at_once(pod, folder):
    (folder / "weights").write_text("weights")
    first = pod().serve("f = open('weights')")
    first.save("--leave-running")
    (folder / "weights").write_text("WEIGHTS")
    manifest = first.snapshot / "manifest.json"
    good = json.loads(manifest.read_text())
    assert "--cpu-cap=fpu,ins" in good["criu_options"] and good["cpu_features"]
    assert (first.snapshot / "images/cpuinfo.img").exists()
    other_host = {"cpu_features": ["avx1024"], "driver": "575.57.08-replay"}
    manifest.write_text(json.dumps({**good, **other_host}))
    found = first.obstacles("restore")
    assert sorted(found) == ["changed", "cpu", "driver", "pid", "port"]
    assert "this CPU lacks avx1024," in found["cpu"]

    manifest.write_text(json.dumps(good))
    (folder / "weights").write_text("weights")
    first.stop()
    assert first.ckscope("restore", first.snapshot, "--check").stdout == "Nothing is in the way.\n"
    first.restore()


def test_hundreds_of_one_kind_fit_a_screen(pod, folder):
    (folder / "lib").mkdir()
    for number in range(30):
        (folder / f"lib/{number}").touch()
    first = pod().serve("files = [open(f'lib/{n}') for n in range(30)]")
    first.save()
    shutil.rmtree(folder / "lib")
    lines = first.ckscope("restore", first.snapshot, status=1).stderr.splitlines()
    assert len(lines) == 9 and "22 more" in lines[-1]
    listed = first.ckscope("restore", first.snapshot, "--check", "--json", status=1).stdout
    assert len(json.loads(listed)["obstacles"]) == 30
