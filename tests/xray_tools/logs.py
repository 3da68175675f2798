"""Writes XRay's formats from lists of records, and runs the two tools on them."""

import random
import re
import struct
from collections import namedtuple

from support import PREFIX, Case

TOOL = str(PREFIX / "bin/fluoro-xray")
REFERENCE = "llvm-xray-22"
ENTER, EXIT, TAIL, ENTER_ARG, CUSTOM, TYPED = range(6)
KINDS = ["function-enter", "function-exit", "function-tail-exit", "function-enter-arg",
         "custom-event", "typed-event"]

Record = namedtuple("Record", "kind id tsc tid pid cpu args data type",
                    defaults=(7, 9, 0, (), b"", 0))


def call(function, start, end, **fields):
    return [Record(ENTER, function, start, **fields), Record(EXIT, function, end, **fields)]


def header(version, kind, frequency=10**9, order="<"):
    return struct.pack(order + "HHIQ16x", version, kind, 0xAAAAAAAB, frequency)


def basic_log(records, version=3, frequency=10**9, order="<"):
    parts = [header(version, 0, frequency, order)]
    for r in records:
        parts.append(struct.pack(order + "HBBiQII8x", 0, r.cpu, r.kind, r.id, r.tsc, r.tid, r.pid))
        parts += [struct.pack(order + "H2xiIIQ8x", 1, r.id, r.tid, r.pid, a) for a in r.args]
    return b"".join(parts)


def metadata(kind, layout="", *fields, order="<"):
    return struct.pack(order + "B" + layout, kind * 2 + 1, *fields).ljust(16, b"\xaa")


def fdr_buffer(records, version=5, order="<"):
    """One thread's records. The wall time follows the first one's TSC."""
    def meta(*fields):
        return metadata(*fields, order=order)

    first = records[0]
    time, cpu = first.tsc, first.cpu
    parts = [meta(0, "i", first.tid), meta(4, "QI", time, time % 10**6)]
    parts += [meta(9, "i", first.pid)] * (version >= 3) + [meta(2, "HQ", cpu, time)]
    for r in records:
        if r.cpu != cpu or not 0 <= r.tsc - time < 2**31:
            parts.append(meta(2, "HQ", r.cpu, r.tsc) if r.cpu != cpu else meta(3, "Q", r.tsc))
            time, cpu = r.tsc, r.cpu
        if r.kind == CUSTOM and version < 5:
            parts += [meta(5, "iQH", len(r.data), r.tsc, cpu), r.data]
            continue
        if r.kind >= CUSTOM:
            parts += [meta(5 if r.kind == CUSTOM else 8, "iiH", len(r.data), r.tsc - time, r.type),
                      r.data]
        else:
            parts.append(struct.pack(order + "II", r.id << 4 | r.kind << 1, r.tsc - time))
            parts += [meta(6, "Q", argument) for argument in r.args]
        time = r.tsc
    body = b"".join(parts)
    return body + meta(1) + bytes(24) if version == 1 else meta(7, "Q", len(body)) + body


def fdr_buffers(records, size=25, **options):
    threads = {}
    for record in records:
        threads.setdefault((record.pid, record.tid), []).append(record)
    return [fdr_buffer(own[at:at + size], **options)
            for own in threads.values() for at in range(0, len(own), size)]


def fdr_log(records, version=5, order="<", size=25):
    buffers = fdr_buffers(records, size, version=version, order=order)
    return header(version, 1, order=order) + b"".join(buffers)


def yaml_log(records, frequency=10**9):
    lines = ["---", "header:", "  version: 1", "  type: 0", "  constant-tsc: true",
             "  nonstop-tsc: true", f"  cycle-frequency: {frequency}", "records:"]
    for r in records:
        data = "".join(f"\\x{byte:02x}" for byte in r.data)
        lines.append(f"  - {{ type: {r.type}, func-id: {r.id}, args: {list(r.args)}, cpu: {r.cpu}, "
                     f"thread: {r.tid}, process: {r.pid}, kind: {KINDS[r.kind]}, tsc: {r.tsc}, "
                     f'data: "{data}" }}')
    return "\n".join(lines + ["...", ""]).encode()


def random_records(seed, count=300, threads=1, lost_exits=0.0, events=()):
    """In order of time, with no two at once. Threads take turns only between whole leaf calls."""
    rng = random.Random(seed)
    stacks = {100 + 7 * i: [] for i in range(threads)}
    records, time, tid = [], rng.choice([1000, 1_700_000_000 * 10**9]), 100
    for _ in range(count):
        time += rng.randint(1, 10 ** rng.randint(1, 10))
        stack = stacks[tid]
        fields = {"tsc": time, "tid": tid, "cpu": time >> 34 & 3}
        if events and stack and rng.random() < 0.05:
            data = rng.choice([b"plain", b"it's", b"12", b"a\0\n\x03", b"true", b" x", b"a:b"])
            records.append(Record(rng.choice(events), 0, data=data, type=3, **fields))
        elif not stack or (len(stack) < 7 and rng.random() < 0.5):
            stack.append(rng.randint(1, 6))
            args = (rng.getrandbits(64), 6)[:rng.choice([0, 0, 0, 1, 2])]
            records.append(Record(ENTER_ARG if args else ENTER, stack[-1], args=args, **fields))
        elif rng.random() < lost_exits:
            stack.pop()
        else:
            records.append(Record(rng.choice([EXIT, EXIT, TAIL]), stack.pop(), **fields))
            tid = rng.choice([tid, *stacks])
    return records


def as_is(text):
    return text


def sorted_lines(text):
    return sorted(line.rstrip(",") for line in text.splitlines())


def named_vertices(text):
    """graph-diff numbers its vertices arbitrarily."""
    return sorted_lines(re.sub(r"(?m)^F\d+( -> F\d+)? ", "", text))


class ToolCase(Case):
    maxDiff = 3000

    def write(self, content, name="log"):
        (self.dir / name).write_bytes(content)
        return name

    def tool(self, *arguments, **options):
        return self.succeed(TOOL, *arguments, **options)

    def yaml(self, name, *arguments):
        return self.tool("convert", "-f", "yaml", name, *arguments).stdout

    def counts(self, *arguments):
        """Maps each function id to its number of calls."""
        rows = self.tool("account", "-f", "csv", *arguments).stdout.splitlines()[1:]
        return {int(row.split(",")[0]): int(row.split(",")[1]) for row in rows}

    def same(self, *arguments, view=as_is, errors=as_is):
        """Both tools must print the same and exit alike. Returns what ours did."""
        ours, theirs = (self.attempt(tool, *arguments) for tool in (TOOL, REFERENCE))
        self.assertEqual(ours.returncode, theirs.returncode, (arguments, ours.stderr[-500:]))
        self.assertEqual(view(ours.stdout), view(theirs.stdout), arguments)
        self.assertEqual(errors(ours.stderr), errors(theirs.stderr), arguments)
        return ours
