"""What the host's own fluoro makes of each CPU's binaries, and how it compiles for them."""

import json
from functools import partial

from running import PROGRAMS
from scenario import checked
from support import CLANG, FLUORO, PREFIX, ROOT, SLEDS, TESTS, run, without_llvm_runtime
from targets import PORTS, TARGETS, target_named


def sleds(path, folder):
    """The sleds, and the warnings."""
    result = run([FLUORO, "sleds", "--format", "json", path], cwd=folder)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["sleds"], result.stderr


def kinds(rows):
    return [(row["function"], row["kind"]) for row in rows]


def check_kinds(target, clang, folder):
    wanted = [("inner", "entry"), ("inner", "exit"), ("outer", "entry"),
              ("outer", "tail" if target.makes_tail_calls else "exit")]
    checked([clang, *target.flags, *SLEDS, "-O2", "-ffunction-sections", "-c",
             PROGRAMS / "tail_call.c", "-o", "object.o"], folder)
    linkers = ["ld.lld-22", f"{target.triple}-ld"] if target.has_runtime else ["ld.lld-22"]
    callees = [target.build / "lib/libfluoro-events.a"] if target.has_runtime else []
    for linker in linkers:
        checked([linker, "-e", "outer", "-z", "execstack", "--unresolved-symbols=ignore-all",
                 "object.o", *callees, "-o", f"by-{linker}"], folder)
    for path in [folder / "object.o", *folder.glob("by-*")]:
        rows, warnings = sleds(path, folder)
        assert (kinds(rows), warnings) == (wanted, ""), (path.name, rows, warnings)


def check_absolute_map(target, folder):
    """Old compilers wrote absolute addresses, which a library leaves to the dynamic loader."""
    word = ".quad" if "64" in target.qemu or target.qemu == "s390x" else ".long"
    padding = 13 if word == ".quad" else 5
    (folder / "old.s").write_text(f"""
        .text
        .globl shown
        .type shown, %function
        .type private, %function
shown:  .zero 16
private: .zero 16
        .section xray_instr_map, "aw", %progbits
        {word} shown + 4, shown
        .byte 0, 0, 1
        .zero {padding}
        {word} private + 8, private
        .byte 1, 0, 1
        .zero {padding}
""")
    driver = [CLANG, f"--target={target.triple}"]
    checked([*driver, "-c", "old.s"], folder)
    checked([*driver, "-shared", "-nostdlib", "old.o", "-o", "old.so"], folder)
    for path in ["old.o", "old.so"]:
        rows = sleds(path, folder)[0]
        assert kinds(rows) == [("shown", "entry"), ("private", "exit")], (path, rows)
        assert [row["address"] - row["function_address"] for row in rows] == [4, 8], (path, rows)


def check_warning(cpu, source, flags, remedy, folder):
    target = target_named(cpu)
    checked([CLANG, f"--target={target.triple}", *SLEDS, without_llvm_runtime(CLANG), "-O2", *flags,
             PROGRAMS / source, "-o", "binary"], folder)
    rows, warnings = sleds("binary", folder)
    assert f"build with {remedy}" in warnings, warnings
    assert "tail" not in [row["kind"] for row in rows], rows


def check_cc(target, folder):
    result = run([FLUORO, "cc", f"--target={target.triple}", "-O2", PROGRAMS / "slept.c"],
                 cwd=folder, env={"FLUORO_CC": CLANG})
    assert result.returncode == 0, result.stderr
    added = [line.split(": ")[1].split()[1:] for line in result.stderr.splitlines()]
    assert sum(added, []) == target.workarounds, result.stderr
    result = run([*target.launcher, "a.out"], cwd=folder, env={"FLUORO_OUTPUT": "trace.fluoro"})
    report = json.loads(checked([FLUORO, "report", "--format", "json"], folder))
    nap = next(row for row in report["functions"] if row["name"] == "nap")
    assert 0.99e8 < nap["total_ns"] < 1.01 * int(result.stderr), (nap, result.stderr)


def check_cc_without_runtime(folder):
    result = run([FLUORO, "cc", "-target", "riscv32-unknown-linux-gnu", PROGRAMS / "tail_call.c"],
                 cwd=folder)
    assert result.returncode == 1 and "RISC-V 32 is not installed" in result.stderr, result.stderr


def check_freestanding(cpu, flags, folder):
    checked(["cc", "-D_GNU_SOURCE", f"-I{ROOT}/src", "-I/usr/include/libiberty",
             TESTS / "ports/patch_file.c",
             *(PREFIX / f"libfluoro_{layer}.a" for layer in ("sites", "object", "arch", "base")),
             "-ldw", "-lZydis", "-lelf", "-liberty", "-o", "patch_file"], folder)
    checked([CLANG, *target_named(cpu).flags, *flags, *SLEDS, "-O2", "-ffreestanding", "-fno-pic",
             "-c", PROGRAMS / "freestanding.c"], folder)
    checked(["ld.lld-22", "-static", "freestanding.o", "-o", "main"], folder)
    symbols = [line.split() for line in checked(["llvm-nm-22", "main"], folder).splitlines()]
    trampoline = next(row[0] for row in symbols if row[-1] == "trampoline")
    result = sum(n * n for n in range(1, 9))
    # Functions 3 and 2 enter and make tail calls, and function 1 enters and returns.
    for state, wanted in [("on", [0x30, 0x32, 0x20, 0x22, 0x10, 0x11, result]), ("off", [result])]:
        checked(["./patch_file", "main", trampoline, state], folder)
        printed = [int(line, 16) for line in checked([f"qemu-{cpu}", "main"], folder).split()]
        assert printed == wanted, (state, printed)


def checks():
    for target in TARGETS:
        for clang in target.clangs:
            yield f"{target.qemu} sleds of {clang}", partial(check_kinds, target, clang)
    for target in PORTS:
        yield f"{target.qemu} absolute map", partial(check_absolute_map, target)
        yield f"{target.qemu} fluoro cc and the clock", partial(check_cc, target)
    yield "riscv32 fluoro cc", check_cc_without_runtime
    for cpu, *case in [("mipsel", "tail_call.c", ["-c", "-fPIC"], "-fno-pic"),
                       ("s390x", "tail_call.c", ["-c"], "-fno-optimize-sibling-calls"),
                       ("hexagon", "tail_call.c", ["-c"], "-fno-optimize-sibling-calls"),
                       ("riscv64", "saves_registers.c", ["-msave-restore"], "-mno-save-restore")]:
        yield f"{cpu} warning", partial(check_warning, cpu, *case)
    for cpu, flags in [("riscv32", []), ("loongarch64", ["-mno-lsx"])]:
        yield f"{cpu} freestanding", partial(check_freestanding, cpu, flags)
