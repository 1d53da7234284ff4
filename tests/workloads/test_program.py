"""The tests run as root, so their own helper must signal nothing that it did not start."""

import signal
import subprocess

from workloads.program import Program


def test_a_stubborn_program_is_killed_but_not_the_pid_that_it_names(tmp_path):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as bystander:
        script = f"""echo '{{"pid": {bystander.pid}}}'; exec sleep 60"""
        program = Program(["sh", "-c", script], {}, tmp_path / "log").ready()
        program.close()
    assert (program.process.returncode, bystander.returncode) == (-signal.SIGKILL, 0)
