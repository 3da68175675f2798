"""Reads the modes' files: basic and FDR logs through llvm-xray, and profiles directly."""

import re
import struct
from collections import namedtuple

from support import run

LLVM_XRAY = "llvm-xray-22"
KINDS = {"function-enter": "enter", "function-exit": "exit", "function-tail-exit": "tail",
         "function-enter-arg": "enter", "custom-event": "custom", "typed-event": "typed"}

Record = namedtuple("Record", "kind function argument thread process seconds type data")
Profile = namedtuple("Profile", "pid threads")
Totals = namedtuple("Totals", "calls ticks")


def llvm_xray(*arguments):
    result = run([LLVM_XRAY, *arguments])
    if result.returncode:
        raise AssertionError(result.stderr[-2000:])
    return result.stdout


def read_log(path):
    """Gives the records in the order in which `llvm-xray account` would take them."""
    text = llvm_xray("convert", "--sort=false", "--output-format=yaml", path)
    frequency = int(re.search(r"cycle-frequency: (\d+)", text)[1])
    pattern = (r"type: (\d+), func-id: (\d+), function: '\d+', (?:args: \[ (\d+) \], )?cpu: \d+, "
               r"thread: (\d+), process: (\d+), kind: ([\w-]+), tsc: (\d+), data: '?(\w*)")
    found = re.findall(pattern, text)
    assert len(found) == text.count("func-id"), text[:2000]
    return [Record(KINDS[kind], int(function), argument, int(thread), int(process),
                   int(ticks) / frequency, int(event_type), data)
            for event_type, function, argument, thread, process, kind, ticks, data in found]


def call_counts(path):
    """Maps ids to completed calls. This fails if any exit lacks its entry."""
    rows = llvm_xray("account", "--format=csv", path).splitlines()[1:]
    return {int(row.split(",")[0]): int(row.split(",")[1]) for row in rows}


def read_profile(path):
    """`threads` is a list of (thread id, {path of ids from the root: Totals})."""
    data = path.read_bytes()
    magic, version, _, pid = struct.unpack_from("<8sQQQ", data)
    assert (magic, version) == (b"forpyarx", 0x20180424)
    threads, at = [], 32
    while at < len(data):
        size, number, thread = struct.unpack_from("<IIQ", data, at)
        assert number == len(threads)
        end, paths, ids = at + size, {}, ()
        at += 16
        while at < end:
            (function,) = struct.unpack_from("<i", data, at)
            at += 4
            if function:
                ids = (function, *ids)
            else:
                paths[ids], ids = Totals(*struct.unpack_from("<QQ", data, at)), ()
                at += 16
        assert at == end
        threads.append((thread, paths))
    return Profile(pid, threads)
