"""Every figure and name on the page against the JSON, and every sentence against the text."""

import json
import re
from collections import Counter

import pytest
from harness import FIXTURES, ckscope
from report import scenes, transition_scenes
from report.test_labels import two_servers
from views import figures
from views.figures import duration, labels, rate, share, size, target, title
from views.page import Page, complaints

pytestmark = pytest.mark.slow

SCENES = {
    "sweep": lambda: scenes.sweep(allocations=(1, 64)),
    "hanging": scenes.hanging,
    "custom-storage": scenes.custom_storage,
    "custom-storage-failed": lambda: scenes.custom_storage(result=401),
    "joined-late": scenes.joined_late,
    "straggler": lambda: scenes.ranks((2**26, 2**29, 2**26), at_once=True),
    "two-servers": two_servers,
    "failed-resume": transition_scenes.failed,
}
REPEATS = r"The median of (\d+), which took (.+) to (.+)\.$"
NAMES = sorted(path.name for path in FIXTURES.iterdir() if path.is_dir()) + list(SCENES)


class Views:
    """One trace as a page, as JSON and as text."""

    def __init__(self, browser, folder, file):
        predicts = json.loads(ckscope("report", folder, "--json").stdout)["cost_models"]
        command = ["report", folder, *(["--predict", "140G"] if predicts else [])]
        self.json = json.loads(ckscope(*command, "--json", "--html", file).stdout)
        self.verbose = ckscope(*command, "-v").stdout
        self.text = " ".join((ckscope(*command).stdout + self.verbose).split())
        self.page = Page(browser, file)

    def at(self, place):
        kind, index = place.split()
        return self.json[f"{kind}s"][int(index)]


@pytest.fixture(scope="module", params=NAMES)
def views(request, browser, tmp_path_factory):
    name, folder = request.param, tmp_path_factory.mktemp("views")
    trace = SCENES[name]().write(folder / "trace") if name in SCENES else FIXTURES / name
    yield Views(browser, trace, folder / "report.html")
    assert complaints(browser) == []


def test_the_heading(views):
    found, (origin,) = views.json, views.page.texts("#origin")
    hosts = [operation["hostname"] for operation in found["operations"]]
    for name in filter(None, [found["card"], *found["drivers"], *hosts]):
        assert name in origin
    assert views.page.browser.title.startswith("Replayed") == found["replayed"]
    banners = found["replayed"] + bool(found["lost_events"]) + len(found["warnings"])
    assert len(views.page.texts(".banner")) == banners
    assert not re.search("undefined|null|NaN|false", views.page.texts("main")[0])


def test_each_sentence_is_the_texts(views):
    worded = ".notes, .remark:not(th), .total, .prediction, .caveat, .input, .cases, .message"
    of_ranks = set(views.page.texts("#ranks .remark"))
    for text in set(views.page.texts(worded)) - of_ranks:
        assert re.sub(f" ?{REPEATS}", "", text).replace("`", "") in views.text.replace("`", "")


def test_the_repeats(views):
    """The text has room for only some of them."""
    for card in views.page.records("[data-place]", notes=".notes"):
        if found := re.search(REPEATS, "".join(card["notes"])):
            whole, kind = views.at(card["place"]), card["place"].split()[0]
            times = [
                one["duration_ns"] for one in views.json[f"{kind}s"] if title(one) == title(whole)
            ]
            assert 1 < int(found[1]) <= len(times)
            assert found[2] in [duration(ns) for ns in times if ns <= whole["duration_ns"]]
            assert found[3] in [duration(ns) for ns in times if ns >= whole["duration_ns"]]


def test_the_findings(views):
    cards = views.page.records(".finding", id=".id", severity=".badge", message=".message")
    keys = ("id", "severity", "message")
    assert cards == [{key: [found[key]] for key in keys} for found in views.json["findings"]]

    cards = views.page.records(".finding", said="p", names="dt", values="dd", about=".about")
    for card, found in zip(cards, views.json["findings"]):
        assert f"Remedy {found['remedy'].replace('`', '')}" in card["said"]
        assert (f"Inferred {found['inference']}" in card["said"]) == bool(found["inference"])
        assert card["names"] == list(found["evidence"])
        for name, shown in zip(card["names"], card["values"]):
            expected = figures.evidence(name, found["evidence"][name])
            if isinstance(expected, str):
                assert shown == expected
            else:
                assert float(shown) == pytest.approx(expected, rel=1e-5)
        kind = "transitions" if found["transitions"] else "operations"
        targets = [target(views.json[kind][index]) for index in found[kind]]
        assert any(name in "".join(card["about"]) for name in targets) or not targets
    cards = views.page.records(".finding", id=".id", cases=".cases")
    repeated = {(*card["id"], *card["cases"]) for card in cards if card["cases"]}
    assert repeated == set(re.findall(r"[!*] (\w+) \((worst of \d+)\)", views.text))


def test_the_cards_of_operations_and_transitions(views):
    cards = views.page.records(
        "[data-place]", name=".link", about=".about", time=".figure", lines=".line", cells="td"
    )
    kinds = set()
    for card in cards:
        whole = views.at(card["place"])
        kinds.add((card["place"].split()[0], title(whole)))
        assert card["name"] == [title(whole).split()[0]]
        assert re.match(rf"{re.escape(target(whole))}|\d+ processes", card["about"][0])
        assert card["time"][0].removesuffix(" to the first answer") == duration(
            whole["duration_ns"]
        )

        said = " ".join(card["lines"])
        if whole.get("copy_limit"):
            assert f"{size(whole['bytes'])} at {rate(whole['bytes'], whole['duration_ns'])}" in said
            assert not whole["link"] or rate(whole["link"]["rate"]) in said
            assert card["cells"]
        elif "action" in whole:
            assert "B/s" not in said + " ".join(card["cells"])
        assert whole["status"] == "ok" or whole["status"] in said

        sums = Counter()
        for part in whole.get("phases") or whole.get("stages", []):
            sums[part["name"]] += part["duration_ns"]
        rows = {tuple(card["cells"][i : i + 3]) for i in range(0, len(card["cells"]), 5)}
        parts = {(name, duration(ns), share(ns, whole["duration_ns"])) for name, ns in sums.items()}
        assert rows == parts or not rows
    assert kinds == {
        (kind, title(each))
        for kind in ("operation", "transition")
        for each in views.json[f"{kind}s"]
    }


def test_the_ranks(views):
    cards = views.page.records("#ranks .card", total=".total", cells="td")
    assert len(cards) == len({group["action"] for group in views.json["ranks"]})
    for card in cards:
        (total,), cells = card["total"], card["cells"]
        rounds = [each for each in views.json["ranks"] if total.startswith(f"The {each['action']}")]
        group = next(each for each in rounds if f"{duration(each['wall_ns'])} of wall" in total)
        ranks = [views.json["operations"][index] for index in group["operations"]]
        numbers = ["" if rank["rank"] is None else f" rank {rank['rank']}" for rank in ranks]
        assert cells[0::5] == [target(rank) + number for rank, number in zip(ranks, numbers)]
        assert cells[1::5] == [duration(rank["duration_ns"]) for rank in ranks]
        assert cells[2::5] == ["" if r["bytes"] is None else size(r["bytes"]) for r in ranks]
        slowest = max(ranks, key=lambda rank: rank["duration_ns"])
        for index, rank, remark in zip(group["operations"], ranks, cells[4::5]):
            named = "straggler" if index == group["straggler"] else "slowest" * (rank is slowest)
            assert remark == rank["status"].replace("ok", "") + named


def test_the_models_and_predictions(views):
    cards = views.page.records(".model", name="h3", cells="td", runs=".run")
    lines = views.page.texts(".prediction")
    assert len(cards) == len(lines) == len(views.json["cost_models"])
    for card, model in zip(cards, views.json["cost_models"]):
        rows = [*model["phases"], {**model, "name": "total"}]
        assert card["name"][0].startswith(model["action"]) and len(card["runs"]) == model["runs"]
        assert card["cells"][0::4] == [row["name"] for row in rows]
        assert card["cells"][1::4] == [duration(row["fixed_ns"]) for row in rows]
        assert card["cells"][2::4] == [rate(row["rate"]) if row["rate"] else "-" for row in rows]
        spreads = [row["spread_ns"] for row in rows]
        assert card["cells"][3::4] == ["-" if ns is None else duration(ns) for ns in spreads]
    for line, found in zip(lines, views.json["predictions"]):
        assert f"about {duration(found['duration_ns'])}" in line
        assert found["action"] == "restore" or size(found["host_bytes"]) in line
    if lines:
        reach = max(found["reach"] for found in views.json["predictions"])
        assert f"That is {reach:.3g} times the most" in views.page.texts(".caveat")[-1]


def test_the_slowest_calls(views):
    calls = [(call, each) for each in views.json["operations"] for call in each["slowest_calls"]]
    expected, counts = [], Counter()
    for call, operation in sorted(calls, key=lambda pair: -pair[0]["duration_ns"]):
        counts[call["name"]] += 1
        if counts[call["name"]] <= 3:
            figures_of_call = [
                duration(call["duration_ns"]),
                size(call["bytes"]) * bool(call["bytes"]),
            ]
            whose = target(operation) + labels(operation)
            expected.append([call["name"], *figures_of_call, operation["action"], whose])
    rows = views.page.records("#slowest tbody tr", name=".link", numbers=".number", places=".place")
    assert [
        [*row["name"], *row["numbers"], row["places"][0].split(":")[0], row["places"][1]]
        for row in rows
    ] == expected[:10]


def spans_of(found):
    def span(name, whole, part, has_rate=False):
        count, ns = part.get("bytes"), part["duration_ns"]
        moved = rate(count, ns) if has_rate and count and ns else None
        start = f"{part['start_ns'] / 1e9:.6f} s"
        return name, target(whole), start, duration(ns), size(count) if count else None, moved

    for whole in found["transitions"]:
        yield span(title(whole), whole, whole)
        for stage in whole["stages"]:
            yield span(stage["name"], whole, {**stage, "bytes": None})
    for whole in found["operations"]:
        yield span(title(whole), whole, whole, whole["copy_limit"])
        for phase in whole["phases"]:
            yield span(phase["name"], whole, phase, whole["copy_limit"] not in (None, "caller"))
        if caller := whole["caller"]:
            yield span(caller["function"] or f"request {whole['action']}", whole, caller)


def test_every_span_of_the_timeline(views):
    keys = ("name", "Target", "Start", "Duration", "Bytes", "Rate")
    spans = views.page.walk_timeline()
    assert {tuple(span.get(key) for key in keys) for span in spans} == set(spans_of(views.json))

    for span in spans:
        if "Time" in span:
            assert f"{span['name']} {span['Time']}" in views.text
    for label in "Caller", "Host", "Boost", "Tracer":
        shown = [f"{label.lower()} {span[label]}" for span in spans if label in span]
        in_text = re.findall(rf"^  {label.lower()}   +(?!not traced)\S", views.verbose, re.M)
        assert len(shown) == len(in_text) and all(each in views.text for each in shown)
