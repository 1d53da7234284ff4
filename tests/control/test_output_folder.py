"""A folder that root's -o makes in a spool is open to the spool's users, whatever root's umask."""

import os

import pytest

from harness import CKSCOPE, run

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")

OWNER, MEMBER, STRANGER, GROUP = 65534, 65533, 65532, 65531


def readers(top, folder):
    """The users who can read every spool file in that folder below `top`."""

    def can_read(uid):
        groups = f"--groups={GROUP}" if uid == MEMBER else "--clear-groups"
        user = "setpriv", f"--reuid={uid}", f"--regid={uid}", groups
        return run(*user, "sh", "-c", f"wc {folder}/*.spool", cwd=top, status=None).returncode == 0

    assert list((top / folder).glob("*.spool"))
    return set(filter(can_read, (OWNER, MEMBER, STRANGER)))


@pytest.mark.parametrize(
    "owner, mode, expected",
    [
        (OWNER, 0o755, {OWNER}),
        (0, 0o775, {MEMBER}),
        (0, 0o1777, {OWNER, MEMBER, STRANGER}),
        (0, 0o755, set()),
    ],
    ids=["a user's", "a group's", "everyone's", "root's own"],
)
def test_those_who_may_write_to_the_spool_may_read(rig, owner, mode, expected):
    os.chown(rig.trace, owner, GROUP)
    rig.trace.chmod(mode)
    server = rig.server()
    rig.run(CKSCOPE, "suspend", server.pid, "-o", rig.trace / "x/y", umask=0o077)
    assert readers(rig.trace, "x/y") == expected
    rig.run(CKSCOPE, "mark", "start", "-o", rig.trace / "marks", umask=0o077)
    assert readers(rig.trace, "marks") == expected


def test_a_folder_in_tmp_stays_private(rig, tmp_path):
    like_tmp = tmp_path / "like-tmp"
    like_tmp.mkdir()
    like_tmp.chmod(0o1777)
    rig.run(CKSCOPE, "suspend", rig.server().pid, "-o", like_tmp / "x", umask=0o077)
    assert not readers(like_tmp, "x")
