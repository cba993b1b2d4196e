"""Puts the blastwall program into the wheel, as a script, so that no Python starts in front of it.

BLASTWALL_WHEEL_BINARY names one that is built already. Otherwise it is compiled, with CMAKE_ARGS.
"""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

GLIBC_LIBRARY = r"lib[cm]\.so\.6|ld-linux.*"
FIRST_GLIBC_WITH_RELR = 36
ONLY_FOR_TESTS = {"libgtest-dev", "libgmock-dev", "librapidcheck-dev"}


def platform_tag(headers: str, platform: str) -> str:
    """By `objdump -p`: manylinux promises that nothing but a glibc of that age is needed."""
    tag = re.sub(r"\W", "_", platform)
    minors = [int(minor) for minor in re.findall(r"\bGLIBC_2\.(\d+)", headers)]
    if not minors or not all(re.fullmatch(GLIBC_LIBRARY, name) for name in re.findall(r"NEEDED\s+(\S+)", headers)):
        return tag
    if "GLIBC_ABI_DT_RELR" in headers:
        minors.append(FIRST_GLIBC_WITH_RELR)
    return tag.replace("linux", f"manylinux_2_{max(minors)}")


def advice(root: str) -> str:
    script = os.path.join(root, "scripts/install-packages")
    listed = subprocess.run(["bash", script, "--list-missing", "build"], capture_output=True, text=True).stdout
    if missing := [name for name in listed.split() if name not in ONLY_FOR_TESTS]:
        return (
            f"These system packages are missing. Install them, and try again:\n\n  apt-get install {' '.join(missing)}"
        )
    return "The cause is above. scripts/install-packages lists what a build needs, by Debian's names."


def compile_program(root: str, folder: str) -> str:
    extra = shlex.split(os.environ.get("CMAKE_ARGS", ""))
    configure = ["cmake", "--preset", "release", "-B", folder, "-DBLASTWALL_TESTS=OFF", *extra]
    try:
        subprocess.run(configure, cwd=root, check=True)
        subprocess.run(["cmake", "--build", folder, "--target", "blastwall"], check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise SystemExit(f"{error}\n\nblastwall can't be compiled. {advice(root)}\n") from None
    return os.path.join(folder, "blastwall")


class WheelHook(BuildHookInterface):  # type: ignore[type-arg]  # Its parameters differ between versions of hatchling.
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if sys.platform != "linux":
            raise SystemExit("blastwall runs only on Linux.")
        built = os.environ.get("BLASTWALL_WHEEL_BINARY")
        # Beside the sources, as `build` is, a compiler cache sees the same relative paths in every clone.
        self._scratch = tempfile.TemporaryDirectory(prefix="build-wheel-", dir=None if built else self.root)
        built = built or compile_program(self.root, self._scratch.name)
        if not shutil.which(built):
            raise SystemExit(f"BLASTWALL_WHEEL_BINARY names {built}, which is no program. Run `make` first.")
        program = os.path.join(self._scratch.name, "stripped")
        subprocess.run(["strip", "-o", program, built], check=True)
        headers = subprocess.check_output(["objdump", "-p", program], text=True)
        build_data["shared_scripts"][program] = "blastwall"
        notice = os.path.join(self._scratch.name, "NOTICE")
        with open(notice, "w") as file:
            subprocess.run(["bash", os.path.join(self.root, "packaging/notices")], stdout=file, check=True)
        build_data["extra_metadata"][notice] = "NOTICE"
        build_data["tag"] = "py3-none-" + platform_tag(headers, sysconfig.get_platform())
        build_data["pure_python"] = False

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
