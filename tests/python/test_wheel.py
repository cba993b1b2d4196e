"""Packs the built program, and uses the wheel in a fresh environment outside the checkout."""

import os
import platform
import shutil
import subprocess
import sys
import zipfile

import pytest
from conftest import BINARY, TOP
from wheel_hook import platform_tag

pytestmark = pytest.mark.only("binary")
NOBODY = 65534


def build(folder, **variables):
    command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    return subprocess.run(command, cwd=TOP, env=os.environ | variables, capture_output=True, text=True)


def install(wheel, python, *more):
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--no-index", *more, wheel]
    subprocess.run(pip, env={}, check=True)


@pytest.fixture(scope="module")
def wheel(root):
    built = build(root / "dist", BLASTWALL_WHEEL_BINARY=BINARY)
    assert built.returncode == 0, built.stderr
    [wheel] = (root / "dist").iterdir()
    return wheel


@pytest.fixture(scope="module")
def python(root, wheel):
    """The system's, which any user can run."""
    subprocess.run(["/usr/bin/python3", "-m", "venv", "--without-pip", root / "venv"], check=True)
    install(wheel, root / "venv/bin/python")
    return root / "venv/bin/python"


@pytest.mark.parametrize("user", [None, NOBODY])
def test_the_main_job(root, python, ws, user):
    if user and os.getuid() != 0:
        pytest.skip("only root can become another user, and this one is ordinary already")
    for name in ("home", "project", "decoy"):
        (ws / name).mkdir()
    (ws / "decoy/blastwall").symlink_to("/bin/false")  # The wheel's copy comes before PATH.
    job = shutil.copy(TOP / "tests/python/main_job.py", ws)
    if user:
        root.chmod(0o755)
        for path in (ws, *ws.iterdir()):
            os.chown(path, user, user)
    variables = {"HOME": str(ws / "home"), "PATH": f"{ws}/decoy:/usr/bin:/bin"}
    done = subprocess.run([python, job], cwd="project", env=variables, user=user, group=user, capture_output=True)
    assert done.stdout == b"the main job works\n", done.stderr.decode()


def test_installed_into_a_folder(root, wheel, ws):
    install(wheel, sys.executable, "--target", root / "target")
    variables = {"HOME": str(root / "home"), "PATH": "/nowhere", "PYTHONPATH": str(root / "target")}
    subprocess.run([sys.executable, "-c", "import blastwall; blastwall.Run().end()"], env=variables, check=True)


def test_the_name_has_the_programs_version_and_platform(wheel):
    _, version, python, abi, tag = wheel.stem.split("-")
    assert version in subprocess.check_output([BINARY, "--version"], text=True).split()
    assert (python, abi) == ("py3", "none") and tag.startswith("manylinux_2_") and tag.endswith(platform.machine())


def test_it_has_the_licences_of_what_is_compiled_in(wheel):
    with zipfile.ZipFile(wheel) as archive:
        [notice] = [name for name in archive.namelist() if name.endswith("/NOTICE")]
        assert b"Max Brunsfeld" in archive.read(notice)


def test_the_tag_promises_only_what_holds():
    headers = "NEEDED libc.so.6\nNEEDED libm.so.6\n0x1 0x00 04 GLIBC_2.34\n0x1 0x00 05 GLIBC_2.4\n"
    assert platform_tag(headers, "linux-aarch64") == "manylinux_2_34_aarch64"
    assert platform_tag(headers + "GLIBC_ABI_DT_RELR", "linux-x86_64") == "manylinux_2_36_x86_64"
    assert platform_tag(headers + "NEEDED libcrypto.so.3", "linux-x86_64") == "linux_x86_64"
    assert platform_tag("NEEDED libc.musl-x86_64.so.1", "linux-x86_64") == "linux_x86_64"


def test_missing_packages_are_named(ws):
    """Stand-ins play a Debian that has neither CMake nor SQLite's headers."""
    (ws / "bash").symlink_to("/bin/bash")
    (ws / "apt-get").symlink_to("/bin/false")
    (ws / "dpkg-query").write_text(
        "#!/bin/sh\ncase $3 in cmake | libsqlite3-dev | libgtest-dev) ;; *) echo installed ;; esac\n"
    )
    (ws / "dpkg-query").chmod(0o755)
    built = build(ws, PATH=str(ws))
    assert built.returncode != 0 and "apt-get install cmake libsqlite3-dev\n" in built.stderr
    assert "Traceback" not in built.stderr
