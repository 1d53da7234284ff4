"""The report of a real vLLM, whose API server is a rank with nothing to copy."""

import pytest

import harness

ENGINE_BYTES = 26_887_736_464


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vllm")
    harness.run("tar", "-xf", harness.FIXTURES / "vllm.tar.xz", "-C", folder)
    return folder


def test_nobody_is_a_straggler_and_the_store_is_named(trace):
    text = harness.ckscope("report", trace).stdout
    assert "straggler" not in text and "26.9 GB from the store" in text
    assert "straggler" not in [finding["id"] for finding in harness.report(trace)["findings"]]


def test_each_replica_has_its_own_bytes_alone(trace):
    report = harness.report(trace)
    snapshot, *restores = report["transitions"]
    assert len(restores) == 8
    for restore in restores:
        stages = {stage["name"]: stage["bytes"] for stage in restore["stages"]}
        assert stages["gpu_restore"] == ENGINE_BYTES and restore["mode"] == "store"
        assert restore["bytes"] == snapshot["bytes"]
        assert restore["bytes"] == ENGINE_BYTES + stages["criu_memory"] + stages["host_memory"]
        operations = [report["operations"][number] for number in restore["operations"]]
        assert sorted(each["bytes"] for each in operations) == [0, 0, 0, ENGINE_BYTES]


@pytest.mark.parametrize("form", ["csv", "perfetto"])
def test_the_hosts_stages_are_exported(trace, form):
    exported = harness.ckscope("export", trace, "--format", form, "-o", "-").stdout
    assert "host_memory" in exported and "host_files" in exported
