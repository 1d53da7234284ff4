"""A node that has nothing: a restore from a registry, beside a download of the weights alone."""

import argparse
import contextlib
import hashlib
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, BinaryIO

import harness
from bench.cold_start import vllm
from bench.cold_start.traces import describe_transition
from bench.session import Session, print_head
from harness import CKSCOPE
from workloads.container import Container
from workloads.inference import Inference, preloaded
from workloads.link import Link
from workloads.registry import Registry, basic

REPOSITORY = "bench/model"
BLOCK, SEGMENT, PIECE = 32 << 10, 2 << 20, 64 << 20
CONNECTIONS = 24  # as a pull has
METHOD = (
    "The registry is on loopback, with TLS and a password, and the snapshot is encrypted. The"
    " weights are blobs of 64 MiB in the same registry. Plain downloads are by 24 curl processes,"
    " into files on the file system that a pull writes to. Times are medians, and the text of 16"
    " tokens is checked after each restore."
)


def length_of(store_file: BinaryIO) -> int:
    """Reads past the header of common/store/format.h."""
    return int.from_bytes(store_file.read(4096)[32:40], "little")


def gpu_data_bytes(snapshot: Path) -> int:
    """Of the blocks that are not zeros, by the indexes."""
    blocks = 0
    for path in (snapshot / "store").iterdir():
        with path.open("rb") as file:
            blocks += sum(file.read(16) != bytes(16) for _ in range(0, length_of(file), BLOCK))
    return blocks * BLOCK


def wipe_gpu_data(snapshot: Path) -> None:
    for path in (snapshot / "store").iterdir():
        with path.open("r+b") as file:
            size, segments = path.stat().st_size, math.ceil(length_of(file) / SEGMENT)
            file.truncate(size - segments * SEGMENT)
            file.truncate(size)


class Trial(vllm.Trial):
    def __init__(
        self, session: Session, options: argparse.Namespace, folder: Path, registry: Registry
    ) -> None:
        super().__init__(session, options, folder)
        self.registry, self.node = registry, folder / "node"
        self.weight_files = [path for path in options.weights.rglob("*") if path.is_file()]
        self.url = f"https://{registry.host}/v2/{REPOSITORY}/blobs"
        login = "-H", f"Authorization: Basic {basic()}"
        self.curl = ["curl", "-sSf", "--http1.1", "--cacert", str(registry.certificate), *login]
        (folder / "key").write_bytes(os.urandom(32))

    def words(self, tag: str) -> list[object]:
        address = f"oci://{self.registry.host}/{REPOSITORY}:{tag}"
        return [address, "--key-file", self.folder / "key", "--json"]

    def transfer(self, *command: object) -> Any:
        """The peak of memory is that of the largest process, which is the transfer's."""
        words, env = [str(word) for word in command], harness.environment(**self.registry.env)
        Path("/proc/self/clear_refs").write_text("5")  # or the child inherits our own peak
        with subprocess.Popen(words, env=env, stdout=subprocess.PIPE) as process:
            assert process.stdout
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            raise RuntimeError(f"{' '.join(words)} failed")
        (transition,) = json.loads(output)["transitions"]
        held = f"held back by: {transition['transfer']['limit']}; {usage.ru_maxrss >> 10} MiB"
        print(f"  {describe_transition(transition)}; {held}", file=sys.stderr)
        return transition

    def publish(self, tag: str) -> tuple[Any, int]:
        """Starts the server, and pushes its snapshot. Also returns its GPU's bytes of data."""
        with Container(self.folder) as first:
            pid, _ = self.start(first, preloaded(self.folder))
            self.ckscope(first, "snapshot", pid, "--to", self.saved)
        pushed = self.transfer(CKSCOPE, "push", self.saved, *self.words(tag))
        data_bytes = gpu_data_bytes(self.saved)
        shutil.rmtree(self.saved)
        return pushed, data_bytes

    def upload_piece(self, path: Path, offset: int) -> str:
        with path.open("rb") as file:
            piece = os.pread(file.fileno(), PIECE, offset)
        digest = f"sha256:{hashlib.sha256(piece).hexdigest()}"
        begin = "-X", "POST", "-w", "%header{location}", f"{self.url}/uploads/"
        url = (
            f"https://{self.registry.host}{harness.run(*self.curl, *begin).stdout}&digest={digest}"
        )
        put = "-X", "PUT", "-H", "Content-Type: application/octet-stream", "--data-binary", "@-"
        subprocess.run([*self.curl, *put, url], input=piece, check=True)
        return digest

    def upload_weights(self) -> list[str]:
        pieces = [
            (path, at) for path in self.weight_files for at in range(0, path.stat().st_size, PIECE)
        ]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return list(pool.map(lambda piece: self.upload_piece(*piece), pieces))

    @contextlib.contextmanager
    def empty_node(self) -> Iterator[None]:
        self.node.mkdir()
        try:
            yield
        finally:
            shutil.rmtree(self.node)

    @contextlib.contextmanager
    def capped_node(self) -> Iterator[Container]:
        with self.empty_node(), Container(self.folder) as node:
            with contextlib.closing(Link(node, self.registry.port, self.options.gbits * 1e9 / 8)):
                yield node

    def download(self, digests: Sequence[str], prefix: Sequence[str] = ()) -> float:
        """Each process keeps its connection for all its blobs."""
        shares = [digests[number::CONNECTIONS] for number in range(min(CONNECTIONS, len(digests)))]
        curl = [*prefix, *self.curl, "--output-dir", str(self.node), "--remote-name-all"]
        began = time.monotonic()
        running = [subprocess.Popen(curl + [f"{self.url}/{d}" for d in share]) for share in shares]
        if any([process.wait() for process in running]):
            raise RuntimeError("a download failed")
        return time.monotonic() - began

    def capped_round(self, weights: Sequence[str]) -> tuple[float, float]:
        with self.capped_node() as node:
            weights_s = self.download(weights, node.command())
        with self.capped_node() as node:
            restore = node.command(CKSCOPE, "restore", *self.words("1"), "--to", self.node / "1")
            return self.first_token(node, lambda: self.transfer(*restore)), weights_s

    def free_round(self, blobs: Sequence[str]) -> tuple[float, float]:
        with self.empty_node():
            plain_s = self.download(blobs)
        with self.empty_node():
            began = time.monotonic()
            self.pull("1")
            return plain_s, time.monotonic() - began

    def pull(self, tag: str, name: str = "") -> int:
        to = self.node / (name or tag)
        return int(self.transfer(CKSCOPE, "pull", *self.words(tag), "--to", to)["received_bytes"])

    def pull_gpu_data(self) -> int:
        """What a node receives that has all the rest: the GPU's frames, and the catalog."""
        with self.empty_node():
            self.pull("1")
            wipe_gpu_data(self.node / "1")
            return self.pull("1", "again")

    def print_row(self, name: str, this: float, that: float, unit: str) -> None:
        cells = (f"{each / (1e9 if unit == 'GB' else 1):.2f} {unit}" for each in (this, that))
        self.session.print_row(name, *cells, f"**{this / that:.3f}**")


def medians(rounds: Sequence[Sequence[float]]) -> list[float]:
    return [statistics.median(column) for column in zip(*rounds)]


def measure(trial: Trial) -> None:
    """A start takes minutes, so one figure's failure does not cost the others."""
    options, rounds, attempt = (
        trial.options,
        range(trial.options.repeat or 3),
        trial.session.attempt,
    )
    first, gpu_bytes = trial.publish("1")
    trial.print_row("All data, over the registry's", first["bytes"], first["sent_bytes"], "GB")
    with attempt("size"):
        trial.print_row(
            "The GPU's data, over the registry's", gpu_bytes, trial.pull_gpu_data(), "GB"
        )
    with attempt("first token"):
        weights = trial.upload_weights()
        token_s, weights_s = medians([trial.capped_round(weights) for _ in rounds])
        gbits = sum(path.stat().st_size for path in trial.weight_files) * 8 / 1e9 / weights_s
        name = f"First token, over the weights at {gbits:.1f} of {options.gbits:g} Gb/s"
        trial.print_row(name, token_s, weights_s, "s")
    with attempt("no cap"):
        blobs = trial.registry.layers(first["transfer"]["digest"])
        plain_s, pull_s = medians([trial.free_round(blobs) for _ in rounds])
        trial.print_row("Plain downloads, over `pull`, with no cap", plain_s, pull_s, "s")

    trial.server = Inference(options.second_server or options.server, options.model)
    second, _ = trial.publish("2")
    trial.print_row(
        "The second push, over the first", second["sent_bytes"], first["sent_bytes"], "GB"
    )
    with trial.empty_node():
        first_bytes, second_bytes = trial.pull("1"), trial.pull("2")
    trial.print_row("The second pull, over the first", second_bytes, first_bytes, "GB")


def against_the_weights(session: Session, options: argparse.Namespace, mebibytes: int) -> None:
    if not options.server or not options.model or not options.weights:
        raise OSError("this case needs --server, --model and --weights")
    for tool in "curl", "openssl", "docker-registry":
        if not shutil.which(tool):
            raise OSError(f"this case needs {tool} on the PATH")
    print_head(f"`{options.model}`. {METHOD}", "figure", "this", "over that", "ratio")
    with vllm.folder_for(options, mebibytes) as folder, contextlib.ExitStack() as ending:
        registry = Registry(folder / "registry", secure=True)
        ending.callback(registry.close)
        try:
            measure(Trial(session, options, folder, registry))
        finally:
            for log in folder.glob("*.log"):
                shutil.copy(log, session.folder)
            shutil.copytree(folder / "spool", session.folder / "trace")
