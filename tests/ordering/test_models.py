"""Emulation hides weak memory ordering, so spin explores it in a model of each protocol. A model
must hold with all its barriers and fail without any one, and the source must still have each."""

import re
import unittest

from support import ROOT, TESTS, Case

# Where each barrier of a model is in the source.
HANDOVER = {
    "OPEN_RELEASE": [("runtime/events/thread.c", r"store_release\(\S+state, BLOCK_OPEN")],
    "TAG_RELEASE": [("format/slot.h", r"store_release\(&slot->tag"),
                    ("arch/aarch64/trampolines.S", r"SLOT_TAG_OFFSET\s+stlr")],
    "CLOSE_RELEASE": [("runtime/buffer/arena_backend.c", r"store_release\(\S+state, BLOCK_CLOSED")],
    "STATE_ACQUIRE": [("record/pipeline/drain.c", r"state = load_acquire\(")],
    "TAG_ACQUIRE": [("format/slot.h", r"load_acquire\(&slot->tag")],
    "FREE_RELEASE": [("record/pipeline/drain.c", r"fetch_and\(&arena->taken[^;]*RELEASE")],
}
EACH_PHASE = ("runtime/patch/patch.c", r"write_head\([^}]*}\s*flush\(")
PATCHING = {
    "FLUSH_BODY": [EACH_PHASE],
    "SYNC_BODY": [("runtime/patch/patch.c", r"PHASE_BODIES, [^}]*sync_cores[^}]*PHASE_ENDS")],
    "FLUSH_HEAD": [EACH_PHASE],
    "SYNC_HEAD": [("runtime/patch/patch.c", r"sync_cores\(\);\s*patch_set_writable")],
}


class Models(Case):
    def errors(self, missing):
        report = self.attempt("./pan", "-w20", env={"MISSING": str(missing)}).stdout
        self.assertNotIn("too small", report)
        return int(re.search(r"errors: (\d+)", report)[1])

    def check(self, name, barriers):
        model = TESTS / "ordering" / name
        self.succeed("spin", "-a", model)
        self.succeed("cc", "-w", "-DSAFETY", "pan.c", "-o", "pan")
        self.assertEqual(self.errors(0), 0)
        for barrier, places in barriers.items():
            with self.subTest(barrier):
                number = re.search(rf"#define {barrier} (\d+)", model.read_text())[1]
                self.assertEqual(self.errors(number), 1)
                for path, pattern in places:
                    self.assertTrue(re.search(pattern, (ROOT / "src" / path).read_text()), path)

    def test_handing_over_a_block(self):
        self.check("handover.pml", HANDOVER)

    def test_switching_a_sled(self):
        self.check("patching.pml", PATCHING)


if __name__ == "__main__":
    unittest.main()
