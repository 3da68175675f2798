"""Handlers, patching, ids and libraries. The programs check their own results."""

import unittest
from pathlib import Path

from support import CLANGS
from xray_support import CC, XRayCase, library, native_only, program, program_with_libraries

HANDLER_CASES = ["patching", "one_function", "ids", "tail_calls", "arguments", "events",
                 "registers"]


class Handlers(XRayCase):
    def check(self, case, *flags, clang=CC):
        return self.launch(program("handlers.c", *flags, clang=clang), case)

    def test_a_handler_runs_only_while_set_and_patched(self):
        self.assertEqual(self.check("patching").stderr, "")

    def test_functions_are_patched_one_at_a_time(self):
        self.check("one_function")

    def test_ids_and_addresses(self):
        self.assertIn("no function has that id", self.check("ids").stderr)

    def test_the_function_index_is_not_needed(self):
        for case in ["patching", "one_function", "ids"]:
            self.check(case, "-fno-xray-function-index")

    def test_a_tail_exit_is_reported_only_if_the_jump_is_taken(self):
        self.check("tail_calls")
        self.check("tail_calls", "-Os")

    def test_each_handler_gets_its_own_entries_with_the_whole_argument(self):
        self.check("arguments")

    def test_events_arrive_intact_on_an_aligned_stack(self):
        self.check("events")

    def test_the_program_does_not_notice_what_a_handler_uses(self):
        self.check("registers")

    @native_only
    def test_wide_vectors_survive_a_handler(self):
        if " avx " not in Path("/proc/cpuinfo").read_text():
            self.skipTest("this CPU has no AVX")
        self.check("registers", "-mavx")

    @native_only
    def test_other_compilers_and_ways_to_link(self):
        builds = [(clang, []) for clang in CLANGS] + [(CC, ["-static"]), (CC, ["-no-pie"])]
        for clang, flags in builds:
            for case in ["patching", "one_function", "ids", "arguments", "registers"]:
                with self.subTest(clang=clang, flags=flags, case=case):
                    self.check(case, *flags, clang=clang)

    def test_the_argument_of_a_method_is_this(self):
        self.launch(program("method.cpp", "-fno-exceptions"))

    @native_only
    def test_clangs_own_header_fits(self):
        self.launch(program("method.cpp", "-DCLANG_HEADERS"))

    def test_a_program_without_sleds_is_refused_quietly(self):
        path = program("no_sleds.c")
        self.launch(path, "refused")
        self.assertEqual(self.launch(path, "idle", XRAY_OPTIONS="patch_premain=true").stderr, "")
        self.assertIn("XRay instrumentation map missing. Not initializing XRay.",
                      self.launch(path, "idle", XRAY_OPTIONS="verbosity=1").stderr)

    def test_patching_under_busy_threads_and_a_signal_storm(self):
        self.launch(program("storm.c", "-Os"), "handlers")


class Libraries(XRayCase):
    def test_linked_libraries_are_numbered_and_patched(self):
        self.launch(program_with_libraries(), "patching")

    def test_patch_premain_reaches_linked_libraries(self):
        self.launch(program_with_libraries(), "premain", XRAY_OPTIONS="patch_premain=true")

    def test_a_reopened_library_gets_a_new_number(self):
        self.launch(program_with_libraries(), "opening", library("opened", "-fxray-shared"),
                    XRAY_OPTIONS="patch_premain=true")

    def test_only_fxray_shared_registers_and_a_late_library_stays_unpatched(self):
        for flags, objects in [(["-fxray-shared"], 4), ([], 3)]:
            result = self.launch(program_with_libraries(), "opening_late",
                                 library("opened", *flags))
            self.assertEqual(int(result.stdout), objects)


@native_only
class WhileFluoroRecords(XRayCase):
    def test_handlers_work_and_every_call_is_recorded(self):
        for record in [self.record, self.self_record]:
            for case in HANDLER_CASES:
                with self.subTest(how=record.__name__, case=case):
                    record(program("handlers.c"), case)
            record(program("handlers.c"), "patching")
            self.assertEqual(self.calls(), {"outer": 1003, "leaf": 1005})

    def test_libraries_keep_their_numbers(self):
        for record in [self.record, self.self_record]:
            record(program_with_libraries(), "patching")
            self.assertEqual(self.calls(), {"local": 4, "linked": 4, "needed": 4})


if __name__ == "__main__":
    unittest.main()
