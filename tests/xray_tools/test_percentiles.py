"""Percentiles are exact, also when the distinct durations no longer fit in memory."""

import random
import struct
import unittest

from logs import ToolCase, basic_log, call, header, metadata


class Percentiles(ToolCase):
    def row(self, log, **options):
        table = self.tool("account", "-f", "csv", log, **options).stdout
        return [float(field) for field in table.splitlines()[1].split(",")[1:7]]

    def test_no_interpolation(self):
        for count, expected in ((1, [1, 1, 1]), (10, [6, 10, 10]), (100, [51, 91, 100])):
            records = [r for n in range(count, 0, -1) for r in call(1, 0, n)]
            self.assertEqual(self.row(self.write(basic_log(records, frequency=0))),
                             [count, 1, *expected, count])

    def test_more_distinct_durations_than_the_table_holds(self):
        durations = random.Random(1).sample(range(5_000_000), 1_200_000)
        durations += durations[:50_000]
        body = b"".join([metadata(0, "i", 1), metadata(4, "QI", 0, 0), metadata(2, "HQ", 0, 0),
                         *(struct.pack("<4I", 0x10, 0, 0x12, ticks) for ticks in durations)])
        log = self.write(header(5, 1, frequency=0) + metadata(7, "Q", len(body)) + body)
        durations.sort()
        count = len(durations)
        ranks = [0, count // 2, count * 9 // 10, count * 99 // 100, count - 1]
        self.assertEqual(self.row(log), [count, *(durations[rank] for rank in ranks)])
        self.assertIn("temporary file",
                      self.tool("account", log, env={"TMPDIR": "absent"}, status=1).stderr)


if __name__ == "__main__":
    unittest.main()
