"""--patch and --library-calls on AArch64: the host plans, and the runtime runs under qemu."""

import json
from functools import partial

from scenario import Scenario, all_scenarios, checked
from support import CLANG, FLUORO, TESTS, run
from targets import AARCH64

GCC = f"{AARCH64.triple}-gcc"
PROGRAMS = TESTS / "ports/programs"
PROTECTED = "-mbranch-protection=standard"
SHAPES = {
    **dict.fromkeys(["lone_return", "takes_page", "tail_by_pointer", "tail_by_pointer;tiny",
                     "tail_if_odd", "tail_if_large", "branches_first", "loops_to_entry", "signs",
                     "signs;tiny", "checks_in_return", "checks_in_return;tiny", "signs_and_loops",
                     "signs_and_loops;signs", "signs_and_loops;signs;tiny", "switches",
                     "has_own_ways", "compares_to_16"], 10),
    "tail_if_odd;tiny": 5, "tail_if_large;tiny": 2}
LEFT_ALONE = {"returns_carry", "takes_scratch", "returns_scratch", "holds_data"}
# Each is built in every way. The others are left to `make test-arm64`.
SAMPLE = ["nested_calls", "exception_cleanup", "longjmp", "dlopen_swap",
          "tail_out", "threads_joined", "struct_returns"]
BUILDS = [(GCC, "-O2"), (GCC, f"-Os {PROTECTED} -march=armv8.3-a -no-pie -fno-pie"),
          (CLANG, "-O2 -mbranch-protection=bti+pac-ret+b-key"), ("clang-14", "-O2")]


def qemu(*words):
    return [*AARCH64.launcher, "-cpu", "max,pauth-impdef=on", *words]


def record(folder, flags, *command):
    return run([FLUORO, "record", "--buffer-size", "64M", "--skip-library", "qemu-*", *flags, "--",
                *qemu("-E", f"LD_PRELOAD={AARCH64.build}/lib/libfluoro.so", *command)],
               cwd=folder, env={"FLUORO_CLOCK": "monotonic"})


def stacks(folder):
    folded = checked([FLUORO, "export", "--format", "folded", "--weight", "calls"], folder)
    rows = (line.rsplit(" ", 1) for line in folded.splitlines())
    return {path: int(count) for path, count in rows}


def reasons(binary, folder):
    listing = json.loads(checked([FLUORO, "sleds", "--patch", "-f", "json", binary], folder))
    return {row["name"]: row["reason"] for row in listing["functions"]}


def compile_for(compiler):
    return [compiler, "-w", *([] if compiler == GCC else AARCH64.flags)]


def check_shapes(folder):
    checked([GCC, "-O2", PROGRAMS / "shapes.c", "-o", "main"], folder)
    refused = {name: why for name, why in reasons("main", folder).items() if why}
    assert set(refused) == LEFT_ALONE, refused
    result = record(folder, ["--patch"], "./main")
    assert result.stdout == checked(qemu("./main"), folder), result
    found = {path.partition("run_round;")[2]: count for path, count in stacks(folder).items()
             if "run_round;" in path}
    assert found == SHAPES, found
    result = record(folder, ["--patch", "--skip", "on_signal", "--ring", "1M"], "./main", "unwind")
    assert result.stdout.endswith("lost=0\n"), result


def check_scenario(scenario, compiler, flags, folder):
    scenario.build(folder, compiler, [*compile_for(compiler)[1:], *flags.split(),
                                      *(["-fno-ipa-icf"] if compiler == GCC else [])])
    libraries = [f"--patch-library={one.stem}.so" for one in scenario.libraries]
    result = record(folder, ["--patch", *libraries], "./main")
    problems = scenario.problems(result, folder)
    assert not problems, (problems, result.stderr)


def check_guarded_library(folder):
    """Its pages are guarded, so a call that arrives at anything but a landing faults."""
    scenario = Scenario(PROGRAMS / "guarded_library")
    (library,), scenario.libraries = scenario.libraries, []
    checked([GCC, "-O2", PROTECTED, "-fPIC", "-shared", "-nostartfiles", library, "-o",
             "libguarded.so"], folder)
    scenario.build(folder, GCC, ["-O2"])
    result = record(folder, ["--patch", "--patch-library", "libguarded.so"], "./main")
    problems = scenario.problems(result, folder)
    assert not problems, (problems, result.stderr)


def check_imports(compiler, flags, folder):
    (folder / "own").mkdir()
    checked([GCC, "-shared", "-xc", "/dev/null", "-o", "own/libplugin.so"], folder)
    checked([*compile_for(compiler), "-O2", *flags.split(), TESTS / "programs/imports.c",
             "-Wl,-rpath,$ORIGIN/own", "-o", "main"], folder)
    result = record(folder, ["--patch", "--library-calls"], "./main")
    assert (result.returncode, result.stdout) == (3, "1 7 1 1\n"), result
    assert ("library calls may be missing" in result.stderr) == ("-fno-plt" in flags), result
    found = stacks(folder)
    for path, count in (("allocate;malloc", 10), ("allocate;free", 10), ("qsort;compare", 1),
                        ("jump;usleep", 1), ("look_at_caller;dlopen", 1), ("exit", 1)):
        assert found.get(f"main;{path}") == count, (path, found)


def check_libstdcxx(folder):
    found = list(reasons(f"/usr/{AARCH64.triple}/lib/libstdc++.so.6", folder).values())
    assert len(found) > 3000 and found.count(None) / len(found) > 0.99
    (folder / "main.cpp").write_text(
        "#include <iostream>\nint main() { try { std::stoi(\"x\"); }"
        "catch (std::exception &e) { std::cout << e.what() << 1.5 << std::endl; } }")
    checked([f"{AARCH64.triple}-g++", "main.cpp", "-o", "main"], folder)
    result = record(folder, ["--patch", "--patch-library", "libstdc++*"], "./main")
    assert result.stdout == "stoi1.5\n", result
    assert any(path.endswith("__cxa_throw") for path in stacks(folder))


def checks():
    yield "aarch64 patch shapes", check_shapes
    yield "aarch64 patch guarded_library", check_guarded_library
    yield "aarch64 patch libstdc++", check_libstdcxx
    for compiler, flags in ((GCC, ""), (GCC, "-fno-plt"), (GCC, f"{PROTECTED} -no-pie -fno-pie"),
                            (CLANG, "-fuse-ld=lld -Wl,-z,now")):
        yield f"aarch64 patch imports {compiler} {flags}", partial(check_imports, compiler, flags)
    for scenario in all_scenarios():
        for compiler, flags in BUILDS if scenario.name in SAMPLE else []:
            yield (f"aarch64 patch {scenario.name} {compiler} {flags}",
                   partial(check_scenario, scenario, compiler, flags))
