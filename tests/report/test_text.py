"""The text report as a terminal gets it."""

import json
import os
import pty
import subprocess
import unicodedata

import pytest
from harness import CKSCOPE, TIMEOUT, ckscope, environment, run
from report import scenes
from synthetic import GIB, MIB, MS, Trace

UTF8, ASCII = {"LC_ALL": "C.UTF-8"}, {"LC_ALL": "C"}


def text_of(trace, folder, *flags, env=UTF8):
    return ckscope("report", trace.write(folder), *flags, env=env, encoding="utf-8").stdout


def on_terminal(folder, **env):
    ours, theirs = pty.openpty()
    command = [CKSCOPE, "report", folder]
    with subprocess.Popen(command, stdout=theirs, env=environment(TERM="xterm", **env)) as child:
        os.close(theirs)
        output = b""
        with pytest.raises(OSError):  # how a terminal says that its other end has closed
            while True:
                output += os.read(ours, 65536)
        assert child.wait(TIMEOUT) == 0
    os.close(ours)
    return output


def test_the_first_screen_has_the_answer(tmp_path):
    screen = "\n".join(text_of(scenes.cycle(4 * GIB), tmp_path).splitlines()[:24])
    assert "driver 580.178.04-replay" in screen and "REPLAYED" in screen
    assert "pid 634 (python3)   2.14 s  4.29 GB  2.00 GB/s, 3% of the link's nominal 63.0" in screen
    assert "  allocate   1.43 s  67%  " + "█" * 16 + " " in screen
    screen = " ".join(screen.split())
    assert "Within the phases, 2.06 ms (<1%) is in no traced call. The link is not the" in screen
    assert "68.2 ms on it" in screen and "CKSCOPE_BOOST=1" in screen


def test_the_link_is_measured_or_nominal_or_unknown(tmp_path):
    measured = text_of(scenes.sweep(), tmp_path / "measured")
    assert measured.startswith("Invented GPU, driver") and "of the link's 40.0 GB/s" in measured
    assert "The link's rate is unknown" in text_of(scenes.single(), tmp_path / "unknown")


def test_a_real_driver_is_not_marked_as_replayed(tmp_path):
    trace = scenes.cycle(identity=dict(driver="580.178.04"))
    assert "replay" not in text_of(trace, tmp_path).lower()


def test_calls_are_ranked_and_slow_ones_have_their_stacks(tmp_path):
    def work(side):
        def calls():
            side.ioctl("RM_FREE", 2 * MS)
            side.ioctl("RM_ALLOC", 30 * MS, subject=0x40)
            for index, module in enumerate(["/lib/libcuda.so.1"] * 2 + ["/bin/server"]):
                frame = dict(index=index, module=module, offset=0x10 + index)
                side.emit("stack_frame", call="RM_ALLOC", subject=0x40, **frame)

        side.phase("setup", calls)

    lines = text_of(scenes.single("restore", work=work), tmp_path, "-v").splitlines()
    assert [" ".join(line.split()) for line in lines[-4:]] == [
        "30.0 ms 1 x RM_ALLOC NV01_MEMORY_LOCAL_USER (0x40)",
        "from libcuda.so.1+0x10 < 0x11",
        "< server+0x12",
        "2.00 ms 1 x RM_FREE",
    ]


def test_the_tracers_start_up_is_set_apart(tmp_path):
    trace = scenes.single()
    trace.processes[0].named("process")[0].fields["startup_ns"] = 40 * MS
    assert "own start-up took up to 40.0 ms" in text_of(trace, tmp_path, "-v")


@pytest.mark.parametrize(
    "scene",
    [
        lambda: scenes.cycle(64 * MIB, cycles=100),
        lambda: scenes.ranks((256 * MIB,) * 64),
        lambda: scenes.sweep([n * 128 * MIB for n in range(1, 7)], (1, 64), 3),
    ],
    ids=["100 cycles", "64 ranks", "sweep"],
)
def test_repeats_are_summarised_unless_verbose(tmp_path, scene):
    lines = text_of(scene(), tmp_path).splitlines()
    assert len(lines) <= 36 and any("Remedy: " in line for line in lines)
    assert max(map(len, lines)) <= 100
    operations = json.loads(ckscope("report", tmp_path, "--json").stdout)["operations"]
    assert ckscope("report", tmp_path, "-v").stdout.count("into the trace") == len(operations)


def test_problems_come_before_advice_and_the_rest_is_named(tmp_path):
    trace, target, _ = scenes.pair()
    trace.operation("checkpoint", target, size=GIB)
    for result in (1, 2, 3, 304, 999):
        trace.operation("restore", target, result=result)
    lines = text_of(trace, tmp_path).splitlines()
    assert [line[0] for line in lines if line.startswith(("! ", "* "))] == ["!"] * 4
    assert "4 more findings: failed, boost_recommended, page_faults, cpu_copy." in lines[-1]
    assert text_of(trace, tmp_path, "-v").count("Evidence: ") == 8


def test_the_findings_that_are_left_out_add_up(tmp_path):
    trace, target, _ = scenes.pair()
    for result in (1, 2, 3, 4, 304, 999):
        trace.operation("restore", target, result=result)
    assert text_of(trace, tmp_path).endswith("2 more findings: failed (2).\n")


def test_colour_is_for_terminals_without_no_color(tmp_path):
    assert "\x1b" not in text_of(scenes.cycle(), tmp_path)
    assert b"\x1b[" in on_terminal(tmp_path, NO_COLOR="")
    assert b"\x1b" not in on_terminal(tmp_path, NO_COLOR="1")


def test_another_locale_gets_ascii(tmp_path):
    trace = scenes.cycle()
    scenes.edited(trace, "process", command="modèle")
    assert "(modèle)" in text_of(trace, tmp_path)
    text = text_of(trace, tmp_path, env=ASCII)
    assert text.isascii() and "####" in text and r"(mod\u{e8}le)" in text


@pytest.mark.parametrize("flags", [(), ("--verbose",), ("--json",)])
def test_text_from_a_trace_cannot_steer_the_terminal(tmp_path, flags):
    text = text_of(scenes.hostile(), tmp_path, *flags)
    assert "=cmd|" in text
    assert {char for char in text if unicodedata.category(char) in ("Cc", "Cf")} == {"\n"}


@pytest.mark.parametrize("flags", [(), ("--json",), ("--html", "-")])
def test_a_full_disk_is_noticed(tmp_path, flags):
    command = [CKSCOPE, "report", scenes.cycle().write(tmp_path), *flags]
    done = run("sh", "-c", '"$@" >/dev/full', "sh", *command, status=1)
    assert "cannot write" in done.stderr and done.stderr.count("\n") == 1


def test_the_time_of_a_hung_lock_is_called_a_lower_bound(tmp_path):
    trace = Trace()
    target = trace.process(634)
    trace.operation("lock", target)
    del target.events[3:]
    text = text_of(trace, tmp_path)
    assert "up to its last event" in text and "unfinished after at least" in text
