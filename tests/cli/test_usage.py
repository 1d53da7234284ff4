"""Help, mistakes on the command line, the man page and completion."""

import re
import shlex

import pytest

from harness import BUILD, CKSCOPE, FIXTURES, SANITIZED, ckscope, run

COMMANDS = ["probe", "record", "report", "export", "compare", "watch", "doctor"]
COMMANDS += ["status", "suspend", "resume", "run", "snapshot", "restore", "inspect"]
COMMANDS += ["push", "pull", "mark"]


def options_of(command):
    return set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", ckscope(command, "-h").stdout, re.M))


def test_version():
    assert re.fullmatch(r"ckscope \d+\.\d+\.\d+\n", ckscope("--version").stdout)


def test_the_overview_lists_every_command():
    assert re.findall(r"^  ([a-z]+)  ", ckscope("--help").stdout, re.M) == COMMANDS
    assert ckscope(status=2).stdout == ckscope("--help").stdout == ckscope("help", "-h").stdout


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_that_use_its_options(command):
    text = ckscope(command, "--help").stdout
    assert text == ckscope("help", command).stdout and text.isascii()
    examples = re.findall(rf"^  ckscope {command}\b(.*)", text.partition("Examples:")[2], re.M)
    assert examples
    for example in examples:
        assert set(re.findall(r"--[\w-]+", example.partition(" -- ")[0])) <= options_of(command)


@pytest.mark.parametrize(
    "line, message",
    [
        ("reprot", "did you mean 'report'?"),
        ("Record", "did you mean 'record'?"),
        ("doc", "did you mean 'doctor'?"),
        ("frobnicate", "see 'ckscope --help'"),
        ("help prob", "did you mean 'probe'?"),
        ("record", "needs a COMMAND"),
        ("record --", "needs a COMMAND"),
        ("record --snik=spool true", "did you mean '--sink'?"),
        ("record -x -- true", "unknown option '-x'"),
        ("record --sink tape true", "choose one of auto, lttng, spool"),
        ("record -o", "missing argument for -o"),
        ("record -o -- true", "missing argument for -o; write '-o DIR'"),
        ("report one --html --json", "missing argument for --html"),
        ("record --boost=0 true", "--boost takes no value"),
        ("record -o '' true", "-o is empty"),
        ("record -- ''", "needs a COMMAND"),
        ("report ''", "needs DIR"),
        ("report one --predict 81559", "with its unit"),
        ("report one --predict '140\u00a0GB'", "not plain ASCII"),
        ("export one -format csv", "unknown option '-format'; did you mean '--format'?"),
        ("report one --hlep", "did you mean '--help'?"),
        ("report one -=", "unknown option '-'"),
        ("--verison", "did you mean '--version'?"),
        ("--json report one", "name a command before '--json'"),
        ("compare one", "needs DIR_B"),
        ("report one two", "unexpected argument 'two'"),
        ("report one --jsno", "did you mean '--json'?"),
        ("'two\nlines\x1b[2J'", r"lines\x1b[2J'"),
    ],
)
@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_wrong_usage_gets_one_line(tmp_path, line, message, locale):
    done = ckscope(*shlex.split(line), status=2, cwd=tmp_path, env={"LC_ALL": locale})
    assert not list(tmp_path.iterdir())
    assert not done.stdout and done.stderr.count("\n") == 1 and message in done.stderr


def test_a_unit_may_be_a_word_of_its_own():
    trace = FIXTURES / "criu"
    expected = ckscope("report", trace, "--predict=140G").stdout
    assert "140 GiB" in expected
    assert ckscope("report", "--predict", "140", "GB", "--", trace).stdout == expected


def test_output_that_cannot_be_written_is_a_failure():
    assert "cannot write" in run("sh", "-c", '"$0" --help >/dev/full', CKSCOPE, status=1).stderr


def test_the_man_page_is_clean_and_has_every_option():
    done = run("man", "--warnings", "-l", BUILD / "share/man/man1/ckscope.1", env={"LC_ALL": "C"})
    assert not done.stderr
    for command in COMMANDS:
        assert f"ckscope {command} [OPTIONS]" in done.stdout
        assert all(option in done.stdout for option in options_of(command))


def complete(line, folder):
    script = """
        source /usr/share/bash-completion/bash_completion
        source "$1"
        COMP_LINE=$2 COMP_POINT=${#2} COMP_WORDS=("${@:3}") COMP_CWORD=$(($# - 3))
        _ckscope
        printf '%s\\n' "${COMPREPLY[@]}"
    """
    completion = BUILD / "share/bash-completion/completions/ckscope"
    line = f"ckscope {line}"
    done = run("bash", "-c", script, "bash", completion, line, *line.split(" "), cwd=folder)
    return set(done.stdout.split())


@pytest.mark.parametrize(
    "line, expected",
    [
        ("re", {"record", "report", "restore", "resume"}),
        ("record --sink ", {"auto", "lttng", "spool"}),
        ("record --sink spool --b", {"--boost"}),
        ("probe --st", {"--store"}),
        ("record -o t", {"trace"}),
        ("record -o out -- lttng-sess", {"lttng-sessiond"}),
        ("report t", {"trace"}),
        ("report trace --html t", {"trace", "text"}),
        ("export trace --format p", {"perfetto"}),
    ],
)
def test_completion(tmp_path, line, expected):
    (tmp_path / "trace").mkdir()
    (tmp_path / "text").touch()
    assert complete(line, tmp_path) == expected


@pytest.mark.parametrize("command", COMMANDS)
def test_completion_knows_every_option(tmp_path, command):
    assert complete(f"{command} --", tmp_path) == options_of(command)


@pytest.mark.skipif(SANITIZED, reason="ASan needs terabytes of address space")
def test_short_of_memory_a_command_without_a_trace_does_not_blame_one(tmp_path):
    (tmp_path / "manifest.json").write_text("[" + "{}," * 2_000_000 + "{}]")
    done = run("prlimit", "--as=200000000", CKSCOPE, "inspect", tmp_path, status=1)
    assert done.stderr == "ckscope: out of memory; raise the limit\n"
