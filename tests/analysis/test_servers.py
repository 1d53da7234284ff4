"""Which server a process belongs to, and which processes can be ranks of one job."""

import pytest
from analysis.timelines import column, load
from synthetic import Trace


def targets(tmp_path, *identities):
    trace = Trace()
    for number, identity in enumerate(identities):
        trace.operation("lock", trace.process(100 + 2 * number, **identity))
    return column(load(trace.write(tmp_path))["operations"], "target")


LLAMA = dict(labels="model=llama")
RANKED = dict(has_rank=1, job=7)
PAIRS = {
    "one process group": (dict(process_group=9), dict(process_group=9), True, True),
    "two process groups": (dict(process_group=9), dict(process_group=10), False, False),
    "two containers": (dict(process_group=1), dict(process_group=1, pid_ns=5), False, False),
    "other labels": (LLAMA, dict(labels="model=qwen"), False, False),
    "labels join groups": (dict(LLAMA, process_group=9), dict(LLAMA, process_group=8), True, True),
    "replicas on two hosts": (LLAMA, dict(LLAMA, host="other"), True, False),
    "a job on two hosts": (RANKED, dict(RANKED, rank=1, host="other"), True, True),
    "two jobs": (RANKED, dict(RANKED, job=8), False, False),
    "a trace that does not tell": ({}, {}, False, True),
}


@pytest.mark.parametrize("first, second, one_server, one_job", PAIRS.values(), ids=PAIRS)
def test_servers_and_jobs(tmp_path, first, second, one_server, one_job):
    a, b = targets(tmp_path, first, second)
    assert (a["server"] == b["server"], a["job"] == b["job"]) == (one_server, one_job)


@pytest.mark.parametrize(
    "place, one_job", [({}, True), (dict(host="other"), False), (dict(pid_ns=5), False)]
)
def test_untraced_targets_go_by_their_callers_container(tmp_path, place, one_job):
    trace = Trace()
    trace.operation("lock", 100, trace.process(50))
    trace.operation("lock", 200, trace.process(60, **place))
    a, b = column(load(trace.write(tmp_path))["operations"], "target")
    assert (a["job"] == b["job"]) == one_job


def test_a_server_is_named_by_its_labels_or_its_first_process(tmp_path):
    named, plain = targets(tmp_path, dict(labels="pod=a,9=x,Model=b", has_rank=1, rank=3), {})
    assert (named["server"], named["rank"]) == ("model=b,pod=a", 3)
    assert (plain["server"], plain["rank"]) == ("pid 102 (server)", -1)


def test_a_pid_that_comes_back_with_other_labels_is_another_server(tmp_path):
    trace = Trace()
    for model in ("a", "b"):
        trace.operation("lock", trace.process(1, labels=f"model={model}"))
    found = column(load(trace.write(tmp_path))["operations"], "target")
    assert column(found, "server") == ["model=a", "model=b"]


def test_an_operation_lists_each_gpu_once(tmp_path):
    def work(side):
        for uuid in ("GPU-a", "GPU-b", "GPU-a"):
            side.emit("gpu", uuid=uuid)

    trace = Trace()
    trace.operation("restore", trace.process(634), work=work)
    assert column(load(trace.write(tmp_path))["operations"], "gpus") == ["GPU-a,GPU-b"]
