"""
A PyTorch server for cold starts: a Llama-shaped model, and a cache of random bytes that brings it
to a given size. It needs PyTorch alone, and takes no GPU memory before `load`, so it starts quickly
and can wait its turn.

With the argument `cpu` it is tiny, and the bytes that get checkpointed are the stand-in's.
"""

import hashlib
import os
import sys
import time

import torch
from torch.nn.functional import linear, rms_norm, silu

from workloads import footprint
from workloads.memory_server import Memory
from workloads.serving import serve

SHAPES = {"cuda": (3072, 8192, 128256), "cpu": (192, 256, 1000)}  # hidden, inner, vocabulary
LAYERS, HEADS, KEY_HEADS = 28, 24, 8
PROMPT_TOKENS = 64
CACHE_PIECE = 1 << 30
WORDS_PER_SUM = 4096


def weight(*shape):
    return torch.empty(shape, dtype=torch.bfloat16).normal_(std=0.02)


def normed(states):
    return rms_norm(states, states.shape[-1:], eps=1e-5)


class Layer:
    def __init__(self, hidden, inner):
        narrow = hidden // HEADS * KEY_HEADS
        self.attention = [weight(rows, hidden) for rows in (hidden, narrow, narrow, hidden)]
        self.feed_forward = [weight(inner, hidden), weight(inner, hidden), weight(hidden, inner)]
        self.nbytes = sum(each.nbytes for each in self.attention + self.feed_forward)

    def __call__(self, states, rotate, mask):
        *projections, output = self.attention
        width, inputs = states.shape[-1] // HEADS, normed(states)
        query, key, value = (
            linear(inputs, each).unflatten(-1, (KEY_HEADS, -1, width)).movedim(0, 2)
            for each in projections
        )
        scores = rotate(query) @ rotate(key).mT * width**-0.5 + mask
        states = states + linear((scores.softmax(-1) @ value).movedim(2, 0).flatten(1), output)
        gate, up, down = self.feed_forward
        inputs = normed(states)
        return states + linear(silu(linear(inputs, gate)) * linear(inputs, up), down)


class Model:
    """Has fewer layers where all would take more than `room` bytes."""

    def __init__(self, room, hidden, inner, vocabulary):
        self.embedding = weight(vocabulary, hidden)
        self.layers = [Layer(hidden, inner)]
        fitting = (room - self.embedding.nbytes) // self.layers[0].nbytes
        self.layers += [Layer(hidden, inner) for _ in range(1, min(fitting, LAYERS))]
        self.nbytes = self.embedding.nbytes + sum(layer.nbytes for layer in self.layers)
        rates = 500000.0 ** -torch.linspace(0, 1, hidden // HEADS // 2)
        angles = torch.outer(torch.arange(PROMPT_TOKENS).float(), rates)
        self.cos, self.sin = angles.cos().bfloat16(), angles.sin().bfloat16()
        self.mask = torch.full((PROMPT_TOKENS, PROMPT_TOKENS), -torch.inf).triu(1).bfloat16()

    def rotate(self, heads):
        x, y = heads.chunk(2, -1)
        return torch.cat((x * self.cos - y * self.sin, y * self.cos + x * self.sin), -1)

    def __call__(self, tokens):
        states = self.embedding[tokens]
        for layer in self.layers:
            states = layer(states, self.rotate, self.mask)
        return linear(normed(states), self.embedding)


def digest(tensors):
    hashed = hashlib.sha256()
    for tensor in tensors:
        hashed.update(tensor.cpu().numpy())
    return hashed.hexdigest()


class Server:
    def __init__(self, device):
        self.device, self.ballast = device, []

    def load(self, mebibytes):
        size = mebibytes << 20
        self.stand_in = Memory(mebibytes) if self.device == "cpu" else None
        torch.manual_seed(os.getpid())
        with torch.device(self.device):
            self.model = Model(size * 3 // 4, *SHAPES[self.device])
            self.prompt = torch.randint(len(self.model.embedding), (PROMPT_TOKENS,))
            left = max((size - self.model.nbytes) >> 20, 1) << 20
            self.cache = [
                torch.empty(min(CACHE_PIECE, left - start), dtype=torch.uint8).random_()
                for start in range(0, left, CACHE_PIECE)
            ]
        self.answer()

    def add_ballast(self, mebibytes):
        """Host memory, in small pages as most of a server's is."""
        noise = os.urandom(1 << 20)
        self.ballast = [bytearray(noise) for _ in range(mebibytes)]

    def answer(self):
        """The next token, and when it was on the host. CRIU shifts the monotonic clock."""
        token = self.model(self.prompt)[-1].argmax().item()
        return {"token": token, "unix_ns": time.time_ns()}

    def state(self):
        """Digests of every logit, and of the sum of each 32 KiB of the cache."""
        logits = self.model(self.prompt).float()
        assert logits.isfinite().all() and logits.std() > 0, "such logits would hide a change"
        assert not self.stand_in or not self.stand_in.damage()
        sums = (piece.view(torch.int64).view(-1, WORDS_PER_SUM).sum(1) for piece in self.cache)
        assert all(piece == self.ballast[0] for piece in self.ballast)
        return {"logits": digest([logits]), "cache": digest(sums)}


def main(device="cuda"):
    torch.set_grad_enabled(False)
    server = Server(device)
    commands = {"load": server.load, "answer": server.answer, "state": server.state}
    commands["ballast"] = server.add_ballast
    serve({**commands, "own_memory": lambda: footprint.own_memory(os.getpid())})


if __name__ == "__main__":
    main(*sys.argv[1:])
