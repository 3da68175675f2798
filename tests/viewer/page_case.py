"""What the tests of the page share. They use Chromium, or Firefox if FLUORO_BROWSER=firefox."""

import atexit
import os
import re

from browser import Chromium, Firefox
from support import Case, SecondTry

UNITS = {"ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9}
STALL_NS = 300e6
HEADER, ROW = 24, 18


def nanoseconds(text):
    number, unit = re.search(r"([\d.]+) (ns|µs|ms|s)", text).groups()
    return float(number) * UNITS[unit]


class PageCase(SecondTry, Case):
    BROWSER = Firefox if os.environ.get("FLUORO_BROWSER") == "firefox" else Chromium
    running = {}

    @classmethod
    def setUpClass(cls):
        if cls.BROWSER not in cls.running:
            cls.running[cls.BROWSER] = cls.BROWSER()
            atexit.register(cls.running[cls.BROWSER].close)
        cls.browser = cls.running[cls.BROWSER]

    def tearDown(self):
        self.assertEqual(self.browser.problems(), [])

    def view(self, *arguments):
        self.fluoro("view", "-o", "page.html", *arguments)
        self.assertEqual(self.browser.open(self.dir / "page.html"), "ready")

    def scene(self, *arguments):
        self.record(self.build("scenes.c"), *arguments)
        self.view()

    def text(self, selector):
        return "".join(self.browser.texts(selector))

    def selected(self):
        return self.text("#details h2")

    def facts(self, within="#details section:first-of-type"):
        return dict(zip(self.browser.texts(f"{within} dt"), self.browser.texts(f"{within} dd")))

    def tab(self):
        return self.text('[role="tab"][aria-selected="true"]')

    def range(self):
        """The length and the start of what the timeline shows."""
        return tuple(map(nanoseconds, self.text("#range").split("from")))

    def names(self, table):
        return self.browser.texts(f"#{table} .rows .row > :first-child .code")

    def search(self, query):
        self.browser.press("/", *query, "Enter")

    def need_chromium(self):
        if self.BROWSER is not Chromium:
            self.skipTest("only Chromium can emulate this")
