"""Snapshots of version 1 with chosen blocks, which no CRIU has made and none can restore."""

import ctypes
import hashlib
import json
import random
import shutil
import statistics
import struct

import harness

BLOCK, SEGMENT, MIB = 32 << 10, 2 << 20, 1 << 20
ZEROS = bytes(BLOCK)
STORE = "store/ckscope-4194302-2940cd100a1152a706153bfb5e9eb06e.store"

# For each value of a random byte, the upper byte of a bf16 number from a normal distribution.
NORMAL = statistics.NormalDist(0, 0.02)
EXPONENTS = bytes(struct.pack("<f", NORMAL.inv_cdf((i + 0.5) / 256))[3] for i in range(256))


class Hash(ctypes.Structure):
    _fields_ = [("low", ctypes.c_uint64), ("high", ctypes.c_uint64)]


XXH3 = ctypes.CDLL("libxxhash.so.0").XXH3_128bits
XXH3.restype, XXH3.argtypes = Hash, [ctypes.c_char_p, ctypes.c_size_t]


def store_hash(content):
    return bytes(XXH3(content, len(content)))


def weights(count, seed=0):
    """So many different blocks that look like weights of 16 bits."""
    content = bytearray(random.Random(seed).randbytes(count * BLOCK))
    content[1::2] = content[1::2].translate(EXPONENTS)
    return [bytes(content[at : at + BLOCK]) for at in range(0, len(content), BLOCK)]


def padded(size, unit):
    return -(-size // unit) * unit


def write_store_file(path, blocks):
    """The last block may be short."""
    length = sum(map(len, blocks))
    whole = [block.ljust(BLOCK, b"\0") for block in blocks]
    index = b"".join(bytes(16) if block == ZEROS else store_hash(block) for block in whole)
    index = index.ljust(padded(padded(length, SEGMENT) // BLOCK * 16, 4096), b"\0")
    header = struct.pack("<8sII16sQQ16s", b"CKSTORE", 1, 0, bytes(16), length, 0, store_hash(index))
    start = padded(4096 + len(index), SEGMENT)
    with path.open("wb") as file:
        file.write((header + store_hash(header)).ljust(4096, b"\0") + index)
        for number, block in enumerate(whole):
            if block != ZEROS:
                file.seek(start + number * BLOCK)
                file.write(block)
        file.truncate(start + padded(length, SEGMENT))


def make(folder, blocks, pages=b"pages"):
    shutil.copytree(harness.SOURCE / "tests/control/snapshot-1", folder)
    write_store_file(folder / STORE, blocks)
    (folder / "images/pages-1.img").write_bytes(pages)
    manifest = json.loads((folder / "manifest.json").read_text())
    for part in manifest["contents"]:
        part["size"] = (folder / part["path"]).stat().st_size
    (folder / "manifest.json").write_text(json.dumps(manifest))
    for path in folder, *folder.rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o600)
    return folder


def contents(folder):
    """Each path's mode and, for a file, its digest."""
    return {
        str(path.relative_to(folder)): [
            path.stat().st_mode,
            path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest(),
        ]
        for path in (folder, *folder.rglob("*"))
    }
