"""Servers with state that plain allocations lack. `compute` uses it all, and gives a digest."""

import hashlib
import sys

from workloads import driver
from workloads.serving import serve

WORDS = 4 << 20
GRAPHS = 16


def with_graphs(device):
    """CUDA graphs, captured once, that read pinned and device memory and write pinned memory."""
    import torch

    on_gpu = device == "cuda"
    source, result = (torch.randint(1 << 62, (WORDS,)) for _ in range(2))
    if on_gpu:
        source, result = source.pin_memory(), result.pin_memory()
    weights = torch.randint(1 << 62, (GRAPHS, WORDS), device=device)
    work = torch.empty(WORDS, dtype=torch.int64, device=device)

    def captured(step):
        step()
        if not on_gpu:
            return step
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            step()
        return graph.replay

    steps = [captured(lambda: work.copy_(source, non_blocking=True))]
    steps += [captured(lambda row=row: work.mul_(3).add_(row)) for row in weights]
    steps += [captured(lambda: result.copy_(work, non_blocking=True))]

    def compute():
        result.zero_()
        for step in steps:
            step()
        if on_gpu:
            torch.cuda.synchronize()
        return result.numpy()

    return compute


def with_jax(device):
    import jax
    import numpy

    jax.config.update("jax_platforms", device)
    weights = jax.random.bits(jax.random.key(0), (GRAPHS, WORDS))
    mix = jax.jit(lambda rows: (rows * rows + 1).sum(axis=0))
    return lambda: numpy.asarray(mix(weights))


def main(kind, device):
    if device == "cpu":
        driver.create_context()
    compute = {"graphs": with_graphs, "jax": with_jax}[kind](device)

    def digest():
        values = compute()
        assert values.min() < values.max(), "such a result would hide a change"
        return hashlib.sha256(values.tobytes()).hexdigest()

    digest()
    serve({"compute": digest})


if __name__ == "__main__":
    main(*sys.argv[1:])
