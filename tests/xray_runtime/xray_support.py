"""What the tests of XRay's API share.

To test a runtime built for another CPU, set FLUORO_PREFIX to that build and:
  FLUORO_TEST_CC        the compiler, if not clang-22
  FLUORO_TEST_CFLAGS    its extra flags, such as --target=aarch64-linux-gnu
  FLUORO_TEST_LAUNCHER  what runs a program, such as "qemu-aarch64 -L /usr/aarch64-linux-gnu"
"""

import functools
import os
import shlex
import tempfile
import unittest
from pathlib import Path

from support import CLANG, LINK_RUNTIME, ROOT, Case, run, without_llvm_runtime

HERE = Path(__file__).resolve().parent
CC = os.environ.get("FLUORO_TEST_CC", CLANG)
CFLAGS = shlex.split(os.environ.get("FLUORO_TEST_CFLAGS", ""))
LAUNCHER = shlex.split(os.environ.get("FLUORO_TEST_LAUNCHER", ""))
BUILT = tempfile.TemporaryDirectory(prefix="fluoro-xray-programs-")

native_only = unittest.skipIf(LAUNCHER, "needs a program for this machine's own CPU")


@functools.lru_cache(maxsize=None)
def compile_with(clang, source, *flags):
    output = Path(tempfile.mkdtemp(dir=BUILT.name)) / Path(source).stem
    result = run([clang, *CFLAGS, "-O2", "-D_GNU_SOURCE", f"-I{ROOT}/include", "-fxray-instrument",
                  HERE / source, *flags, "-o", output])
    if "unsupported option '-fxray-shared'" in result.stderr or "xray-dso" in result.stderr:
        raise unittest.SkipTest("clang has no -fxray-shared for this CPU")
    if result.returncode:
        raise AssertionError(result.stderr)
    return output


def program(source, *flags, clang=CC):
    """Builds a file of this folder with our runtime, once for each set of flags."""
    return compile_with(clang, source, without_llvm_runtime(clang), "-pthread", *flags,
                        *LINK_RUNTIME)


def library(name, *flags):
    """A library whose one traced function is `name`."""
    return compile_with(CC, "library.c", "-fPIC", "-shared", f"-DNAME={name}", *flags)


def program_with_libraries():
    needed = library("needed", "-fxray-shared")
    linked = library("linked", "-fxray-shared", "-DNEXT=needed", needed)
    return program("libraries.c", "-rdynamic", "-fPIE", "-pie", linked, needed)


class XRayCase(Case):
    def launch(self, path, *arguments, **variables):
        """Runs a program, which must succeed, with these environment variables."""
        result = self.attempt(*LAUNCHER, path, *arguments, env=variables)
        if result.returncode == 77:
            self.skipTest(result.stderr.strip())
        self.assertEqual(result.returncode, 0, result.stderr[-2000:])
        return result

    def logs(self, pattern="xray-log.*"):
        return sorted(self.dir.glob(pattern))
