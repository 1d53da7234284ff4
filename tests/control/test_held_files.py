"""Each kind of file that a server holds comes back by its rule."""

import json
import mmap
import os
import shutil
import sys
import time

import pytest

import harness
from control.pods import POWERLESS, wrap_criu

MAP = "f = open({!r}, 'rb'); m = mmap.mmap(f.fileno(), 0, mmap.MAP_PRIVATE, mmap.PROT_READ)"


@pytest.mark.parametrize("mode", ["a", "w", "a+"])
def test_a_log_goes_on_from_its_end_or_is_made(pod, folder, mode):
    log = folder / "logs/app"
    log.parent.mkdir(0o750)
    first = pod().serve(f"log = open('logs/app', {mode!r}, 1); log.write('one\\n')")
    flags = first.ask("fcntl.fcntl(log, fcntl.F_GETFL)")
    first.save()
    for word in "two", "three":
        fresh = pod().restore()
        fresh.ask(f"log.write('{word}\\n')")
        assert fresh.ask("fcntl.fcntl(log, fcntl.F_GETFL)") == flags
        fresh.close()
    assert log.read_text() == "one\ntwo\nthree\n"
    shutil.rmtree(log.parent)
    pod().restore().ask("log.write('four\\n')")
    assert log.read_text() == "four\n" and log.parent.stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize(
    "opening", ["r = w = open(path, 'ab+', 0)", "w = open(path, 'ab', 0); r = open(path, 'rb')"]
)
def test_a_temporary_file_that_is_appended_to_and_read_is_no_log(pod, opening):
    pod().serve(f"path = '/tmp/spill'; {opening}; w.write(b'old')").save()
    same = pod()
    for _ in range(2):
        assert same.restore().ask("w.write(b'+') and os.pread(r.fileno(), 9, 0)") == "old+"
        same.stop()


def test_a_file_that_is_written_at_offsets_is_not_appended_to(pod, folder):
    pod().serve("fd = os.open('slots', os.O_WRONLY | os.O_CREAT); os.pwrite(fd, b'aa', 0)").save()
    for code in "os.pwrite(fd, b'bb', 2)", "os.write(fd, b'c')":
        with pod().restore() as fresh:
            fresh.ask(code)
    assert (folder / "slots").read_text() == "cabb"


@pytest.mark.parametrize("place", ["/dev/shm", "/tmp", "TMPDIR"])
@pytest.mark.parametrize("is_deleted", [False, True])
def test_its_own_state_is_as_it_was_every_time(pod, folder, place, is_deleted):
    (folder / "scratch").mkdir()
    path = f"{folder / 'scratch' if place == 'TMPDIR' else place}/own/ring"
    setup = f"""
        os.mkdir(os.path.dirname({path!r}), 0o700)
        f = open({path!r}, 'w+b', 0); f.write(b'old' + bytes(5000)); f.seek(1)
        ring = mmap.mmap(f.fileno(), 0)
        {is_deleted} and os.unlink({path!r})
    """
    same = pod().serve(setup, TMPDIR=folder / "scratch")
    same.save()
    for each in same, same, pod():
        each.restore()
        assert each.ask("ring[:3], f.read(2), os.path.exists(f.name)") == [
            "old",
            "ld",
            not is_deleted,
        ]
        each.do("ring[:3] = b'new'")
        assert each.ask("os.pread(f.fileno(), 3, 0)") == "new"
        assert is_deleted or each.path(path).read_bytes()[:3] == b"new"
        assert is_deleted or each.path(path).parent.stat().st_mode & 0o777 == 0o700
        each.stop()


def test_state_is_never_shared_with_a_server_that_lives(pod, folder):
    (folder / "scratch").mkdir()
    setup = """
        fd = os.open('scratch/ring', os.O_RDWR | os.O_CREAT); os.ftruncate(fd, 9)
        libc.mmap.restype = ctypes.c_void_p
        ring = libc.mmap(None, 9, 3, mmap.MAP_SHARED, fd, 0); os.close(fd)
    """
    pod().serve(setup, TMPDIR=folder / "scratch").save()
    one, two = pod().restore(), pod()
    one.do("ctypes.memmove(ring, b'first', 5)")
    assert "scratch/ring is the server's own" in two.obstacles("restore")["in_use"]
    assert one.ask("ctypes.string_at(ring)") == "first"
    one.close()
    assert two.restore().ask("ctypes.string_at(ring)") == ""


def test_replicas_with_their_own_folders_run_side_by_side(pod):
    pod().serve("f = open('/dev/shm/ring', 'w+b', 0)").save()
    one, two = pod().restore(), pod().restore()
    one.ask("f.write(b'first')")
    assert two.ask("os.pread(f.fileno(), 9, 0)") == ""


def test_a_named_semaphore_keeps_its_name(pod):
    setup = """
        libc.sem_open.restype = ctypes.c_void_p
        held = ctypes.c_void_p(libc.sem_open(b'/turns', os.O_CREAT, 0o600, 1))
    """
    pod().serve(setup).save()
    for _ in range(2):
        fresh = pod().restore()
        assert fresh.ask("libc.sem_trywait(held), libc.sem_trywait(held)") == [0, -1]
        assert os.listdir(fresh.path("/dev/shm")) == ["sem.turns"]
        assert fresh.path("/dev/shm/sem.turns").read_bytes()[0] == 0


def test_a_database_is_never_rolled_back_unless_it_is_carried(pod, folder):
    database = folder / "database"
    database.write_text("old")
    first = pod().serve("f = open('database', 'r+b', 0)")
    first.save()
    first.restore().ask("f.write(b'new')")
    assert "with --carry" in pod().obstacles("restore")["changed"]
    assert database.read_text() == "new"

    shutil.rmtree(first.snapshot)
    first.save("--carry", "database")
    database.write_text("newer")
    assert pod().restore().ask("os.pread(f.fileno(), 9, 0)") == "new" == database.read_text()


def test_a_restore_that_is_refused_late_loses_no_carried_file(pod, folder):
    for name in "weights", "notes":
        (folder / name).write_text("old")
    pod().serve("f = open('weights')").save("--carry", "notes")
    for name in "weights", "notes":
        (folder / name).write_text("new")
    assert "changed" in pod().obstacles("restore")
    assert (folder / "notes").read_text() == "new" and not list(folder.glob(".ckscope*"))
    (folder / "weights").write_text("old")
    pod().restore()
    assert (folder / "notes").read_text() == "old" and not list(folder.glob(".ckscope*"))


DATABASE = """
    import sqlite3
    os.mkdir('data'); db = sqlite3.connect('data/db', isolation_level=None)
    db.execute('create table t (word)'); db.execute("insert into t values ('first')")
"""
WORDS = "db.execute('select * from t').fetchall()"


def test_a_carried_database_meets_nothing_that_a_later_server_left(pod, folder):
    pod().serve(DATABASE).save("--carry", "data")
    later = "import sqlite3, os; db = sqlite3.connect('data/db'); db.executescript"
    for _ in range(2):
        with pod().restore() as fresh:
            assert fresh.ask(WORDS) == [["first"]]
        script = "('pragma journal_mode=wal; insert into t values (2)'); os._exit(0)"
        harness.run(sys.executable, "-c", later + script, cwd=folder)
        assert (folder / "data/db-wal").stat().st_size
    (folder / "data/later.log").touch()
    assert "later.log is newer than the snapshot" in pod().obstacles("restore")["in_the_way"]
    (folder / "data/later.log").rename(folder / "later.log")
    pod().restore()


def test_a_database_that_is_only_read_and_an_empty_lock_restore_again(pod, folder):
    reads = "db.execute('pragma journal_mode=wal'); lock = open('data/lock', 'w+'); " + WORDS
    pod().serve(f"{DATABASE}    {reads}").save()
    for _ in range(2):
        (folder / "data/lock").unlink()
        with pod().restore() as fresh:
            assert fresh.ask(WORDS) == [["first"]]


def test_weights_on_tmpfs_that_were_changed_through_a_mapping(pod):
    first = pod()
    weights = first.path("/dev/shm/weights")
    weights.write_bytes(b"A")
    with weights.open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        assert mapped[0] == ord("A")
        first.serve(MAP.format("/dev/shm/weights")).save()
        mapped[0] = ord("B")
    assert "weights has changed" in first.ckscope("restore", first.snapshot, status=1).stderr


def test_a_carried_folder_comes_back_whole(pod, folder):
    cache = folder / "kernels"
    (cache / "empty").mkdir(parents=True)
    odd = cache / os.fsdecode(b"100% \xff\n")
    odd.write_text("kernel")
    odd.chmod(0o751)
    os.chown(odd, 1234, 1234)
    os.utime(odd, ns=(5, 5))
    (cache / "link").symlink_to(odd.name)
    pod().serve(MAP.format(str(odd))).save("--carry", "kernels/")
    shutil.rmtree(cache)
    for replica in pod().restore(), pod().restore():
        assert replica.ask("m[:]") == "kernel"
    assert (cache / "link").read_text() == "kernel" and (cache / "empty").is_dir()
    assert (odd.stat().st_mode & 0o777, odd.stat().st_mtime_ns) == (0o751, 5)
    assert odd.stat().st_uid == odd.stat().st_gid == 1234


@pytest.mark.parametrize("setup", [MAP.format("weights"), "f = open('weights', 'rb')"])
def test_a_file_of_the_hosts_is_told_by_its_content(pod, folder, setup):
    weights = folder / "weights"
    weights.write_bytes(b"A" * (9 << 20))
    pod().serve(setup).save()
    fresh, times = pod(), weights.stat()
    with weights.open("r+b") as file:
        os.pwrite(file.fileno(), b"B", (9 << 20) - 1)
    os.utime(weights, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert f"{weights} has changed" in fresh.obstacles("restore")["changed"]
    assert not fresh.is_running(fresh.server)
    weights.unlink()
    assert f"needs {weights}, which is missing" in fresh.obstacles("restore")["missing"]
    weights.write_bytes(b"A" * (9 << 20))
    assert fresh.restore().ask("f.read(2)") == "AA"


def test_a_copy_with_another_date_is_hashed_once(pod, folder):
    def is_read_by_a_restore():
        with weights.open("rb") as file:
            os.fsync(file)
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        pod().restore().close()
        return int(harness.run("fincore", "-nbo", "RES", weights).stdout) == weights.stat().st_size

    if harness.run("stat", "-fc%T", folder).stdout.strip() == "tmpfs":
        pytest.skip("the page cache shows a read only on a disk")
    weights = folder / "weights"
    weights.write_bytes(bytes(range(256)) * 4096)
    pod().serve(MAP.format("weights")).save()
    os.replace(shutil.copy(weights, folder / "copy"), weights)
    time.sleep(0.2)  # a file that has only just changed is never remembered
    assert is_read_by_a_restore() and not is_read_by_a_restore()


@pytest.mark.parametrize("place", ["/tmp/jit", "/run/home/.cache/jit"])
def test_what_a_compiler_left_is_put_back_where_it_is_missing(pod, place):
    setup = f"os.makedirs({place!r}); print('code', file=open('{place}/a.so', 'w'), flush=True)\n"
    first = pod().serve(setup + MAP.format(f"{place}/a.so"), HOME="/run/home")
    first.save()
    assert pod().restore().ask("m[:4]") == "code"
    first.path(f"{place}/a.so").write_text("CODE\n")
    assert "a.so has changed" in first.obstacles("restore")["changed"]


def test_a_missing_file_can_be_carried_instead(pod, folder):
    (folder / "weights").write_text("weights")
    pod().serve(MAP.format("weights")).save("--carry", "weights")
    (folder / "weights").unlink()
    assert pod().restore().ask("m[:]") == "weights"


@pytest.mark.parametrize(
    "lock", ["fcntl.flock(f, fcntl.LOCK_EX)", "fcntl.lockf(f, fcntl.LOCK_EX, 4, 2)"]
)
def test_a_lock_is_taken_again_or_refused(pod, folder, lock):
    pod().serve(f"f = open('lock', 'w'); {lock}").save()
    holder, other = pod().restore(), pod()
    assert f"a lock on {folder}/lock" in other.obstacles("restore")["lock"]
    holder.close()
    other.restore()


@pytest.mark.parametrize("kind", ["plain", "overlay"])
def test_a_watch_sees_what_happens_after_the_restore(pod, kind):
    def container():
        made = pod()
        layers = "lowerdir=/run/low,upperdir=/run/up,workdir=/run/work"
        mount = f"mount -t overlay overlay -o {layers} /run/root" if kind == "overlay" else ":"
        made.run("sh", "-ec", f"cd /run; mkdir low up work root; {mount}")
        return made

    setup = """
        os.makedirs('/run/root/a/models')
        watch = libc.inotify_init1(os.O_NONBLOCK)
        assert libc.inotify_add_watch(watch, b'/run/root/a/models', 0x100) > 0
    """
    container().serve(setup).save()
    fresh = container().restore()
    fresh.path("/run/root/a/models/new").touch()
    assert fresh.ask("os.read(watch, 99)[16:19]") == "new"


def test_a_named_pipe_and_the_working_folder_are_made(pod):
    setup = "os.mkdir('/tmp/job'); os.chdir('/tmp/job'); os.mkfifo('in'); fd = os.open('in', 2)"
    pod().serve(setup).save()
    fresh = pod().restore()
    fresh.path("/tmp/job/in").write_text("word")
    assert fresh.ask("os.read(fd, 9), os.getcwd()") == ["word", "/tmp/job"]


def test_something_else_in_a_files_place_is_left_alone(pod):
    pod().serve("f = open('/tmp/state', 'w+')").save()
    fresh = pod()
    fresh.path("/tmp/state").mkdir()
    assert "move it away" in fresh.obstacles("restore")["in_the_way"]
    fresh.path("/tmp/state").rename(fresh.path("/tmp/mine"))
    fresh.restore()


@pytest.mark.parametrize("mode", ["w", "r", "w+"])
@pytest.mark.parametrize("exists", [True, False])
def test_root_opens_and_makes_nothing_that_the_server_could_not(pod, folder, mode, exists):
    for name in "own", "private":
        (folder / name).mkdir(0o700)
        (folder / name / "file").touch(0o600)
    pod().serve(f"f = open('own/file', {mode!r})", POWERLESS, TMPDIR=folder / "own").save()
    harness.run("chown", "-R", "1234", folder / "private")
    if not exists:
        (folder / "private/file").unlink()
    shutil.rmtree(folder / "own")
    (folder / "own").symlink_to("private")
    fresh = pod()
    assert "own/file (Permission denied)" in fresh.obstacles("restore")["rights"]
    assert os.listdir(folder / "private") == ["file"] * exists
    harness.run("chown", "-R", "0", folder / "private")
    fresh.restore()


def test_a_log_that_root_opened_for_it_is_given_back(pod, folder):
    (folder / "log").touch(0o600)
    os.chown(folder / "log", 1234, 1234)
    pod().serve("", POWERLESS).save()
    pod().restore().ask("print('again', flush=True)")
    assert (folder / "log").read_text() == "again\n"


def test_a_restore_that_fails_removes_what_it_made(pod):
    setup = "os.mkdir('/tmp/a'); f = open('/tmp/a/state', 'w+'); log = open('/tmp/a/log', 'w')"
    pod().serve(setup, CKSCOPE_REPLAY_FAIL="restore").save()
    fresh = pod()
    before = os.listdir(fresh.path("/tmp"))
    assert "processes were ended" in fresh.ckscope("restore", fresh.snapshot, status=1).stderr
    assert os.listdir(fresh.path("/tmp")) == before


def test_inspect_says_what_it_is_and_needs(pod, folder):
    (folder / "weights").write_text("weights")
    setup = MAP.format("weights") + "; g = open('/dev/shm/ring', 'w+')"
    first = pod().serve(setup, CKSCOPE_LABELS="model=llama")
    first.save()
    done = harness.ckscope("inspect", first.snapshot, folder, first.snapshot, "--json", status=1)
    assert "is no snapshot" in done.stderr
    found, again = json.loads(done.stdout)["snapshots"]
    files = {each["path"]: (each["kind"], each["needed"]) for each in found["files"]}
    assert files[f"{folder}/weights"] == ("host_file", True) and found == again
    assert files["/dev/shm/ring"] == ("state", False)
    assert (found["ranks"], found["listeners"]) == (1, ["127.0.0.1:8000"])
    assert found["labels"] == {"model": "llama"} and found["gpus"][0]["bytes"] >= 4 << 20
    parts = [path for path in first.snapshot.glob("*/*")]
    assert found["bytes"] == sum(path.stat().st_blocks * 512 for path in parts)
    text = harness.ckscope("inspect", first.snapshot).stdout
    assert "driver 580.178.04-replay" in text and "the port 127.0.0.1:8000" in text


def test_a_file_that_several_processes_map_is_no_external_file_of_crius(pod, folder):
    """CRIU can mix those up. That is rare, so the test also looks at CRIU's options."""
    (folder / "weights").write_text("ab")
    child = f"import mmap, sys; {MAP.format('weights')}; [print(m[1]) for _ in sys.stdin]"
    start = f"subprocess.Popen([sys.executable, '-uc', {child!r}], bufsize=0, stdin=-1, stdout=-1)"
    question = r"[each.stdin.write(b'\n') and int(each.stdout.readline()) for each in children]"
    first = pod().serve(f"import subprocess; children = [{start} for _ in range(3)]")
    assert first.ask(question) == [ord("b")] * 3
    first.save()
    fresh = pod().restore(env=wrap_criu(folder, f'echo "$@" >>{folder}/options'))
    assert fresh.ask(question) == [ord("b")] * 3
    options = (folder / "options").read_text()
    assert "--restore-detached" in options and "weights" not in options
