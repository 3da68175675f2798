"""Writes XRay logs of calls with exact times, for tests that no load can disturb."""

from xray_tools.logs import ENTER, EXIT, Record, basic_log

US, MS = 1000, 1000000


def call(function, own, *callees):
    """A call that first runs `callees`, and then for `own` nanoseconds. Its name is "#function"."""
    return function, int(own), callees


def write(path, *threads, gap=0):
    """Each thread is a list of calls. `gap` passes before each call, as a tracer's own time."""
    records = []

    def play(tid, time, function, own, callees):
        time += gap
        records.append(Record(ENTER, function, time, tid))
        for callee in callees:
            time = play(tid, time, *callee)
        records.append(Record(EXIT, function, time + own, tid))
        return time + own

    for tid, calls in enumerate(threads, 1):
        time = 0
        for one in calls:
            time = play(tid, time, *one)
    path.write_bytes(basic_log(records))
    return path.name
