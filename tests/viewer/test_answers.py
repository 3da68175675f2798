"""The page says what the commands say, and what it does not know."""

import re
import unittest

from page_case import HEADER, PageCase, nanoseconds


class Answers(PageCase):
    def case(self, name, **options):
        self.record(self.build("page_cases.cpp", "-std=c++17", "-pthread"), name, **options)
        self.view()

    def card(self, name):
        return self.browser.texts(".card")[self.browser.texts(".card .code").index(name)]

    def test_merged_callees_get_the_cause_of_slow(self):
        self.case("callees")
        self.assertIn("are merged", self.text(".note"))
        self.browser.press("4")
        self.search("handle")
        self.browser.press("Enter")
        said = self.fluoro("slow", "handle", "--top", 1).stdout
        self.assertEqual(self.selected(), "handle")
        for sentence in re.search(r"(a typical call takes .*)\n[^$]*?Cause: +(.*)", said).groups():
            self.assertIn(sentence.replace(" us", " µs").lower(), self.text(".cause").lower())
        self.assertRegex(self.text("#details"), r"hash_key[^·]*· 600,000 calls · usually 20")

        self.search("hash_key")
        self.browser.press("n")
        position = re.fullmatch(r"\d+ of (\d+); (\d+) are in merged boxes",
                                self.text("#position").replace(",", ""))
        # Which calls are merged depends on their times, but none may go missing.
        self.assertEqual(sum(map(int, position.groups())), self.calls()["hash_key"])

    def test_a_slow_call_keeps_the_mark_before_it(self):
        self.case("urls")
        self.assertIn("GET /api/v1/item/39000", self.card("work"))
        self.search("/item/39000")
        self.assertEqual(self.text("#found"), "0 of 32,770, 1 call")
        self.browser.press("5")
        self.search("/api/v1/")
        self.assertEqual(self.browser.texts("#marks .head > *"), ["Name", "Kind", "Count"])
        self.assertIn("GET /api/v1/item/0", self.names("marks"))

    def test_a_slow_call_in_a_coroutine_keeps_its_marks(self):
        self.case("fibre")
        self.assertRegex(self.card("fibre_step"), r"blocked in work.*coroutine \d+job 5$")

    def test_a_call_that_never_ended_says_so(self):
        self.case("hang")
        self.assertIn("never ended", self.card("serve"))
        self.browser.click(".card")
        self.assertIn("never", self.facts()["Ended"])

    def test_the_thread_that_crashed_comes_first(self):
        self.case("crash", status=134)
        first, second = self.browser.texts(".stack")
        self.assertRegex(first, r"probably crashed, and was in:crash")
        self.assertRegex(second, r"\) was in:idle")

    def test_partial_counts_are_marked(self):
        self.case("callees", flags=["--overhead", "1%"])
        rows = self.functions()
        self.browser.press("3")
        self.assertEqual(self.browser.texts("#functions .rows .row > :nth-child(2)"),
                         [f"{row['calls']:,}{'*' * row['partial']}" for row in rows.values()])
        self.assertIn("* Partial", self.text(".note"))
        self.search(next(name for name, row in rows.items() if row["partial"]))
        self.browser.press("ArrowDown")
        self.assertRegex(self.text("#details"), r"Not traced[\d.]+ .?s to .*by the overhead budget")

    def test_calls_in_progress_are_marked(self):
        self.scene("fork")
        self.browser.press("3")
        self.search("split")
        self.assertEqual(self.text("#functions-0 > :nth-child(2)"), "1+")

    def test_no_duration_below_the_resolution_is_a_number(self):
        self.case("callees", flags=["--resolution", "50us"])
        self.browser.press("3")
        self.search("lookup")
        self.assertEqual(self.browser.texts("#functions-0 > *")[4:6], ["<50 µs"] * 2)
        self.browser.press("1")
        for _ in range(5):
            self.browser.press("N")
            shown = self.facts().get("Duration") or self.facts()["Together"]
            self.assertGreaterEqual(nanoseconds(shown), 50e3)

    def test_a_hold_up_is_drawn(self):
        self.case("hold-up", flags=["--resolution", "2ms"])
        if nanoseconds(self.facts("#about").get("Clock held up", "0 s")) < 300e6:
            self.skipTest("the program was too slow for the coarse clock to be in use")
        self.browser.open(self.dir / "page.html", "#timeline?fold=0&search=work")
        self.browser.press("n")
        facts, (length, start) = self.facts(), self.range()
        self.assertTrue("Clock held up" in facts or facts["Duration"].startswith("<"), facts)
        inside = nanoseconds(facts["Start"]) + 200e6
        self.browser.mouse(self.browser.point("#timeline", (inside - start) / length, HEADER / 2))
        self.assertIn("Clock held up", self.facts("#tip"))

    def test_names(self):
        self.case("names")
        self.browser.press("3")
        self.search("Cache::insert")
        shown = self.names("functions")
        self.assertEqual(len(set(shown)), 4)
        self.assertIn("storage_engine::Cache<int…long>::insert(…)", shown)
        for query, count in ((shown[0], 1), ("storage*::insert", 4), ("Cache<..>::insert", 4),
                             ("Count::run", 1), ("st*Ca?he*::ins*", 4), ("*e" * 9 + "*z", 0)):
            self.browser.press("Escape")
            self.search(query)
            self.assertEqual(len(self.names("functions")), count, query)

    def test_callers_and_callees_are_whole(self):
        self.case("names")
        self.browser.press("3")
        self.search("/^lookup$/")
        self.browser.press("ArrowDown")
        self.browser.click(".more")
        callers, callees = (self.browser.texts(f"#details section:nth-last-of-type({n}) .share")
                            for n in (2, 1))
        self.assertEqual(len(callers), 30)
        self.assertRegex("|".join(callees), r"^hash_key[^|]*30×$")


if __name__ == "__main__":
    unittest.main()
