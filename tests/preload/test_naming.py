"""What a server's environment and its driver say of who it is, from end to end."""

import pytest

from analysis.timelines import load
from workloads.program import perform, python

STAND_IN_GPU = "GPU-00000000-0000-0000-0000-0000000000a0"
MANY = ",".join(f"l{number:02}=x" for number in range(16))

spool_only = pytest.mark.parametrize("sink", ["spool"])


def targets(rig, *servers):
    caller = rig.caller(traced=False)
    for server in servers:
        perform(caller, server.pid, "lock")
    return [operation["target"] for operation in load(rig.trace)["operations"]]


def test_every_operation_has_the_labels_the_rank_and_the_gpu(rig):
    server = rig.server(CKSCOPE_LABELS="pod=a,model=llama", RANK=3)
    perform(rig.caller(), server.pid)
    rig.end_recording()
    told = [
        (operation["target"]["labels"], operation["target"]["rank"], operation["gpus"])
        for operation in load(rig.trace)["operations"]
    ]
    assert told == [("model=llama,pod=a", 3, STAND_IN_GPU)] * 4


@spool_only
@pytest.mark.parametrize(
    "typed, labels, complaint",
    [
        (" \"Pod = a , MODEL='Llama 3',,empty=,\" ", "model=Llama 3,pod=a", ""),
        ("app.kubernetes.io/name=a=b,x=1,x=1", "app_kubernetes_io_name=a=b,x=1", ""),
        ("llama,pod=a", "pod=a", '"llama" is ignored: write NAME=VALUE'),
        ("4gpus=1,pod=a", "pod=a", '"4gpus" is ignored: a name has'),
        ("pod=a,pod=b", "pod=a", '"pod" is ignored: it already has another value'),
        ("rank=first,pod=a", "pod=a", '"rank" is ignored: set it to a number'),
        (f"{MANY},more=x", MANY, "16 labels at most"),
        (f"a={'x' * 398},b=1", f"a={'x' * 398}", "400 bytes long in all"),
        (f"a={'x' * 5000}", "", "is ignored: it is too long"),
    ],
    ids=lambda value: value[:12],
)
def test_labels_as_people_type_them(rig, typed, labels, complaint):
    server = rig.server(CKSCOPE_LABELS=typed)
    (target,) = targets(rig, server)
    said = server.log.read_text()
    assert target["labels"] == labels
    assert complaint in said and said.count("\n") == bool(complaint)


@spool_only
def test_where_a_rank_comes_from(rig):
    settings = [
        dict(CKSCOPE_LABELS="rank=1", RANK=5),
        dict(RANK=2, LOCAL_RANK=0, SLURM_PROCID=0),
        dict(OMPI_COMM_WORLD_RANK=3),
        dict(SLURM_PROCID=0, SLURM_NTASKS=1),
        dict(RANK="high"),
    ]
    found = targets(rig, *(rig.server(**each) for each in settings))
    assert [target["rank"] for target in found] == [1, 2, 3, -1, -1]
    assert found[0]["labels"] == ""


@spool_only
def test_a_worker_may_set_its_rank_after_it_has_loaded_the_driver(rig):
    program = (
        "import os; from workloads import driver, memory_server as m; driver.library();"
        "os.environ['RANK'] = '6'; m.serve(m.commands(8))"
    )
    (target,) = targets(rig, rig.start("server", [*python("")[:2], "-c", program]))
    assert target["rank"] == 6


@spool_only
def test_strangers_on_one_host_are_not_one_job(rig):
    """Each has a process group of its own, as torchrun's ranks have too."""
    launched = dict(MASTER_ADDR="localhost", MASTER_PORT=29500)
    settings = [{}, {}, dict(launched, RANK=0), dict(launched, RANK=1)]
    settings.append(dict(launched, RANK=0, MASTER_PORT=29501))
    found = targets(rig, *(rig.server(**each) for each in settings))
    assert [target["job"] for target in found] == [1, 2, 3, 3, 4]
