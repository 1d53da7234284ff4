"""
What the store does for a cold start, as Markdown tables. Every cycle is verified.

    python3 -m bench.cold_start [CASE...] [--size 32G] [--modes store,stock]

  criu     a PyTorch server through CRIU, in each mode            (32G)
  ranks    the same with four ranks on one GPU, without boost     (28G in all)
  vllm     any server with OpenAI's API, against its start        (needs 40G)
  run      such a server under `ckscope run`                      (needs 40G)
  registry such a server on a node that has nothing               (needs 100G)
  disk     the store against plain direct I/O on the same disk    (8G)
  cgroup   the store on a disk, inside a small memory cgroup      (32G)
  reuse    a second checkpoint, with a tenth of the state changed (8G)

The modes store, boost and stock use CRIU with its CUDA plugin; snapshot is the store with
`ckscope snapshot` and `ckscope restore`.
"""

import argparse
import functools
import re
import sys
from pathlib import Path

from bench import session as common
from bench.cold_start import disk, new_node, restart, under_run, vllm
from bench.cold_start.modes import MODES
from bench.session import Session
from workloads import folders

CASES = {  # with their sizes in MiB
    "criu": (restart.one_rank, 32 << 10),
    "ranks": (restart.several_ranks, 28 << 10),
    "vllm": (vllm.against_a_start, 40 << 10),
    "run": (under_run.against_restore, 40 << 10),
    "registry": (new_node.against_the_weights, 100 << 10),
    "disk": (disk.against_direct_io, 8 << 10),
    "cgroup": (disk.inside_a_cgroup, 32 << 10),
    "reuse": (disk.with_reuse, 8 << 10),
}
REHEARSAL_MEBIBYTES = 128


def mebibytes(text: str) -> int:
    size = re.fullmatch(r"\s*([1-9]\d*) *([MG])(I?B)?\s*", text.upper())
    if not size:
        raise argparse.ArgumentTypeError(f"'{text}' is not a size such as 512M or 32G")
    return int(size[1]) << (10 if size[2] == "G" else 0)


def modes(text: str) -> list[str]:
    names = re.findall(r"[^,\s]+", text.lower())
    if not names or not set(names) <= set(MODES):
        raise argparse.ArgumentTypeError(f"'{text}' is not a list of {', '.join(MODES)}")
    return list(dict.fromkeys(names))


def make_parser() -> argparse.ArgumentParser:
    parser = common.parser(__doc__, CASES)
    add = parser.add_argument
    add("--size", type=mebibytes, help="of the state on the GPU, in every case")
    add("--modes", type=modes, help=f"in this order; default {','.join(MODES)}")
    add("--ranks", type=common.positive, default=4, metavar="N", help="default 4")
    add("--repeat", type=common.positive, metavar="N", help="with a store; default 3, for reuse 1")
    add("--repeat-slow", type=common.positive, default=1, metavar="N", help="without; default 1")
    add("--ballast", type=mebibytes, default=0, metavar="SIZE", help="more host memory, per rank")
    add(
        "--server", metavar="COMMAND", help="for vllm, run and registry; {port} stands for its port"
    )
    add("--model", metavar="NAME", help="that it serves")
    add("--turns", type=common.positive, default=150, metavar="N", help="for run; default 150")
    add("--second-server", metavar="COMMAND", help="for registry: the same with other limits")
    add("--weights", type=Path, metavar="DIR", help="for registry: the model's files")
    add("--gbits", type=float, default=10, metavar="N", help="for registry: its link; default 10")
    add("--force", action="store_true", help="count on zeros to make a server's snapshot fit")
    add("--untraced", action="store_true", help="for criu and ranks; stock is never traced")
    add("--folder", type=Path, metavar="DIR", help="for all but the disk's cases; default a tmpfs")
    add("--disk", type=Path, default=folders.DISK, metavar="DIR", help="default %(default)s")
    add("--limit", type=mebibytes, default="4G", metavar="SIZE", help="of the cgroup; default 4G")
    return parser


def main() -> int:
    parser = make_parser()
    options = parser.parse_args()
    names = common.chosen(parser, options.cases, CASES)
    if not options.cases and not options.server:
        names = [name for name in names if name not in ("vllm", "run", "registry")]
    session = Session(options)
    print(session.describe_gpu(), flush=True)

    def run(name: str) -> None:
        case, size = CASES[name]
        case(session, options, options.size or (REHEARSAL_MEBIBYTES if session.replayed else size))

    return session.run({name: functools.partial(run, name) for name in names})


if __name__ == "__main__":
    sys.exit(main())
