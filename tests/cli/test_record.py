"""What `record` does with its folder, its choice of sink and its program."""

import os
import pty
import re
import shutil
import signal

import pytest

import harness
from workloads.program import ACTIONS


@pytest.fixture
def record(user, built):
    def run(*command, before=("--sink", "spool"), **options):
        return user.run(built.ckscope, "record", *before, "--", *command, **options)

    return run


def environment_in(done):
    return dict(line.split("=", 1) for line in done.stdout.splitlines() if "=" in line)


def test_streams_and_exit_status_are_passed_on(record):
    done = record("sh", "-c", "cat; echo complaint >&2; exit 42", input="text\n", status=42)
    assert done.stdout == "text\n"
    assert "complaint\n" in done.stderr


def test_death_by_a_signal_is_passed_on(record):
    record("sh", "-c", "kill -USR1 $$", status=-signal.SIGUSR1)


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP", "QUIT", "USR1"])
def test_signals_reach_the_program(user, built, name):
    script = f"trap 'exit 7' {name}; echo ready; while :; do sleep 0.05; done"
    recorder = user.start(built.ckscope, "record", "--sink=spool", "sh", "-c", script)
    recorder.stdout.readline()
    recorder.send_signal(getattr(signal, f"SIG{name}"))
    assert recorder.wait(harness.TIMEOUT) == 7


def test_ctrl_c_arrives_once(tmp_path):
    script = """if True:
        import signal, sys
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        print("ready")
        signal.sigwait([signal.SIGINT])
        sys.exit(9 if signal.sigtimedwait([signal.SIGINT], 0.5) else 7)
    """
    words = ["record", "--sink=spool", f"--output={tmp_path}", "--"]
    pid, terminal = pty.fork()
    if pid == 0:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        argv = ["ckscope", *words, "/usr/bin/python3", "-c", script]
        os.execve(harness.CKSCOPE, argv, harness.environment())
    screen = b""
    while b"ready" not in screen:
        screen += os.read(terminal, 1024)
    os.write(terminal, b"\x03")
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 7
    os.close(terminal)


def test_the_program_inherits_ignored_signals_and_only_the_users_fds(user, built):
    look = "exec env --list-signal-handling /bin/ls /proc/self/fd"
    shell = ["sh", "-c", 'exec 7</dev/null; exec env --ignore-signal=HUP,CHLD "$@"', "sh"]
    bare = user.run(*shell, "sh", "-c", look)
    recorded = user.run(*shell, built.ckscope, "record", "--", "sh", "-c", look)
    assert "7" in bare.stdout.split() and recorded.stdout == bare.stdout
    assert "HUP" in bare.stderr and bare.stderr in recorded.stderr


def test_a_closed_stderr_does_not_change_the_exit_status(user, built):
    with user.start(built.ckscope, "record", "--sink=spool", "cat") as recorder:
        recorder.stderr.readline()
        recorder.stderr.close()
        recorder.stdin.close()
        assert recorder.wait(harness.TIMEOUT) == 0


def test_as_a_containers_first_process_it_reaps_orphans(root, built):
    script = (
        "orphan=$(sleep 0.1 & echo $!); while [ -e /proc/$orphan ]; do sleep 0.05; done; exit 5"
    )
    container = [shutil.which("unshare"), "--pid", "--fork", "--mount-proc"]
    root.run(*container, built.ckscope, "record", "--sink=spool", "sh", "-c", script, status=5)


def test_options_after_the_program_are_its_own(user, built):
    done = user.run(built.ckscope, "record", "--sink=spool", "/bin/echo", "--help", "-o", "--", "x")
    assert done.stdout == "--help -o -- x\n"


def test_other_preloads_are_kept_and_a_twin_is_replaced(record, built):
    twin = shutil.copy(built.root / "lib/libckscope.so", built.root)
    done = record("env", env={"LD_PRELOAD": f"libutil.so.1 {twin}:libanl.so.1"})
    assert "LD_PRELOAD is now a list" in done.stderr
    variables = environment_in(done)
    assert variables["LD_PRELOAD"] == f"libutil.so.1:libanl.so.1:{built.root}/lib/libckscope.so"


@pytest.mark.parametrize("preloaded", [False, True])
def test_a_program_built_with_asan_is_traced(tmp_path, preloaded):
    """Preloaded, ASan is the allocator of `record` itself too."""
    host = ["--", harness.TEST_PROGRAMS / "asan_host"]
    own = {"ASAN_OPTIONS": "detect_leaks=0", "LD_LIBRARY_PATH": harness.REPLAY}
    if preloaded:
        own["LD_PRELOAD"] = harness.run("gcc", "-print-file-name=libasan.so").stdout.strip()
    harness.ckscope("record", "--sink=spool", "-o", tmp_path, *host, input="\n", env=own)
    assert len(harness.report(tmp_path)["operations"]) == len(ACTIONS)


def test_an_empty_trace_names_a_launcher_that_replaces_ld_preload(record, user, built):
    replacing = ["env", "LD_PRELOAD=libutil.so.1", *built.workload]
    record(*replacing, before=("--sink=spool", "-o", "out"), input="\n")
    assert "replaced LD_PRELOAD" in harness.ckscope("report", user.home / "out", status=1).stderr


def test_inherited_settings_do_not_divert_the_events(record):
    inherited = {"CKSCOPE_SPOOL": "/elsewhere", "CKSCOPE_TRACE": "0"}
    done = record("env", before=(), env=inherited)
    assert "with LTTng" in done.stderr
    assert all(f"{name}={text} is ignored" in done.stderr for name, text in inherited.items())
    assert not inherited.keys() & environment_in(done).keys()


@pytest.mark.parametrize("inherited, expected", [("0", "1"), ("tru", "1"), (" Force", " Force")])
def test_boost(record, inherited, expected):
    done = record("env", before=("--sink=spool", "--boost"), env={"CKSCOPE_BOOST": inherited})
    assert environment_in(done)["CKSCOPE_BOOST"] == expected
    assert (f"CKSCOPE_BOOST={inherited} is ignored" in done.stderr) == (inherited != expected)


def test_the_spool_is_found_from_another_working_folder(record, user, built):
    elsewhere = ["sh", "-c", 'cd / && exec "$@"', "sh", *built.workload]
    record(*elsewhere, before=("--sink=spool", "-o", "new/my trace"), input="\n")
    trace = user.home / "new/my trace"
    assert [operation["action"] for operation in harness.report(trace)["operations"]] == list(
        ACTIONS
    )
    assert "<tmfxml" in (trace / "ckscope.xml").read_text()


def test_auto_takes_the_spool_where_criu_is(record, user):
    user.add_program("criu", "")
    assert "with the spool, because criu is on the PATH" in record("true", before=()).stderr


@pytest.mark.parametrize("daemon, cause", [(None, "lttng-tools"), ("echo Ouch >&2", "Ouch")])
def test_without_a_daemon_auto_takes_the_spool_and_lttng_fails(record, user, daemon, cause):
    (user.home / "path/lttng-sessiond").unlink()
    if daemon:
        user.add_program("lttng-sessiond", daemon)
    assert re.search(f"with the spool, because .*{cause}", record("true", before=()).stderr)

    refusal = record("true", before=("--sink=lttng", "-o", "out"), status=1).stderr
    assert re.fullmatch(f"ckscope: .*{cause}.*--sink spool\n", refusal)
    assert not (user.home / "out").exists() and not user.leftovers()


def test_default_folders_never_collide(user, built):
    recorders = [user.start(built.ckscope, "record", "--sink=spool", "true") for _ in range(4)]
    for recorder in recorders:
        recorder.communicate()
    names = [path.name for path in user.home.glob("ckscope-*")]
    assert len(names) == 4
    assert all(re.fullmatch(r"ckscope-\d{8}-\d{6}(-\d)?", name) for name in names)


@pytest.mark.parametrize("folder", ["taken", "taken/file", "/proc/new"])
def test_a_folder_that_cannot_be_used_is_refused_untouched(record, user, folder):
    (user.home / "taken").mkdir(mode=0o777)
    (user.home / "taken/file").write_text("precious")
    done = record("sh", "-c", "echo ran", before=("-o", folder), status=1)
    assert re.fullmatch("ckscope: cannot record into .*-o\n", done.stderr) and not done.stdout
    assert [path.read_text() for path in (user.home / "taken").iterdir()] == ["precious"]


@pytest.mark.parametrize("program", ["no-such-program", "./absent", "/etc/passwd", "/etc"])
def test_a_program_that_cannot_run_leaves_no_folder(record, user, program):
    assert re.fullmatch(f"ckscope: cannot run '{program}': .*\n", record(program, status=1).stderr)
    assert not list(user.home.glob("ckscope-*"))


@pytest.mark.parametrize("sink", ["lttng", "spool"])
def test_a_hung_operation_can_be_reported_on(user, built, sink):
    def last_status():
        done = harness.ckscope("report", user.home / "out", "--json", status=None)
        return '"unfinished"' in done.stdout and '"copy"' in done.stdout

    command = [built.ckscope, "record", "--sink", sink, "-o", "out", "--", *built.workload]
    with user.start(*command, env={"CKSCOPE_REPLAY_HANG": "copy-out"}) as recorder:
        recorder.stdin.write("\n")
        try:
            harness.eventually(last_status)
        finally:
            recorder.terminate()
    assert not user.leftovers()


def test_an_installation_whose_path_has_a_space(user, built):
    moved = shutil.copytree(built.root, user.home / "my tools", symlinks=True)
    user.run(moved / "bin/ckscope", "record", "-o", "out", "--", *built.workload, input="\n")
    assert len(harness.report(user.home / "out")["operations"]) == len(ACTIONS)


@pytest.mark.parametrize("sink", ["spool", "lttng"])
def test_a_script_that_cannot_start_leaves_no_folder(user, built, sink):
    script = user.home / "serve"
    script.write_bytes(b"#!/bin/sh\r\ntrue\r\n")
    script.chmod(0o755)
    done = user.run(built.ckscope, "record", "-o", "new/out", "--sink", sink, script, status=1)
    assert "its interpreter is missing" in done.stderr.splitlines()[-1]
    assert not (user.home / "new").exists() and not user.leftovers()


@pytest.mark.parametrize(
    "command, remedy", [(["A=1", "true"], "with 'env'"), (["sleep 1"], "outside the quotes")]
)
def test_shell_syntax_in_a_command_is_explained(user, built, command, remedy):
    assert remedy in user.run(built.ckscope, "record", *command, status=1).stderr


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_the_suggested_command_can_be_pasted(user, built, locale):
    name = 'caf\u00e9\'s \\ "trace"'
    done = user.run(
        built.ckscope, "record", "-o", name, "--sink=spool", "true", env={"LC_ALL": locale}
    )
    word = done.stderr.rpartition("next: ckscope report ")[2]
    assert harness.run("bash", "-c", f"printf %s {word}").stdout == name
