"""Makes seeded random file calls from several threads, and prints what each returned.

usage: random_calls.py SEED COUNT apart|together

Threads that work apart have a folder each, so their results don't depend on timing.
"""

import ctypes
import errno
import os
import random
import stat
import sys
import threading

THREADS = 4
NAMES = ["a", "b", "c", "d d", "\udcff\n", "-e"]
MODES = [0o644, 0o600, 0o755, 0o700, 0o444, 0o555, 0o777, 0o666, 0o200, 0o500]
OPEN_FLAGS = [os.O_CREAT, os.O_CREAT, os.O_TRUNC, os.O_APPEND, os.O_EXCL, os.O_NOFOLLOW, os.O_DIRECTORY]
libc = ctypes.CDLL(None, use_errno=True)


class Worker:
    def __init__(self, seed, top):
        self.random = random.Random(seed)
        self.top = top
        self.folder = os.open(top, os.O_RDONLY)
        self.files = []
        self.results = []

    def path(self):
        names = [self.random.choice(NAMES) for _ in range(self.random.choice([1, 1, 1, 2, 2, 3]))]
        start = self.random.choice([self.top] * 4 + [os.path.abspath(self.top), f"/proc/self/fd/{self.folder}"])
        return "/".join([start, *names]) + self.random.choice([""] * 20 + ["/", "/."])

    def text(self):
        return self.random.randbytes(self.random.choice([0, 3, 3, 5000])).hex().encode()

    def open(self):
        flags = self.random.choice([os.O_WRONLY, os.O_RDWR, os.O_RDWR, os.O_RDONLY]) | os.O_NONBLOCK
        for flag in self.random.sample(OPEN_FLAGS, self.random.randrange(3)):
            flags |= flag
        self.files.append(os.open(self.path(), flags, self.random.choice(MODES)))
        if len(self.files) > 3:
            os.close(self.files.pop(0))

    def put(self):
        with open(os.open(self.path(), os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NONBLOCK, 0o666), "wb", 0) as file:
            file.write(self.text())

    def old_file(self):
        return self.random.choice(self.files or [-1])

    def write(self):
        file = self.old_file()
        return os.write(file, self.text()) if stat.S_ISREG(os.fstat(file).st_mode) else None

    def exchange(self):
        if libc.renameat2(-100, os.fsencode(self.path()), -100, os.fsencode(self.path()), self.random.choice([1, 2])):
            raise OSError(ctypes.get_errno(), "")

    def unnamed(self):
        file = os.open(self.top, os.O_TMPFILE | os.O_WRONLY, 0o640)
        try:
            os.write(file, self.text())
            os.link(f"/proc/self/fd/{file}", self.random.choice(NAMES), dst_dir_fd=self.folder, follow_symlinks=True)
        finally:
            os.close(file)

    def run(self, count):
        pick = self.random.choice
        calls = {
            "open": self.open,
            "put": self.put,
            "put again": self.put,
            "write": self.write,
            "exchange": self.exchange,
            "unnamed": self.unnamed,
            "mkdir": lambda: os.mkdir(self.path(), pick([0o777, 0o777, 0o750, 0o500])),
            "mkdirat": lambda: os.mkdir(pick(NAMES), dir_fd=self.folder),
            "rmdir": lambda: os.rmdir(self.path()),
            "unlink": lambda: os.unlink(self.path()),
            "unlinkat": lambda: os.unlink(pick(NAMES), dir_fd=self.folder),
            "rename": lambda: os.rename(self.path(), self.path()),
            "rename again": lambda: os.rename(self.path(), self.path()),
            "link": lambda: os.link(self.path(), self.path(), follow_symlinks=False),
            "symlink": lambda: os.symlink(pick(NAMES) + pick(["", "", "/a"]), self.path()),
            "mkfifo": lambda: os.mkfifo(self.path()) if pick(range(4)) == 0 else None,
            "truncate": lambda: os.truncate(self.path(), pick([0, 2, 9000])),
            "chmod": lambda: os.chmod(self.path(), pick(MODES)),
            "fchmod": lambda: os.fchmod(self.old_file(), pick(MODES)),
            "utime": lambda: os.utime(self.path(), (1, pick(range(9))), follow_symlinks=pick([True, False])),
            "size": lambda: os.stat(self.path()).st_mode,
        }
        for _ in range(count):
            name = pick(list(calls))
            try:
                self.results.append(f"{name} {calls[name]()}")
            except OSError as error:
                self.results.append(f"{name} {errno.errorcode[error.errno]}")


def main():
    seed, count, is_apart = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3] == "apart"
    os.umask(random.Random(seed).choice([0o022, 0o077, 0o002, 0]))
    workers = [Worker(seed * THREADS + number, f"t{number if is_apart else 0}") for number in range(THREADS)]
    threads = [threading.Thread(target=worker.run, args=[count]) for worker in workers]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    print("\n".join(line for worker in workers for line in worker.results))


main()
