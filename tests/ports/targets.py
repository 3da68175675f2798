"""The CPUs, how to compile and run for each, and what its compiler or qemu cannot do."""

from dataclasses import dataclass, field

from support import PREFIX

USE_MUSTTAIL = ["tail_chain_libc", "tail_indirect", "tail_loop"]
QEMU_LIMITS = {"vfork": "qemu turns vfork into a fork that no handler hears of"}


@dataclass
class Target:
    triple: str
    qemu: str
    # The flags that avoid clang's bugs, which `fluoro cc` must add by itself.
    workarounds: list = field(default_factory=list)
    clangs: tuple = ("clang-14", "clang-19", "clang-22")
    has_runtime: bool = True
    makes_tail_calls: bool = True
    limits: dict = field(default_factory=dict)

    @property
    def flags(self):
        # For this one triple, clang would take gcc's <stdatomic.h>, which it cannot compile.
        own_headers = ["-U__STDC_HOSTED__"] if self.triple == "mips-linux-gnu" else []
        return [f"--target={self.triple}", *own_headers, *self.workarounds]

    @property
    def build(self):
        """Where `fluoro cc` looks for this CPU's runtime."""
        return PREFIX / self.triple

    @property
    def launcher(self):
        return [f"qemu-{self.qemu}", "-L", f"/usr/{self.triple}"]

    @property
    def little_endian(self):
        return self.qemu not in ("mips", "mips64", "s390x")

    def reason_to_skip(self, scenario):
        return {**QEMU_LIMITS, **self.limits}.get(scenario)


def mips(triple, *workarounds):
    return Target(triple, triple.split("-")[0], list(workarounds), makes_tail_calls=False,
                  limits=dict.fromkeys(USE_MUSTTAIL, "clang cannot compile musttail"))


AARCH64 = Target("aarch64-linux-gnu", "aarch64")
TARGETS = [
    AARCH64,
    Target("arm-linux-gnueabihf", "arm", ["-marm", "-funwind-tables"]),
    Target("riscv64-linux-gnu", "riscv64", ["-mno-save-restore"], clangs=("clang-22",)),
    Target("powerpc64le-linux-gnu", "ppc64le", ["-fno-integrated-as"],
           limits=dict.fromkeys(["tail_chain_libc", "tail_indirect"],
                                "clang cannot compile an external or indirect musttail call")),
    mips("mips64el-linux-gnuabi64"),
    mips("mips64-linux-gnuabi64"),
    mips("mipsel-linux-gnu", "-fno-pic", "-no-pie"),
    mips("mips-linux-gnu", "-fno-pic", "-no-pie"),
    Target("s390x-linux-gnu", "s390x",
           ["-mllvm", "-enable-post-misched=false", "-fno-optimize-sibling-calls"],
           clangs=("clang-22",), makes_tail_calls=False,
           limits=dict.fromkeys(USE_MUSTTAIL, "clang turns a musttail call into a return")),
    Target("riscv32-linux-gnu", "riscv32", ["-mno-save-restore"], clangs=("clang-22",),
           has_runtime=False),
    Target("loongarch64-linux-gnu", "loongarch64", clangs=("clang-19", "clang-22"),
           has_runtime=False),
    Target("hexagon-linux-musl", "hexagon", ["-fno-optimize-sibling-calls"], has_runtime=False,
           makes_tail_calls=False),
]
PORTS = [target for target in TARGETS if target.has_runtime]


def target_named(cpu):
    return next(target for target in TARGETS if target.qemu == cpu)
