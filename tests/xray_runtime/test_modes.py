"""The built-in modes, their options and their files."""

import re
import stat
import unittest
from collections import Counter

from logs import call_counts, llvm_xray, read_log, read_profile
from xray_support import XRayCase, library, native_only, program, program_with_libraries

EVERY_CALL = "func_duration_threshold_us=0"
SLOW_CALLS = "func_duration_threshold_us=50000"
SLOW_SECONDS = 0.06
MANY = 20000
OUTER = ["enter outer", "enter leaf", "exit leaf", "exit outer"]


class ModeCase(XRayCase):
    mode = variable = ""

    def run_case(self, case, *flags, **variables):
        self.result = self.launch(program("logged.c", *flags), case, **variables)
        self.facts = {name: int(value) for name, value in
                      re.findall(r"(\w+)=(\d+)", self.result.stdout)}
        self.names = {value: name for name, value in self.facts.items() if name != "buffer"}

    def by_environment(self, case, options=EVERY_CALL, general="", flags=()):
        self.run_case(case, *flags, **{
            self.variable: options,
            "XRAY_OPTIONS": f"patch_premain=true xray_mode={self.mode} {general}"})

    def by_api(self, case, options=EVERY_CALL, **variables):
        self.run_case(case, MODE=self.mode, CONFIG=options, **variables)

    def log(self):
        (path,) = self.logs()
        return path

    def story(self, records=None):
        return [f"{record.kind} {self.names[record.function]} {record.argument}".strip()
                for record in (read_log(self.log()) if records is None else records)]

    def stories_by(self, field):
        groups = {}
        for record in (record for log in self.logs() for record in read_log(log)):
            groups.setdefault(getattr(record, field), []).append(record)
        return {key: self.story(records) for key, records in groups.items()}

    def counts(self):
        return {self.names[function]: count for function, count in call_counts(self.log()).items()}

    def buffer_count(self):
        return self.result.stdout.count("buffer=")


class EveryLog:
    """What basic and FDR logs have in common."""

    def test_the_environment_alone_gives_a_log(self):
        self.by_environment("once")
        self.assertEqual(self.story(), OUTER)
        self.assertEqual(self.result.stderr, "")
        self.assertRegex(self.log().name, r"^xray-log\.logged\.[0-9a-zA-Z]{6}$")
        self.assertEqual(stat.S_IMODE(self.log().stat().st_mode), 0o600)

    def test_the_api_alone_gives_a_log(self):
        self.by_api("once")
        self.assertEqual(self.story(), OUTER)

    def test_the_file_is_announced_under_its_prefix(self):
        (self.dir / "a b").mkdir()
        self.by_environment("once", general="verbosity=1 xray_logfile_base='a b/c:'")
        (log,) = self.logs("a b/c:logged.*")
        self.assertIn(f"=={self.facts['pid']}==XRay: Log file in 'a b/{log.name}'",
                      self.result.stderr)
        self.assertEqual(self.story(read_log(log)), OUTER)

    def test_ended_idle_and_main_threads_each_appear_once(self):
        self.by_api("threads")
        self.assertEqual(list(self.stories_by("thread").values()), [OUTER] * 42)
        self.assertEqual(list(self.stories_by("process")), [self.facts["pid"]])

    def test_a_forked_child_logs_only_its_own_calls(self):
        self.by_environment("forks")
        due = {self.facts["pid"]: OUTER, self.facts["child"]: ["enter leaf", "exit leaf"]}
        self.assertEqual(self.stories_by("process"), due)
        self.assertEqual(self.stories_by("thread"), due)

    def test_llvm_xray_counts_every_call_of_a_long_log(self):
        self.by_environment("mixed")
        self.assertEqual(self.counts(),
                         {"outer": MANY + 1, "leaf": MANY + 1, "slow": 1, "with_argument": 3})

    def test_a_tail_call_has_its_own_time(self):
        self.by_environment("tail")
        records = read_log(self.log())
        if records[1].kind != "tail":
            self.skipTest("the compiler made no tail call")
        self.assertEqual(self.story(),
                         ["enter jumper", "tail jumper", "enter slow", *OUTER, "exit slow"])
        self.assertEqual(records, sorted(records, key=lambda record: record.seconds))
        self.assertGreater(records[-1].seconds - records[1].seconds, 0.99 * SLOW_SECONDS)
        self.log().unlink()
        self.by_environment("tail_to_unpatched")
        _, tail, next_entry, _ = read_log(self.log())
        self.assertGreater(next_entry.seconds - tail.seconds, 0.99 * SLOW_SECONDS)

    def test_signal_handlers_lose_no_call(self):
        self.by_environment("interrupted", f"{EVERY_CALL} buffer_max=100000")
        self.assertEqual(self.counts(), {"outer": self.facts["outer_calls"],
                                         "leaf": self.facts["leaf_calls"]})

    def test_the_program_outlives_a_file_that_cannot_be_made(self):
        self.by_environment("once", general="xray_logfile_base=missing/")
        self.assertRegex(self.result.stderr, "cannot create 'missing/logged.*No such file")

    @native_only
    def test_the_program_outlives_a_file_that_cannot_grow(self):
        self.by_environment("file_limit")
        self.assertEqual(self.result.stderr.count("cut short: File too large"), 1)

    def test_an_empty_log_is_explained(self):
        self.by_environment("once", "func_duration_threshold_us=999999999")
        self.assertIn(f"{EVERY_CALL} in {self.variable}", self.result.stderr)
        self.by_environment("once", general="patch_premain=false")
        self.assertIn("add patch_premain=true", self.result.stderr)

    def test_a_library_has_packed_ids(self):
        self.launch(program_with_libraries(), "call", **{
            "XRAY_OPTIONS": f"patch_premain=1,xray_mode={self.mode}", self.variable: EVERY_CALL})
        self.assertEqual(call_counts(self.log()), {1: 1, 1 << 24 | 1: 1, 2 << 24 | 1: 1})

    def test_patching_and_restarting_under_busy_threads_and_a_signal_storm(self):
        self.launch(program("storm.c", "-Os"), "modes", self.mode)
        self.assertEqual(len(self.logs()), 1 if self.mode == "xray-basic" else 9)
        for log in self.logs():
            self.assertIn("funcid", llvm_xray("account", "--keep-going", "--format=csv", log))


class Basic(EveryLog, ModeCase):
    mode, variable = "xray-basic", "XRAY_BASIC_OPTIONS"

    def test_short_calls_are_left_out_under_either_name(self):
        for options, general in [(SLOW_CALLS, ""), ("", f"xray_naive_log_{SLOW_CALLS}")]:
            self.by_environment("mixed", options, general)
            self.assertEqual(self.story()[-2:], ["enter slow", "exit slow"])
            self.assertLess(len(self.story()), 40)  # a few may have been held up
            self.log().unlink()

    def test_deep_calls_are_left_out_with_their_arguments_under_either_name(self):
        for options, general in [("max_stack_depth=2", ""),
                                 ("", "xray_naive_log_max_stack_depth=2")]:
            self.by_environment("mixed", f"{EVERY_CALL} {options}", general)
            self.assertEqual(self.story(), OUTER * MANY + [
                "enter slow", "enter outer", "exit outer", "exit slow", "enter with_argument 3",
                "enter with_argument 2", "exit with_argument", "exit with_argument"])
            self.log().unlink()

    def test_longjmp_does_not_use_up_the_depth(self):
        self.by_environment("jumps", f"{EVERY_CALL} max_stack_depth=4")
        self.assertEqual(Counter(self.story()), {"enter thrower": 100 * 4 + 2})

    def test_the_program_may_change_folder_and_close_descriptors(self):
        self.by_environment("moves_away")
        self.assertEqual(self.story(), OUTER)

    def test_any_thread_buffer_size_works(self):
        self.by_environment("once", f"{EVERY_CALL} thread_buffer_size=0")
        self.assertEqual(self.story(), OUTER)

    def test_handlers_replace_the_mode_and_finalize_does_not_stop_it(self):
        self.launch(program("log_api.c"), "take_over", XRAY_BASIC_OPTIONS=EVERY_CALL,
                    XRAY_OPTIONS="patch_premain=true xray_naive_log=true")
        self.assertEqual([record.kind for record in read_log(self.log())],
                         ["exit", "enter", "exit"])

    @native_only
    def test_llvm_xray_names_the_functions_of_a_pie_with_collected_sections(self):
        flags = ("-fPIE", "-pie", "-ffunction-sections", "-Wl,--gc-sections", "-DWITHOUT_EVENTS")
        self.by_environment("once", flags=flags)
        names = llvm_xray("convert", "--symbolize", "--output-format=yaml", self.log(),
                          f"--instr_map={program('logged.c', *flags)}")
        self.assertEqual(re.findall(r"function: (\w+)", names), ["outer", "leaf", "leaf", "outer"])

    @native_only
    def test_the_monotonic_clock_serves_too(self):
        self.by_api("tail", FLUORO_CLOCK="monotonic")
        records = read_log(self.log())
        self.assertGreater(records[-1].seconds - records[0].seconds, 0.99 * SLOW_SECONDS)


class Fdr(EveryLog, ModeCase):
    mode, variable = "xray-fdr", "XRAY_FDR_OPTIONS"

    def test_a_high_threshold_keeps_arguments_and_slow_calls(self):
        self.by_api("mixed", SLOW_CALLS)
        self.assertEqual(self.story()[-8:], [
            "enter slow", "exit slow", *(f"enter with_argument {n}" for n in (3, 2, 1)),
            *["exit with_argument"] * 3])
        self.assertLess(len(self.story()), 40)

    def test_a_wrapped_ring_keeps_the_latest_calls(self):
        for buffers in [1, 10]:
            self.by_api("mixed", f"{EVERY_CALL} buffer_size=1024 buffer_max={buffers}")
            records = read_log(self.log())
            self.assertEqual(self.buffer_count(), buffers + 1)
            self.assertEqual(self.story(records)[-1], "exit with_argument")
            self.assertEqual(records, sorted(records, key=lambda record: record.seconds))
            self.assertEqual(read_log(self.dir / "buffers"), records)
            for path in [self.log(), self.dir / "buffers"]:
                path.unlink()

    def test_each_cycle_starts_afresh(self):
        self.by_api("cycles", f"{EVERY_CALL} buffer_max=10 buffer_size=1024 no_file_flush=true")
        self.assertEqual((self.buffer_count(), self.logs()), (22, []))
        self.by_api("cycles")
        self.assertEqual([sum(call_counts(log).values()) for log in self.logs()], [2 * MANY] * 2)

    def test_the_options_of_init_count_when_the_environment_names_the_mode(self):
        self.by_api("many", "buffer_max=3 buffer_size=1024", XRAY_OPTIONS="xray_mode=xray-fdr",
                    XRAY_FDR_OPTIONS=f"{EVERY_CALL} buffer_max=7")
        self.assertEqual((self.buffer_count(), len(self.logs())), (4, 1))

    def test_empty_typed_and_oversized_events_leave_the_log_whole(self):
        self.by_api("messages")
        records = read_log(self.log())
        cut = "x" * (16384 - 96)
        self.assertEqual([(record.kind, record.data) for record in records if record.data],
                         [("custom", "hello"), ("typed", "hello"), ("custom", cut), ("typed", cut)])
        self.assertEqual({record.type for record in records if record.kind == "typed"}, {42})
        self.assertEqual(self.story(records[-3:]), ["exit sender", "enter leaf", "exit leaf"])


class Profiling(ModeCase):
    mode, variable = "xray-profiling", "XRAY_PROFILING_OPTIONS"

    def trees(self, path):
        return [{";".join(self.names[function] for function in ids): totals
                 for ids, totals in paths.items()} for _, paths in read_profile(path).threads]

    def calls_by_path(self, path):
        return [{name: totals.calls for name, totals in tree.items()} for tree in self.trees(path)]

    def test_the_environment_alone_gives_a_profile(self):
        self.by_environment("mixed", "")
        nested = [";".join(["with_argument"] * depth) for depth in (1, 2, 3)]
        self.assertEqual(self.calls_by_path(self.log()), [{
            "outer": MANY, "outer;leaf": MANY, "slow": 1, "slow;outer": 1, "slow;outer;leaf": 1,
            **dict.fromkeys(nested, 1)}])
        (tree,) = self.trees(self.log())
        self.assertGreater(tree["slow"].ticks, tree["slow;outer"].ticks)
        self.assertEqual(read_profile(self.log()).pid, self.facts["pid"])

    def test_every_thread_has_a_buffer(self):
        self.by_api("threads", "")
        self.assertEqual(self.buffer_count(), 43)
        for path in [self.log(), self.dir / "buffers"]:
            self.assertEqual(self.calls_by_path(path), [{"outer": 1, "outer;leaf": 1}] * 42)

    def test_each_cycle_writes_a_file_unless_told_not_to(self):
        self.by_api("cycles", "no_flush=true")
        self.assertEqual((self.buffer_count(), self.logs()), (4, []))
        self.by_api("cycles", "")
        self.assertEqual([self.calls_by_path(log) for log in self.logs()],
                         [[{"outer": MANY, "outer;leaf": MANY}]] * 2)

    def test_a_forked_child_has_its_own_profile(self):
        self.by_environment("forks", "")
        self.assertEqual({read_profile(log).pid: self.calls_by_path(log) for log in self.logs()},
                         {self.facts["pid"]: [{"outer": 1, "outer;leaf": 1}],
                          self.facts["child"]: [{"leaf": 1}]})

    def test_a_profile_that_is_too_large_is_cut_with_a_warning(self):
        self.by_environment("once", "global_allocator_max=30")
        self.assertEqual(self.calls_by_path(self.log()), [{"outer": 1}])
        self.assertIn("cut short", self.result.stderr)

    def test_restarting_under_busy_threads_and_a_signal_storm(self):
        self.launch(program("storm.c", "-Os"), "modes", self.mode)
        self.assertEqual([bool(read_profile(log).threads) for log in self.logs()], [True] * 10)


class LogFunctions(XRayCase):
    def test_a_mode_of_the_programs_own(self):
        self.launch(program("log_api.c"), "user_mode")

    def test_the_states_of_the_built_in_modes(self):
        for mode in ["xray-fdr", "xray-profiling"]:
            self.launch(program("log_api.c"), "states", mode, EVERY_CALL)
        self.assertEqual(len(self.logs()), 4)

    def test_options_that_could_record_nothing_are_refused(self):
        self.launch(program("log_api.c"), "refused", "xray-fdr")
        for mode, options in [("xray-fdr", "buffer_max=0"), ("xray-fdr", "buffer_size=-1"),
                              ("xray-fdr", "buffer_size=99999999999"),
                              ("xray-basic", "max_stack_depth=0")]:
            result = self.launch(program("log_api.c"), "refused", mode, options)
            self.assertRegex(result.stderr, f"not logging.*{options.split('=')[0]}")
        self.assertEqual(self.logs(), [])

    @native_only
    def test_under_a_recording_of_ours_a_mode_stands_down(self):
        variables = {"MODE": "xray-fdr", "XRAY_OPTIONS": "patch_premain=1 xray_mode=xray-basic"}
        for record in [self.record, self.self_record]:
            result = record(program("logged.c"), "cycles", env=variables)
            self.assertIn("xray-fdr writes no log", result.stderr)
            self.assertEqual(self.calls(), {"outer": 2 * MANY + 1, "leaf": 2 * MANY + 1})
        self.assertEqual(self.logs(), [])


class Options(XRayCase):
    BASIC = "patch_premain=true xray_mode=xray-basic xray_naive_log_func_duration_threshold_us=0"

    def errors(self, options, logs=1, flags=()):
        result = self.launch(program("log_api.c", *flags), "call", XRAY_OPTIONS=options)
        self.assertEqual([len(read_log(log)) for log in self.logs()], [2] * logs)
        for log in self.logs():
            log.unlink()
        return result.stderr

    def test_no_option_means_no_file_and_no_word(self):
        self.assertEqual(self.errors("", logs=0), "")

    def test_what_would_record_nothing_gets_a_warning_and_no_file(self):
        self.assertIn("no xray_mode", self.errors("patch_premain=true", logs=0))
        self.assertIn("the modes are", self.errors("xray_mode=basic", logs=0))

    def test_the_program_can_give_defaults(self):
        flags = [f'-DDEFAULT_OPTIONS="{self.BASIC}"']
        self.assertEqual(self.errors("", flags=flags), "")
        self.errors("xray_mode=''", logs=0, flags=flags)

    def test_separators_quotes_and_the_last_setting(self):
        self.assertEqual(self.errors(
            '\ufeffxray_naive_log_func_duration_threshold_us=0\r\npatch_premain=no,\t:'
            'xray_mode="xray-basic" patch_premain=\'yes\'\r\n'), "")

    def test_included_files(self):
        text = "\ufeff" + self.BASIC.replace(" ", "\r\n") + "\r\n"
        (self.dir / "options").write_bytes(text.encode())
        (self.dir / "loop").write_text("include=loop")
        self.assertEqual(self.errors("include=options include_if_exists=absent"), "")
        self.assertIn("No such file", self.errors("include=absent include=options"))
        self.assertIn("too deeply", self.errors("include=loop include=options"))

    def test_a_wrong_item_is_reported_and_skipped(self):
        for item, reason in [("verbosity", "no '='"), ("patch_premain=on", "true or false"),
                             ("verbosity=0x1", "decimal"), ("a='x", "not closed"),
                             ("xray_mode=" + "x" * 5000, "too long")]:
            self.assertRegex(self.errors(f"{self.BASIC} {item}"),
                             f"^fluoro: ignoring '\\w+' in XRAY_OPTIONS: .*{reason}.*\n$")

    def test_any_number_of_unknown_names_is_ignored(self):
        unknown = " ".join(f"unknown{n}=1" for n in range(50))
        self.assertEqual(self.errors(f"{self.BASIC} {unknown}"), "")
        self.assertIn("unknown49", self.errors(f"{self.BASIC} {unknown} verbosity=1"))

    def test_help_lists_the_values(self):
        self.assertIn("xray_logfile_base=xray-log.\n", self.errors(f"{self.BASIC} help=1"))


@native_only
class Instrumentation(XRayCase):
    """Which functions have sleds is the compiler's choice, and ids follow it."""

    def test_only_fxray_shared_gives_a_library_the_bounds_of_its_map(self):
        for flags in [[], ["-fxray-shared"]]:
            symbols = self.succeed("nm", library("opened", *flags)).stdout
            self.assertEqual("__start_xray_instr_map" in symbols, bool(flags))

    def test_the_always_and_never_lists(self):
        (self.dir / "lists").write_text("[always]\nfun:chosen\n[never]\nfun:shunned\n")
        (self.dir / "prog.c").write_text("void chosen(void) {}\nvoid shunned(void) {}\n"
                                         "int main(void) { shunned(); chosen(); }\n")
        self.build(self.dir / "prog.c", "-O0", "-fxray-attr-list=lists")
        self.launch("./prog", XRAY_OPTIONS=Options.BASIC)
        text = llvm_xray("convert", "--symbolize", "--output-format=yaml", *self.logs(),
                         f"--instr_map={self.dir / 'prog'}")
        self.assertEqual(re.findall(r"function: (\w+)", text), ["main", "chosen", "chosen", "main"])
        self.build(self.dir / "prog.c", "-fno-xray-instrument")
        self.assertIn("map missing", self.launch("./prog", XRAY_OPTIONS="verbosity=1").stderr)


if __name__ == "__main__":
    unittest.main()
