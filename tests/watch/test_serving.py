"""The port, the textfile and the options."""

import contextlib
import os
import select
import socket
import urllib.error
import urllib.parse

import pytest

from harness import ckscope, eventually
from watch.writers import Writer
from workloads.watch import Metrics, Watch, get


def sockets(watcher):
    fds = f"/proc/{watcher.process.pid}/fd"
    links = []
    for fd in os.listdir(fds):
        with contextlib.suppress(FileNotFoundError):
            links += [os.readlink(f"{fds}/{fd}")] if int(fd) > 2 else []
    return [link for link in links if link.startswith("socket:")]


@pytest.mark.parametrize("address", ["0", ":0", " LocalHost:0 ", "http://127.0.0.1:0/metrics"])
def test_without_an_address_it_listens_on_loopback(spool, tmp_path, address):
    with contextlib.closing(Watch(spool, tmp_path / "log", "--listen", address)) as watcher:
        assert watcher.url.startswith("http://127.0.0.1:")
        assert watcher.metrics().total("spool_readable") == 1


def test_the_default_is_loopback(spool, tmp_path):
    watcher = Watch(spool, tmp_path / "log")
    eventually(lambda: watcher.said().endswith("\n"))
    if "already in use" in watcher.said():
        pytest.skip("something else has the default port")
    watcher.close()
    assert watcher.said() == "ckscope: serving http://127.0.0.1:9477/metrics\n"


def test_a_silent_client_and_a_wrong_path_stop_nothing(watch, spool):
    watcher = watch(spool)
    with socket.create_connection(("127.0.0.1", urllib.parse.urlsplit(watcher.url).port)) as idle:
        idle.sendall(b"GET /met")
        with pytest.raises(urllib.error.HTTPError, match="404"):
            get(watcher.url + "/more")
        Writer(spool).write()
        watcher.until(lambda metrics: metrics.operations() == 4)


def test_slow_clients_give_way_to_a_scrape(watch, spool):
    watcher = watch(spool)
    address = "127.0.0.1", urllib.parse.urlsplit(watcher.url).port
    with contextlib.ExitStack() as stack:
        slow = [stack.enter_context(socket.create_connection(address)) for _ in range(300)]
        scrape = stack.enter_context(socket.create_connection(address))

        def send_to_all(text):
            for client in slow:
                with contextlib.suppress(ConnectionError):
                    client.send(text)

        send_to_all(b"GET /metrics HTTP/1.1\r\nX: ")
        scrape.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        eventually(lambda: send_to_all(b"a") or select.select([scrape], [], [], 0.5)[0])
        assert b" 200 OK" in scrape.recv(100)


def test_a_port_in_use_is_refused_before_anything_is_deleted(watch, spool):
    writer = Writer(spool).write()
    port = urllib.parse.urlsplit(watch(spool).url).port
    done = ckscope("watch", spool, "--listen", port, "--keep", "1K", status=1)
    assert "already in use" in done.stderr and "--listen" in done.stderr
    assert writer.path.exists()


def test_the_textfile_is_replaced_whole_and_opens_no_port(spool, tmp_path):
    (tmp_path / "out").mkdir()
    path = tmp_path / "out/ckscope.prom"
    with contextlib.closing(Watch(spool, tmp_path / "log", "--textfile", path)) as watcher:
        watcher.wait_to_say("writing")
        assert not sockets(watcher)
        with path.open() as opened_before:
            Writer(spool).write()
            eventually(lambda: Metrics(path.read_text()).operations() == 4)
            before = Metrics(opened_before.read())
        assert (before.operations(), before.total("spool_readable")) == (0, 1)

        away = path.parent.rename(tmp_path / "away")
        Writer(spool).write()
        watcher.wait_to_say("cannot write")
        away.rename(path.parent)
        eventually(lambda: Metrics(path.read_text()).operations() == 8)
    assert path in path.parent.iterdir()


@pytest.mark.parametrize(
    "options, status, words",
    [
        (["--keep", "500"], 2, "with its unit"),
        (["--keep", "2048"], 2, "with its unit"),
        (["--keep", "0G"], 2, "with its unit"),
        (["--keep", "lots"], 2, "with its unit"),
        (["--listen", "127.0.0.1"], 2, "ADDRESS:PORT"),
        (["--listen", "127.0.0.1:70000"], 2, "ADDRESS:PORT"),
        (["--hung-after", "soon"], 2, "--hung-after"),
        (["--textfile", "."], 2, "plain file"),
        (["--textfile", "1-0.spool"], 2, "plain file"),
        (["--textfile", "missing/ckscope.prom"], 1, "cannot write"),
    ],
)
def test_a_bad_option_gets_one_line(spool, options, status, words):
    (line,) = ckscope("watch", spool, *options, status=status, cwd=spool).stderr.splitlines()
    assert words in line


def test_what_cannot_be_a_spool_is_refused(spool):
    for path in (Writer(spool).write().path, spool / "far/too/deep"):
        assert "CKSCOPE_SPOOL" in ckscope("watch", path, "--listen", 0, status=1).stderr
