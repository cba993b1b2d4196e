"""Runs the tests of the wall, history and the guard on Debian's own kernels, under QEMU's software emulation.

usage: run.py [--filter GTEST_FILTER] [MACHINE...]
The machines have cgroup v2 and no network. Emulation is slow, so by default each takes a sample of the tests that
run as an ordinary user, and no two take the same. With a filter, every test that matches runs.
"""

import argparse
import json
import lzma
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import debian

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parents[1]
# A sample has one test in so many. The numbers are odd, because most tests come in pairs, one for each level.
SUITES = {"wall_tests": 3, "workspace_tests": 11, "runtime_tests": 7}
# An emulated pipeline can't finish within the grace that a call gives it.
ORDINARY = "*/ordinary:*/ordinary_landlock-*.AProcessSubstitutionFinishesItsWork/*"
MODULES = "virtio_pci virtio_blk crc32c_generic ext4 9pnet_virtio 9p overlay".split()
# What the tests call, and the libraries that the program is built with.
ARM_PACKAGES = """base-files base-passwd bash dash coreutils findutils grep sed gawk diffutils tar gzip util-linux mount
    procps hostname libc-bin netbase git jq python3 perl curl patch make attr e2fsprogs iproute2 libstdc++-12-dev
    nlohmann-json3-dev libtomlplusplus-dev libcli11-dev libexpected-dev libsqlite3-dev libpq-dev libssl-dev
    libgtest-dev libgmock-dev librapidcheck-dev libboost1.81-dev libcurl4-openssl-dev libidn2-dev libarchive-dev
    libutfcpp-dev libutf8proc-dev libyaml-dev zlib1g-dev""".split()


class Machine(NamedTuple):
    architecture: str
    kernel: str
    emulator: str


# An emulated processor doesn't speculate, and the mitigations make each of its system calls several times slower.
BOOT = "quiet panic=-1 mitigations=off init_on_alloc=0 nokaslr"
# With a thread for each processor, QEMU may run stale code while the kernel patches itself, and the kernel panics.
X86 = f"qemu-system-x86_64 -machine q35 -accel tcg,thread=single -cpu Nehalem -append 'console=ttyS0 {BOOT}'"
ARM = f"qemu-system-aarch64 -machine virt -accel tcg -cpu cortex-a72 -append 'console=ttyAMA0 {BOOT}'"
MACHINES = {
    "oldest": Machine("amd64", "linux-image-amd64", X86),
    "newer": Machine("amd64", "linux-image-6.12-amd64", X86),
    "arm64": Machine("arm64", "linux-image-6.12-arm64", ARM),
}


def call(*words, **more):
    return subprocess.run([str(word) for word in words], check=True, **more)


def build_for_arm():
    """Returns the system's root and the build folder."""
    root, build = debian.system("arm64", ARM_PACKAGES), PROJECT / "build-arm64"
    if not (root / "etc/passwd").exists():
        for name in ("passwd", "group"):
            shutil.copy(root / f"usr/share/base-passwd/{name}.master", root / "etc" / name)
        (root / "etc/hosts").write_text("127.0.0.1 localhost\n")
        (root / "usr/bin/awk").symlink_to("gawk")
    settings = {
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": "aarch64",
        "CMAKE_SYSROOT": root,
        "CMAKE_C_COMPILER": "aarch64-linux-gnu-gcc",
        "CMAKE_CXX_COMPILER": "aarch64-linux-gnu-g++",
        "CMAKE_FIND_ROOT_PATH_MODE_PROGRAM": "NEVER",
        "CMAKE_BUILD_TYPE": "Debug",
        "CMAKE_CXX_FLAGS_DEBUG": "-O1",
        "BLASTWALL_WERROR": "ON",
    }
    call("cmake", "-S", PROJECT, "-B", build, "-GNinja", *(f"-D{name}={value}" for name, value in settings.items()))
    call("cmake", "--build", build, "--target", *SUITES)
    return root, build


def add_module(name, kernel, folder):
    """After those that it needs. One that is missing is built into the kernel."""
    file = next(kernel.glob(f"usr/lib/modules/*/kernel/**/{re.sub('[-_]', '[-_]', name)}.ko*"), None)
    if file is None or any(folder.glob(f"*-{name}")):
        return
    code = lzma.decompress(file.read_bytes()) if file.suffix == ".xz" else file.read_bytes()
    for needed in filter(None, re.search(rb"\0depends=([^\0]*)", code)[1].decode().split(",")):
        add_module(needed, kernel, folder)
    (folder / f"{len(list(folder.iterdir())):02}-{name}").write_bytes(code)


def make_initramfs(kernel, scratch):
    folder = scratch / "initramfs"
    (folder / "modules").mkdir(parents=True)
    for name in MODULES:
        add_module(name, kernel, folder / "modules")
    shutil.copy(kernel / "usr/bin/busybox", folder)
    shutil.copy(HERE / "init", folder)
    (folder / "project").write_text(str(PROJECT))
    names = "\n".join(str(path.relative_to(folder)) for path in sorted(folder.rglob("*")))
    call("busybox", "cpio", "-o", "-Hnewc", "-F../initrd", cwd=folder, input=names, text=True, capture_output=True)
    return scratch / "initrd"


def boot(machine, root, results):
    """The machine runs the file `job` in `results`, and then powers off."""
    kernel = debian.kernel(machine.architecture, machine.kernel)
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        scratch = Path(name)
        call("/sbin/mkfs.ext4", "-q", scratch / "disk", "8G", stdout=subprocess.DEVNULL)
        shares = {"usr": root / "usr", "etc": root / "etc", "project": PROJECT, "results": results}
        words = shlex.split(f"{machine.emulator} -smp 2 -m 4G -nic none -nographic -no-reboot")
        for tag, folder in shares.items():
            access = "" if tag == "results" else ",readonly=on"
            words += ["-virtfs", f"local,path={folder},mount_tag={tag},security_model=none,multidevs=remap{access}"]
        words += ["-drive", f"file={scratch}/disk,if=virtio,format=raw,cache=unsafe"]
        words += ["-kernel", next(kernel.glob("boot/vmlinuz-*")), "-initrd", make_initramfs(kernel, scratch)]
        with (results / "console").open("w") as console:
            call(*words, stdin=subprocess.DEVNULL, stdout=console)


def cases_in(report):
    for suite in json.loads(report.read_text())["testsuites"]:
        for case in suite["testsuite"]:
            outcome = "failed" if "failures" in case else "skipped" if case["result"] == "SKIPPED" else "passed"
            yield f"{suite['name']}.{case['name']}", outcome


def try_machine(name, chosen):
    machine = MACHINES[name]
    root, build = build_for_arm() if machine.architecture == "arm64" else (Path("/"), PROJECT / "build")
    results = PROJECT / "build/kernels" / name
    shutil.rmtree(results, ignore_errors=True)
    results.mkdir(parents=True)
    job = ["export PATH=/usr/sbin:/usr/bin HOME=/root RC_PARAMS=seed=1", "uname -rm >/results/kernel"]
    for suite, shards in SUITES.items():
        sample = "" if chosen else f"GTEST_TOTAL_SHARDS={shards} GTEST_SHARD_INDEX={list(MACHINES).index(name)}"
        options = [f"--gtest_filter={chosen or ORDINARY}", f"--gtest_output=json:/results/{suite}.json"]
        job.append(f"{sample} {shlex.join([f'{build}/tests/{suite}', *options])} >/results/{suite}.log 2>&1")
    (results / "job").write_text("\n".join(job))
    boot(machine, root, results)
    reports = [results / f"{suite}.json" for suite in SUITES]
    if not all(report.exists() for report in reports):
        print(f"{name}: the tests didn't finish; see {results}")
        return False
    cases = dict(case for report in reports for case in cases_in(report))
    counts = ", ".join(
        f"{list(cases.values()).count(outcome)} {outcome}" for outcome in ("passed", "skipped", "failed")
    )
    print(f"{name}, Linux {(results / 'kernel').read_text().strip()}: {counts}; see {results}")
    failed = [case for case, outcome in cases.items() if outcome == "failed"]
    print("".join(f"  {case}\n" for case in failed), end="", flush=True)
    return not failed and "passed" in cases.values()


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--filter")
    parser.add_argument("machines", nargs="*", default=list(MACHINES))
    arguments = parser.parse_args()
    return 0 if all([try_machine(name, arguments.filter) for name in arguments.machines]) else 1


if __name__ == "__main__":
    sys.exit(main())
