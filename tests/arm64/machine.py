"""Boots Debian's arm64 kernel under qemu, with two CPUs and no network, and runs a script there.

The machine sees the sources and the build read-only, at the host's own paths. Its compilers are
stand-ins (see on_host), whose requests this file serves with the host's cross compilers.
"""

import os
import shlex
import shutil
import subprocess
import tarfile
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parent.parent
TRIPLE = "aarch64-linux-gnu"
# In the order of their dependencies.
MODULES = ["virtio_mmio", "netfs", "fscache", "9pnet", "9pnet_virtio", "9p"]
# qemu's own signing algorithm for pointers is much faster than Arm's.
CPU = "max,pauth-impdef=on,sve256=on,sme=off"
KERNEL_OPTIONS = ["console=ttyAMA0", "loglevel=2", "oops=panic", "panic=-1",
                  "cryptomgr.notests", "mitigations=off", "init_on_alloc=0"]  # these save time
BINUTILS = ["gcc", "g++", "ar", "nm", "objcopy", "objdump", "readelf", "strip"]


def list_tools(folder, debian):
    """Maps each name to the host's command. A clang keeps its own headers, and gets Debian's arm64
    builds of LLVM's runtimes."""
    tools = {name: [f"{TRIPLE}-{name}"] for name in BINUTILS}
    for version in ("", "-14", "-19", "-22"):
        own = Path(subprocess.run([f"clang{version}", "-print-resource-dir"], text=True,
                                  capture_output=True, check=True).stdout.strip())
        resources = folder / f"clang{version}"
        resources.mkdir()
        (resources / "include").symlink_to(own / "include")
        for name in ("lib", "share"):
            (resources / name).symlink_to(debian / own.relative_to("/") / name)
        for name in (f"clang{version}", f"clang++{version}"):
            tools[name] = [name, f"--target={TRIPLE}", f"-resource-dir={resources}"]
    return {**tools, "cc": tools["gcc"]}


def write_initramfs(folder, debian, tools, settings, script):
    tree = folder / "initramfs"
    for name in ("bin", "modules", "tools"):
        (tree / name).mkdir(parents=True)
    shutil.copy(debian / "bin/busybox", tree / "bin")
    shutil.copy(HERE / "init", tree)
    for index, name in enumerate(MODULES):
        for module in debian.glob(f"lib/modules/**/{name}.ko*"):
            shutil.copy(module, tree / "modules" / f"{index}-{module.name}")
    for name in tools:
        shutil.copy(HERE / "on_host", tree / "tools" / name)
    (tree / "settings").write_text("".join(f"export {name}={shlex.quote(str(value))}\n"
                                           for name, value in settings.items()))
    (tree / "job").write_text(script)
    names = "".join(f"{path.relative_to(tree)}\n" for path in sorted(tree.rglob("*")))
    subprocess.run(["cpio", "--quiet", "-o", "-H", "newc", "-O", folder / "initrd"], cwd=tree,
                   input=names, text=True, check=True)


def snapshot(folder):
    return {path: path.lstat().st_ctime_ns for path in folder.rglob("*") if not path.is_dir()}


def serve(job, scratch, tools):
    """Runs one tool, and sends back what it printed and the files that it changed."""
    name, cwd, tool, *words = map(os.fsdecode, (job / "taken").read_bytes().split(b"\0")[:-1])
    folder = scratch / name if name else job
    text = (job / "stdin").read_bytes() if "-" in words else b""
    before = snapshot(folder)
    try:
        result = subprocess.run([*tools[tool], *words], input=text, capture_output=True,
                                cwd=cwd if Path(cwd).is_relative_to(folder) else job)
    except OSError as problem:
        result = subprocess.CompletedProcess(tool, 127, b"", f"{problem}\n".encode())
    made = [path for path, changed in snapshot(folder).items() if before.get(path) != changed]
    if name and made:
        with tarfile.open(job / "made.tar", "w") as archive:
            for path in made:
                archive.add(path, path.relative_to(scratch))
    (job / "stdout").write_bytes(result.stdout)
    (job / "stderr").write_bytes(result.stderr)
    (job / "ending").write_text(f"{result.returncode % 256}\n")
    (job / "ending").rename(job / "status")


def qemu_command(folder, debian, build):
    (kernel,) = debian.glob("boot/vmlinuz*")
    command = ["qemu-system-aarch64", "-machine", "virt", "-cpu", CPU, "-smp", "2", "-m", "3G",
               "-nic", "none", "-display", "none", "-monitor", "none", "-serial", "stdio",
               "-no-reboot", "-kernel", kernel, "-initrd", folder / "initrd",
               "-append", " ".join(KERNEL_OPTIONS)]
    shares = {"debian": debian, "source": SOURCE, "build": build, "exchange": folder}
    for tag, path in shares.items():
        access = "" if path == folder else ",readonly=on"
        command += ["-fsdev", f"local,id={tag},path={path},security_model=none{access}",
                    "-device", f"virtio-9p-device,fsdev={tag},mount_tag={tag}"]
    return command


def run_in_machine(build, script, timeout):
    """Returns the script's exit status. What it prints goes to standard output."""
    debian = build / "root"
    with tempfile.TemporaryDirectory(prefix="fluoro-arm64-") as name, ThreadPoolExecutor() as pool:
        folder = Path(name)
        scratch = folder / "tmp"
        scratch.mkdir()
        (folder / "jobs").mkdir()
        tools = list_tools(folder, debian)
        write_initramfs(folder, debian, tools, {
            "SOURCE": SOURCE, "FLUORO_PREFIX": build, "TMPDIR": scratch, "HOME": "/tmp",
            "PYTHONPATH": SOURCE / "tests", "PATH": "/tools:/usr/bin:/bin:/usr/sbin:/sbin",
            "LANG": "C.UTF-8", "FLUORO_SLOWNESS": 10}, script)
        deadline = time.monotonic() + timeout
        command = qemu_command(folder, debian, build)
        with subprocess.Popen(command, stdin=subprocess.DEVNULL) as qemu:
            try:
                while qemu.poll() is None and time.monotonic() < deadline:
                    for job in os.listdir(folder / "jobs"):
                        request = folder / "jobs" / job / "request"
                        if request.exists():
                            request.rename(request.with_name("taken"))
                            pool.submit(serve, request.parent, scratch, tools)
                    time.sleep(0.03)
            finally:
                qemu.kill()
        if not (folder / "status").exists():
            print("The machine stopped, or ran out of time, before the script ended")
            return 1
        return int((folder / "status").read_text())
