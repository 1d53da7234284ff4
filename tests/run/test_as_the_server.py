"""To whoever starts it, `run` is the server."""

import fcntl
import os
import pty
import select
import shutil
import signal
import socket
import subprocess
import termios
from pathlib import Path

import pytest

import harness
from workloads.container import Container
from workloads.folders import tmpfs_folder


def state_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except OSError:
        return "Z"


def test_the_first_start_leaves_a_snapshot_and_later_ones_restore_it(app):
    hooks = ["--warm-up", "--before-snapshot", "--after-restore"]
    flags = [word for hook in hooks for word in (hook, app.visit(f"/{hook[2:]}"))]
    flags += ["--per-replica", " SLOT, OTHER"]
    first = app.start("first", *flags, env={"SLOT": 1, "HOSTNAME": "a"})
    first.ask("/print")
    assert first.stop() == 7 and not first.ready_file.exists()
    assert first.said == [
        f"a first start, which makes a snapshot, since {app.snapshots} has no snapshot yet"
    ]
    assert first.log.read_text().endswith("out\nerr\n")
    variables = first.state["variables"]
    assert variables["NCCL_RAS_ENABLE"] == variables["TORCH_NCCL_ENABLE_MONITORING"] == "0"
    assert not Path("/dev/shm/scratch").exists()

    first.log.unlink()
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    pod = {"SLOT": 2, "HOSTNAME": "b", "KUBERNETES_SERVICE_HOST": "c", "DB_PORT": "tcp://d:1"}
    second = app.start("restored", *flags, env=pod, **pipes)
    assert second.state["birth"] == first.state["birth"]
    assert second.state["visits"] == ["/warm-up", "/before-snapshot", "/after-restore"]
    replica = second.state["replica"]
    assert replica["restored"] and replica["seed"] != first.state["replica"]["seed"]
    assert replica["variables"].items() >= {name: str(pod[name]) for name in pod}.items()

    os.write(second.process.stdin.fileno(), b"typed\n")
    assert second.ask("/read")["line"] == "typed"
    second.ask("/print")
    second.process.send_signal(signal.SIGUSR1)
    harness.eventually(lambda: "SIGUSR1" in second.ask()["visits"])
    with pytest.raises(OSError):
        second.ask("/exit/42")
    assert second.process.communicate() == (b"out\n", b"err\n")
    assert second.process.returncode == 42
    assert not first.log.exists()
    first.log.touch()

    third = app.start("restored", *flags)
    tree = third.descendants()
    third.process.kill()
    harness.eventually(lambda: all(state_of(pid) == "Z" for pid in tree))


def test_a_terminal(app):
    def take_terminal():
        os.setsid()
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)

    for kind in "first", "restored":
        keyboard, screen = pty.openpty()
        replica = app.start(kind, stdin=screen, stdout=screen, preexec_fn=take_terminal)
        os.write(keyboard, b"typed\n")
        assert replica.ask("/read")["line"] == "typed" and replica.ask("/print")["terminal"]
        shown = b""
        while b"out" not in shown and select.select([keyboard], [], [], harness.TIMEOUT)[0]:
            shown += os.read(keyboard, 100)
        assert shown == b"typed\r\nout\r\n"
        os.write(keyboard, b"\x03")
        assert replica.process.wait(harness.TIMEOUT) == -signal.SIGINT
        os.close(keyboard)
        os.close(screen)


def test_a_stop_and_systemds_notice_with_all_files_in_dev_shm(app):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd, tmpfs_folder(1 << 28) as shm:
        systemd.bind(f"\0{app.port}")
        systemd.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        app.folder = shutil.copytree(app.folder, shm / "app")
        app.snapshots = shm / "snapshots"
        app.once("first")
        replica = app.start("restored", env={"NOTIFY_SOCKET": f"@{app.port}"}, process_group=0)
        message, [(_, _, credentials)], _, _ = systemd.recvmsg(100, 100)
        assert message == b"READY=1\nSTATUS=restored\n"
        assert int.from_bytes(credentials[:4], "little") == replica.process.pid

        server = replica.descendants()[-1]
        replica.process.send_signal(signal.SIGTSTP)
        harness.eventually(lambda: state_of(server) == state_of(replica.process.pid) == "T")
        replica.process.send_signal(signal.SIGCONT)
        assert replica.ask()["birth"] == replica.state["birth"]
        replica.close()
        app.replicas.clear()


@pytest.mark.parametrize("ending, status", [("exit 3", 3), ("kill -ABRT $$", -signal.SIGABRT)])
def test_a_server_that_ends_in_its_start(app, ending, status):
    app.command = ["sh", "-c", f"ulimit -c 0; echo last words; {ending}"]
    replica = app.launch("--ready", "sleep 1000")
    assert replica.process.wait(harness.TIMEOUT) == status
    assert replica.log.read_text().endswith("last words\n") and len(replica.said) == 1
    assert not replica.ready_file.exists()


def test_a_signal_ends_it_at_any_step(app):
    app.wrap_criu('[ $1 != "$(cat stall)" ] || { touch stalled; sleep 100; }')
    for action in "dump", "restore":
        app.write("stall", action)
        (app.folder / "stalled").unlink(missing_ok=True)
        replica = app.launch(env={"ACTION": action})
        harness.eventually((app.folder / "stalled").exists)
        assert replica.stop() == -signal.SIGTERM
        assert not list(app.snapshots.glob("*.*/*/"))


def test_a_request_before_the_snapshot_is_told_of(app):
    flags = ["--warm-up", "touch warm; until [ -e visited ]; do sleep .01; done"]
    replica = app.launch(*flags)
    harness.eventually((app.folder / "warm").exists)
    with socket.create_connection(("127.0.0.1", app.port)):
        (app.folder / "visited").touch()
        assert replica.wait() == "first"
    assert "127.0.0.1 connected to the server before its snapshot" in replica.said[1]


def test_so_is_one_from_another_host_that_has_ended(app):
    with Container(app.folder) as pod, Container(app.folder) as user:
        pod.run("ip", "link", "add", "name", "a", "type", "veth", "peer", "name", "b")
        link = ["ip", "link", "set", "dev", "b", "netns", user.pid]
        harness.run("nsenter", f"--net=/proc/{pod.pid}/ns/net", *link)
        for host, name, address in (pod, "a", "192.0.2.1"), (user, "b", "192.0.2.2"):
            host.run(
                "sh", "-c", f"ip address add {address}/24 dev {name} && ip link set dev {name} up"
            )
        flags = ["--warm-up", "touch warm; until [ -e visited ]; do sleep .01; done"]
        replica = app.launch(*flags, env={"ADDRESS": "0.0.0.0"}, prefix=pod.command())
        harness.eventually((app.folder / "warm").exists)
        user.run("curl", "-sf", "--noproxy", "*", f"192.0.2.1:{app.port}/secret")
        (app.folder / "visited").touch()
        assert replica.wait() == "first"
    assert "192.0.2.2 connected to the server before its snapshot" in replica.said[1]


@pytest.mark.parametrize(
    "flags, cause",
    [
        (["--ready", "true"], "needs --snapshots"),
        (["--snapshots", "s"], "needs --ready"),
        (["--snapshots", "s", "--ready", "true", "--per-replica", "A=1"], "takes names alone"),
    ],
)
def test_bad_usage(folder, flags, cause):
    assert cause in harness.ckscope("run", *flags, "--", "true", status=2, cwd=folder).stderr
