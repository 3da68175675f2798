"""Writes a random C++ program, and works out its true call tree by running a model of it."""

import random
from collections import Counter

PRELUDE = """
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <pthread.h>
#define FUNCTION extern "C" __attribute__((noinline, disable_tail_calls)) long
#define TAILING extern "C" __attribute__((noinline)) long
#define TAIL __attribute__((musttail)) return
static thread_local jmp_buf *target;
static thread_local volatile long sink;
static volatile int armed = 1;
static long (*volatile outside)(long) = labs;
template <long (*f)(long)> struct Pointer { static inline long (*volatile to)(long) = f; };
struct Cleanup {
    long (*f)(long);
    __attribute__((always_inline)) ~Cleanup() { f(0); }
};
__attribute__((xray_never_instrument)) static void *start(void *f)
{
    return (void *)((long (*)(long))f)(0);
}
"""


class Throw(Exception):
    pass


class Jump(Exception):
    pass


# What each statement is in C++, and which way of leaving it stops.
STATEMENTS = {
    "call": "sink = {f}(0);",
    "indirect": "sink = Pointer<{f}>::to(0);",
    "loop": "for (volatile int i = 0; i < 3; i = i + 1) sink = Pointer<{f}>::to(0);",
    "catch": "try {{ sink = {f}(0); }} catch (int) {{ sink = 1; }}",
    "setjmp": "{{ jmp_buf here, *outer = target; target = &here; "
              "if (!setjmp(here)) sink = {f}(0); target = outer; }}",
    "cleanup": "{{ Cleanup cleanup{{{g}}}; sink = {f}(0); }}",
    "thread": "{{ pthread_t thread; pthread_create(&thread, 0, start, (void *){f}); "
              "pthread_join(thread, 0); }}",
}
ENDINGS = {
    "return": "return sink;",
    "tail": "TAIL {f}(0);",
    "tail_indirect": "TAIL Pointer<{f}>::to(0);",
    "tail_out": "TAIL outside(0);",
    "throw": "if (armed) throw 1; return sink;",
    "longjmp": "if (armed) longjmp(*target, 1); return sink;",
}


class Function:
    def __init__(self, name):
        self.name, self.steps, self.ending, self.callee = name, [], "return", None
        self.escape, self.size, self.frame = None, 1, 0
        self.traced = True

    def source(self):
        lines = [STATEMENTS[kind].format(f=f.name, g=g.name) for kind, f, g in self.steps]
        if self.frame:
            lines.insert(0, f"volatile char room[{self.frame}]; room[sink & 1] = 0;")
        lines.append(ENDINGS[self.ending].format(f=self.callee and self.callee.name))
        prefix = "TAILING" if self.ending.startswith("tail") else "FUNCTION"
        prefix += "" if self.traced else " __attribute__((xray_never_instrument))"
        return f"{prefix} {self.name}(long) {{\n    " + "\n    ".join(lines) + "\n}\n"

    def run(self, caller, tree, hidden=()):
        """`hidden` are the untraced functions whose tail calls led here. In the tree, a pair of
        such a function and this one counts how often that happened."""
        path = (*caller, self.name)
        tree[";".join(path)] += 1
        tree.update((name, self.name) for name in hidden)
        for kind, f, g in self.steps:
            try:
                for _ in range(3 if kind == "loop" else 1):
                    f.run(() if kind == "thread" else path, tree)
            except {"catch": Throw, "setjmp": Jump}.get(kind, ()):
                pass
            finally:
                if kind == "cleanup":
                    g.run(path, tree)
        if self.callee:
            self.callee.run(path, tree, hidden if self.traced else (*hidden, self.name))
        if self.ending in ("throw", "longjmp"):
            raise {"throw": Throw, "longjmp": Jump}[self.ending]


def allowed(kind, escape):
    """No jump passes a destructor, no exception a setjmp, and neither leaves a thread."""
    return not {"thread": escape, "loop": escape, "cleanup": escape is Jump,
                "setjmp": escape is Throw}.get(kind)


def make_function(rng, name, earlier, threads):
    function = Function(name)
    small = [one for one in earlier if one.size < 300]
    function.frame = rng.choice([0, 0, 0, 100, 5000, 40000])
    for _ in range(rng.randrange(5)):
        kind, callee = rng.choice(list(STATEMENTS)), rng.choice(small)
        cleanup = rng.choice([one for one in small if not one.escape])
        kind = "call" if kind == "thread" and not threads else kind
        if function.escape or not allowed(kind, callee.escape):
            continue
        function.steps.append((kind, callee, cleanup))
        function.size += 3 * callee.size + cleanup.size
        if callee.escape is not {"catch": Throw, "setjmp": Jump}.get(kind):
            function.escape = callee.escape
    if not function.escape:
        # A function that calls setjmp cannot make a tail call.
        sets_jump = any(kind == "setjmp" for kind, _, _ in function.steps)
        function.ending = rng.choice([ending for ending in ["return", *ENDINGS]
                                      if not (sets_jump and ending.startswith("tail"))])
        function.escape = {"throw": Throw, "longjmp": Jump}.get(function.ending)
    if function.ending in ("tail", "tail_indirect"):
        function.callee = rng.choice(small)
        function.escape = function.callee.escape
        function.size += function.callee.size
    return function


def generate(seed, count=60, untraced_share=0, rounds=1, threads=True):
    """Returns the source and the number of calls along each path."""
    rng = random.Random(seed)
    functions = [Function("f0")]
    for number in range(1, count):
        functions.append(make_function(rng, f"f{number}", functions, threads))
    for function in functions:
        function.traced = rng.random() >= untraced_share
    root = Function("root")
    root.steps = [({Throw: "catch", Jump: "setjmp", None: "call"}[one.escape], one, one)
                  for one in functions]
    tree = Counter()
    root.run(("main",), tree)
    tree = {"main": 1, **{path: calls * rounds for path, calls in tree.items()}}
    source = "".join(one.source() for one in [*functions, root])
    main = f'int main() {{ for (int i = 0; i < {rounds}; i++) root(0); puts("done"); }}\n'
    return PRELUDE + source + main, tree
