"""Puts a program behind HTTP on the loopback: GET /load/64 asks it `load 64`."""

import http.server
import json
import subprocess
import sys
import threading
import urllib.request
from typing import Any

from .serving import serve


def get(port: int, *words: object, timeout: float = 60) -> Any:
    url = "/".join([f"http://127.0.0.1:{port}", *map(str, words)])
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with without_proxy.open(url, timeout=timeout) as answer:
        return json.load(answer)


def ready_command(port: int, word: str) -> str:
    """For --ready, on a host without curl."""
    request = f'printf "GET /{word} HTTP/1.0\\r\\n\\r\\n" >&3'
    return (
        f"bash -c 'exec 3<>/dev/tcp/127.0.0.1/{port} && {request} && [[ $(<&3 cat) = *200\\ OK* ]]'"
    )


def main(*command: str) -> None:
    program = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert program.stdin and program.stdout
    requests, replies = program.stdin, program.stdout
    replies.readline()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            requests.write(self.path.replace("/", " ").encode() + b"\n")
            requests.flush()
            answer = replies.readline()
            self.send_response_only(200 if answer else 500)
            self.end_headers()
            self.wfile.write(answer)

    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    serve({"port": lambda: server.server_port})
    program.communicate()


if __name__ == "__main__":
    main(*sys.argv[1:])
