"""The store beneath the stand-in driver."""

import pytest

from workloads import folders

ROOM = 400 << 20


@pytest.fixture
def sink():
    return "spool"


@pytest.fixture(params=["tmpfs", "disk"])
def store(request):
    on_tmpfs = request.param == "tmpfs"
    with folders.tmpfs_folder(ROOM) if on_tmpfs else folders.folder_below(
        folders.DISK, ROOM
    ) as made:
        yield made
