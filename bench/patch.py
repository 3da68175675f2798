"""Usage: patch.py BUILD

Measures --patch beside sleds, and the planner on the system's own binaries.
"""

import json
import sys
from pathlib import Path

from measure import Command, in_scratch_folder, run
from run import CLANG, SLEDS, SOURCES

LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
BINARIES = [Path("/usr/bin/perl"), Path("/usr/bin/git"), Path("/usr/bin/python3"),
            LIBRARIES / "libsqlite3.so.0", LIBRARIES / "libstdc++.so.6",
            LIBRARIES / "libLLVM-14.so.1"]
REPEATS = 5
CALLS = 4_000_000


def least_cpu(command: Command) -> float:
    return min(run(command).cpu for _ in range(REPEATS))


def compare_with_sleds(fluoro: Path) -> None:
    for name, sources in SOURCES.items():
        run([CLANG, "-O2", *SLEDS, *sources, "-o", f"{name}-sleds"])
        run([CLANG, "-O2", *sources, "-o", name])
    calls = [min(run([fluoro, "record", *command, CALLS]).field("call_ns") for _ in range(25))
             for command in (["--patch", "./calls"], ["./calls-sleds"])]
    print(f"| A call, over one through sleds (`calls.c`) | {calls[0] / calls[1]:.2f}x |")
    sleds = least_cpu([fluoro, "record", "./js-sleds"])
    for measure, flags in (("CPU time of recording `js.c`, over sleds", "--patch"),
                           ("The same with `--library-calls`", "--patch --library-calls")):
        patched = least_cpu([fluoro, "record", *flags.split(), "./js"])
        print(f"| {measure} | {patched / sleds:.2f}x |")


def measure_planner(fluoro: Path, binary: Path) -> None:
    sections = [line.split() for line in run(["size", "-A", binary]).output.splitlines()]
    megabytes = next(int(words[1]) for words in sections if words[:1] == [".text"]) / 1e6
    listing = run([fluoro, "sleds", "--patch", "--format", "json", binary])
    functions = json.loads(listing.output)["functions"]
    share = sum(row["patchable"] for row in functions) / len(functions)
    print(f"| `{binary.name}` | {megabytes:.1f} MB | {len(functions):,} | {share:.2%} "
          f"| {listing.cpu / megabytes * 10:.2f} s |")


def main() -> None:
    fluoro = Path(sys.argv[1]).resolve() / "bin/fluoro"
    with in_scratch_folder():
        print("| Measure | `--patch` |\n|---|---|")
        compare_with_sleds(fluoro)
        print("\n| Binary | Code | Functions | Patched | Planning, for 10 MB |")
        print("|---|---|---|---|---|")
        for binary in filter(Path.exists, BINARIES):
            measure_planner(fluoro, binary)


if __name__ == "__main__":
    main()
