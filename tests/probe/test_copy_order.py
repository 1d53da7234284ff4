"""The stand-in's copies come in the orders that the real driver's do."""

import itertools
import re

import pytest
from harness import FIXTURES, PRELOAD, ckscope, run
from probe.support import call


def copies(trace, folder):
    """The offset and length of each copy of the first cycle: written, and read."""
    ckscope("export", trace, "--format=ctf", "-o", folder)
    text = run("babeltrace2", folder).stdout
    found = re.findall(r'copy_begin.*"(\w+)".* offset = (\d+).*\n.*copy_end.* bytes = (\d+)', text)
    runs = itertools.groupby(found, key=lambda copy: copy[0])
    return [[(int(offset), int(size)) for _, offset, size in each] for _, each in runs][:2]


@pytest.mark.parametrize("driver", ["real", "stand-in"])
def test_a_restore_reads_in_order_what_a_checkpoint_wrote_out_of_order(tmp_path, driver):
    trace = FIXTURES / "criu"
    if driver == "stand-in":
        trace = tmp_path / "trace"
        trace.mkdir()
        env = {"LD_PRELOAD": PRELOAD, "CKSCOPE_SPOOL": trace, "CKSCOPE_TRACE": 1}
        call("--replay", "--size=5M", env=env)
    written, read = copies(trace, tmp_path / "ctf")
    assert read == sorted(written)
    overtaken_by = max(place - read.index(copy) for place, copy in enumerate(written))
    assert overtaken_by > 10
