"""The names of threads and functions, and their source files."""

import json
import unittest

from support import Case


class Threads(Case):
    def test_threads_that_are_alive_at_the_end(self):
        self.build("named_threads.c")
        for record, words, status in ((self.record, [], 0), (self.self_record, [], 0),
                                      (self.self_record, ["kill"], -9)):
            record("./prog", *words, status=status)
            events = json.loads(self.fluoro("export", "--format", "chrome").stdout)["traceEvents"]
            self.assertCountEqual([e["args"]["name"] for e in events if e.get("name") == "thread_name"],
                                  ["prog", "by-itself", "by-prctl", "by-creator"])


if __name__ == "__main__":
    unittest.main()
