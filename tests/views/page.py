"""The HTML report as a reader meets it: through its text, its pixels, the keys and the pointer."""

import base64
import os
import shutil

from harness import ckscope

BROWSER_FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync
    --disable-background-networking --disable-component-update --disable-dev-shm-usage
    --window-size=1280,1400""".split()
OPEN_STARTUP_URLS = 4


def start_browser(profile):
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    for flag in BROWSER_FLAGS + as_root + [f"--user-data-dir={profile}"]:
        options.add_argument(flag)
    # In place of the new tab's page, which takes time and writes into the log that the tests read.
    blank = {"session.restore_on_startup": OPEN_STARTUP_URLS, "session.startup_urls": ["data:,"]}
    options.add_experimental_option("prefs", blank)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


def write_page(folder, file, *options):
    ckscope("report", folder, "--html", file, *options)
    return file


def complaints(browser):
    """All of its log but the advice against reading pixels back, which only the tests do."""
    return [line for line in browser.get_log("browser") if "getImageData" not in line["message"]]


class Page:
    def __init__(self, browser, file):
        self.browser = browser
        self.file = file
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
        browser.get(file.as_uri())
        self.prefer("light")

    def settle(self):
        self.browser.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
        )

    def prefer(self, scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        self.settle()

    def resize(self, width, height):
        metrics = dict(width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.settle()

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def one(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        """Also of what is folded away."""
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return self.browser.execute_script(script, selector)

    def records(self, selector, **fields):
        """For each element: its data attributes, and for each field the texts within it."""
        script = """
            const texts = (node, part) =>
              [...node.querySelectorAll(part)].map((e) => e.textContent);
            return [...document.querySelectorAll(arguments[0])].map((node) => ({
              ...node.dataset,
              ...Object.fromEntries(arguments[1].map(([name, part]) => [name, texts(node, part)])),
            }));"""
        return self.browser.execute_script(script, selector, list(fields.items()))

    def walk_timeline(self):
        """Selects every span but the calls with the arrow keys. Returns what is said of each."""
        script = """
            const [timeline, row, panel] =
              ["timeline", "selected-row", "selection"].map((id) => document.getElementById(id));
            const moved = (key) => {
              const before = row.style.top + panel.textContent;
              timeline.dispatchEvent(new KeyboardEvent("keydown", { key }));
              return before !== row.style.top + panel.textContent;
            };
            const read = () => Object.fromEntries([
              ["name", panel.querySelector("h3").textContent],
              ...[...panel.querySelectorAll("dt")]
                .map((e) => [e.textContent, e.nextSibling.textContent]),
            ]);
            const spans = [];
            while (moved("ArrowUp"));
            do {
              if (read().Thread) continue;
              while (moved("ArrowLeft"));
              do spans.push(read()); while (moved("ArrowRight"));
            } while (moved("ArrowDown"));
            return spans;"""
        return self.browser.execute_script(script)

    def pointer(self):
        from selenium.webdriver import ActionChains

        return ActionChains(self.browser, duration=0)

    def press(self, *keys):
        """Each is a character, or a name such as LEFT. They go to whatever has the focus."""
        from selenium.webdriver import Keys

        self.pointer().send_keys(*(getattr(Keys, key, key) for key in keys)).perform()
        self.settle()

    def swipe(self, start, end, steps=8):
        """Each is a point [x, y] for each finger."""

        def touch(kind, points):
            fingers = [dict(x=x, y=y, id=i) for i, (x, y) in enumerate(points)]
            self.browser.execute_cdp_cmd(
                "Input.dispatchTouchEvent", dict(type=kind, touchPoints=fingers)
            )

        touch("touchStart", start)
        for step in range(1, steps + 1):
            moved = [[a + (b - a) * step / steps for a, b in zip(*way)] for way in zip(start, end)]
            touch("touchMove", moved)
        touch("touchEnd", [])
        self.settle()

    def box(self, selector):
        """Where it is in the window."""
        script = "return arguments[0].getBoundingClientRect()"
        return self.browser.execute_script(script, self.one(selector))

    def crowded_labels(self, selector):
        """The texts of each plot that touch another, or are too small to read."""
        script = """
            return [...document.querySelectorAll(arguments[0])].flatMap((svg) => {
              const texts = [...svg.querySelectorAll("text")];
              const boxes = texts.map((text) => text.getBoundingClientRect());
              const touch = (a, b) => a !== b && a.left < b.right + 2 && b.left < a.right + 2 &&
                a.top < b.bottom && b.top < a.bottom;
              return texts
                .filter((_, i) => boxes[i].height < 11 || boxes.some((b) => touch(boxes[i], b)))
                .map((text) => text.textContent);
            });"""
        return self.browser.execute_script(script, selector)

    def print(self, pdf):
        pdf.write_bytes(
            base64.b64decode(self.browser.execute_cdp_cmd("Page.printToPDF", {})["data"])
        )
        return pdf

    def follow(self, section, label):
        next(link for link in self.all(f"{section} .link") if link.text == label).click()
        self.settle()

    def selection(self):
        facts = zip(self.texts("#selection dt"), self.texts("#selection dd"))
        return {"name": "".join(self.texts("#selection h3")), **dict(facts)}

    def seconds_in_view(self):
        """From the first tick of the time axis to the last."""
        ticks = [float(label.split()[0]) for label in self.texts("#time-axis text")]
        return ticks[0], ticks[-1]

    def selection_is_drawn(self):
        """Whether the top of the selection's outline is on the canvas."""
        script = """
            const canvas = document.getElementById("spans");
            const row = document.getElementById("selected-row").getBoundingClientRect();
            const y = row.top - canvas.getBoundingClientRect().top - 1;
            const { data } = canvas.getContext("2d").getImageData(0, y, canvas.width, 1);
            return data.some((red, i) => i % 4 === 0 && red < 60 && data[i + 3] > 200);"""
        return self.browser.execute_script(script)

    def share_painted(self, colour):
        """Of the canvas's columns, those that hold a pixel of a colour of the style sheet."""
        script = """
            const canvas = document.getElementById("spans");
            const { width, height } = canvas;
            const { r, g, b } = d3.rgb(getComputedStyle(canvas).getPropertyValue(arguments[0]));
            const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
            const columns = new Set();
            for (let i = 0; i < data.length; i += 4) {
              if (data[i] === r && data[i + 1] === g && data[i + 2] === b)
                columns.add(i / 4 % width);
            }
            return columns.size / width;"""
        return self.browser.execute_script(script, f"--{colour}")
