"""What the store promises of swaps, checked alike on the stand-in and on a GPU."""

import subprocess

import harness

from .criu import TIMEOUT, kill
from .program import ACTIONS, perform
from .whole import act, ranks_of


def check_plain_swaps(server, caller, store, toggles, swaps):
    out, back = (["toggle"], ["toggle"]) if toggles else (ACTIONS[:2], ACTIONS[2:])
    for swap in range(swaps):
        server.ask("fill", swap)
        perform(caller, server.pid, *out)
        assert list(store.iterdir())
        if swap % 2:  # a question wakes the driver's thread, and is no stop
            assert ranks_of(server)[0]["state"] == "checkpointed"
        perform(caller, server.pid, *back)
        assert not list(store.iterdir()), f"in swap {swap}"
        assert server.ask("damage") == []


def run_criu_alone(criu, *words):
    """Without its CUDA plugin."""
    (criu.images / "no-plugins").mkdir(parents=True, exist_ok=True)
    folders = [f"--images-dir={criu.images}", f"--libdir={criu.images}/no-plugins"]
    subprocess.run(["criu", *words, *folders], env=criu.env, check=True, timeout=TIMEOUT)


def check_image_keeps_its_file(server, caller, criu, store, way):
    """Through later swaps of the server that was left running, and of two that were restored."""
    if way == "toggle":
        perform(caller, server.pid, "toggle")
    else:
        act("suspend", server.pid)
    (file,) = store.iterdir()
    run_criu_alone(criu, "dump", f"--tree={server.pid}", "--leave-running")

    for life in range(3):
        if life:
            run_criu_alone(criu, "restore", "--restore-detached")
        if way == "toggle":
            perform(caller, server.pid, "toggle")
        else:
            assert f"{file} is kept" in harness.ckscope("resume", server.pid).stderr
        assert file.exists() and server.ask("damage") == []
        server.ask("fill", life + 1)
        perform(caller, server.pid, "toggle", "toggle")
        assert list(store.iterdir()) == [file]
        kill(server)
