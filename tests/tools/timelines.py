"""Reads the exports that are timelines into one model, and insists on each format's rules."""

import json
from collections import Counter, defaultdict, namedtuple
from decimal import Decimal

# `path` has the names of the enclosing slices too. An instant's end is None.
Slice = namedtuple("Slice", "path start end details")


class Track:
    def __init__(self):
        self.name = self.process = self.pid = None
        self.slices, self.open, self.time = [], [], 0

    def advance(self, time):
        assert time >= self.time, f"time runs backward from {self.time} to {time}"
        self.time = time

    def begin(self, name, time, details):
        self.advance(time)
        self.open.append(((self.open[-1][0] if self.open else ()) + (name,), time, details))

    def end(self, time, details):
        self.advance(time)
        path, start, first_details = self.open.pop()
        self.slices.append(Slice(path, start, time, {**first_details, **details}))

    def instant(self, name, time, details):
        self.advance(time)
        self.slices.append(Slice((name,), time, None, details))


def finished(tracks):
    assert not any(track.open for track in tracks), "a slice never ends"
    return list(tracks)


def varint(data, at):
    value = shift = 0
    while data[at] > 127:
        value, shift, at = value | (data[at] & 127) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1


def fields(data):
    """Yields the field numbers and values of a protobuf message."""
    at = 0
    while at < len(data):
        tag, at = varint(data, at)
        value, at = varint(data, at)
        assert tag & 7 in (0, 2)
        if tag & 7:
            value, at = data[at:at + value], at + value
        yield tag >> 3, value
    assert at == len(data)


def message(data):
    return dict(fields(data))


class Sequence:
    """The state that Perfetto's packets share."""

    def __init__(self, packet):
        defaults = message(packet[59])
        self.track, self.clock = message(defaults[11])[11], defaults[58]
        readings = {r[1]: r for r in (message(value) for _, value in fields(packet[6]))}
        assert readings[self.clock][3] and readings[self.clock][2] == readings[6][2]
        self.time, self.names, self.sources = readings[6][2], {}, {}

    def intern(self, data):
        for kind, entry in fields(data):
            entry, table = message(entry), {2: self.names, 4: self.sources}[kind]
            assert entry[1] and entry[1] not in table
            table[entry[1]] = entry[2].decode() + (f":{entry[4]}" if kind == 4 else "")

    def apply(self, packet, tracks):
        self.time += 0 if 58 in packet else packet[8]
        time, event = packet[8] if 58 in packet else self.time, message(packet[11])
        notes = [message(value) for number, value in fields(packet[11]) if number == 4]
        details = {note[10].decode(): note[6].decode() if 6 in note
                   else note[3] if 3 in note else note[4] - 2**64 for note in notes}
        if 34 in event:
            details["source"] = self.sources[event[34]]
        track = tracks[event.get(11, self.track)]
        if event[9] == 2:
            track.end(time, details)
        else:
            {1: track.begin, 3: track.instant}[event[9]](self.names[event[10]], time, details)


def read_perfetto(path, of_states=False):
    """The tracks of calls and marks, or else those of the threads' states."""
    tracks, processes, sequences, states = {}, {}, {}, set()
    for _, packet in fields(path.read_bytes()):
        packet = message(packet)
        if 60 in packet:
            described = message(packet[60])
            if 3 in described:
                processes[described[1]] = message(described[3])
                continue
            track = tracks.setdefault(described[1], Track())
            if 4 in described:
                track.pid, track.name = message(described[4])[1], message(described[4])[5].decode()
            elif described[5] in tracks:
                track.pid, track.name = tracks[described[5]].pid, described[2].decode()
                states.add(described[1])
            else:
                track.pid, track.name = processes[described[5]][1], described[2].decode()
        elif packet.get(13) == 1:
            sequences[packet[10]] = Sequence(packet)
        elif 12 in packet:
            sequences[packet[10]].intern(packet[12])
        else:
            sequences[packet[10]].apply(packet, tracks)
    names = {process[1]: process[6].decode() for process in processes.values()}
    for track in tracks.values():
        track.process = names[track.pid]
    return finished([track for uuid, track in tracks.items() if (uuid in states) == of_states])


def read_chrome(path):
    tracks, processes = defaultdict(Track), {}
    for event in json.loads(path.read_text("utf-8"), parse_float=Decimal)["traceEvents"]:
        track, details = tracks[event["tid"]], event.get("args", {})
        assert track.pid in (None, event["pid"]), "two processes share a thread id"
        track.pid, time = event["pid"], int(event.get("ts", 0) * 1000)
        if event["ph"] == "E":
            track.end(time, details)
            assert track.slices[-1].path[-1] == event["name"]
        elif event["ph"] != "M":
            {"B": track.begin, "i": track.instant}[event["ph"]](event["name"], time, details)
        elif event["name"] == "process_name":
            processes[track.pid] = details["name"]
        else:
            track.name = details["name"]
    for track in tracks.values():
        track.process = processes[track.pid]
    return finished(tracks.values())


def read_speedscope(path):
    content, tracks = json.loads(path.read_text("utf-8")), []
    for profile in content["profiles"]:
        track = Track()
        track.name, track.time = profile["name"], profile["startValue"]
        for event in profile["events"]:
            name = content["shared"]["frames"][event["frame"]]["name"]
            if event["type"] == "O":
                track.begin(name, event["at"], {})
            else:
                track.end(event["at"], {})
                assert track.slices[-1].path[-1] == name
        assert track.time == profile["endValue"]
        tracks.append(track)
    return finished(tracks)


READERS = {"perfetto": read_perfetto, "chrome": read_chrome, "speedscope": read_speedscope}


def slices(tracks):
    return [piece for track in tracks for piece in track.slices if piece.end is not None]


def instants(tracks):
    return [piece for track in tracks for piece in track.slices if piece.end is None]


def outline(tracks):
    """What all three formats keep."""
    return Counter(piece[:3] for piece in slices(tracks))
