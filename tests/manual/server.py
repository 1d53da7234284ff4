"""The `server.py` of the manual's recipes. It is healthy while its device memory is intact."""

import http.server
import os
from pathlib import Path

from workloads.memory_server import Memory

memory = Memory(4)


class Health(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response_only(500 if memory.damage() else 200)
        self.end_headers()


server = http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Health)
Path("server.pid").write_text(f"{os.getpid()}\n")
server.serve_forever()
