"""A project's secrets stay covered while paths are swapped and files are saved."""

import os
import signal
import subprocess
import unittest

from granting import AS_USER, GrantTest
from serving import until

VALUE = "Qw83madeUp17Zt4Lp9Xc2Vb6"
TEXT = f"PORT=3000\nPAY_KEY={VALUE}\n"

# A child changes the path, in memory that both share, while its parent opens it.
SWAPPER = """
import ctypes, itertools, mmap, os
path = mmap.mmap(-1, 4096)
path[:4] = b"_env"
if (child := os.fork()) == 0:
    for path[0] in itertools.cycle(b"._"):
        pass
libc, seen = ctypes.CDLL(None), set()
for round in range(1_000_000):
    if round > 1000 and len(seen) > 1:
        break
    for flags in (os.O_RDONLY, os.O_RDONLY | os.O_CREAT):
        if (file := libc.open((ctypes.c_char * 4096).from_buffer(path), flags, 0o600)) >= 0:
            seen.add(os.read(file, 4096).decode())
            os.close(file)
os.kill(child, 9)
print(*seen)
"""

# Landlock lets any path be opened with O_PATH.
LISTENER = """
import os, sys
os.dup2(os.open(sys.argv[1], os.O_PATH), 0)
print(os.read(os.open(sys.argv[1], os.O_RDONLY | os.O_NOCTTY), 99))
"""

# What reading gives behind the lesser wall, where the kernel or the broker opens.
READS = r"""
outside=$2
try() { echo "$1: $(eval "$2" 2>&1 | sed 's/.*: //')"; }
try outside 'cat $outside/file'
try linked 'ln -s $outside/file $TMPDIR/link; cat $TMPDIR/link'
try missing 'cat nothing'
try 'own memory' 'grep -qa PATH= /proc/self/environ && echo read'
try 'sibling' 'grep -qa PATH= /proc/$$/environ && echo read'
try 'its folder' 'head -c 3 /proc/$$/cwd/job'
try 'outer memory' "cat /proc/$1/environ /proc/$1/task/$1/maps /proc/\$PPID/root/$2/file"
echo 'import os, sys; open(f"/proc/self/fd/{os.open(sys.argv[1], os.O_PATH)}")' >again
try 'by descriptor' "python3 again /proc/$1/environ 2>&1 | grep -c denied; python3 again $2/file 2>&1 | grep -c denied"
try 'outer status' "head -c 4 /proc/$1/status"
try pipes 'echo one | cat /dev/stdin <(echo two) - <<<three'
try fifo 'mkfifo p; cat p & sleep 0.05; exec 3>p; rm p; sleep 0.05; echo late >&3; exec 3>&-; wait'
try lock 'flock $TMPDIR/lock echo locked; flock $outside/lock true'
try 'no terminal' 'cat /dev/tty'
echo 'stty </dev/tty >/dev/null && echo has' >asks
try terminal "python3 -c 'import pty; pty.spawn([\"sh\", \"asks\"])' </dev/null"
try program 'cp /bin/echo made; ./made runs'
"""


class Project(GrantTest):
    def setUp(self):
        super().setUp()
        self.skip_without_wall()
        self.secrets = self.write(self.ws / ".env", TEXT)

    def script(self, text, *words, **env):
        """From a file, so that only the wall stands in its way."""
        self.write(self.ws / "job", text)
        return self.do("exec", "--", "bash", "job", *words, **env)


class LesserWall(Project):
    isolation = "landlock"

    def test_a_swapped_path_shows_no_value(self):
        self.write(self.ws / "_env", "harmless")
        self.write(self.ws / "swapper", SWAPPER)
        self.assertIn(VALUE, self.script("python3 swapper", BLASTWALL_ENABLED="false"))
        said = self.script("python3 swapper")
        self.assertIn("PAY_KEY=blastwall-secret-", said)
        self.assertNotIn(VALUE, said)

    def test_a_covered_file_can_be_copied(self):
        self.secrets.chmod(0o640)
        said = self.script("set -e; cp .env x; cp -a .env y; install .env z; cmp x y; cmp x z; cat x; stat -c %a y")
        self.assertRegex(said, "^PORT=3000\nPAY_KEY=blastwall-secret-[0-9a-f]{32}\n640$")

    def test_other_reads_are_as_landlock_has_them(self):
        self.write(self.outside / "file", "canary")
        outer = subprocess.Popen(["sleep", "60"], user=self.user)
        self.addCleanup(outer.wait)
        self.addCleanup(outer.kill)
        by_broker = self.script(READS, str(outer.pid), str(self.outside))
        self.secrets.unlink()
        self.assertEqual(by_broker, self.script(READS, str(outer.pid), str(self.outside)))
        for line in ("outside: Permission denied", "outer memory: Permission denied", "fifo: late", "terminal: has"):
            self.assertIn(line, by_broker)

    def test_what_a_transaction_puts_in_a_covers_place_is_kept(self):
        self.script("mkdir svc")
        secrets = self.write(self.ws / "svc/.env", TEXT)
        self.write(self.ws / "job", "mv svc old; mkdir svc; echo X=1 >svc/.env")
        status, said = self.cli("exec", "--isolation", "landlock", "--transaction", "--", "bash", "job")
        (kept,) = self.root.glob("state/set-aside/*/*.env")
        self.assertEqual((status, secrets.read_text(), kept.read_text()), (0, TEXT, "X=1\n"))
        self.assertIn(f"is kept in {kept}", said)

    def test_another_terminal_stays_closed(self):
        keyboard, terminal = os.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, terminal)
        os.fchmod(terminal, 0o666)
        os.write(keyboard, b"typed\n" * 2)
        self.write(self.ws / "listener", LISTENER)
        command = f"python3 listener {os.ttyname(terminal)} 2>&1 || true"
        self.assertIn("typed", self.script(command, BLASTWALL_ENABLED="false"))
        self.assertIn("Permission denied", self.script(command))

    def test_a_file_that_an_editor_has_emptied_shows_no_value_later(self):
        self.write(self.ws / "job", "sleep 0.1; touch begun; until [ -e empty ]; do sleep 0.01; done; exec 3<.env\n"
                   "touch opened; until [ -e full ]; do sleep 0.01; done; cat - .env <&3")  # fmt: skip
        call = self.launch(["exec", "--", "bash", "job"], {}, stdout=subprocess.PIPE, text=True)
        self.addCleanup(call.kill)
        for awaited, text, sign in (("begun", "", "empty"), ("opened", TEXT, "full")):
            until((self.ws / awaited).exists)
            self.secrets.write_text(text)
            (self.ws / sign).touch()
        self.assertRegex(call.communicate()[0], "^PORT=3000\nPAY_KEY=blastwall-secret-[0-9a-f]{32}\n$")


class FullWall(Project):
    isolation = "full"

    def test_a_save_is_covered_while_the_broker_is_held_up(self):
        self.write(self.ws / "job", "while read -r _; do tr '\\n' ' ' <.env; echo; done")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        call = self.launch(["exec", "--", "bash", "job"], {}, text=True, bufsize=1, **pipes)
        self.addCleanup(call.wait)
        self.addCleanup(call.kill)

        def read():
            print(file=call.stdin)
            return call.stdout.readline()

        def has_sentry():
            found = subprocess.run(["pgrep", "-P", str(call.pid), "blastwall-sentr"], capture_output=True)
            return found.returncode == 0

        read()
        until(has_sentry)
        for port, moves_away in ((4000, False), (5000, True)):
            draft = self.write(self.outside / "draft", TEXT.replace("3000", str(port)))
            call.send_signal(signal.SIGSTOP)
            os.waitpid(call.pid, os.WUNTRACED)
            if moves_away:
                self.secrets.rename(self.ws / ".env~")
            draft.rename(self.secrets)
            until(lambda: "PAY_KEY=blastwall-secret-" in read())
            call.send_signal(signal.SIGCONT)
            until(lambda port=port: f"PORT={port} PAY_KEY=blastwall-secret-" in read())
        self.write(self.outside / "draft", "PORT=6000\n").rename(self.secrets)
        until(lambda: read() == "PORT=6000 \n")


@unittest.skipUnless(AS_USER, "the other suite runs as an ordinary user already")
class LesserWallAsUser(LesserWall):
    user = AS_USER


@unittest.skipUnless(AS_USER, "the other suite runs as an ordinary user already")
class FullWallAsUser(FullWall):
    user = AS_USER


if __name__ == "__main__":
    unittest.main()
