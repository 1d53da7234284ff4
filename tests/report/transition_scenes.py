"""Invented traces of whole servers. Each scene returns a Trace."""

from harness import report
from report import store_scenes
from report.scenes import HOST
from synthetic import EPOCH, GIB, MIB, MS, SECOND, US, Trace

ROOT = 100
SIZE = GIB // 2
IMAGE = 100 * MIB


class Server:
    """Ranks under the pid ROOT, and the commands that act on them."""

    def __init__(self, trace=None, ranks=2, store=True, first_pid=ROOT):
        self.trace = trace or Trace()
        self.ranks = [self.trace.process(first_pid + 2 * rank, "python3") for rank in range(ranks)]
        self.target = dict(target_pid=first_pid, target_command="python3", ranks=ranks)
        self.store = store

    def options(self, action):
        if self.store and action in ("checkpoint", "restore"):
            return store_scenes.options(action, SIZE)
        return dict(host=HOST)

    def at_once(self, action, **options):
        start = end = self.trace.now
        for rank in self.ranks:
            self.trace.now = start
            self.trace.operation(action, rank, size=SIZE, **(options or self.options(action)))
            end = max(end, self.trace.now)
        self.trace.now = end

    def in_turn(self, *actions):
        """As CRIU's plugin does, with a start of cuda-checkpoint before each action."""
        for rank in self.ranks:
            for action in actions:
                self.trace.now += 30 * MS
                self.trace.operation(action, rank, size=SIZE, **self.options(action))

    def run(self, command, stages, cause=None, ends=True):
        """Each stage is a name, then a time or an action or a function, and perhaps bytes."""
        self.trace.now += 5 * SECOND
        side = self.trace.process(8000 + len(self.trace.processes), "ckscope").side()
        side.emit(
            "transition_begin", command=command, **({} if command == "restore" else self.target)
        )
        for name, work, *size in stages:
            side.stage(name, (lambda: self.at_once(work)) if isinstance(work, str) else work, *size)
        for rank in self.ranks:
            side.emit("transition_rank", rank_pid=rank.pid)
        if ends:
            outcome = dict(status="failed", cause=cause) if cause else dict(status="ok")
            side.emit("transition_end", US, command=command, **outcome, **self.target)
        return side

    def image(self):
        return IMAGE if self.store else IMAGE + SIZE * len(self.ranks)

    def snapshot(self):
        criu = ("criu_dump", self.image() // 2, self.image())
        stages = [("check", 20 * MS), ("lock", "lock"), ("gpu_checkpoint", "checkpoint"), criu]
        return self.run("snapshot", stages)

    def restore(self, ready=80 * MS):
        for rank in self.ranks:
            rank.identity["clock_offset_ns"] = EPOCH + 5 * SECOND
        stages = [("criu_tree", 40 * MS), ("criu_memory", self.image() // 2, self.image())]
        stages += [("gpu_restore", "restore"), ("unlock", "unlock")]
        return self.run("restore", stages + ([("ready", ready)] if ready else []))

    def criu_dump(self, **fields):
        self.trace.mark("pre-dump", 5 * SECOND, target_pid=ROOT, **fields)
        self.in_turn("lock")
        self.in_turn("checkpoint")
        self.trace.mark("post-dump", 300 * MS, target_pid=ROOT, bytes=self.image(), **fields)

    def criu_restore(self, **fields):
        self.trace.mark("pre-restore", 20 * MS, **fields)
        fields["target_pid"] = ROOT
        self.trace.mark("setup-namespaces", 30 * MS, **fields)
        self.trace.mark("post-setup-namespaces", 10 * MS, **fields)
        self.trace.mark("post-restore", self.image() // 2, bytes=self.image(), **fields)
        self.in_turn("restore", "unlock")
        self.trace.mark("pre-resume", 2 * MS, **fields)
        self.trace.mark("post-resume", 3 * MS, **fields)


def cold_start(ready=80 * MS, **server):
    server = Server(**server)
    server.snapshot()
    server.restore(ready)
    return server.trace


def own_tooling(**server):
    server = Server(**server)
    server.criu_dump(criu_pid=50)
    server.trace.mark("start", 5 * SECOND)
    server.criu_restore(criu_pid=60)
    server.trace.mark("ready", 80 * MS)
    return server.trace


def one_stage(name, ns=SECOND, command="resume", **server):
    server = Server(**server)
    server.run(command, [("gpu_restore", "restore"), (name, ns)])
    return server.trace


def pulled(network_ns=0, cpu_ns=0, disk_ns=0):
    """Two seconds of fetching. The arguments are sums over its threads."""
    trace = Trace()
    side = trace.process(8000, "ckscope").side()
    side.emit("transition_begin", command="pull")
    side.stage("fetch", 2 * SECOND, 2 * 10**9)
    figures = dict(received_bytes=2 * 10**9, data_bytes=3 * 10**9, duration_ns=2 * SECOND)
    side.emit("transfer", network_ns=network_ns, cpu_ns=cpu_ns, disk_ns=disk_ns, **figures)
    side.emit("transition_end", US, command="pull", status="ok")
    return trace


def failed(cause="pid 102 has no store file"):
    server = Server()
    refuse = ("gpu_restore", lambda: server.at_once("restore", **store_scenes.refusal()))
    server.run("resume", [("check", 20 * MS), refuse, ("rollback", 5 * MS)], cause=cause)
    return server.trace


def killed():
    """The command died while the ranks were being checkpointed, and they went on."""
    server = Server()
    side = server.run("suspend", [("lock", "lock")], ends=False)
    side.emit("stage_begin", US, name="gpu_checkpoint")
    server.at_once("checkpoint")
    return server.trace


def untraced():
    """A server without the preload: there are stages, and no operation."""
    server = Server()
    server.run("suspend", [("lock", MS), ("gpu_checkpoint", 2 * SECOND, GIB)])
    return server.trace


def transitions_of(trace, folder):
    """From the JSON, checked for what always holds, and with the operations themselves."""
    found = report(trace.write(folder))
    for transition in found["transitions"]:
        now = transition["start_ns"]
        for stage in transition["stages"]:
            assert stage["start_ns"] == now >= 0 and stage["duration_ns"] >= 0
            now += stage["duration_ns"]
        assert now == transition["start_ns"] + transition["duration_ns"]
        transition["operations"] = [found["operations"][i] for i in transition["operations"]]
    return found["transitions"]


def names(transition):
    return [stage["name"] for stage in transition["stages"]]
