"""Getting around in the page: its address, the keys, the pointer and a narrow screen."""

import unittest

from page_case import HEADER, ROW, PageCase, nanoseconds

# What reaches beyond the window or its own box, of the elements that are shown.
CUT_OFF = """[...document.querySelectorAll("%s")].filter(e => e.offsetParent && (
    e.getBoundingClientRect().right > innerWidth || e.scrollWidth > e.clientWidth + 1
)).map(e => e.textContent)"""
ADDRESS = "new Promise(done => setTimeout(() => done(location.hash), 200))"
BACK = """new Promise(done => {
    addEventListener("popstate", () => done(), {once: true});
    history.back();
})"""


class Moving(PageCase):
    def setUp(self):
        super().setUp()
        self.scene("serve", 10)

    def state(self):
        return (self.tab(), self.text("#details"), self.browser.evaluate("search.value"),
                self.tab() == "Timeline" and self.range())

    def test_the_address_keeps_the_place(self):
        browser, page = self.browser, self.dir / "page.html"
        self.search("/st|&=#/")
        browser.press("4", "ArrowDown")
        in_table = self.state()
        browser.press("Enter", "w", "w")
        on_timeline, address = self.state(), browser.evaluate(ADDRESS)
        browser.evaluate(BACK)
        browser.settle()
        self.assertEqual(self.state(), in_table)
        browser.open(page, address)
        self.assertEqual(self.state(), on_timeline)
        browser.open(page, "#flame?box=9,9,9&name=999&zoom=999&range=5,1&path=x")
        self.assertEqual((self.tab(), self.selected()), ("Flame graph", ""))

    def test_stepping_gives_the_position_and_wraps(self):
        self.search("parse")
        for keys, position in (("n", 1), ("N", 10), ("nn", 2)):
            self.browser.press(*keys)
            self.assertEqual(self.text("#position"), f"{position} of 10")
        self.browser.click("#next")
        self.assertEqual(self.text("#position"), "3 of 10")

    def test_a_double_click_on_a_mark_always_zooms(self):
        self.search("cache miss")
        self.browser.press("n", "Enter")
        moment = nanoseconds(self.facts()["Start"])
        self.browser.press("Escape", "Escape")
        for _ in range(2):
            length, start = self.range()
            on_its_name = (moment - start) / length + 0.04
            self.browser.click("#timeline", on_its_name, HEADER + ROW + ROW / 2, count=2)
            self.assertEqual(self.selected(), "cache miss")
            self.assertLess(self.range()[0], length / 2)

    def test_enter_opens_a_row_that_is_shown(self):
        self.browser.press("3", "ArrowDown")
        self.search("parse")
        self.browser.press("Enter")
        self.assertEqual((self.tab(), self.selected()), ("Timeline", "parse"))

    def test_going_down_stays_in_the_range(self):
        self.browser.click(".card")
        self.browser.press("ArrowDown", "ArrowLeft", "Enter")
        zoomed = self.range()
        self.browser.press("[", "]", "ArrowDown")
        self.assertEqual((self.selected(), self.range()), ("parse", zoomed))

    def test_buttons_leave_the_keys_with_the_timeline(self):
        whole = self.range()
        self.browser.click('[aria-label="Zoom in"]')
        self.assertLess(self.range()[0], whole[0])
        self.browser.press("0")
        self.assertEqual(self.range(), whole)

    def test_pinching_zooms(self):
        whole = self.range()[0]
        self.browser.pinch(*(self.browser.point("#timeline", across, 200)
                             for across in (0.3, 0.4, 0.6)))
        self.assertAlmostEqual(whole / self.range()[0], 3, delta=0.2)

    def test_expand_all(self):
        self.fluoro("record", "-o", "deep", "--", "./prog", "descend", 100)
        self.view("deep", "deep")
        self.browser.click("#expand")
        self.assertGreater(self.browser.evaluate("timeline.scrollHeight"), 200 * ROW)
        self.browser.press("E")
        self.assertLess(self.browser.evaluate("timeline.scrollHeight"), 100 * ROW)

    def test_a_phone_shows_tabs_banner_and_sorted_column(self):
        self.need_chromium()
        trace = self.dir / "trace.fluoro"
        trace.write_bytes(trace.read_bytes()[:-20])
        self.browser.resize(390, 800)
        self.addCleanup(self.browser.resize, 1440, 900)
        self.view()
        for key in "1345":
            self.browser.press(key)
            self.assertEqual(self.browser.evaluate(
                CUT_OFF % "#tabs button, #notice *, .sorted, .toolbar button"), [], key)


if __name__ == "__main__":
    unittest.main()
