"""Usage: view.py BUILD

Prints what `fluoro view` takes to make its page from traces of about 100 million events, the
page's size, and the time from opening the file in a new Chromium until the timeline is drawn.
"""

import random
import re
import sys
from pathlib import Path

from measure import Command, in_scratch_folder, run

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT / "tests"))
from browser import Chromium  # noqa: E402 (it is found through that path)

SIZE_TARGET_MB, LOAD_TARGET_SECONDS, REPORT_RATIO_TARGET = 20, 2, 3
REPEATS, LOADS = 2, 5
FUNCTIONS, LAYERS, THREADS, ROUNDS = 30000, 10, 2000, 25

# The threads run two at a time. Each goes down from ROUNDS random functions of the top layer.
WIDE_MAIN = """
#include <pthread.h>
static void *work(void *seed) {
    unsigned long x = (unsigned long)seed;
    for (int i = 0; i < ROUNDS; i++) {
        x = x * 6364136223846793005 + 1442695040888963407;
        roots[(x >> 33) % (sizeof roots / sizeof *roots)]();
    }
    return 0;
}
int main(void) {
    pthread_t threads[2];
    for (long i = 0; i < THREADS + 2; i++) {
        if (i >= 2) pthread_join(threads[i % 2], 0);
        if (i < THREADS) pthread_create(&threads[i % 2], 0, work, (void *)i);
    }
}
"""


def long_name(number: int, rng: random.Random) -> str:
    """A mangled function template, about 400 characters long when it is shown."""
    types = [f"Component{rng.randrange(5000)}Of{rng.choice(['Storage', 'Query'])}Layer"
             for _ in range(12)]
    arguments = "".join(f"N6engine{len(name)}{name}E" for name in types)
    name = f"visit{number}"
    return f"_ZN6engine{len(name)}{name}I{arguments}EEvv"


def write_wide_program(path: Path) -> None:
    """Layers of functions, each of which calls two of the next: millions of different paths."""
    rng, width = random.Random(1), FUNCTIONS // LAYERS
    lines = [f"enum {{ THREADS = {THREADS}, ROUNDS = {ROUNDS} }};"]
    for number in range(FUNCTIONS):
        below = number // width * width - width
        callees = [below + rng.randrange(width) for _ in range(2 if below >= 0 else 0)]
        lines.append(f'void f{number}(void) __asm__("{long_name(number, rng)}");')
        lines.append(f"void f{number}(void) {{ {''.join(f'f{n}();' for n in callees)} }}")
    roots = ", ".join(f"f{number}" for number in range(FUNCTIONS - width, FUNCTIONS))
    path.write_text("\n".join([*lines, f"void (*roots[])(void) = {{ {roots} }};", WIDE_MAIN]))


def load(page: Path) -> tuple[float, float]:
    """The seconds until the page is usable, and the CPU time of its main thread."""
    browser = Chromium()
    try:
        browser.call("Performance.enable", timeDomain="threadTicks")
        if browser.open(page) != "ready":
            sys.exit(f"{page} does not load")
        metrics = browser.call("Performance.getMetrics")["metrics"]
        return (browser.evaluate("performance.getEntriesByName('usable')[0].startTime") / 1e3,
                next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration"))
    finally:
        browser.close()


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def measure(fluoro: Path, title: str, sources: Command, arguments: Command) -> None:
    page = Path("page.html")
    run([fluoro, "cc", "-g", *sources, "-o", "prog"])
    run([fluoro, "record", "--", "./prog", *arguments])
    report = run([fluoro, "report", "--format", "json", "--top", 1])
    making = min((run([fluoro, "view", "-o", page]) for _ in range(REPEATS)), key=lambda r: r.cpu)
    megabytes = page.stat().st_size / 1e6
    seconds, cpu = sorted(load(page) for _ in range(LOADS))[LOADS // 2]
    events = int(re.findall(r'"events": (\d+)', report.output)[0])
    print(f"| {title} | {events / 1e6:.0f} million "
          f"| {making.cpu:.1f} s, {making.peak_mb:.0f} MB "
          f"| {making.cpu / report.cpu:.1f}: "
          f"{verdict(making.cpu <= REPORT_RATIO_TARGET * report.cpu)} "
          f"| {megabytes:.1f} MB: {verdict(megabytes < SIZE_TARGET_MB)} "
          f"| {seconds:.2f} s ({cpu:.2f} s of CPU): {verdict(seconds <= LOAD_TARGET_SECONDS)} |",
          flush=True)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    fluoro = Path(sys.argv[1]).resolve() / "bin/fluoro"
    print(f"| Trace | Events | CPU time and memory of `view` "
          f"| Times that of `report` (target: {REPORT_RATIO_TARGET}) "
          f"| Page (target: {SIZE_TARGET_MB} MB) | Usable after (target: {LOAD_TARGET_SECONDS} s) |"
          "\n|---|---|---|---|---|---|")
    with in_scratch_folder():
        measure(fluoro, "JavaScript engine",
                ["-O1", ROOT / "bench/workloads/js.c", "-I/usr/share/duktape",
                 "/usr/share/duktape/duktape.c", "-lm"], [275])
        measure(fluoro, "Requests, each with a span and an argument",
                ["-O2", ROOT / "tests/programs/scenes.c"], ["serve", 2_100_000])
        write_wide_program(Path("wide.c"))
        measure(fluoro, f"{THREADS:,} threads, {FUNCTIONS:,} functions with long names",
                ["-O0", "wide.c"], [])


if __name__ == "__main__":
    main()
