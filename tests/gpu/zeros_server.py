"""A PyTorch server with an unused cache, and pinned zeros as large as the driver's own buffers."""

import torch

from workloads.serving import serve

LAYERS = 16
LAYER_BYTES = 256 << 20
PINNED_BYTES = 2 << 20


class Server:
    def __init__(self) -> None:
        self.weights = torch.randn(64 << 20)
        self.weights_on_gpu = self.weights.cuda()
        self.allocate_cache()
        self.pinned = [torch.zeros(PINNED_BYTES, dtype=torch.uint8).pin_memory() for _ in range(4)]
        torch.cuda.synchronize()

    def allocate_cache(self) -> None:
        self.cache = [
            torch.zeros(LAYER_BYTES, dtype=torch.uint8, device="cuda") for _ in range(LAYERS)
        ]

    def free_cache(self) -> None:
        self.cache = []
        torch.cuda.empty_cache()

    def is_intact(self) -> bool:
        """The GPU must also see what is written into pinned memory now."""
        sees_pinned = all(each.fill_(1).cuda().all() for each in self.pinned)
        for each in self.pinned:
            each.zero_()
        is_empty = not any(layer.any() for layer in self.cache)
        return sees_pinned and is_empty and torch.equal(self.weights_on_gpu.cpu(), self.weights)


if __name__ == "__main__":
    server = Server()
    names = "allocate_cache", "free_cache", "is_intact"
    serve({name: getattr(server, name) for name in names})
