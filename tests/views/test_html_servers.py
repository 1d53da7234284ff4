"""The page says whose each figure is, where servers share a trace."""

from report import scenes
from report.scenes import GPUS, LLAMA, QWEN, two_servers
from report.transition_scenes import Server
from synthetic import MIB, MS, Trace

BOTH_RANKS = f"{LLAMA}; ranks 4 and 5; {', '.join(GPUS)}"


def test_each_part_names_its_server(open_report, tmp_path):
    page = open_report(two_servers().write(tmp_path / "trace"))
    for section in "#servers", "#summary":
        assert sorted(page.texts(f"{section} .identity")) == [BOTH_RANKS, QWEN]
    assert page.texts("#ranks .identity") == [BOTH_RANKS, " rank 4", " rank 5"]
    assert page.texts("#findings .identity")[0] == QWEN

    spans = [span for span in page.walk_timeline() if span["name"] == "checkpoint"]
    assert {(span["Labels"], span.get("Rank"), span.get("GPU")) for span in spans} == {
        (LLAMA, "4", GPUS[0]),
        (LLAMA, "5", GPUS[1]),
        (QWEN, None, None),
    }


def test_a_transition_names_its_server(open_report, tmp_path):
    server = Server()
    for rank in server.ranks:
        rank.identity["labels"] = LLAMA
    server.run("suspend", [("check", 200 * MS), ("gpu_checkpoint", "checkpoint")])
    page = open_report(server.trace.write(tmp_path / "trace"))
    assert page.texts("#transitions .identity") == [LLAMA]
    assert {span.get("Labels") for span in page.walk_timeline()} == {LLAMA}


def test_what_does_not_fit_is_counted_and_the_slowest_stays(open_report, tmp_path):
    trace = Trace()
    for number in range(1, 104):
        target = trace.process(2 * number, labels=f"model=m{number}")
        trace.operation("lock", target, wait_ns=number * MS)
    page = open_report(trace.write(tmp_path / "trace"))
    assert page.texts("#servers .identity")[8:] == ["and 95 more servers"]
    assert page.one("#summary .identity").text == "model=m103"
    assert page.texts("#summary > p") == ["And 3 more, which the timeline shows."]


def test_labels_stay_text(open_report, tmp_path):
    labels = "a=</script><img src=x onerror=alert(1)>" + "w" * 60
    page = open_report(scenes.cycle(4 * MIB, identity=dict(labels=labels)).write(tmp_path / "t"))
    assert set(page.texts(".identity")) == {labels} and not page.all("img")
    page.resize(360, 740)
    assert page.browser.execute_script("return document.documentElement.scrollWidth") <= 360
