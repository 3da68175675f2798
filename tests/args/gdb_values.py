"""Runs inside gdb: writes the arguments and the result of each call of f0, f1... to gdb.json, in
the form that signatures.py has them. What gdb cannot tell is null."""

import json

import gdb


def convert(value):
    kind = value.type.strip_typedefs()
    if kind.code == gdb.TYPE_CODE_STRUCT:
        return [convert(value[field]) for field in kind.fields()]
    if kind.code == gdb.TYPE_CODE_ARRAY:
        return [convert(value[i]) for i in range(kind.range()[1] + 1)]
    try:
        if kind.code == gdb.TYPE_CODE_PTR:
            return value.string() if kind.target().name == "char" else hex(int(value))
        int(value != 0)
        return {gdb.TYPE_CODE_ENUM: str, gdb.TYPE_CODE_BOOL: bool,
                gdb.TYPE_CODE_FLT: float}.get(kind.code, int)(value)
    except (gdb.error, UnicodeDecodeError):
        return None


def attempt(read):
    try:
        return convert(read())
    except (gdb.error, AttributeError):
        return None


calls = []
gdb.execute("rbreak prog.c:^f[0-9]", to_string=True)
gdb.execute("run", to_string=True)
while gdb.selected_inferior().pid:
    frame = gdb.selected_frame()
    name, block = frame.name(), frame.block()
    while not block.function:
        block = block.superblock
    arguments = {symbol.name: attempt(lambda: symbol.value(frame))
                 for symbol in block if symbol.is_argument}
    finish = gdb.FinishBreakpoint(frame, internal=True)
    gdb.execute("continue", to_string=True)
    calls.append((name, arguments, attempt(lambda: finish.return_value)))
    gdb.execute("continue", to_string=True)
with open("gdb.json", "w") as out:
    json.dump(calls, out)
