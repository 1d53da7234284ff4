"""A server of N ranks. It does not use CUDA itself: it asks them all, and lists their answers."""

import json
import os
import subprocess
import sys

from .serving import reply


def main(count: str, *command: str) -> None:
    pipe = subprocess.PIPE
    ranks = [
        subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) for _ in range(int(count))
    ]
    requests = [rank.stdin for rank in ranks if rank.stdin]
    replies = [rank.stdout for rank in ranks if rank.stdout]

    def answers() -> list[object]:
        return [json.loads(stream.readline()) for stream in replies]

    reply({"pid": os.getpid(), "ranks": answers()})
    for line in sys.stdin:
        for stream in requests:
            print(line, end="", file=stream, flush=True)
        reply(answers())
    for stream in requests:
        stream.close()
    for rank in ranks:
        rank.wait()


if __name__ == "__main__":
    main(*sys.argv[1:])
