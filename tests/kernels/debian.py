"""Unpacks Debian's packages for any architecture into a folder, with an apt of its own. The host's stays as it is."""

import shutil
import subprocess
from pathlib import Path

CACHE = Path(__file__).resolve().parents[2] / ".cache/kernels"


def apt(architecture, *words, program="apt-get", cwd=None):
    state = CACHE / f"apt-{architecture}"
    is_new = not state.exists()
    for folder in ("lists/partial", "archives/partial"):
        (state / folder).mkdir(parents=True, exist_ok=True)
    (state / "status").touch()
    options = {
        "APT::Architecture": architecture,
        "APT::Architectures": architecture,
        "APT::Install-Recommends": "false",
        "APT::Sandbox::User": "root",
        "Debug::NoLocking": "true",
        "Dir::State": state,
        "Dir::State::status": state / "status",
        "Dir::Cache": state,
    }
    settings = [f"-o{name}={value}" for name, value in options.items()]
    if is_new:
        subprocess.run(
            ["apt-get", *settings, "-qq", "update"], check=False
        )  # Another source may lack the architecture.
    return subprocess.run([program, *settings, *words], check=True, cwd=cwd, text=True, stdout=subprocess.PIPE).stdout


def unpack(folder, fetch):
    """Makes the folder from the packages that `fetch` saves, unless it is there."""
    if folder.exists():
        return folder
    draft, packages = folder.with_name(folder.name + "-draft"), folder.with_name(folder.name + "-packages")
    for old in (draft, packages):
        shutil.rmtree(old, ignore_errors=True)
    (packages / "partial").mkdir(parents=True)
    for name in ("bin", "sbin", "lib"):
        (draft / "usr" / name).mkdir(parents=True)
        (draft / name).symlink_to(f"usr/{name}")
    fetch(packages)
    for package in packages.glob("*.deb"):
        archive = subprocess.run(["dpkg-deb", "--fsys-tarfile", package], check=True, stdout=subprocess.PIPE).stdout
        subprocess.run(["tar", "-x", "--keep-directory-symlink", "-C", draft], check=True, input=archive)
    shutil.rmtree(packages)
    return draft.rename(folder)


def kernel(architecture, meta_package):
    """The kernel that a meta-package leads to, and busybox."""

    def fetch(folder):
        image = next(
            word
            for word in apt(architecture, "depends", meta_package, program="apt-cache").split()[1:]
            if word.startswith("linux-image-")
        )
        apt(architecture, "-qq", "download", image, "busybox-static", cwd=folder)

    return unpack(CACHE / meta_package, fetch)


def system(architecture, packages):
    """Those packages and all that they need. Their scripts don't run."""

    def fetch(folder):
        apt(architecture, f"-oDir::Cache::Archives={folder}", "-qq", "--download-only", "install", *packages)

    root = unpack(CACHE / f"system-{architecture}", fetch)
    # The cross compiler must not follow a link to the host's file.
    for link in root.glob("usr/lib/*/*.so"):
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(target.name)
    return root
