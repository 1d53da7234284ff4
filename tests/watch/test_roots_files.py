"""What root writes into a spool can be read by the spool's users, whatever root's umask."""

import os

import pytest

from harness import CKSCOPE, run

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")

OWNER, MEMBER, STRANGER, GROUP = 65534, 65533, 65532, 65531


def readers(path):
    def can_read(uid):
        groups = f"--groups={GROUP}" if uid == MEMBER else "--clear-groups"
        user = "setpriv", f"--reuid={uid}", f"--regid={uid}", groups
        return run(*user, "test", "-r", path.name, cwd=path.parent, status=None).returncode == 0

    return set(filter(can_read, (OWNER, MEMBER, STRANGER)))


@pytest.mark.parametrize(
    "owner, mode, of_commands, of_preloaded",
    [
        (OWNER, 0o755, {OWNER}, {OWNER}),
        (0, 0o775, {MEMBER}, {MEMBER}),
        (0, 0o1777, {OWNER, MEMBER, STRANGER}, {MEMBER}),
        (0, 0o755, set(), set()),
    ],
    ids=["a user's", "a group's", "everyone's", "root's own"],
)
def test_those_who_may_write_there_may_read(rig, owner, mode, of_commands, of_preloaded):
    os.chown(rig.trace, owner, GROUP)
    rig.trace.chmod(mode)
    server = rig.server()

    def readers_of_new_files(*command, **env):
        old = set(rig.trace.iterdir())
        rig.run(*command, env=env, umask=0o077)
        new = set(rig.trace.iterdir()) - old - set(rig.trace.glob(f"{server.pid}-*"))
        return [readers(path) for path in new]

    untraced = dict(traced=False, CKSCOPE_SPOOL=rig.trace)
    assert readers_of_new_files(CKSCOPE, "suspend", server.pid, traced=False) == [of_commands]
    assert readers_of_new_files(CKSCOPE, "mark", "start", **untraced) == [of_commands]
    toggle = rig.site.cuda_checkpoint(), "--toggle", "--pid", server.pid
    is_filtered = "Seccomp:\t0" not in run("cat", "/proc/self/status").stdout
    assert readers_of_new_files(*toggle) == [set() if is_filtered else of_preloaded]
