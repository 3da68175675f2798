"""Writes random x86-64 functions with tiny blocks and little padding, the worst case for finding
room for jumps, and counts their calls by running a model of them."""

import random
from collections import Counter

FUNCTIONS, LAYERS, INPUTS = 300, 4, 16
MASK = 0xffffffff
ARITHMETIC = {
    "inc %eax": lambda a, d: (a + 1, d),
    "xchg %eax, %edx": lambda a, d: (d, a),
    "add %edx, %eax": lambda a, d: (a + d, d),
    "lea 3(%rax,%rax,2), %eax": lambda a, d: (3 * a + 3, d),
    "imul $1001, %eax, %eax": lambda a, d: (1001 * a, d),
}
TEXT = {
    "return": "ret",
    "call": "call f{0}",
    "framed call": "push %rbx; .cfi_adjust_cfa_offset 8; call f{0}; pop %rbx; "
                   ".cfi_adjust_cfa_offset -8",
    "pointer call": "lea f{0}(%rip), %rcx; call *%rcx",
    "tail": "jmp f{0}",
    "branch tail": "test $2, %al; jnz f{0}",
    "jump": "jmp {label}{0}",
    "branch": "test $1, %al; jz {label}{0}",
    "switch": "mov %eax, %ecx; and $1, %ecx; lea 9f(%rip), %rsi; movslq (%rsi,%rcx,4), %rcx; "
              "add %rsi, %rcx; jmp *%rcx; .pushsection .rodata; .p2align 2; "
              "9: .long {label}{0} - 9b, {label}{1} - 9b; .popsection",
}


def make_function(rng, index):
    """Jumps go forward, and calls to a later layer."""
    size = rng.choice([2, 3, 5, 8, 14])
    first_callee = (index * LAYERS // FUNCTIONS + 1) * FUNCTIONS // LAYERS
    body = []
    for at in range(size - 1):
        kind = rng.choice([*ARITHMETIC, *ARITHMETIC, *TEXT, "branch", "branch"])
        if "call" in kind or "tail" in kind:
            body.append((kind, rng.randrange(first_callee, FUNCTIONS)) if first_callee < FUNCTIONS
                        else ("inc %eax",))
        else:
            body.append((kind, rng.randrange(at + 1, size), rng.randrange(at + 1, size)))
    return [*body, ("return",)]


def run(functions, index, a, d, calls):
    calls[f"f{index}"] += 1
    at = 0
    while True:
        kind, *operands = functions[index][at]
        at += 1
        if kind in ARITHMETIC:
            a, d = (value & MASK for value in ARITHMETIC[kind](a, d))
        elif "call" in kind:
            a, d = run(functions, operands[0], a, d, calls)
        elif kind == "tail" or (kind == "branch tail" and a & 2):
            return run(functions, operands[0], a, d, calls)
        elif kind == "return":
            return a, d
        elif kind in ("jump", "switch") or (kind == "branch" and not a & 1):
            at = operands[a & 1 if kind == "switch" else 0]


def generate(seed):
    """Returns a program in C, what it prints, and how often each function is called."""
    rng = random.Random(seed)
    functions = [make_function(rng, index) for index in range(FUNCTIONS)]
    lines = [".text"]
    for index, body in enumerate(functions):
        lines += [".p2align 4"] * (rng.random() < seed % 3 / 10)
        lines.append(f".type f{index}, @function; f{index}: .cfi_startproc")
        lines += [f".L{index}_{at}: " + TEXT.get(kind, kind).format(*operands, label=f".L{index}_")
                  for at, (kind, *operands) in enumerate(body)]
        lines.append(f".cfi_endproc; .size f{index}, . - f{index}")
    calls, a, d = Counter(), 0, 1
    for value in range(INPUTS):
        for index in range(FUNCTIONS):
            a, d = run(functions, index, (a + value) & MASK, d, calls)
    names = [f"f{index}" for index in range(FUNCTIONS)]
    assembly = "\n".join(f'"{line}\\n"' for line in lines)
    return f"""
        #include <stdio.h>
        __asm__({assembly});
        extern char {"[], ".join(names)}[];
        static char *const all[] = {{ {", ".join(names)} }};
        int main(void)
        {{
            unsigned a = 0, d = 1;
            for (unsigned value = 0; value < {INPUTS}; value++)
                for (int i = 0; i < {FUNCTIONS}; i++) {{
                    a += value;
                    __asm__ volatile("call *%2" : "+a"(a), "+d"(d) : "r"(all[i]) : "rcx", "rsi");
                }}
            printf("%u %u\\n", a, d);
        }}""", f"{a} {d}\n", calls
