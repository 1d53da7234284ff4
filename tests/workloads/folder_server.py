"""
PORT: an HTTP server that starts from the files of its working folder, as one does from a model's.
Each answer tells what it has of them, and `birth` tells one start of the command from another.
"""

import http.server
import importlib
import json
import os
import signal
import sys
import tempfile
import uuid
from pathlib import Path

from .memory_server import Memory

sys.dont_write_bytecode = False
sys.path.append("packages")

memory = Memory(1)
scratch = [Path(tempfile.gettempdir(), "scratch"), Path("/dev/shm/scratch")]
state = {
    "birth": str(uuid.uuid4()),
    "weights": Path(json.loads(Path("settings.json").read_text())["weights"]).read_text(),
    "shards": sorted(path.read_text() for path in Path("model").glob("*.shard")),
    "version": importlib.import_module("engine").VERSION,
    "variables": dict(os.environ),
    "visits": [],
}
for path in scratch:
    path.write_text(state["birth"])
if "HOLD" in os.environ:
    held = open(os.environ["HOLD"], "ab")


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path.startswith("/exit/"):
            os._exit(int(self.path[6:]))
        if self.path == "/print":
            print("out", flush=True)
            print("err", file=sys.stderr, flush=True)
        if self.path != "/health":
            state["visits"].append(self.path)
        now = {
            "damage": memory.damage(),
            "scratch": [path.read_text() for path in scratch],
            "replica": json.loads(Path(os.environ["CKSCOPE_REPLICA"]).read_text()),
            "terminal": os.isatty(1),
            "line": input() if self.path == "/read" else None,
        }
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({**state, **now}).encode())

    def log_message(self, *_):
        pass


class Server(http.server.ThreadingHTTPServer):
    def server_bind(self):
        """Without the look-up of the host's name."""
        http.server.socketserver.TCPServer.server_bind(self)


signal.signal(signal.SIGINT, signal.SIG_DFL)
signal.signal(signal.SIGTERM, lambda *_: os._exit(7))
signal.signal(signal.SIGUSR1, lambda *_: state["visits"].append("SIGUSR1"))
Server((os.environ.get("ADDRESS", "127.0.0.1"), int(sys.argv[1])), Handler).serve_forever()
