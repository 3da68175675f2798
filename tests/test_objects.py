"""Objects whose path leads elsewhere or nowhere, names that are added later, and privacy."""

import os
import shutil
import unittest
from pathlib import Path

from server import AwkwardCase
from support import FLUORO, PREFIX, ROOT, Case

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}


class Loaded(AwkwardCase):
    def serve_with_library(self, *flags, **options):
        self.build("plugin.c", "-fPIC", "-shared", "-DNAME=running", *flags, output="lib.so")
        shutil.copy(self.dir / "lib.so", self.dir / "kept.so")
        self.build("awkward.c", "-Wl,--no-as-needed", self.dir / "lib.so")
        self.serve("./prog", "plain", **options)

    def upgrade_library(self, *flags):
        self.build("plugin.c", "-fPIC", "-shared", "-DNAME=never_r", *flags, output="new.so")
        (self.dir / "new.so").rename(self.dir / "lib.so")

    def as_ordinary_user(self):
        """Returns the options with which to run commands, and Fluoro as that user can run it."""
        if os.geteuid():
            return {}, FLUORO
        self.dir.chmod(0o777)
        for folder in ("bin", "lib"):
            shutil.copytree(PREFIX / folder, self.dir / folder)
        return NOBODY, "bin/fluoro"

    def test_upgraded_library(self):
        for flags in (["-Wl,--build-id"], ["-Wl,--build-id=none"]):
            self.serve_with_library(*flags)
            self.upgrade_library(*flags)
            calls = self.trace()
            self.assertNotIn("never_r", calls)
            self.assertAlmostEqual(calls["entry"], calls["tick"], delta=1)
            self.assertGreater(self.calls("-m", "kept.so")["running"], 0)
            self.finish()

    def test_deleted_library_is_read_from_memory(self):
        user, command = self.as_ordinary_user()
        self.serve_with_library("-Wl,--build-id", **user)
        (self.dir / "lib.so").unlink()
        calls = self.trace(command, **user)
        self.assertAlmostEqual(calls["entry"], calls["tick"], delta=1)
        self.assertRegex(self.said, r"lib\.so: its file is gone")
        self.assertRegex(self.report()["warnings"][0], r"lib\.so: its file is gone")
        self.assertAlmostEqual(self.calls("-m", "kept.so")["running"], calls["tick"], delta=1)
        self.finish()

    def test_code_in_anonymous_memory(self):
        self.serve(self.build("awkward.c"), "remapped")
        self.assertGreater(self.trace()["tick"], 0)
        self.assertEqual(self.report()["warnings"], [])
        self.finish()

    def test_loader_run_as_a_command(self):
        loader = self.succeed("readelf", "-p", ".interp", self.build("awkward.c")).stdout.split()
        self.serve(loader[-1], "./prog", "plain")
        self.assertGreater(self.trace()["tick"], 0)
        self.finish()

    def container(self, command, *flags):
        """A command in namespaces of its own, whose program exists only in there."""
        unshare = ["unshare", "-mpf", "--kill-child", "--mount-proc", *flags]
        unshare += ["-r"] if os.geteuid() else []
        if self.attempt(*unshare, "true").returncode:
            self.skipTest("namespaces are not allowed")
        (self.dir / "inside").mkdir()
        return [*unshare, "sh", "-c",
                f"mount -t tmpfs none inside && cp prog inside && exec inside/prog {command}"]

    def test_launched_in_a_container(self):
        self.build("act.c")
        self.record(*self.container("calls 7"))
        leaf = self.functions()["leaf"]
        self.assertEqual((leaf["calls"], Path(leaf["file"]).name), (7, "act.c"))

    def test_ends_and_buffers_of_processes_in_a_container(self):
        self.build("act.c")
        children = "child wait 11 " * 100
        self.attempt(FLUORO, "record", "--buffer-size", "2M",
                     *self.container(f"{children} exec inside/prog exit 3"))
        report = self.report()
        self.assertEqual((report["dropped_events"], self.calls()["die"]), (0, 100))
        self.assertCountEqual([process["ending"] for process in report["processes"]],
                              ["exec", "exit"] + ["signal"] * 100)

    def test_launched_in_another_ipc_namespace_is_named(self):
        self.build("act.c")
        said = self.record(*self.container("calls 7", "--ipc")).stderr
        self.assertIn("another IPC namespace", said)
        self.assertNotIn("no sleds", said)

    @unittest.skipIf(os.geteuid(), "needs root")
    def test_root_opens_no_private_file_on_a_programs_word(self):
        (self.dir / "private.c").write_text("void private(void) {}")
        self.build(self.dir / "private.c", "-fPIC", "-shared", output="private.so")
        self.build("forged.c", f"-I{ROOT}/src")
        library = self.dir / "private.so"
        with library.open() as file:
            bystander = self.start("cat", pass_fds=[file.fileno()])
            claims = [(0, 0), (bystander.pid, file.fileno())]
        for mode, answer in ((0o600, "refused\n"), (0o644, "opened\n")):
            library.chmod(mode)
            for claim in claims:
                self.assertEqual(self.record("./prog", library, *claim).stdout, answer)

    def test_attached_in_a_container(self):
        self.build("awkward.c")
        outer = self.serve(*self.container("plain", "--ipc"))
        (pid,) = Path(f"/proc/{outer}/task/{outer}/children").read_text().split()
        self.assertGreater(self.trace(pid=pid)["tick"], 0)
        self.assertEqual(self.report()["warnings"], [])
        self.finish()


class NamesAddedLater(Case):
    def record_stripped(self, *flags):
        self.build("act.c", *flags, output="full")
        self.succeed("strip", "full", "-o", "prog")
        self.record("./prog", "calls", 7)

    def test_by_build_id(self):
        self.record_stripped("-Wl,--build-id")
        self.succeed("objcopy", "--only-keep-debug", "full", "full.debug")
        self.build("act.c", "-O1", "-Wl,--build-id", output="other")
        for given in ("full", "full.debug"):
            report = self.report("-m", "other", "-m", given, "--function", "leaf")
            (leaf,) = report["functions"]
            self.assertEqual((leaf["name"], leaf["calls"], Path(leaf["file"]).name),
                             ("leaf", 7, "act.c"))
            self.assertEqual(report["warnings"], [])
        self.assertIn("leaf", self.succeed(PREFIX / "bin/fluoro-xray", "account", "-m", "full",
                                           "trace.fluoro").stdout)
        self.assertIn("other is not used", self.succeed(PREFIX / "bin/fluoro-xray", "account",
                                                        "-m", "other", "trace.fluoro").stderr)
        self.assertNotIn("leaf", self.calls("-m", "other"))
        self.assertIn("other is not used", self.report("-m", "other")["warnings"][0])
        self.assertIn("absent", self.fluoro("report", "-m", "absent", status=1).stderr)

    def test_without_a_build_id(self):
        self.record_stripped("-Wl,--build-id=none")
        self.build("awkward.c", "-Wl,--build-id=none", output="other")
        self.assertEqual(self.calls("-m", "other", "-m", "full")["leaf"], 7)
        self.assertIn("cannot be verified", self.report("-m", "full")["warnings"][0])
        self.assertIn("other is not used", self.report("-m", "other")["warnings"][0])


class Privacy(Case):
    def test_an_export_is_as_private_as_its_trace(self):
        self.record(self.build("act.c"), "calls", 7)
        output = self.dir / "out"
        for command in ([FLUORO, "export", "--format", "chrome"], [FLUORO, "view"],
                        [PREFIX / "bin/fluoro-xray", "convert"]):
            for mode in (0o600, 0o644):
                (self.dir / "trace.fluoro").chmod(mode)
                output.unlink(missing_ok=True)
                for _ in ("new", "existing"):
                    self.succeed(*command, "trace.fluoro", "-o", output, umask=0o022)
                    self.assertEqual(output.stat().st_mode & 0o777, mode, command)
                    output.chmod(0o644)


if __name__ == "__main__":
    unittest.main()
