"""Every output is whole, or the command fails with one line and leaves no file."""

import resource

import pytest
from harness import SANITIZED, ckscope
from synthetic import MIB, Trace

OUTPUTS = {
    "json": ["report", "--json"],
    "html": ["report", "--html", "out"],
    "perfetto": ["export", "--format=perfetto", "-o", "out"],
}
STEP = 256 << 10


@pytest.fixture(scope="module")
def spool(tmp_path_factory):
    trace = Trace()
    server = trace.process(634)
    for _ in range(60):
        trace.cycle(server, size=4 * MIB)
    return trace.write(tmp_path_factory.mktemp("spool"))


@pytest.fixture(scope="module")
def ctf(spool, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ctf")
    ckscope("export", spool, "--format=ctf", "-o", folder)
    return folder


def attempt(folder, words, kind=resource.RLIMIT_AS, limit=resource.RLIM_INFINITY):
    """Gives the finished command, and all that it wrote."""
    file = folder / "out"
    file.unlink(missing_ok=True)
    done = ckscope(
        *words, cwd=folder, status=None, preexec_fn=lambda: resource.setrlimit(kind, (limit, limit))
    )
    return done, (done.stdout, file.exists() and file.read_bytes())


@pytest.mark.skipif(SANITIZED, reason="ASan needs terabytes of address space")
@pytest.mark.parametrize(
    "source, output", [("ctf", "json"), *[("spool", name) for name in OUTPUTS]]
)
def test_short_of_memory(request, tmp_path, source, output):
    words = [*OUTPUTS[output], request.getfixturevalue(source)]
    _, whole = attempt(tmp_path, words)
    start = next(
        limit
        for limit in range(8 * MIB, 100 * MIB, MIB)
        if attempt(tmp_path, ["--version"], limit=limit)[0].returncode == 0
    )
    for limit in range(start, start + 100 * MIB, STEP):
        done, written = attempt(tmp_path, words, limit=limit)
        if done.returncode == 0:
            break
        assert (done.returncode, done.stderr.count("\n"), written[1]) == (1, 1, False), done.stderr
    assert limit > start and written == whole


@pytest.mark.parametrize("output", ["html", "perfetto"])
def test_under_a_limit_on_file_size(spool, tmp_path, output):
    done, written = attempt(tmp_path, [*OUTPUTS[output], spool], resource.RLIMIT_FSIZE, 5000)
    assert (done.returncode, done.stderr) == (1, "ckscope: cannot write out: File too large\n")
    assert written == ("", False)
