"""Traces travel as archives, and through desktops that add files of their own."""

import gzip
import shutil

import pytest
from analysis.timelines import export, load, one_cycle, refusal
from harness import FIXTURES, report

APPLE_DOUBLE = b"\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X        " + bytes(200)


@pytest.fixture
def spool(tmp_path):
    return one_cycle().write(tmp_path / "spool")


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "bztar", "xztar"])
def test_an_archive_is_named_as_one(spool, tmp_path, kind):
    archive = shutil.make_archive(tmp_path / "downloads/trace", kind, spool)
    assert f"{archive} is an archive: unpack it" in refusal(archive)
    assert f"but the archive {archive}: unpack it" in refusal(tmp_path / "downloads")


def test_a_compressed_spool_file_is_not_passed_over_in_silence(spool):
    (spool / "1-2.spool.1.gz").write_bytes(gzip.compress(b"CKSPOOL"))
    (warning,) = load(spool)["warnings"]
    assert "1-2.spool.1.gz is compressed" in warning


@pytest.mark.parametrize("name", ["criu", "probe-lttng"])
def test_what_desktops_add_changes_nothing(spool, tmp_path, name):
    copy = shutil.copytree(FIXTURES / name, tmp_path / name)
    for file in [path for path in copy.rglob("*") if path.is_file()]:
        beside = [f"._{file.name}", f"{file.name}:Zone.Identifier", ".DS_Store", "Thumbs.db"]
        beside += [f".AppleDouble/{file.name}", f"__MACOSX/._{file.name}", f"@eaDir/{file.name}"]
        for path in (file.parent / each for each in beside):
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(APPLE_DOUBLE)
    shutil.copytree(spool, copy / ".Trash-1000/files")
    assert load(copy) == load(FIXTURES / name)


def test_an_empty_text_stays_empty_in_ctf(tmp_path):
    """Some frames of this trace have a build id, and some have none."""
    original = FIXTURES / "probe-ranks"
    assert (
        report(export(original, tmp_path / "ctf"))["operations"] == report(original)["operations"]
    )
