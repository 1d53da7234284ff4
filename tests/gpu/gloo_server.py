"""
DEVICE PORT: two PyTorch ranks on one GPU, whose every answer takes an all-reduce through gloo. With
the device `cpu`, the bytes that get checkpointed are the stand-in's.
"""

import http.server
import json
import multiprocessing
import socketserver
import sys


def rank(number, device, port, front):
    import torch
    import torch.distributed as ranks

    from workloads.memory_server import Memory

    if device == "cpu":
        Memory(4)
    ranks.init_process_group("gloo", f"tcp://127.0.0.1:{port + 1}", world_size=2, rank=number)
    shard = torch.randint(1000, (1 << 22,), device=device)  # no other start has the same
    front.send("up")
    while front.recv():
        both = shard.clone()
        ranks.all_reduce(both)
        front.send(f"{both.sum().item()} of which {shard.sum().item()}")


def main(device, port):
    spawning = multiprocessing.get_context("spawn")
    pipes = [spawning.Pipe() for _ in range(2)]
    for number, (_, theirs) in enumerate(pipes):
        spawning.Process(target=rank, args=(number, device, port, theirs), daemon=True).start()
        theirs.close()
    for ours, _ in pipes:
        ours.recv()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            for ours, _ in pipes:
                ours.send(True)
            text = "; ".join(ours.recv() for ours, _ in pipes)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"text": text}]}).encode())

        do_POST = do_GET

    socketserver.TCPServer.allow_reuse_address = True
    socketserver.TCPServer(("127.0.0.1", port), Handler).serve_forever()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
