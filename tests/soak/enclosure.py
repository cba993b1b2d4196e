"""Namespaces of the soak's own. Every process, mount and temporary file in them is the soak's or blastwall's."""

import contextlib
import ctypes
import fcntl
import os
import signal
import socket
import struct
import traceback
from pathlib import Path

libc = ctypes.CDLL(None, use_errno=True)

NEWNS, NEWUSER, NEWPID, NEWNET = 0x20000, 0x10000000, 0x20000000, 0x40000000
MS_BIND, MS_REC, MS_PRIVATE, MS_SHARED = 0x1000, 0x4000, 0x40000, 0x100000
PR_SET_PDEATHSIG, PR_SET_DUMPABLE = 1, 4
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
TEMPORARY = (Path("/tmp"), Path("/dev/shm"))
SKIPPED = 77


def checked(result, what):
    if result < 0:
        raise OSError(ctypes.get_errno(), f"can't {what}: {os.strerror(ctypes.get_errno())}")


def mount(source, target, kind="", flags=0, options=""):
    words = [os.fsencode(word) for word in (source, target, kind)]
    checked(libc.mount(*words, ctypes.c_ulong(flags), options.encode()), f"mount {target}")


@contextlib.contextmanager
def tmpfs(folder, options="size=256m"):
    """Unmounting fails while a process still has a file of it open."""
    folder.mkdir(exist_ok=True)
    mount("tmpfs", folder, "tmpfs", options=options + ",mode=700")
    yield folder
    checked(libc.umount(bytes(folder)), f"unmount {folder}")


def start(user, scratch, work):
    """Starts `work()` as that user, enclosed. Returns the id of a process that exits with its result."""
    return in_child(lambda: enclose(user, scratch, work))


def in_child(work):
    if child := os.fork():
        return child
    status = 1
    try:
        libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        status = work()
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(status)


def status_of(child):
    """Reaps orphans on the way."""
    while (ended := os.wait())[0] != child:
        pass
    return os.waitstatus_to_exitcode(ended[1]) % 256


def enclose(user, scratch, work):
    try:
        unshare_as(user, scratch)
    except OSError as error:
        print(f"uid {user}: skipped, because this host forbids what encloses the soak: {error}", flush=True)
        return SKIPPED
    return status_of(in_child(lambda: be_first_process(work)))


def unshare_as(user, scratch):
    if user != os.geteuid():
        os.chown(scratch, user, user)
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)
        libc.prctl(PR_SET_DUMPABLE, 1)
        libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    group = os.getegid()
    checked(libc.unshare(NEWNS | NEWPID | NEWNET | (NEWUSER if user else 0)), "make namespaces")
    if user:  # The capabilities that come with this end at an exec, so blastwall has none.
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    mount("", "/", flags=MS_REC | MS_PRIVATE)
    for folder in TEMPORARY:
        (scratch / folder.name).mkdir()
        (scratch / folder.name).chmod(0o1777)
        mount(scratch / folder.name, folder, flags=MS_BIND)
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def be_first_process(work):
    """When this one ends, the kernel ends all the others."""
    try:
        mount("proc", "/proc", "proc")
    except OSError as error:
        print(f"skipped, because this host forbids what encloses the soak: {error}", flush=True)
        return SKIPPED
    mount("", "/", flags=MS_REC | MS_SHARED)  # As under systemd, where a sandbox's mount could spread.
    return status_of(in_child(work))


def about(process, name):
    """Empty once the process has gone."""
    try:
        return Path(f"/proc/{process}/{name}").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return ""


def processes():
    """The name of each by its id, without the soak's own two."""
    ids = {int(name) for name in os.listdir("/proc") if name.isdigit()} - {1, os.getpid()}
    return {id: name for id in ids if (name := about(id, "comm").strip())}


def named(name):
    return [id for id, its_name in processes().items() if its_name == name]


def descriptors_of(process):
    return len(os.listdir(f"/proc/{process}/fdinfo"))


def files_of(process):
    return [os.path.realpath(link) for link in Path(f"/proc/{process}/fd").iterdir()]


def memory_of(process):
    """In bytes, with a shared page divided among those that share it."""
    lines = about(process, "smaps_rollup").splitlines()
    return sum(int(line.split()[1]) * 1024 for line in lines if line.startswith("Pss:"))


def mounts():
    return {line.split()[4] + " " + line.split()[0] for line in about("self", "mountinfo").splitlines()}


def temporary_files():
    found = {path for folder in (*TEMPORARY, Path("/tmp/agent")) for path in folder.glob("*")}
    return found - {Path("/tmp/agent")}
