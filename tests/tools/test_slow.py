"""fluoro slow: exact answers on made-up times, and planted causes in real programs."""

import json
import subprocess
import unittest

from support import ROOT, PREFIX, Case, SecondTry
from timetable import MS, US, call, write


class Slow(Case):
    def slow(self, *arguments):
        return json.loads(self.fluoro("slow", "--format", "json", *arguments).stdout)

    def text(self, *arguments):
        return self.fluoro("slow", *arguments).stdout

    def log(self, *threads, name="trace.fluoro"):
        return write(self.dir / name, *threads)


def usual(*more):
    return call(1, 10 * US, call(2, 20 * US), call(3, 30 * US), *more)


class ExactTimes(Slow):
    def explain(self, slow):
        self.log([usual()] * 50 + [slow] + [usual()] * 50)
        return self.slow("#1")["calls"][0]

    def test_blame_is_by_self_time_against_a_typical_call(self):
        found = self.explain(call(1, 10 * US, call(2, 20 * US, call(4, 1 * MS)), call(3, 5 * MS),
                                  *[call(2, 20 * US)] * 100))
        self.assertEqual((found["duration_ns"], found["typical_ns"], found["start_ns"]),
                         (8030 * US, 60 * US, 50 * 60 * US))
        self.assertEqual([(b["name"], b["extra_ns"], b["reason"]) for b in found["blame"]],
                         [("#3", 4970 * US, "longer"), ("#2", 2 * MS, "more_often"),
                          ("#4", 1 * MS, "new")])
        self.assertEqual([(n["name"], n["depth"], n["calls"], n["total_ns"])
                          for n in found["tree"]],
                         [("#1", 0, 1, 8030 * US), ("#3", 1, 1, 5 * MS), ("#2", 1, 101, 3020 * US),
                          ("#4", 2, 1, 1 * MS)])
        self.assertEqual(len(self.slow("#1", "--min-share", "50%")["calls"][0]["tree"]), 2)

    def test_longer_and_more_often(self):
        found = self.explain(usual(*[call(3, 300 * US)] * 9))
        self.assertEqual(found["blame"][0]["reason"], "both")

    def test_cause_of_many_small_callees_is_their_caller(self):
        found = self.explain(usual(call(8, 0, call(9, 0, *[call(n, MS) for n in range(10, 30)]))))
        self.assertEqual(found["cause"]["path"], ["#1", "#8", "#9"])
        self.assertEqual(len(found["blame"]), 20)
        self.assertRegex(self.text("#1"), r"Cause: +#9, with 100%")

    def test_cause_is_a_new_callee_and_not_its_largest_phase(self):
        found = self.explain(usual(call(8, 0, call(9, 6 * MS), call(10, 4 * MS))))
        self.assertEqual((found["cause"]["name"], found["blame"][0]["name"]), ("#8", "#9"))

    def test_no_single_cause(self):
        self.assertIsNone(self.explain(usual(*[call(n, MS) for n in range(10, 14)]))["cause"])
        self.assertIn("no single function", self.text("#1"))

    def test_few_calls(self):
        self.log([usual(call(4, MS))])
        self.assertEqual(self.slow("#1")["calls"][0]["blame"][0]["reason"], "unknown")
        self.assertIn("no other call to compare", self.text("#1"))
        self.log([usual(call(4, MS)), usual()])
        self.assertEqual([[b["name"] for b in c["blame"]] for c in self.slow("#1")["calls"]],
                         [["#4"], []])

    def test_slowest_of_many_and_their_histogram(self):
        times = [(n * 7919) % 5000 + 1 for n in range(5000)]
        self.log([call(1, t * US) for t in times[:2500]], [call(1, t * US) for t in times[2500:]])
        found = self.slow("#1", "--top", 7)
        self.assertEqual([c["duration_ns"] // US for c in found["calls"]],
                         list(range(5000, 4993, -1)))
        self.assertEqual([c["thread"] for c in found["calls"]],
                         [1 + times.index(t) // 2500 for t in range(5000, 4993, -1)])
        self.assertAlmostEqual(found["calls"][0]["typical_ns"], 2400 * US, delta=300 * US)
        bands = found["functions"][0]["histogram"]
        self.assertEqual(sum(band["calls"] for band in bands), 5000)
        for band in bands:
            exact = sum(band["from_ns"] <= t * US < band["to_ns"] for t in times)
            self.assertAlmostEqual(band["calls"], exact, delta=1 + band["to_ns"] / US / 64)
        self.assertEqual(len(self.slow("#1", "--top", 0)["calls"]), 5000)

    def test_each_function_of_a_glob_has_its_own_typical_call(self):
        self.log([usual()] * 9 + [call(1, 10 * US, call(2, MS), call(3, 30 * US))])
        self.assertEqual([(c["name"], c["typical_ns"], c["blame"][0]["name"])
                          for c in self.slow("#[12]", "--top", 2)["calls"]],
                         [("#1", 60 * US, "#2"), ("#2", 20 * US, "#2")])

    def test_mutual_recursion_keeps_the_subtree_short(self):
        deep = call(9, 10 * MS)
        for _ in range(100):
            deep = call(5, 1, call(6, 1, deep))
        found = self.explain(usual(deep))
        self.assertEqual([(node["name"], node["calls"]) for node in found["tree"]],
                         [("#1", 1), ("#5", 1), ("#6", 1), ("#5", 99), ("#6", 99), ("#9", 1)])
        self.assertEqual(found["tree"][0]["total_ns"], found["duration_ns"])

    def test_too_many_paths_leave_the_blame_exact(self):
        self.log([usual(*[call(n, 1) for n in range(10, 300)], call(4, MS))]
                 + [call(1, 900 * US)] * 5000)
        self.assertIn("too many paths", self.text("#1", "--top", 0))
        self.assertEqual(self.slow("#1", "--top", 0)["calls"][0]["blame"][0]["extra_ns"], MS)

    def test_window_within_a_recursive_call(self):
        self.log([call(1, MS, call(3, MS), *[usual()] * 5, usual(call(4, MS)))])
        self.assertEqual(len(self.slow("#1")["calls"]), 1)
        found = self.slow("#1", "--from", "500us")["calls"]
        self.assertEqual((len(found), found[0]["blame"][0]["name"]), (6, "#4"))

    def test_several_traces(self):
        self.log([usual()] * 9, name="a")
        self.log([call(3, 1)], [usual(call(4, MS))], name="b")
        found = self.slow("#1", "a", "b")["calls"][0]
        self.assertEqual((found["trace"], found["thread"], found["extra_ns"]), ("b", 2, MS))

    def test_ranking(self):
        steady = [call(5, (10 + n % 3) * MS) for n in range(30)]
        two_kinds = [call(6, n % 2 * 9 * MS + US) for n in range(30)]
        self.log([usual()] * 30 + [usual(call(2, 3 * MS))] * 2 + steady + two_kinds
                 + [call(7, MS), call(7, 8 * MS)], name="log")
        self.assertEqual([(f["name"], f["outliers"], f["cost_ns"])
                          for f in self.slow("log")["functions"]],
                         [("#7", 1, 7 * MS), ("#1", 2, 6 * MS), ("#2", 2, 5960 * US)])
        self.assertIn("... and 2 more", self.text("log", "--top", 1))
        self.log(steady)
        self.assertIn("No call took much longer", self.text())


class PlantedInC(SecondTry, Slow):
    """A planted call is found by its argument: on a busy machine, another can be slower."""

    def planted(self, cause, flags=()):
        self.record(self.build("stalls.c", "-pthread"), cause, flags=flags)
        self.found = self.slow("handle", "--top", 0)
        return next(c for c in self.found["calls"] if c["argument"] == 17)

    def test_longer_and_more_often(self):
        self.assertEqual(self.planted("longer")["cause"]["reason"], "longer")
        blame = self.planted("often")["blame"][0]
        self.assertEqual((blame["name"], blame["calls"], blame["typical_calls"]), ("fetch", 501, 1))

    def test_untraced_code(self):
        self.assertEqual(self.planted("untraced")["blame"][0]["name"], "handle")
        self.assertIn("handle itself or untraced code", self.text("handle"))

    def test_tail_call_into_untraced_code(self):
        cause = self.planted("tail")["cause"]
        self.assertEqual((cause["name"], cause["kind"], cause["uncertain_ns"]),
                         ("leave_for_libc", "blocked", 0))

    def test_doubt_is_never_a_cause(self):
        cause = self.planted("tail", ["--no-exact-tails"])["cause"]
        self.assertEqual((cause["kind"], cause["candidates"]),
                         ("unknown", ["leave_for_libc", "handle"]))
        self.assertGreaterEqual(cause["uncertain_ns"], 100 * MS)
        self.assertIn("Cause:    unknown", self.text("handle"))
        (call,) = self.slow("leave_for_libc")["calls"]
        self.assertLess(call["duration_ns"], call["uncertain_ns"])
        ranked = [row["name"] for row in self.slow()["functions"]]
        self.assertEqual(ranked[0], "handle")
        self.assertFalse([name for name in ranked if "leave_for_libc" in name])

    def test_marks(self):
        found = self.planted("marks")
        self.assertEqual([(m["kind"], m["text"], m["value"])
                          for m in found["context"] + found["marks"]],
                         [("span_begin", "request", 17), ("mark", "accepted", 17),
                          ("mark", 'cache "miss"\\x1b', 7)])
        self.assertEqual(sum(len(c["marks"]) for c in self.found["calls"]), 1)
        self.assertRegex(self.text("handle"), r'Within: +span "request" 17')

    def test_threads(self):
        self.planted("threads")
        slow = [c for c in self.found["calls"] if c["argument"] % 100 == 17]
        self.assertEqual({c["blame"][0]["name"] for c in slow}, {"fetch"})
        self.assertEqual(len({c["thread"] for c in slow}), 3)

    def test_coroutine_is_not_blamed_for_what_ran_meanwhile(self):
        found = self.planted("coroutine")
        self.assertGreaterEqual(found["suspended_ns"], 100 * MS)
        self.assertEqual(found["blame"][0]["name"], "fetch")
        self.assertNotIn("descend", [b["name"] for b in found["blame"]])

    def test_inherited_call_is_no_latency(self):
        self.planted("fork")
        self.assertEqual(len(self.found["calls"]), 40)
        self.assertEqual(self.found["functions"][0]["partial_calls"], 1)

    def test_window_that_cuts_the_slow_call(self):
        slow = self.planted("longer")
        middle = f"{slow['start_ns'] + slow['duration_ns'] // 2}ns"
        for flag, requests in [("--to", range(17)), ("--from", range(18, 40))]:
            found = self.slow("handle", "--top", 0, flag, middle)
            self.assertEqual(sorted(c["argument"] for c in found["calls"]), list(requests))
            self.assertEqual(found["functions"][0]["partial_calls"], 1)
        self.assertIn("in what was selected",
                      self.fluoro("slow", "handle", "--function", "parse", status=2).stderr)

    def test_flight_recorder(self):
        found = self.planted("longer", ["--trigger", "handle>50ms"])
        self.assertEqual(found["blame"][0]["name"], "fetch")

    def test_recursion(self):
        self.record(self.build("stalls.c", "-pthread"), "recursion")
        found = self.slow("descend", "--top", 0)
        self.assertEqual((len(found["calls"]), found["functions"][0]["nested_calls"]), (40, 2000))
        slow = next(c for c in found["calls"] if c["cause"] and c["cause"]["name"] == "fetch"
                    and c["cause"]["time_ns"] >= 100 * MS)
        self.assertEqual([(n["name"], n["calls"]) for n in slow["tree"]],
                         [("descend", 51), ("fetch", 1)])
        nested = self.slow("descend", "--nested", "--top", 0)["calls"]
        self.assertLessEqual(set(range(1, 52)), {c["tree"][0]["calls"] for c in nested
                                                 if c["duration_ns"] >= 100 * MS})

    def test_names_from_a_separate_debug_file(self):
        self.build("stalls.c", "-pthread")
        self.succeed("objcopy", "--only-keep-debug", "prog", "prog.debug")
        self.succeed("objcopy", "--strip-all", "--add-gnu-debuglink=prog.debug", "prog")
        self.self_record("./prog", "none")
        self.assertEqual(len(self.slow("handle", "--top", 0)["calls"]), 40)


class Operands(Slow):
    def setUp(self):
        super().setUp()
        self.build("overloads.cpp", output="flush")
        subprocess.run([b"objcopy", b"--redefine-sym", b'_Z6quotedv=a"b,\x1b[31m\n\xff', b"flush"],
                       cwd=self.dir, check=True)
        self.record("./flush")

    def test_names(self):
        gets = {"db::Table::get(int) const", "db::Table::get(char const*) const"}
        for typed, names in {"db::Table::get": gets, "get": gets, "db::*::g?t": gets,
                             "get(int) const": {"db::Table::get(int) const"},
                             "db::Table::get(char const*)": {"db::Table::get(char const*) const"},
                             "scan": {"db::scan<int>(int)"},
                             "db::label": {"db::label[abi:cxx11]()"},
                             "operator()": {"db::Table::operator()(long) const"},
                             "flush": {"flush()"}, "*flush": {"flush()", "db::flush()"}}.items():
            self.assertEqual({c["name"] for c in self.slow(typed)["calls"]}, names, typed)

    def test_hostile_names_stay_text(self):
        self.assertEqual(self.slow('a"b*')["calls"][0]["name"], 'a"b,\x1b[31m\n\\xff')
        for command in (["slow", 'a"b*'], ["slow", "main", "--min-share", 0],
                        ["diff", "--top", 0, "trace.fluoro", "trace.fluoro"]):
            text = self.fluoro(*command).stdout
            self.assertIn('a"b,\\x1b[31m\\x0a\\xff', text)
            self.assertNotIn("\x1b", text)

    def test_mistakes(self):
        for arguments, status, words in [(["lable"], 2, "nearest: db::label"),
                                         (["trace.fluoro", "get"], 2, "name comes before"),
                                         (["other.fluoro"], 1, "cannot open other.fluoro"),
                                         (["get", "flush"], 1, "flush"),
                                         (["get", "--top", "x"], 2, "whole number")]:
            self.assertIn(words, self.fluoro("slow", *arguments, status=status).stderr)


class Servers(SecondTry, Slow):
    def test_javascript(self):
        self.record(self.build("js_server.c", "-O0", "-I/usr/share/duktape",
                               "/usr/share/duktape/duktape.c", "-lm"))
        calls = {c["argument"]: c for c in self.slow("handle_request", "--top", 100)["calls"]}
        for request, cause in {70: "native_pause", 150: "duk__match_regexp",
                               230: "duk_heap_mark_and_sweep"}.items():
            self.assertIn(cause, calls[request]["cause"]["path"], request)

    def test_demo(self):
        (self.dir / "bin").symlink_to(PREFIX / "bin")
        output = self.succeed(ROOT / "scripts/demo", ".").stdout
        # A recorder that is built with sanitizers falls behind, and the program waits for it.
        self.assertRegex(output, r"Argument: 1337 .*\n.*q=\*e.*\n +Cause: +"
                         r"(blocked for .* in the tracer, .*, in )?match_wildcards")
        self.assertRegex(output, r"on a mutex, in search_products\n +Thread \d+ \(prices\) "
                         r"held it, in update_prices > ask_supplier")
        self.assertIn("<html", (self.dir / "demo/shop.html").read_text())


if __name__ == "__main__":
    unittest.main()
