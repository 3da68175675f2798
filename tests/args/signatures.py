"""Makes C programs whose functions have random signatures, and knows what each is called with."""

import random

INTEGERS = {"signed char": (8, True), "unsigned char": (8, False), "short": (16, True),
            "unsigned short": (16, False), "int": (32, True), "unsigned": (32, False),
            "long": (64, True), "unsigned long": (64, False)}
COLOURS = ["BELOW", "RED", "GREEN", "FAR"]
PRELUDE = """#include <stdbool.h>
enum colour { BELOW = -3, RED, GREEN = 7, FAR = 100000 };
volatile double sink;
"""


class Scalar:
    def __init__(self, name):
        self.name = name

    def pick(self, rng, bits=None):
        """Returns the value as C has it, and as a reader should show it."""
        if self.name in INTEGERS:
            size, signed = INTEGERS[self.name]
            size = bits or size
            value = rng.getrandbits(rng.randint(1, size))
            value -= (1 << size) * (signed and value >> size - 1)
            return f"({self.name}){value % 2**64}ul", value
        if self.name == "bool":
            value = rng.random() < 0.5
            return str(value).lower(), value
        if self.name == "enum colour":
            return (rng.choice(COLOURS),) * 2
        if self.name == "void *":
            value = hex(rng.getrandbits(47))
            return f"(void *){value}", value
        if self.name == "const char *":
            value = "".join(rng.choices("abc xyz", k=rng.randint(0, 40)))
            return f'"{value}"', value
        value = rng.randint(-4000, 4000) / 8
        return repr(value), value

    def uses(self, path):
        return [f"(long){path}" if "*" in self.name else path]


class Array:
    def __init__(self, element, count):
        self.element, self.count = element, count

    def pick(self, rng):
        texts, values = zip(*(self.element.pick(rng) for _ in range(self.count)))
        return "{" + ", ".join(texts) + "}", list(values)

    def uses(self, path):
        return [use for i in range(self.count) for use in self.element.uses(f"{path}[{i}]")]


class Struct:
    def __init__(self, name, members):
        self.name, self.members = f"struct {name}", members

    def pick(self, rng):
        texts, values = zip(*(kind.pick(rng, bits) if bits else kind.pick(rng)
                              for kind, bits in self.members))
        return "{" + ", ".join(texts) + "}", list(values)

    def uses(self, path):
        return [use for i, (kind, _) in enumerate(self.members)
                for use in kind.uses(f"{path}.m{i}")]

    def define(self):
        members = [f"{kind.element.name} m{i}[{kind.count}];" if isinstance(kind, Array)
                   else f"{kind.name} m{i}{f' : {bits}' if bits else ''};"
                   for i, (kind, bits) in enumerate(self.members)]
        return f"{self.name} {{ {' '.join(members)} }};"


SCALARS = [Scalar(name) for name in [*INTEGERS, "bool", "enum colour", "void *", "const char *",
                                     *["float", "double"] * 3, "long double"]]


def make_struct(rng, name, earlier):
    members = []
    for _ in range(rng.choice([1, 2, 2, 2, 3, 3, 4])):
        kind, choice = rng.choice(SCALARS), rng.random()
        small = [other for other in earlier if len(other.uses("")) <= 3]
        if choice < 0.1 and small:
            members.append((rng.choice(small), None))
        elif choice < 0.2 and "char" not in kind.name:
            members.append((Array(kind, rng.randint(1, 3)), None))
        elif choice < 0.35 and kind.name in INTEGERS:
            members.append((kind, rng.randint(2, INTEGERS[kind.name][0] - 1)))
        else:
            members.append((kind, None))
    return Struct(name, members)


def literal(kind, text):
    return f"({kind.name}){text}" if isinstance(kind, Struct) else text


def make_program(seed, count, static=False):
    """Returns the source, and for each call in order its function, arguments, result and the names
    of those that are ignored. Static functions ignore some, and some of their callers always pass
    the same."""
    rng = random.Random(seed)
    structs, definitions, calls, expected = [], [], [], []
    for i in range(12):
        structs.append(make_struct(rng, f"s{i}", structs))
    for i in range(count):
        kinds = [rng.choice(structs if rng.random() < 0.3 else SCALARS)
                 for _ in range(rng.choice([0, 1, 2, 3, 4, 6, 9, 14]))]
        result = rng.choice(structs if rng.random() < 0.5 else SCALARS)
        ignored = {f"p{n}" for n in range(len(kinds)) if static and rng.random() < 0.2}
        uses = [use for n, kind in enumerate(kinds) if f"p{n}" not in ignored
                for use in kind.uses(f"p{n}")]
        text, returned = result.pick(rng)
        parameters = ", ".join(f"{kind.name} p{n}" for n, kind in enumerate(kinds)) or "void"
        definitions.append(
            f"typedef {result.name} t{i};\nt{i} r{i} = {text};\n"
            f"{'static ' * static}__attribute__((noinline)) t{i} f{i}({parameters})\n{{\n"
            + "".join(f"\tsink = {use};\n" for use in ["0", *uses]) + f"\treturn r{i};\n}}")
        picks = [kind.pick(rng) for kind in kinds]
        kept = not static or rng.random() < 0.7
        for _ in range(2):
            picks = [pick if static and rng.random() < 0.3 else kind.pick(rng)
                     for kind, pick in zip(kinds, picks)]
            arguments = ", ".join(literal(kind, pick[0]) for kind, pick in zip(kinds, picks))
            calls.append(f"\t{f'r{i} = ' * kept}f{i}({arguments});")
            expected.append((f"f{i}", {f"p{n}": pick[1] for n, pick in enumerate(picks)},
                             returned, ignored | (set() if kept else {"retval"})))
    return "\n".join([PRELUDE, *(each.define() for each in structs), *definitions,
                      "int main(void)\n{", *calls, "\treturn 0;\n}\n"]), expected
