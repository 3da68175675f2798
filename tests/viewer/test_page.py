"""Uses the page of `fluoro view` with real key and mouse events."""

import re
import struct
import subprocess
import unittest

from page_case import HEADER, ROW, STALL_NS, PageCase, nanoseconds
from support import CLANG, SLEDS, TESTS

# How many different opaque colours a canvas shows.
COLOURS = """(canvas => new Set(new Uint32Array(canvas.getContext("2d")
    .getImageData(0, 0, canvas.width, canvas.height).data.buffer)
    .filter((pixel, i, all) => pixel >>> 24 === 255 && pixel === all[i + 20])).size
)(document.querySelector("%s canvas"))"""


class Values(PageCase):
    def test_they_are_shown_and_found(self):
        self.record(self.build("arguments.c"), "requests", flags=["--args", "handle"])
        self.view()
        slow = '(key="</script>,=slow", steps=20000) = 20000'
        self.browser.press("4")
        self.search('key="set"')
        self.assertEqual(self.text("#found"), "0 of 3, 20 calls")
        self.assertEqual(set(self.browser.texts("#slowest .rows .row > :nth-child(6)")),
                         {'(key="set", steps=0) = 0'})
        self.browser.press("Escape", "1")
        self.search("=slow")
        self.browser.press("n")
        self.assertEqual((self.selected(), self.facts()["Values"]), ("handle", slow))


class Server(PageCase):
    def setUp(self):
        super().setUp()
        self.scene("serve", 100)

    def test_a_slow_call_leads_to_the_timeline_and_its_cause(self):
        self.browser.press(*"wwwwwwww4")
        cells = self.browser.texts("#slowest-0 > *")
        self.assertEqual(cells[0], "handle")
        self.assertRegex(cells[4], r"^blocked in stall")
        self.assertEqual(cells[5], f"argument 7, request 7, cache miss {2**64 - 1}")
        self.assertNotIn("lookup", self.names("slowest")[:2])
        self.browser.click("#slowest-0")
        self.assertEqual((self.tab(), self.selected()), ("Timeline", "handle"))
        self.assertGreaterEqual(self.range()[0], STALL_NS)
        self.assertRegex(self.text(".location"), r"scenes\.c:\d+$")
        self.assertEqual(self.facts()["Argument"], "7")
        self.assertRegex(self.text(".cause"), r"a typical call takes .*Blocked for .*, in stall")

    def test_keys_walk_the_calls(self):
        self.browser.press("4", "ArrowDown", "Enter")
        for key, name in (("ArrowDown", "lookup"), ("ArrowDown", "stall"), ("ArrowUp", "lookup"),
                          ("ArrowLeft", "parse"), ("ArrowRight", "lookup"), ("[", "cache miss"),
                          ("[", "request"), ("]", "cache miss"), ("]", "handle")):
            self.browser.press(key)
            self.assertEqual(self.selected(), name, key)
        self.browser.press("n", "n", "N")
        self.assertEqual(self.facts()["Argument"], "8")
        self.browser.press("Enter")
        self.assertAlmostEqual(self.range()[0] / nanoseconds(self.facts()["Duration"]), 1.16, 1)
        self.browser.press("Escape")
        self.assertEqual(self.selected(), "")

    def test_zoom_and_pan(self):
        browser, whole = self.browser, self.range()
        browser.press("w", "w")
        length, start = self.range()
        self.assertAlmostEqual(whole[0] / length, 2.25, 1)
        browser.press("d")
        self.assertGreater(self.range()[1], start)
        browser.press("0")
        self.assertEqual(self.range(), whole)

        middle, left = (browser.point("#timeline", across, 200) for across in (0.5, 0.3))
        browser.wheel_with_control(middle, -100)
        length, start = self.range()
        self.assertLess(length, whole[0])
        browser.mouse(middle, drag_to=left)
        self.assertGreater(self.range()[1], start)
        browser.press("0")
        browser.mouse(browser.point(".ruler", 0.25), drag_to=browser.point(".ruler", 0.5))
        self.assertAlmostEqual(whole[0] / self.range()[0], 4, 0)

    def test_pointer_finds_the_call_under_it(self):
        stall_row = HEADER + 4 * ROW + ROW / 2  # under a span, a mark and two callers
        self.browser.mouse(self.browser.point("#timeline", 0.5, stall_row))
        self.assertEqual(self.text("#tip:not([hidden]) .code"), "stall")
        self.browser.click("#timeline", 0.5, stall_row - ROW)
        self.assertEqual(self.selected(), "lookup")

    def test_table_sorts_and_searches(self):
        browser, rows = self.browser, self.functions()
        browser.press("3")
        self.assertEqual(self.names("functions"), list(rows))
        self.assertEqual(browser.texts("#functions .rows .row > :nth-child(2)"),
                         [f"{row['calls']:,}" for row in rows.values()])
        self.assertEqual(len(browser.texts("#functions .bars")), len(rows))
        browser.press("Tab", "Enter")
        self.assertEqual(self.names("functions"), sorted(rows))
        browser.click("#functions .head button")
        self.assertEqual(self.names("functions"), sorted(rows, reverse=True))
        self.search("ST")
        self.assertEqual(self.names("functions"), ["step", "stall"])
        self.search("/^(p|h)/")
        self.assertEqual(self.names("functions"), ["parse", "handle"])
        self.search("/(/")
        self.assertEqual(self.text("#found"), "Not a regular expression")
        browser.press("Escape", "5")
        self.assertEqual(self.names("marks"), ["request", "cache miss"])
        browser.press("ArrowDown", "Enter")
        self.assertEqual((self.tab(), self.facts()["Value"]), ("Timeline", "7"))

    def test_flame_graph(self):
        browser, rows = self.browser, self.functions()
        browser.press("2")
        colourful = browser.evaluate(COLOURS % "#flame")
        parse_is_third = self.stacks(weight="time")["handle;step"] > rows["parse"]["total_ns"]
        browser.press("ArrowDown", "ArrowDown", *["ArrowRight"] * (1 + parse_is_third), "Enter")
        self.assertEqual((self.selected(), self.facts()["Calls"]), ("parse", "100"))
        self.assertIn(" in parse", self.text("#flame-summary"))
        self.search("step")
        in_parse = self.stacks(weight="time")["handle;parse;step"] / rows["parse"]["total_ns"]
        share = re.search(r"([\d.]+)% matches", self.text("#flame-summary"))[1]
        self.assertAlmostEqual(float(share), 100 * in_parse, delta=0.06)
        browser.press("0")
        self.assertLess(browser.evaluate(COLOURS % "#flame"), colourful)
        browser.click("#flame", 0.5, 8 + 3 * ROW + ROW / 2)
        self.assertEqual(self.selected(), "stall")

    def test_themes(self):
        self.need_chromium()

        def look():
            return (self.browser.evaluate("getComputedStyle(document.body).backgroundColor"),
                    self.browser.evaluate("document.querySelector('#timeline canvas').toDataURL()"))

        self.assertGreaterEqual(self.browser.evaluate(COLOURS % "#timeline"), 4)
        light = look()
        self.browser.prefer("dark")
        self.addCleanup(self.browser.prefer, "light")
        self.browser.press("1")
        for dark_part, light_part in zip(look(), light):
            self.assertNotEqual(dark_part, light_part)
        self.browser.press("t")
        self.assertEqual(look()[0], light[0])

    def test_a_damaged_page_says_so(self):
        page = self.dir / "page.html"
        page.write_text(re.sub(r'(octet-stream">.{100}).{40}', r"\1", page.read_text()))
        self.assertEqual(self.browser.open(page), "failed")
        self.assertIn("damaged", self.text("#status"))

    def test_a_half_copied_page_says_so(self):
        page = self.dir / "page.html"
        whole = page.read_text()
        for length in (whole.index("octet-stream") + 100, len(whole) - 5000):
            page.write_text(whole[:length])
            self.assertEqual(self.browser.open(page), "failed")
            self.assertIn("incomplete", self.text("#status"))


class Kinds(PageCase):
    def visit_every_view(self):
        for key in "654321":
            self.browser.press(key, "ArrowDown", "ArrowRight", "Enter")

    def test_hostile_names_stay_text(self):
        self.build("scenes.c")
        subprocess.run([b"objcopy", b"--redefine-sym", b"step=\"'</script><img src=x>\x1b\xff",
                        b"prog"], cwd=self.dir, check=True)
        self.record("./prog", "names", 1, "<!--<script>", flags=["-o", "<img src=x>"])
        self.view("<img src=x>")
        self.assertEqual(self.text("h1"), "./prog names 1 <!--<script><img src=x>")
        self.visit_every_view()
        self.assertEqual(self.names("functions"), ["\"'</script><img src=x>\\x1b\\xff"])
        self.assertIn("</script><img src=x>\\x0a\\xff", self.names("marks"))
        self.assertIn('<b>"t"\\x1b\\xff', self.facts()["Thread"])
        self.assertEqual(self.browser.texts("img"), [])

    def test_long_names_are_shortened_until_selected(self):
        self.record(self.build("names.cpp"))
        self.view()
        self.browser.press("3")
        self.search("weigh")
        self.assertEqual(self.names("functions"), ["shop::weigh<…>(…)"])
        self.browser.press("ArrowDown")
        self.assertIn(self.selected(), self.calls())

    def test_empty_trace(self):
        self.scene("nothing")
        self.assertIn("no events", self.text("#notice"))
        self.assertIn("No calls were recorded.", self.browser.texts(".empty"))
        self.visit_every_view()

    def test_crash(self):
        self.record(self.build("act.c"), "raise", 11, status=139)
        self.view()
        self.assertIn("SIGSEGV", self.text("#notice"))
        self.browser.click("#notice button")
        self.assertEqual(self.tab(), "Trace")
        self.assertEqual(self.browser.texts(".frame .code"), ["die", "main"])
        self.assertIn("crashed, and was in", self.text(".stack"))

    def test_bursts_far_apart_are_folded(self):
        self.scene("bursts", 2)

        def shorter_end():
            """Of the first and the last quarter of the axis, one is clear of the pause."""
            lengths = []
            for ends in ((0, 0.25), (0.75, 0.99)):
                self.browser.press("1", "0")
                start, end = (self.browser.point(".ruler", across) for across in ends)
                self.browser.mouse(start, drag_to=end)
                lengths.append(self.range()[0])
            return min(lengths)

        self.assertLess(shorter_end(), STALL_NS / 5)
        self.browser.click("#fold")
        self.assertGreater(shorter_end(), STALL_NS / 5)

    def test_flight_recorder(self):
        self.record(self.build("scenes.c"), "serve", 100, flags=["--trigger", "lookup>250ms"])
        self.view()
        self.browser.click("#timeline", 0.5, HEADER + 4 * ROW + ROW / 2)
        self.assertEqual(self.selected(), "stall", "a pause inside a call is not folded")
        self.browser.press("Escape")
        self.assertEqual(self.browser.texts("#details h3")[0], "Saved windows")
        self.assertEqual(self.browser.texts(".card .code")[0], "lookup")
        self.assertRegex(self.browser.texts(".card")[0], r"blocked in stall.*window 1")
        self.browser.mouse(self.browser.point("#timeline", 0.5, HEADER / 2))
        self.assertGreaterEqual(nanoseconds(self.facts("#tip")["Window 1: lookup"]), STALL_NS)
        self.assertRegex(self.text("#about"), r"Window at .*lookup took")

    def test_thousands_of_threads(self):
        self.scene("threads", 2000)
        self.browser.click("#busiest")
        self.browser.click(".card")
        self.assertGreater(self.browser.evaluate("timeline.scrollTop"), 1990 * HEADER)
        thread = self.facts()["Thread"]
        self.browser.click("#thread-filter")
        self.browser.press(*thread)
        self.assertLess(self.browser.evaluate("timeline.scrollHeight"), 2000)
        self.browser.click("#timeline", 0.5, HEADER + 4 * ROW + ROW / 2)
        self.assertEqual(self.selected(), "stall")

    def test_deep_recursion(self):
        self.scene("descend", 20000)
        self.search("descend")
        self.browser.press("N")
        self.assertEqual(self.facts()["Inside"], "19,488 merged calls")
        self.visit_every_view()

    def test_coroutines_and_inherited_calls(self):
        self.scene("fibres", 2)
        self.search("fibre")
        self.browser.press("n")
        self.assertGreaterEqual(nanoseconds(self.facts()["Suspended"]), 30e6)
        self.scene("fork")
        self.browser.press("]", "]")
        self.assertEqual(self.selected(), "split")
        self.assertIn("parent process", self.facts()["Began"])
        parent = self.report()["processes"][0]["pid"]
        self.assertIn(f"Forked by process {parent}, thread {parent}", self.text("#about"))

    def test_xray_logs(self):
        self.succeed(CLANG, "-O1", "-g", *SLEDS, TESTS / "programs/sample.c", "-o", "prog")
        self.succeed("./prog", env={
            "XRAY_OPTIONS": "patch_premain=true xray_mode=xray-basic xray_logfile_base=log.",
            "XRAY_BASIC_OPTIONS": "func_duration_threshold_us=0"})
        log = max(self.dir.glob("log.*"), key=lambda path: path.stat().st_size)
        self.view("-m", "prog", log)
        self.visit_every_view()
        self.assertEqual(self.names("functions"), list(self.functions("-m", "prog", log)))
        self.assertLess(nanoseconds(self.facts()["Start"]), 600e9)

    def test_xray_profile_has_sums_but_no_timeline(self):
        paths = struct.pack("<2iQQ3iQQ", 1, 0, 1, 100, 2, 1, 0, 3, 31)
        (self.dir / "profile").write_bytes(
            struct.pack("<4QIIQ", 0x7872617970726F66, 0x20180424, 0, 9, 16 + len(paths), 0, 7)
            + paths)
        self.view("profile")
        self.assertEqual(self.tab(), "Flame graph")
        self.assertEqual(self.text("#flame-summary"), "100 ns traced")
        self.assertIn("no timeline", self.text(".empty"))
        self.visit_every_view()


class States(PageCase):
    def planted(self, kind):
        self.record(self.build("waits.c", "-pthread"), kind, 100)
        self.view()

    def test_a_wait_is_named_in_the_call_and_on_the_strip(self):
        self.planted("mutex")
        self.assertIn("blocked in take_lock", self.text("#details .card"))
        self.browser.click("#details .card")
        facts = self.facts()
        self.assertGreater(nanoseconds(facts["Blocked"]), 50e6)
        holder = re.search(r"on a mutex, in take_lock\.Thread (\d+) held it, in \w",
                           self.text(".cause"))[1]
        for down in range(HEADER + 2 * ROW + 4, 400, 8):  # the threads come in any order
            self.browser.mouse(self.browser.point("#timeline", 0.5, down))
            if "mutex" in self.text("#tip") and "Duration" not in self.facts("#tip"):
                break
        self.assertEqual(self.facts("#tip")["Waited"], f"on a mutex, held up by thread {holder}")
        self.assertNotIn("Duration", self.facts("#tip"))

    def test_samples_break_a_call_down(self):
        self.planted("mixed")
        if "without perf events" in self.fluoro("info").stdout:
            self.skipTest("perf events are refused here")
        self.browser.click("#details .card")
        self.assertRegex(self.text("#details"), r"\d+ samples in this call")
        for name in ("stir, inlined in mixed_work", "untraced_stir"):
            self.assertIn(name, self.browser.texts("#details .share .code"))


if __name__ == "__main__":
    unittest.main()
