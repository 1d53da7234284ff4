"""Stands before a plain registry, and does to each request what a test's rule says."""

import contextlib
import http.client
import http.server
import socket
import threading


class Request(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(OSError):
            if self.connection.recv(1, socket.MSG_PEEK) != b"\x16":  # TLS
                super().handle()

    def log_message(self, *_):
        pass

    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(self)
        self.answer(*self.server.rule(self) or self.forward())

    do_HEAD = do_POST = do_PUT = do_GET

    @property
    def gets_blob(self):
        return self.command == "GET" and "/blobs/" in self.path

    def forward(self, without=()):
        """The registry's status, headers and body."""
        headers = {name: value for name, value in self.headers.items() if name not in without}
        with contextlib.closing(http.client.HTTPConnection(self.server.behind)) as connection:
            connection.request(self.command, self.path, self.body, headers)
            answer = connection.getresponse()
            return answer.status, dict(answer.headers), answer.read()

    def answer(self, status, headers={}, body=b"", cut_at=None, then=lambda: None):
        """With `cut_at`, it calls `then` after so many bytes, and goes on only if that says so."""
        self.send_response_only(status)
        kept = {name: value for name, value in headers.items() if name != "Transfer-Encoding"}
        for name, value in {"Content-Length": len(body), **kept}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:cut_at])
        if cut_at is not None and then():
            self.wfile.write(body[cut_at:])
        elif cut_at is not None:
            self.close_connection = True


class Proxy(http.server.ThreadingHTTPServer):
    """`rule` gives the arguments of Request.answer, or None to let a request pass."""

    request_queue_size = 64

    def __init__(self, behind, port=0):
        super().__init__(("127.0.0.1", port), Request)
        self.behind, self.host = behind, f"127.0.0.1:{self.server_port}"
        self.rule, self.seen, self.ending = lambda request: None, [], threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.02]).start()

    def hang(self):
        self.ending.wait()

    def close(self):
        self.ending.set()
        self.shutdown()
        self.server_close()
