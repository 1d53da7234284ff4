"""Standard streams, connections and listeners, in a restore on what is in effect another host."""

import contextlib
import os
import socket
import stat
import subprocess
import threading

import pytest

import harness
from control.pods import wrap_criu
from workloads.inference import Inference
from workloads.program import python

PAIR = """
    listener = socket.create_server(({!r}, 29500), family=socket.AF_INET{})
    rank, store = socket.create_connection(listener.getsockname()[:2]), listener.accept()[0]
"""
ECHO = "rank.send(b'?'), store.send(store.recv(1)), rank.recv(1)"


def with_addresses(pod, *addresses):
    """Each is ADDRESS or ADDRESS@INTERFACE."""
    made = pod()
    for each in addresses:
        address, _, name = each.partition("@")
        name = name or "eth0"
        script = f"ip link add {name} type bridge; ip link set {name} up"
        made.run(
            "sh", "-c", f"{script}; ip address add {address} dev {name} {'nodad' * (':' in each)}"
        )
    return made


@contextlib.contextmanager
def outlet(pod, kind):
    """An fd that leads out of the server. A socket is of its network, as journald's is."""
    if kind == "socket":
        with pod.socket(socket.AF_UNIX) as listener, pod.socket(socket.AF_UNIX) as end:
            listener.bind("\0journal")
            listener.listen()
            end.connect("\0journal")
            with listener.accept()[0]:
                yield end.fileno()
    else:
        ours, end = os.pipe() if kind == "pipe" else os.openpty()
        with open(ours), open(end, "w"):
            yield end


@pytest.mark.parametrize("kind", ["pipe", "socket", "terminal"])
def test_standard_streams_become_the_restoring_commands(pod, folder, kind):
    first = pod()
    command = ["setsid", "-f", "env", *(f"{k}={v}" for k, v in first.settings().items())]
    with outlet(first, kind) as end:
        program = first.command(*command, *first.program("copy = os.dup(1)"))
        subprocess.run(program, stdout=end, stderr=end, stdin=subprocess.DEVNULL, check=True)
        first.server = first.await_server().ask("os.getpid()")
        first.save()

    fresh, (reader, writer) = pod(), os.pipe()
    with open(folder / "errors", "w") as errors, open(reader) as output:
        restore = fresh.command(harness.CKSCOPE, "restore", fresh.snapshot)
        subprocess.run(restore, stdout=writer, stderr=errors, check=True)
        os.close(writer)
        fresh.ask("os.write(1, b'out '), os.write(copy, b'copy'), os.write(2, b'error')")
        fresh.close()
        assert output.read().endswith("out copy")
    assert (folder / "errors").read_text() == "error"


def test_a_stream_that_is_polled_needs_a_pipe(pod):
    first = pod()
    command = ["setsid", "-f", "env", *(f"{k}={v}" for k, v in first.settings().items())]
    first.run("sh", "-c", "echo 300 >/proc/sys/kernel/ns_last_pid")
    setup = "import select; poller = select.epoll(); poller.register(0)"
    with outlet(first, "pipe") as end:
        program = first.command(*command, *first.program(setup))
        subprocess.run(program, stdin=end, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        first.server = first.await_server().ask("os.getpid()")
        first.save()
    fresh = pod()
    line = fresh.run("sh", "-c", f"{harness.CKSCOPE} restore snapshot </dev/null", status=1).stderr
    assert "give this command a pipe" in line
    fresh.run("sh", "-c", f"true | {harness.CKSCOPE} restore snapshot")
    assert fresh.ask("gpu.damage()") == []


def test_only_the_roots_input_is_the_restoring_commands(pod, folder):
    setup = """
        import subprocess
        child = subprocess.Popen(['sleep', 'inf'], stdin=subprocess.PIPE); child.stdin.close()
    """
    pod().serve(setup, ("bash", "-c", 'exec "$@" < <(:)', "bash")).save()
    (folder / "input").write_text("typed")
    with open(folder / "input") as typed:
        fresh = pod().restore(stdin=typed)
    assert fresh.ask("os.readlink(f'/proc/{child.pid}/fd/0')").startswith("pipe:")
    assert fresh.ask("input()") == "typed"


@pytest.mark.parametrize("address, family", [("127.0.0.1", ""), ("::1", "6")])
def test_a_connection_within_the_tree_works_every_time(pod, address, family):
    same = pod().serve(PAIR.format(address, family) + "    rank.send(b'queued')")
    same.save()
    for each in same, same, same, pod():
        assert each.restore().ask("store.recv(9)") == "queued"
        assert each.ask(ECHO) == [1, 1, "?"]
        each.stop()


def test_what_a_worker_said_before_it_closed_is_read(pod):
    pod().serve(PAIR.format("127.0.0.1", "") + "    store.send(b'result'); store.close()").save()
    assert pod().restore().ask("rank.recv(9), rank.recv(9)") == ["result", ""]


def test_a_connection_that_the_tree_has_yet_to_accept_is_waited_for(pod):
    setup = """
        listener = socket.create_server(('', 29500))
        rank = socket.create_connection(('127.0.0.1', 29500))
    """
    first = pod().serve(setup)
    assert "try again when it is idle" in first.save(status=1).stderr
    first.do("store = listener.accept()[0]")
    first.save()
    assert pod().restore().ask(ECHO) == [1, 1, "?"]


@pytest.mark.parametrize("how", ["os.unlink('api.sock')", "own.close()"])
def test_a_path_that_the_server_has_given_up_is_left_to_its_new_owner(pod, folder, how):
    setup = f"""
        own = socket.socket(socket.AF_UNIX); own.bind('api.sock'); own.listen()
        rank = socket.socket(socket.AF_UNIX); rank.connect('api.sock'); store = own.accept()[0]
        {how}
    """
    pod().serve(setup).save()
    (folder / "api.sock").unlink(missing_ok=True)
    os.mknod(folder / "api.sock", stat.S_IFSOCK)
    assert pod().restore().ask(ECHO) == [1, 1, "?"]
    assert (folder / "api.sock").is_socket()


@pytest.mark.parametrize("old", ["/tmp/a", "a"])
def test_a_socket_that_was_renamed_is_refused(pod, old):
    first = pod().serve(f"own = socket.socket(socket.AF_UNIX); own.bind({old!r})")
    first.do(f"os.rename({old!r}, {old + '.new'!r})")
    assert "under its final one" in first.save(status=1).stderr
    first.do("own = socket.socket(socket.AF_UNIX); own.bind('/tmp/c')")
    first.save()
    pod().restore()


def test_a_connection_within_the_tree_that_is_full_loses_nothing(pod):
    setup = PAIR.format("127.0.0.1", "") + (
        "    rank.setblocking(False); sent = 0\n"
        "    try:\n        while True: sent += rank.send(bytes(4096))\n"
        "    except BlockingIOError: store.settimeout(30)"
    )
    pod().serve(setup).save()
    assert pod().restore().ask("len(store.makefile('rb').read(sent)) - sent") == 0


@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_UNIX])
@pytest.mark.parametrize("leaves_running", [False, True])
def test_a_connection_to_the_outside_is_closed_in_the_snapshot_alone(pod, family, leaves_running):
    address = ("127.0.0.1", 9000) if family == socket.AF_INET else "\0outside"
    first = pod()
    with first.socket(family) as listener:
        listener.bind(address)
        listener.listen()
        first.serve(f"out = socket.socket({int(family)}); out.connect({address!r})")
        with listener.accept()[0] as peer:
            peer.settimeout(30)
            first.save(*["--leave-running"] * leaves_running)
            if leaves_running:
                peer.send(b"still")
                assert first.ask("out.recv(9)") == "still"
            else:
                with contextlib.suppress(ConnectionResetError):
                    assert peer.recv(1) == b""
    assert pod().restore().ask("out.recv(9)") == ""


def test_health_probes_do_not_stop_a_snapshot(pod):
    address = ("127.0.0.1", 9000)
    setup = f"""
        health = socket.create_server({address!r})
        def answer():
            while True:
                with health.accept()[0] as client: client.recv(1)
        threading.Thread(target=answer).start()
    """
    first, over = pod().serve(setup), threading.Event()

    def probe():
        while not over.wait(0.005):
            with first.socket() as client, contextlib.suppress(OSError):
                client.settimeout(1)
                client.connect(address)
                over.wait(0.02)

    prober = threading.Thread(target=probe)
    prober.start()
    try:
        first.save()
    finally:
        over.set()
        prober.join()
    pod().restore()


def test_a_unix_client_that_comes_as_criu_starts_costs_another_try(pod, folder):
    setup = """
        health = socket.socket(socket.AF_UNIX); health.bind('health'); health.listen(); held = []
        def greet(): held.append(health.accept()[0]); held[0].send(b'.')
        threading.Thread(target=greet).start()
    """
    client = "import os, socket; s = socket.socket(socket.AF_UNIX); s.connect('health'); s.recv(1)"
    waits = f'/usr/bin/python3 -c "{client}; os.fork() or os.closerange(4, 99) or s.recv(1)"'
    once = f"[ -e tries ] || {waits} 3>&- >/dev/null 2>&1; echo >>tries"
    pod().serve(setup).save(env=wrap_criu(folder, once))
    assert (folder / "tries").read_text() == "\n\n"
    assert pod().restore().ask("held[0].recv(1)") == ""


def test_datagrams_to_the_outside_do_not_need_their_peer(pod):
    first = with_addresses(pod, "10.0.0.5/24")
    with first.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as syslog:
        syslog.bind("\0syslog")
        setup = """
            log = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM); log.connect('\\0syslog')
            statistics = socket.socket(type=socket.SOCK_DGRAM); statistics.connect(('10.0.0.9', 1))
        """
        first.serve(setup).save()
    assert pod().restore().ask("log.send(b'x')") == "OSError"
    moved = with_addresses(pod, "10.0.0.6/24", "10.0.0.7/24").restore()
    assert moved.ask("statistics.getpeername()") == ["10.0.0.9", 1]


@pytest.mark.parametrize(
    "then, now, heir",
    [
        (["10.0.0.5"], ["10.0.3.7@other"], "10.0.3.7"),
        (["10.0.0.5", "10.1.0.5@ib0"], ["10.1.0.7@ib0", "10.0.0.7"], "10.0.0.7"),
        (["10.0.0.5", "172.17.0.1@docker0"], ["172.17.0.1@docker0", "10.0.0.7@ens1"], "10.0.0.7"),
        (["10.0.0.5"], ["10.0.0.7", "10.0.0.5@other"], "10.0.0.5"),
        (["fd00::5"], ["10.0.0.7", "fd00::7"], "fd00::7"),
        (["10.0.0.5"], ["10.0.0.7", "10.0.0.8"], None),
        (["10.0.0.5"], ["192.0.2.7"], None),
        (["10.1.0.5@ib0", "10.0.0.5"], ["10.0.0.7"], None),
    ],
)
def test_a_listener_moves_where_that_is_beyond_doubt(pod, then, now, heir):
    old = then[0].partition("@")[0]
    with_addresses(pod, *then).serve(PAIR.format(old, "6" * (":" in old))).save()
    fresh, options = with_addresses(pod, *now), []
    if not heir:
        assert f"--address-map {old}=NEW" in fresh.obstacles("restore")["address"]
        heir = now[0]
        options = ["--address-map", f" {old} = {heir}"]
    assert fresh.restore(*options).ask("listener.getsockname()[0]") == heir
    assert fresh.ask(ECHO) == [1, 1, "?"]


@pytest.mark.parametrize(
    "text, cause",
    [
        ("10.0.0.5=0.0.0.0", "more of the network"),
        ("127.0.0.1=10.0.0.5", "more of the network"),
        ("[fd00::5]=[::]", "more of the network"),
        ("10.0.0.5=fd00::5", "write OLD=NEW"),
        ("10.0.0.5", "write OLD=NEW"),
    ],
)
def test_an_address_map_never_widens(folder, text, cause):
    assert cause in harness.ckscope("restore", folder, "--address-map", text, status=2).stderr


def test_a_network_that_will_not_do(pod):
    setup = "named = socket.socket(socket.AF_UNIX); named.bind('\\0named'); named.listen()"
    pod().serve(setup).save()
    fresh = pod()
    fresh.run("ip", "address", "flush", "dev", "lo")
    fresh.run("sh", "-c", "ip link set lo down; ip link add e type bridge; ip a add 10.0.0.1 dev e")
    assert "run 'ip link set lo up'" in fresh.obstacles("restore")["address"]
    fresh.run("ip", "link", "set", "lo", "up")
    for family, address in (socket.AF_UNIX, "\0named"), (socket.AF_INET, ("0.0.0.0", 8000)):
        with fresh.socket(family) as stranger:
            stranger.bind(address)
            stranger.listen()
            assert "is in use; end the process" in fresh.obstacles("restore")["port"]
    fresh.restore()


def test_a_socket_file_is_not_taken_from_a_server_that_lives(pod, folder):
    setup = "own = socket.socket(socket.AF_UNIX); own.bind('api.sock'); own.listen()"
    pod().serve(setup).save()
    living, other = pod().restore(), pod()
    assert "api.sock is the server's own" in other.obstacles("restore")["in_use"]
    living.close()
    other.restore()


def engine(pod, port):
    server = Inference(" ".join(map(str, python("workloads.engine_server", "{port}"))), "m", port)
    pid = server.start(pod, pod.settings())
    assert server.first_answer(pod, lambda: pod.is_running(pid)) == "Hello there: ([], 0)"
    return server


@pytest.mark.skipif(harness.SANITIZED, reason="ASan's shadow overflows CRIU's bitmap of a parent")
def test_a_server_of_uvloop_zeromq_and_multiprocessing_comes_back_anywhere(pod):
    same = pod()
    server = engine(same, 8000)
    assert same.obstacles("snapshot") == {}
    same.save()
    for each in same, pod(), pod():
        each.ckscope("restore", each.snapshot)
        assert [server.ask(each), server.ask(each)] == ["Hello there: ([], 0)"] * 2


def test_two_snapshots_that_want_the_drivers_one_name_share_a_network(pod, folder):
    setup = """
        drivers = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        drivers.bind('\\0cuda-uvmfd-4026531836-301'); drivers.listen()
    """
    pod().serve(setup).save()
    fresh = pod()
    with fresh.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as other_server:
        other_server.bind("\0cuda-uvmfd-4026531836-301")
        other_server.listen()
        assert fresh.restore().ask("drivers.getsockname()").startswith("\0cuda-uvmfd-")
