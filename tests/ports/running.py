"""Runs each port's runtime under qemu."""

import json
import re
import resource
import shlex
import sys
from functools import partial
from unittest import SkipTest

from args.signatures import make_program
from args.values import leaves, unfold
from scenario import Scenario, all_scenarios, checked
from support import CLANG, FLUORO, ROOT, SLEDS, TESTS, run, without_llvm_runtime
from targets import AARCH64, PORTS, target_named

PROGRAMS = TESTS / "ports/programs"
# A few that between them reach every part of a port, for the further ways to build and run.
SAMPLE = ["nested_calls", "tail_indirect", "tail_out", "dlopen_swap", "exception", "signal_timer"]
# Every test of XRay's API, and of its modes those whose result can depend on the CPU.
API_TESTS = {"test_api": [], "test_modes": ["environment_alone", "each_appear_once", "forked_child",
                                            "tail_call", "wrapped_ring", "oversized_events"]}
EXACT_SAMPLE = [*SAMPLE, "tail_chain_libc", "tail_between_libraries", "coroutines", "longjmp"]
# Scenarios that are marked for x86-64, but that these ports pass too.
BEYOND_X86 = {cpu: ["signal_backtrace", "unwind_then_callback", "stack_overflow_recovered"]
              for cpu in ["aarch64", "riscv64"]}


def cross_build(target, folder):
    checked(["cmake", "-S", ROOT, "-B", target.build,
             f"-DCMAKE_TOOLCHAIN_FILE={ROOT}/cmake/toolchains/{target.triple}.cmake"], folder)
    checked(["cmake", "--build", target.build], folder)


def builds():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # qemu writes a core file of its own
    return [(f"{target.qemu} build", partial(cross_build, target)) for target in PORTS]


def write_launcher(target, folder, options):
    """A script that runs ./main. It is the program's argv[0], so the program can exec itself."""
    path = folder / "launch"
    command = shlex.join(map(str, [*target.launcher, *options, "-0", path, folder / "main"]))
    path.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    path.chmod(0o755)
    return path


def whole(archive):
    return ["-Wl,--whole-archive", archive, "-Wl,--no-whole-archive"]


def check_scenario(target, scenario, folder, flags=("-O2",), clang=CLANG, qemu=(), preload=False):
    if reason := target.reason_to_skip(scenario.name):
        raise SkipTest(reason)
    preloaded = preload or scenario.header["needs"]
    callees = whole(target.build / "lib/libfluoro-events.a")
    runtime = [] if preloaded else whole(target.build / "lib/libfluoro.a")
    scenario.build(folder, clang, [*target.flags, *SLEDS, without_llvm_runtime(clang), *flags,
                                   "-funwind-tables", *callees], runtime)
    if scenario.name == "deep_recursion":  # some ABIs' smallest frame is 160 bytes
        qemu = [*qemu, "-s", "64M"]
    if preloaded:
        qemu = [*qemu, "-E", f"LD_PRELOAD={target.build}/lib/libfluoro.so"]
    launcher = write_launcher(target, folder, qemu)
    result = run([launcher], cwd=folder, env={"FLUORO_OUTPUT": "trace.fluoro"})
    # With -p, qemu refuses system calls the end of the loader's last page, where names are kept.
    excused = "Bad address" if "-p" in qemu else None
    assert all(excused and excused in line for line in result.stderr.splitlines()
               if "fluoro:" in line), result.stderr
    problems = scenario.problems(result, folder)
    assert not problems, problems


def check_recorder(target, scenario, folder):
    """The host's `fluoro record` drains the buffers of a program under qemu."""
    scenario.build(folder, CLANG, [*target.flags, *SLEDS, without_llvm_runtime(CLANG), "-O2"],
                   whole(target.build / "lib/libfluoro.a"))
    result = run([FLUORO, "record", "--buffer-size", "64M", "--", *target.launcher,
                  "-U", "LD_PRELOAD", "./main"], cwd=folder, env={"FLUORO_CLOCK": "monotonic"})
    problems = scenario.problems(result, folder)
    assert not problems, (problems, result.stderr)


def check_arguments(target, level, folder):
    """Random signatures: --args gives the true values, and all of them at -O0."""
    source, expected = make_program(level, 60)
    (folder / "main.c").write_text(source)
    checked([CLANG, *target.flags, *SLEDS, without_llvm_runtime(CLANG), level, "-g", "-w", "main.c",
             "-o", "main", *whole(target.build / "lib/libfluoro.a")], folder)
    run([FLUORO, "record", "--buffer-size", "64M", "--args", "f[0-9]*", "--", *target.launcher,
         "-U", "LD_PRELOAD", "./main"], cwd=folder, env={"FLUORO_CLOCK": "monotonic"})
    calls = json.loads(checked([FLUORO, "calls", "--format", "json"], folder))["calls"][1:]
    assert [call["name"] for call in calls] == [call[0] for call in expected]
    pairs = [(name, item, *pair) for (name, arguments, result, _), call in zip(expected, calls)
             for item, truth in [*arguments.items(), ("retval", result)]
             for pair in leaves(truth, unfold(call["arguments"].get(item, call["result"])))]
    wrong = [pair for pair in pairs if pair[3] not in (pair[2], None)]
    missed = [pair for pair in pairs if pair[3] is None]
    assert not wrong and len(missed) <= len(pairs) * (0 if level == "-O0" else 0.1), (wrong, missed)


def check_steering(target, folder):
    """Sleds go off and on while another thread runs through them."""
    checked([CLANG, *target.flags, *SLEDS, without_llvm_runtime(CLANG), "-O2", f"-I{ROOT}/include",
             TESTS / "programs/steered.c", "-o", "main",
             *whole(target.build / "lib/libfluoro.a")], folder)
    result = run([write_launcher(target, folder, []), "pausing"], cwd=folder,
                 env={"FLUORO_OUTPUT": "trace.fluoro"})
    assert result.stdout == "1 0 1 1\n", result
    report = json.loads(checked([FLUORO, "report", "--format", "json"], folder))
    calls = {row["name"]: row["calls"] for row in report["functions"]}
    assert (calls["before"], calls["after"], calls.get("hidden")) == (20, 20, None), calls


def aarch64_checks(named):
    protected = {"flags": ["-O2", "-march=armv8.3-a", "-mbranch-protection=standard"],
                 "qemu": ["-cpu", "max,pauth-impdef=on"]}
    ways = {"with BTI and PAC": protected,
            "with 16K pages": {"qemu": ["-p", "16384"]},
            "with 64K pages": {"qemu": ["-p", "65536"]},
            "by clang-14": {"clang": "clang-14"},
            "by clang-19": {"clang": "clang-19", "flags": ["-Os"]}}
    check = partial(check_scenario, AARCH64)
    for way, options in ways.items():
        for name in SAMPLE:
            yield f"aarch64 {name} {way}", partial(check, named[name], **options)
    for name in EXACT_SAMPLE:
        yield f"aarch64 {name} with unseen ends", partial(check, named[name],
                                                          qemu=["-E", "FLUORO_EXACT_TAILS=0"])
    yield "aarch64 exact tails", check_exact_tails
    yield "aarch64 exact tails with BTI and PAC", partial(check_exact_tails, **protected)
    yield "aarch64 call sites", check_call_sites
    yield "aarch64 static", partial(check, named["threads_joined"], flags=["-O2", "-static"])
    yield "aarch64 scalable_vectors", partial(check, Scenario(PROGRAMS / "scalable_vectors.c"))
    yield "aarch64 guarded_library", check_guarded_library
    huge = Scenario(PROGRAMS / "huge.c")
    yield "aarch64 huge", partial(check, huge)
    yield "aarch64 huge, preloaded with BTI", partial(check, huge, preload=True, **protected)
    yield "aarch64 loader hook", check_loader_hook


def build_for_aarch64(folder, source, *flags):
    checked([CLANG.replace("g", "g++") if source.endswith(".cpp") else CLANG, *AARCH64.flags,
             *SLEDS, without_llvm_runtime(CLANG), TESTS / "programs" / source, *flags], folder)


def check_exact_tails(folder, flags=("-O2",), qemu=()):
    build_for_aarch64(folder, "plugin.c", "-fPIC", "-shared", "-o", "libplugin.so")
    build_for_aarch64(folder, "exact.cpp", *flags, "-DCHAIN=10000", "-rdynamic", "-o", "main",
                      "-Wl,--enable-new-dtags,-rpath,$ORIGIN",
                      *whole(AARCH64.build / "lib/libfluoro.a"))
    result = run([write_launcher(AARCH64, folder, qemu)], cwd=folder,
                 env={"FLUORO_OUTPUT": "trace.fluoro"})
    assert result.stdout == "caught=2 cleaned=4 backtrace=1 dlopen=1 dlsym=1 chain=1\n", result
    rows = json.loads(checked([FLUORO, "report", "--format", "json"], folder))["functions"]
    sleeper = next(row for row in rows if row["name"] == "sleeper")
    assert sleeper["total_ns"] >= 20000000 and not sleeper["uncertain_ns"], sleeper
    folded = checked([FLUORO, "export", "--format", "folded", "--weight", "calls", "--max-depth",
                      "3"], folder)
    assert "main;ping;ping " in folded, folded


def check_call_sites(folder):
    checked([CLANG, *AARCH64.flags, "-O2", "-g", "-c", TESTS / "programs/hidden.c"], folder)
    build_for_aarch64(folder, "sites.c", "-O2", "-g", "hidden.o", "-o", "main",
                      *whole(AARCH64.build / "lib/libfluoro.a"))
    checked(["env", "FLUORO_CLOCK=monotonic", FLUORO, "record", "--call-sites", "--buffer-size",
             "64M", "--", *AARCH64.launcher, "-U", "LD_PRELOAD", "./main"], folder)
    folded = checked([FLUORO, "export", "--format", "folded", "--weight", "calls"], folder)
    assert "main;a;first [inferred];second [inferred];c 1\n" in folded, folded


def check_guarded_library(folder):
    scenario = Scenario(PROGRAMS / "guarded_library")
    (library,), scenario.libraries = scenario.libraries, []
    checked([CLANG, *AARCH64.flags, *SLEDS, "-O2", "-mbranch-protection=bti", "-fPIC", "-shared",
             "-nostartfiles", library, "-o", "libguarded.so"], folder)
    check_scenario(AARCH64, scenario, folder)


def check_loader_hook(folder):
    frame = "-fno-omit-frame-pointer -mno-omit-leaf-frame-pointer"
    for flags in ("", "-mbranch-protection=bti", f"{frame} -mbranch-protection=standard",
                  f"{frame} -mbranch-protection=standard -march=armv8.3-a"):
        checked([f"{AARCH64.triple}-gcc", "-O2", *flags.split(), "-D_GNU_SOURCE", f"-I{ROOT}/src",
                 f"-I{ROOT}/src/arch/aarch64", "-ffunction-sections", "-Wl,--gc-sections",
                 PROGRAMS / "loader_hook.c", ROOT / "src/arch/aarch64/port.c"], folder)
        assert checked([*AARCH64.launcher, "./a.out"], folder) == "2\n", flags


def check_displaced_entry(folder):
    """Both the recording and XRay's API name the function, the cause and the flags."""
    target = target_named("s390x")
    checked([CLANG, f"--target={target.triple}", *SLEDS, without_llvm_runtime(CLANG), "-O2",
             TESTS / "scenarios/nested_calls.c", "-o", "main",
             *whole(target.build / "lib/libfluoro.a")], folder)
    for env in ({"FLUORO_OUTPUT": "trace.fluoro"}, {"XRAY_OPTIONS": "patch_premain=true"}):
        said = run([*target.launcher, "./main"], cwd=folder, env=env).stderr
        named = re.search(r"ahead of the entry sled of (\w+); .*-enable-post-misched=false", said)
        assert named and f" {named[1]}\n" in checked(["nm", "main"], folder), said


def check_event_cost(target, folder):
    """The runtime times its own events, and that leaves no mark in the trace."""
    checked([CLANG, *target.flags, *SLEDS, without_llvm_runtime(CLANG), "-O2", f"-I{ROOT}/include",
             PROGRAMS / "many_calls.c", "-o", "main", *whole(target.build / "lib/libfluoro.a")],
            folder)
    checked(["env", "FLUORO_CLOCK=monotonic", FLUORO, "record", "--buffer-size", "64M", "--",
             *target.launcher, "-U", "LD_PRELOAD", "./main"], folder)
    folded = checked([FLUORO, "export", "--format", "folded", "--weight", "calls"], folder)
    assert folded == "main 1\nmain;step 400000\n", folded
    cost = float(re.search(r"an event costs about (\S+) ns", checked([FLUORO, "info"], folder))[1])
    rows = json.loads(checked([FLUORO, "report", "--format", "json"], folder))["functions"]
    shortest = next(row["min_ns"] for row in rows if row["name"] == "step")
    assert cost > shortest / 2, (cost, shortest)


def check_api(target, script, folder):
    chosen = [f"-k{pattern}" for pattern in API_TESTS[script]]
    path = TESTS / "xray_runtime" / f"{script}.py"
    result = run([sys.executable, "-B", path, *chosen], cwd=folder, timeout=240, env={
        "PYTHONPATH": str(TESTS), "FLUORO_PREFIX": str(target.build),
        "FLUORO_TEST_CFLAGS": shlex.join(target.flags),
        "FLUORO_TEST_LAUNCHER": shlex.join(target.launcher)})
    assert result.returncode == 0, result.stderr[-2500:]


def checks():
    named = {scenario.name: scenario for scenario in all_scenarios()}
    portable = [scenario for scenario in named.values() if not scenario.header["only"]]
    portable.append(Scenario(PROGRAMS / "conditional_return.c"))
    for target in PORTS:
        check = partial(check_scenario, target)
        for script in API_TESTS:
            yield f"{target.qemu} {script}", partial(check_api, target, script)
        for scenario in portable:
            yield f"{target.qemu} {scenario.name}", partial(check, scenario)
        yield f"{target.qemu} preloaded", partial(check, named["dlopen_swap"], preload=True)
        yield f"{target.qemu} steering", partial(check_steering, target)
        if target.little_endian:  # the shared memory is in the host's byte order
            yield f"{target.qemu} recorder", partial(check_recorder, target, named["fork"])
            if target is not AARCH64:  # its fast path needs the counter, which the host lacks
                yield f"{target.qemu} event cost", partial(check_event_cost, target)
    for cpu, names in BEYOND_X86.items():
        for name in names:
            yield f"{cpu} {name}", partial(check_scenario, target_named(cpu), named[name])
    for level in "-O0", "-O2":
        yield f"aarch64 arguments {level}", partial(check_arguments, AARCH64, level)
    yield "s390x displaced entry", check_displaced_entry
    yield from aarch64_checks(named)
