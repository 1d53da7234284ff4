"""
PORT: a server of vLLM's shape, from the same libraries. uvloop takes HTTP in a process that only
starts CUDA, and ZeroMQ leads to a spawned engine. An answer is right only if all state agrees.
"""

import asyncio
import ctypes
import json
import multiprocessing
import os
import socket
import sys
import tempfile
from multiprocessing import shared_memory

import uvloop
import zmq
import zmq.asyncio

from . import driver
from .memory_server import Memory

SYS_IO_URING_SETUP = 425


def engine(address, ring_name, lock):
    memory, ring = Memory(8), shared_memory.SharedMemory(ring_name)
    rendezvous = socket.create_server(("127.0.0.1", 0))
    rank, store = socket.create_connection(rendezvous.getsockname()), rendezvous.accept()[0]
    like_the_drivers = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    like_the_drivers.bind(f"\0cuda-uvmfd-{os.stat('/proc/self/ns/pid').st_ino}-{os.getpid()}")
    like_the_drivers.listen()
    requests = zmq.Context().socket(zmq.REP)
    requests.connect(address)
    served = 0
    while prompt := requests.recv():
        served += 1
        rank.sendall(prompt)
        with lock:
            faults = memory.damage(), ring.buf[0] - served % 256
        requests.send_string(f"{store.recv(100).decode()}: {faults}")


async def front(port, engine_socket, ring, lock):
    async def answer(reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        if head.startswith(b"GET /health"):
            writer.write(b"HTTP/1.0 200 OK\r\n\r\n")
            return writer.close()
        length = int(head.lower().partition(b"content-length:")[2].split()[0])
        prompt = json.loads(await reader.readexactly(length))["prompt"]
        with lock:
            ring.buf[0] = (ring.buf[0] + 1) % 256
        await engine_socket.send_string(prompt)
        body = json.dumps({"choices": [{"text": await engine_socket.recv_string()}]})
        print("served", flush=True)
        writer.write(f"HTTP/1.0 200 OK\r\n\r\n{body}".encode())
        writer.close()

    await (await asyncio.start_server(answer, "127.0.0.1", port)).serve_forever()


def main(port):
    # As libuv does from 1.50 on, which is newer than Debian 12's.
    ctypes.CDLL(None).syscall(SYS_IO_URING_SETUP, 256, ctypes.create_string_buffer(120))
    os.environ["CKSCOPE_REPLAY_CONTEXT"] = "0"  # the stand-in would make one unasked
    driver.call("cuInit", 0)
    del os.environ["CKSCOPE_REPLAY_CONTEXT"]
    spawning = multiprocessing.get_context("spawn")
    ring, lock = shared_memory.SharedMemory(create=True, size=4096), spawning.Lock()
    address = f"ipc://{tempfile.mkdtemp()}/engine"
    engine_socket = zmq.asyncio.Context().socket(zmq.REQ)
    engine_socket.bind(address)
    spawning.Process(target=engine, args=(address, ring.name, lock)).start()
    uvloop.install()
    asyncio.run(front(int(port), engine_socket, ring, lock))


if __name__ == "__main__":
    main(sys.argv[1])
