"""Each caller that was started only to ask a question counts, once, in the time of starting."""

import pytest
from harness import report
from synthetic import MS, SECOND, Trace

START = 100 * MS


class Tools:
    """Runs cuda-checkpoint on one server, one start after the other."""

    def __init__(self, start=START, exit=MS):
        self.trace, self.start, self.exit = Trace(), start, exit
        self.server = self.trace.process(634)

    def launch(self, pid=None, **identity):
        self.trace.now += self.exit + self.start
        pid = pid or 700 + len(self.trace.processes)
        return self.trace.process(pid, "cuda-checkpoint", age_ns=self.start, **identity)

    def ask(self, questions=1, wait=0, **identity):
        tool = self.launch(**identity)
        tool.side().emit("contact", step="search", target_pid=634)
        for _ in range(questions):
            side = tool.side()
            side.emit("contact", step="open", target_pid=634)
            side.emit("contact", wait, step="done", target_pid=634)

    def act(self, action="lock"):
        self.trace.operation(action, self.server, self.launch(), api=False)

    def counted(self, folder):
        """The questions of each operation, and the time that the finding gives."""
        found = report(self.trace.write(folder))
        (finding,) = (each for each in found["findings"] if each["id"] == "caller_startup")
        queries = [operation["caller"]["queries"] for operation in found["operations"]]
        return queries, finding["evidence"]["startup_ns"]


@pytest.fixture
def tools():
    return Tools()


def test_questions_after_the_last_operation(tools, tmp_path):
    """CRIU's plugin asks for the thread of each process, and the last may have none."""
    for action in "lock", "unlock":
        tools.ask(questions=0)
        tools.act(action)
    tools.ask(questions=0)
    tools.ask()
    tools.trace.now += 5 * SECOND
    tools.ask()  # someone else's
    assert tools.counted(tmp_path) == ([1, 3], 6 * START)


def test_questions_asked_at_once(tools, tmp_path):
    start = tools.trace.now
    for _ in range(4):
        tools.trace.now = start
        tools.ask()
    tools.act()
    assert tools.counted(tmp_path) == ([4], 5 * START)


def test_tools_that_end_as_slowly_as_they_start(tmp_path):
    tools = Tools(start=SECOND, exit=600 * MS)
    tools.ask(questions=0)
    tools.ask()
    tools.act()
    assert tools.counted(tmp_path) == ([2], 3 * SECOND)


def test_a_tool_that_asks_about_every_rank(tools, tmp_path):
    tools.ask(questions=8)
    tools.act()
    assert tools.counted(tmp_path) == ([1], 2 * START)


def test_a_pid_that_is_used_again(tools, tmp_path):
    tools.ask(pid=7)
    tools.ask(pid=7)
    tools.act()
    assert tools.counted(tmp_path) == ([2], 3 * START)


def test_questions_between_the_operations_of_a_controller(tools, tmp_path):
    controller = tools.trace.process(600, "controller", age_ns=3600 * SECOND)
    for action in "lock", "unlock", "lock":
        tools.ask()
        tools.trace.operation(action, tools.server, controller)
    assert tools.counted(tmp_path) == ([1, 1, 1], 3 * START)


def test_what_is_no_start_for_this_server(tools, tmp_path):
    tools.ask(wait=3 * SECOND)  # the start counts, and not its wait for a busy target
    tools.ask(pid_ns=1)
    monitor = tools.trace.process(600, "monitor", age_ns=3600 * SECOND).side()
    monitor.emit("api_begin", function="cuCheckpointProcessGetState", target_pid=634)
    monitor.emit("api_end", function="cuCheckpointProcessGetState")
    tools.act()
    assert tools.counted(tmp_path) == ([1], 2 * START)
