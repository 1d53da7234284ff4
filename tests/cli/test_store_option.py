"""The folder of --store, on `record` and `probe`."""

import stat

import pytest

from harness import ckscope, report

SHOW = ("sh", "-c", 'echo "$CKSCOPE_BOOST $CKSCOPE_STORE"')


def record(folder, store, *command, **options):
    words = ["record", "--sink=spool", "-o", "trace", "--store", store, "--", *command]
    return ckscope(*words, cwd=folder, **options)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("name", ["new/my store", "./new//my store/"])
def test_a_missing_folder_is_made_private_and_passed_on_absolute(tmp_path, name):
    assert record(tmp_path, name, *SHOW).stdout == f"1 {tmp_path}/new/my store\n"
    assert mode(tmp_path / "new/my store") == 0o700


def test_an_existing_folder_keeps_its_mode_and_its_files(tmp_path):
    store = tmp_path / "store"
    store.mkdir()
    store.chmod(0o1777)
    (store / "other").write_text("kept")
    record(tmp_path, store, "true")
    assert mode(store) == 0o1777 and (store / "other").read_text() == "kept"


def test_the_option_overrides_the_variable_and_leaves_force(tmp_path):
    done = record(tmp_path, "store", *SHOW, env={"CKSCOPE_STORE": "/a", "CKSCOPE_BOOST": "force"})
    assert done.stdout == f"force {tmp_path}/store\n"


def test_the_store_may_be_inside_the_trace_folder(tmp_path):
    assert record(tmp_path, "trace/store", *SHOW).stdout == f"1 {tmp_path}/trace/store\n"


@pytest.mark.parametrize("name", ["file", "file/store"])
def test_what_cannot_be_a_folder_is_refused_and_nothing_is_left(tmp_path, name):
    (tmp_path / "file").touch()
    (line,) = record(tmp_path, name, "touch", "ran", status=1).stderr.splitlines()
    assert f"'{name}': Not a directory" in line and "--store" in line
    assert [entry.name for entry in tmp_path.iterdir()] == ["file"]


def test_a_folder_that_cannot_be_written_is_refused(user, built):
    done = user.run(built.ckscope, "record", "--sink=spool", "--store=/usr", "true", status=1)
    assert "cannot keep the store in '/usr'" in done.stderr


def test_a_program_that_cannot_start_leaves_no_folder(tmp_path):
    script = tmp_path / "script"
    script.write_text("#!/no/such/interpreter\n")
    script.chmod(0o755)
    record(tmp_path, "new/store", script, status=1)
    assert list(tmp_path.iterdir()) == [script]


def test_the_probe_takes_it(tmp_path):
    words = ["--replay", "--size=1M", "--sink=spool", "-o", "trace", "--store", "store"]
    ckscope("probe", *words, cwd=tmp_path)
    assert mode(tmp_path / "store") == 0o700
    assert report(tmp_path / "trace")["operations"][1]["boost"]["state"] == "on"
