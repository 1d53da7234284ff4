"""The page on paper, on a phone, in a small window and in the dark."""

import itertools
import re
import shutil

import pytest
from harness import FIXTURES, report, run
from report import scenes
from synthetic import MIB, Trace
from views.figures import target

pytestmark = pytest.mark.slow

MEMCPY = bytes.fromhex("8cc6f2")

# The contrast of each text with what is behind it, as WCAG defines it: in the document, and on the
# canvas, where the ground is read just before the text is drawn.
LEAST_CONTRAST = """
    const light = (colour) => {
      const { r, g, b } = d3.rgb(colour);
      const [R, G, B] = [r, g, b].map((part) => ((part / 255 + 0.055) / 1.055) ** 2.4);
      return 0.2126 * R + 0.7152 * G + 0.0722 * B + 0.05;
    };
    const found = [];
    const judge = (text, ink, ground) =>
      found.push([Math.max(light(ink) / light(ground), light(ground) / light(ink)), text]);
    const groundOf = (node) => {
      const colour = getComputedStyle(node).backgroundColor;
      return d3.rgb(colour).opacity ? colour : groundOf(node.parentElement);
    };
    for (const node of document.querySelectorAll("header *, main *, footer *")) {
      const { color, fill } = getComputedStyle(node);
      if ([...node.childNodes].some((child) => child.nodeType === 3 && child.data.trim()))
        judge(node.textContent, node instanceof SVGElement ? fill : color, groundOf(node));
    }
    const canvas = document.getElementById("spans");
    const context = canvas.getContext("2d");
    context.fillText = (text, x, y) => {
      const at = context.getTransform().transformPoint({ x, y });
      const { data } = context.getImageData(at.x, at.y, context.measureText(text).width + 1, 1);
      for (let i = 0; i < data.length; i += 4) {
        const paint = d3.rgb(...data.slice(i, i + 3));
        const ground = d3.interpolateRgb(groundOf(canvas), paint)(data[i + 3] / 255);
        if (at.y > 0 && at.y < canvas.height) judge(text, context.fillStyle, ground);
      }
    };
    document.getElementById("zoom-all").click();
    requestAnimationFrame(() => requestAnimationFrame(() => {
      delete context.fillText;
      arguments[0]([found.sort(([a], [b]) => a - b)[0], found.map(([, text]) => text)]);
    }));"""

STICKING_OUT = """
    document.querySelectorAll("main details").forEach((details) => (details.open = true));
    return [...document.querySelectorAll("header *, main *:not(thead *, thead, svg *)")]
      .filter((node) => {
        const frame = node.parentElement.closest(".card, .finding, body").getBoundingClientRect();
        return node.getBoundingClientRect().right > Math.min(frame.right, innerWidth) + 1;
      })
      .map((node) => node.textContent.slice(0, 60));"""

IN_WINDOW = """
    const row = document.getElementById("selected-row").getBoundingClientRect();
    const lanes = document.getElementById("lanes").getBoundingClientRect();
    const axis = document.getElementById("time-axis").getBoundingClientRect();
    return axis.top > -1 && row.top >= Math.max(axis.bottom, lanes.top) &&
      row.bottom <= Math.min(innerHeight, lanes.bottom);"""


def letters(text):
    """Paper breaks lines anywhere."""
    return re.sub(r"[\s`-]", "", text)


def bands_of(colour, pdf):
    """How often, from the top of the first sheet down, rows with that colour begin."""
    run("pdftoppm", "-r", "96", pdf, pdf.with_name("sheet"))
    rows = []
    for sheet in sorted(pdf.parent.glob("sheet*.ppm")):
        _, size, _, pixels = sheet.read_bytes().split(b"\n", 3)
        step = 3 * int(size.split()[0])
        rows += [colour in pixels[at : at + step] for at in range(0, len(pixels), step)]
    return sum(found for found, _ in itertools.groupby(rows))


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler-utils")
@pytest.mark.parametrize("name", ["eight-ranks", "cold-start"])
def test_all_of_it_is_printed(open_report, tmp_path, name):
    page, found = open_report(FIXTURES / name, "--predict", "140G"), report(FIXTURES / name)
    page.prefer("dark")
    page.one("#zoom-all").click()
    folded = len(page.all("details:not([open])"))
    pdf = page.print(tmp_path / "report.pdf")
    text = run("pdftotext", "-raw", pdf, "-").stdout
    printed = letters(text)

    assert len(found["findings"]) > 3
    for said in page.texts("main p:not(#keys, .legend), main td:last-child, main dd, main li"):
        assert letters(said) in printed
    timeline = printed[printed.index("Thewholetrace") : printed.index("Slowestcalls")]
    lanes = {target(operation) for operation in found["operations"]}
    assert all(letters(lane) in timeline for lane in lanes)
    axis = re.search(r"^0(\.0+)? s( [\d.]+ s)+$", text, re.M)[0]
    sheets = text[text.index("The whole trace") : text.index("Slowest calls")].split("\f")
    assert all(axis in sheet for sheet in sheets if "(python3)" in sheet)
    assert bands_of(MEMCPY, pdf) > len(lanes)  # one is the legend's

    boxes = run("pdftotext", "-bbox", pdf, "-").stdout
    width = float(re.search(r'<page width="([\d.]+)"', boxes)[1])
    assert max(map(float, re.findall(r'xMax="([\d.]+)"', boxes))) < width - 30
    assert len(page.all("details:not([open])")) == folded and page.all("html.dark")


@pytest.mark.parametrize("name", ["eight-ranks", "cold-start", "store-refused", "hostile"])
def test_nothing_sticks_out_on_a_phone(open_report, tmp_path, name):
    folder = scenes.hostile().write(tmp_path / name) if name == "hostile" else FIXTURES / name
    page = open_report(folder, *(["--predict", "140G"] if name != "hostile" else []))
    page.resize(360, 740)
    page.one("#slowest .link").click()
    page.press("UP")
    assert page.browser.execute_script(STICKING_OUT) == []
    assert page.browser.execute_script("return document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_label_can_be_read(open_report, tmp_path, scheme):
    def sparse_copies(side):
        for _ in range(400):
            side.copies("memcpy_out", 2 * MIB, 7e9)
            side.process.trace.now += 5 * 10**6

    sparse = scenes.single(work=lambda side: side.phase("copy", lambda: sparse_copies(side)))
    for folder in FIXTURES / "cold-start", sparse.write(tmp_path / "trace"):
        page = open_report(folder, "--predict", "140G")
        page.prefer(scheme)
        (contrast, text), texts = page.browser.execute_async_script(LEAST_CONTRAST)
        assert contrast >= 4.5, text
    assert "400 × memcpy_out" in texts


def test_a_selection_by_keyboard_and_the_axis_are_always_in_the_window(open_report, tmp_path):
    trace = Trace()
    for pid in range(1, 9):
        trace.cycle(trace.process(pid), size=4 * MIB)
    page = open_report(trace.write(tmp_path / "trace"))
    page.resize(1000, 400)
    page.one("#timeline").send_keys("+++")
    for key in ["RIGHT"] + ["UP"] * 4 + ["RIGHT", "DOWN"] * 8 + ["LEFT"] * 3:
        page.browser.execute_script("scrollTo(0, 0)")
        page.press(key)
        assert page.browser.execute_script(IN_WINDOW), key
        assert page.selection_is_drawn()


def test_a_lanes_note_ends_within_a_phones_width(open_report):
    page = open_report(FIXTURES / "probe-ranks")
    page.resize(360, 740)
    _, texts = page.browser.execute_async_script(LEAST_CONTRAST)
    notes = [text for text in texts if text.startswith("64 MiB in")]
    assert notes and all(note.endswith(" …") for note in notes)
