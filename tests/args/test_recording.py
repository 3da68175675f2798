"""`fluoro record --args`: expressions, languages, harmless reading, and the other modes."""

import json
import shutil
import unittest
from pathlib import Path

from server import ServerCase
from support import FLUORO, TESTS
from values import SLOW_KEY, ValuesCase


class Expressions(ValuesCase):
    def test_members_elements_and_forms(self):
        expected = {
            "request->count": 2, "request->items[1]->text/s": 'key "1"\n', "*out": 255,
            "(*request).at": "{x = -3, y = 4}", "request->at.x/u": 65533, "*out/x": "0xff",
            "(**request->items).delta": -7, "request->items[0]->kind": 5, "request->id": 77,
            "request->tag": "abcd", "request->tag[1]": 98, "request->weights": "{0.1, 2, 1e+30}",
            "request->level": "LOW", "request->level/d": -1, "request -> next -> count": 9,
            "request->next->next": "0x0", "request->next->next->count": None, "arg1->count": 2,
            "*out/d8": -1, "retval->count": 9}
        self.assertEqual(self.capture("kinds", "serve@" + ",".join(expected)),
                         {"serve": [(expected, None)]})

    def test_unusual_types(self):
        found = self.capture("kinds", "unusual", "variadic", "variadic@arg2/d32,arg3/s")
        self.assertEqual(found["unusual"], [({
            "big": -2**100, "both": "{1, 2}", "nan": "nan", "letter": 1,
            "wide": "{values = {0, 1, 2" + ", 0" * 13 + ", ...}}"}, -2**100 - 3)])
        self.assertEqual(found["variadic"],
                         [({"format": "%d %s", "arg2/d32": 6, "arg3/s": "more"}, -1)])

    def test_without_debug_information(self):
        program = self.build("arguments.c", "-g0")
        found = self.capture("kinds", "plain@arg1,arg2/f,arg3/s,arg4/x,retval/f", "serve@*arg2/u8",
                             "unusual", program=program)
        self.assertEqual(found, {
            "plain": [({"arg1": -2, "arg2/f": 0.25, "arg3/s": "text", "arg4/x": "0x10000000000"},
                       2**40 - 0.5)],
            "serve": [({"*arg2/u8": 255}, None)]})
        self.assertRegex(self.said, "in unusual, there is no debug information; build with -g")

    def test_a_wrong_one_is_refused_before_the_program_runs(self):
        self.build("arguments.c", "-shared", "-fPIC", "-Dmain=unused", output="libcalls.so")
        (self.dir / "main.c").write_text('int puts(const char *);\nint main() { puts("ran"); }')
        program = self.build(self.dir / "main.c", "-Wl,--no-as-needed", self.dir / "libcalls.so")
        (self.dir / "trace.fluoro").write_text("earlier")
        for spec, message in [
                ("serve@req", "no 'req'; there are: request, out, retval"),
                ("serve@request->size", "request has no member 'size'; it has: count, items, at, "
                                        "id, alias, tag, weights, level, next"),
                ("serve@arg3", "no 'arg3'"),
                ("serve@out->x", "'x' is asked of a value that is int"),
                ("serve@**out", "need a pointer or an array, not int"),
                ("serve@*request->items[0]->text", "the pointer is to void"),
                ("plain@real/s", "/s does not suit a value that is double"),
                ("main@argc", "there are: retval"), ("serve@out[", "lacks an index"),
                ("serve@out/q", "one of the forms"), ("serve@out,", "an expression is missing"),
                ("serve@out+1", "expected '.', '->', '\\[' or '/' at '\\+1'"),
                ("@out", "takes a function")]:
            with self.subTest(spec):
                result = self.record(program, flags=["--args", spec], status=2)
                self.assertRegex(result.stderr, message)
                self.assertEqual(result.stdout, "")
                self.assertEqual((self.dir / "trace.fluoro").read_text(), "earlier")

    def test_one_that_suits_only_some_functions(self):
        found = self.capture("kinds", "[ps][le][ar][iv][ne]@number", "srve")
        self.assertEqual(found, {"plain": [({"number": -2}, None)],
                                 "serve": [({"number": None}, None)]})
        self.assertIn("has no value in 1 function: in serve, there is no 'number'", self.said)
        self.assertRegex(self.said, "'srve' matches no function.*nearest: serve")


class Languages(ValuesCase):
    def test_cpp(self):
        for compiler, level in [(c, o) for c in ("gcc", "clang-14", "clang-22")
                                for o in ("-O0", "-O2")]:
            with self.subTest(compiler=compiler, level=level):
                program = (self.build_with_gcc("arguments.cpp", "-std=c++17", level)
                           if compiler == "gcc" else
                           self.build("arguments.cpp", "-std=c++17", level, clang=compiler))
                found = self.capture("", "Table::get@this->name,key,mode,retval", "join", "descend",
                                     "pass@derived,holder.inner.count,last,retval",
                                     "Table::Table@name,rows", program=program,
                                     flags=["--patch"] * (compiler == "gcc"))
                found = {name.split("[")[0]: calls for name, calls in found.items()}
                self.assertEqual(found, {
                    "Table::Table": [({"name": "users", "rows": 3}, None)],
                    "Table::get": [({"this->name": "users", "mode": "Write",
                                     "key": "a key that is too long to be stored inline"}, 245)],
                    "join": [({"left": "a\\x00b", "right": "view", "times": 2}, "a\\x00bview!!")],
                    "pass": [({"derived": "{{id = 7}, weight = 1.5}", "holder.inner.count": 10,
                               "last": 30}, "{count = 60}")],
                    "descend": [({"depth": 2}, 42), ({"depth": 1}, None), ({"depth": 0}, None)]})

    def test_null_members_and_nul_bytes(self):
        program = self.build("arguments.cpp", "-std=c++17")
        self.assertEqual(self.capture("", "check", "join", program=program)["check"], [
            ({"error": None}, "{error = 0x0}"), ({"error": "full"}, '{error = "full"}')])
        self.assertIn(r'(left="a\x00b", ', self.fluoro("calls").stdout)

    @unittest.skipUnless(Path("/usr/lib/llvm-14/include/c++/v1").exists(), "libc++ is missing")
    def test_the_strings_of_libcxx(self):
        program = self.build("arguments.cpp", "-std=c++17", "-stdlib=libc++", clang="clang-14")
        self.assertEqual(self.capture("", "Table::get@this->name,key", "join", program=program), {
            "Table::get": [({"this->name": "users",
                             "key": "a key that is too long to be stored inline"}, None)],
            "join": [({"left": "a\\x00b", "right": "view", "times": 2}, "a\\x00bview!!")]})

    @unittest.skipUnless(shutil.which("rustc"), "rustc is not installed")
    def test_rust(self):
        for level in "0", "2":
            with self.subTest(level):
                self.succeed("rustc", "-g", "-C", f"opt-level={level}", "-o", "prog",
                             TESTS / "programs/arguments.rs")
                found = self.capture("", "*::greet", "*::mixed", "*::mixed@pair.1",
                                     program="./prog", flags=["--patch", "--only", "arguments::*"])
                self.assertEqual(found, {
                    "arguments::greet": [({"name": "héllo", "owned": "own", "borrowed": "lent",
                                           "times": 200}, "héllo own lent 200")],
                    "arguments::mixed": [({"point": "{x = -4, y = 0.5}", "mode": "Write",
                                           "letter": "ß", "pair": "{__0 = 9, __1 = true}",
                                           "last": -1, "pair.1": True}, "done")]})


class Harmless(ValuesCase):
    def check_wild(self, modes):
        calls = self.capture(modes, "look@text,request->next->count")["look"][-8:]
        self.assertEqual([arguments["text"] for arguments, _ in calls],
                         [None] * 5 + ["aaa...", "a" * 256 + "...", "b" * 256])
        self.assertEqual({arguments["request->next->count"] for arguments, _ in calls}, {None})

    def test_wild_pointers_raise_no_signal_and_leave_errno(self):
        self.check_wild("wild")

    def test_a_filter_that_the_program_installs_later(self):
        self.check_wild("wild confine wild")

    def test_a_page_that_another_thread_keeps_closing(self):
        texts = {arguments["text"] for arguments, _ in self.capture("race", "look")["look"]}
        self.assertLessEqual(texts, {"here", None})

    def test_threads_signals_and_a_fork(self):
        found = self.capture("busy", "three", "to_traced")
        self.assertGreater(len(found["three"]), 60000)
        self.assertEqual([call for call in found["three"] if sum(call[0].values()) != call[1]], [])
        self.assertEqual([call for call in found["to_traced"] if call[0]["n"] * 4 + 2 != call[1]],
                         [])


class Modes(ValuesCase, ServerCase):
    def test_results_of_tail_calls(self):
        expected = {"to_traced": [({"n": 3}, 14)], "chain": [({"digits": "123"}, 23)],
                    "to_untraced": [({"digits": "41"}, 41), ({"digits": "23"}, 23)],
                    "left": [({"n": 1}, None), ({"n": 0}, 5)]}
        self.assertEqual(self.capture("tails", *expected), expected)
        self.assertEqual(self.capture("tails", *expected, flags=["--only", "main"]), expected)
        self.assertEqual(self.capture("tails", *expected, flags=["--call-sites"]), expected)
        self.assertEqual(self.capture("tails", *expected, flags=["--resolution", "1ms"]), expected)
        unseen = self.capture("tails", *expected, flags=["--no-exact-tails"])
        self.assertEqual(unseen["chain"], [({"digits": "123"}, None)])
        self.assertEqual(unseen["to_traced"], expected["to_traced"])
        self.assertEqual(self.capture("tails", *expected, flags=["--patch", "--only", "main"],
                                      program=self.build_with_gcc("arguments.c", "-O2")), expected)

    def test_library_calls(self):
        for debug in "-g", "-g0":
            found = self.capture("", "open@arg1/s,arg2/x,retval", flags=["--library-calls"],
                                 program=self.build_with_gcc("arguments.c", "-O2", debug))
            self.assertEqual(found, {"open": [({"arg1/s": "/no/such/file", "arg2/x": "0x80000"},
                                               -1)]})

    def test_a_library_call_by_its_declaration(self):
        found = self.capture("tails", "strtol", flags=["--library-calls"],
                             program=self.build_with_gcc("arguments.c", "-O2"))
        self.assertEqual(found["strtol"][0], ({"arg1": "41", "arg2": "0x0", "arg3": 10}, 41))

    def slowest(self):
        call = json.loads(self.fluoro("slow", "handle", "-f", "json").stdout)["calls"][0]
        return call["arguments"], call["result"], call["missing_ns"] > 0

    def test_a_call_that_outlasts_the_ring(self):
        self.capture("requests", "handle", "twice",
                     flags=["--ring", "8K", "--trigger", "handle>50ms"])
        self.assertEqual(self.slowest(), ({"key": SLOW_KEY, "steps": 20000}, 20000, True))

    def test_short_calls_are_left_out_with_their_values(self):
        found = self.capture("requests", "handle", "twice", flags=["--min-duration", "50ms"])
        self.assertEqual(found, {"handle": [({"key": SLOW_KEY, "steps": 20000}, 20000)]})

    def test_the_budget_keeps_them_and_says_what_they_cost(self):
        found = self.capture("race", "look", flags=["--overhead", "1%"])
        self.assertEqual(len(found["look"]), 30000)
        self.assertIn("the functions of --args cost more than --overhead allows", self.said)

    def test_attaching(self):
        self.serve(self.build("arguments.c"), "serve")
        refusal = self.succeed(FLUORO, "record", "-p", self.server.pid, "--args", "handle@name",
                               status=2)
        self.assertIn("there are: key, steps, retval", refusal.stderr)
        self.assertFalse([m for m in self.mappings() if "libfluoro" in m or "SYSV" in m])
        for flags, expected in [(["--args", "handle@key"], ({"key": "!slow"}, None, False)),
                                ([], (None, None, False)),
                                (["--args", "handle@retval"], ({}, 20000, False))]:
            recorder = self.attach("--trigger", "handle>50ms", *flags)
            for line in "quick", "!slow", "quick":
                self.ask(line)
            self.stop(recorder)
            self.assertEqual(self.slowest(), expected)
        self.wait_until_released()


if __name__ == "__main__":
    unittest.main()
