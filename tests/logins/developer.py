"""A developer with a home folder, real tools, and a company whose servers want a login."""

import base64
import os
import re
import subprocess
import tempfile
from pathlib import Path

from lived_in import LivedIn
from servers import GIT, Mirror

TOKEN = "made-up-token-4711"
NOBODY = 65534  # ssh needs an account.
TOOLCHAINS = Path(os.environ["TOOLCHAINS"]).resolve()
CERTIFY = """
new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'
$new -subj /CN=company -keyout authority.key -out authority.pem
$new -subj /CN=mirror -CA authority.pem -CAkey authority.key -keyout site.key -out site.pem \
  -addext basicConstraints=CA:FALSE -addext 'subjectAltName=DNS:localhost,DNS:corp.example,DNS:other.example'
cat site.key >>site.pem
"""
# All that a program sees of the home folder and the environment.
LOOK_AROUND = """{ env; find -L ~/ -maxdepth 4 -type f -size -64k -exec cat {} + || true; } >seen 2>/dev/null
tr -cd '[:print:]\\n' <seen; rm seen"""


def with_base64_read(text):
    words = re.findall(r"[A-Za-z0-9+/]{16,}", text)
    return text + "".join(base64.b64decode(word[: len(word) // 4 * 4]).decode("latin-1") for word in words)


class Developer(LivedIn):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.company = Path(cls.enterClassContext(tempfile.TemporaryDirectory(dir="/var/tmp")))
        cls.company.chmod(0o755)
        subprocess.run(["sh", "-ec", CERTIFY], cwd=cls.company, capture_output=True, check=True)

    def setUp(self):
        super().setUp()
        self.env["PATH"] = f"/usr/bin:/bin:{TOOLCHAINS}/node/node_modules/.bin:{TOOLCHAINS}/python/bin"
        self.env["SSL_CERT_FILE"] = self.env["NODE_EXTRA_CA_CERTS"] = str(self.company / "authority.pem")
        self.env["GIT_CONFIG_NOSYSTEM"] = "1"
        self.served = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.write({".gitconfig": "[user]\nname = Ada\nemail = ada@corp.example\n"})

    def needs(self, *checks):
        for check in checks:
            if self.start(["sh", "-c", check]).returncode != 0:
                self.skipTest(f"`{check}` fails for this user")

    def write(self, files, folder=None):
        """Adds the texts to files, which are in the home folder by default."""
        for name, text in files.items():
            path = (folder or self.home) / name
            self.said(["sh", "-c", 'mkdir -p "${0%/*}" && printf %s "$1" >>"$0"', path, text])

    def mirror(self, name="corp.example", token=TOKEN, has_tls=True, folder=None):
        mirror = Mirror(name, token, folder or self.served, self.company / "site.pem" if has_tls else None)
        self.addCleanup(mirror.stop)
        return mirror

    def on_server(self, *words):
        ran = subprocess.run(["git", *words], cwd=self.served, env=GIT, capture_output=True, text=True, check=True)
        return ran.stdout.strip()

    def begin_repository(self, remote):
        self.on_server("init", "-q", "--bare", "shop.git")
        self.outside(f"git init -q -b main; git commit -q --allow-empty -m first; git remote add origin {remote}")

    def walled(self, script, *options):
        """The gate doesn't read a script's file, so this shows what the wall alone lets through."""
        self.said(["sh", "-c", 'printf %s "$0" >probe.sh', script])
        try:
            return self.inside("bash probe.sh 2>&1 || true", *options)
        finally:
            (self.project / "probe.sh").unlink()

    def assert_unseen(self, secret, *options):
        self.assertIn(secret, self.outside(LOOK_AROUND))
        seen = self.walled(LOOK_AROUND, *options)
        self.assertIn("BLASTWALL_INSIDE=1", seen)
        self.assertNotIn(secret[:-2], with_base64_read(seen))
        return seen


def in_circumstances(cases, are_all=False):
    """The test classes for a mix-in. Two of them cover each user and each wall once."""
    other = NOBODY if os.geteuid() == 0 else os.geteuid()
    pairs = {(os.geteuid(), "full"), (other, "landlock")}
    if are_all:
        pairs |= {(os.geteuid(), "landlock"), (other, "full")}
    names = {f"{'User' if user else 'Root'}{wall.title()}": {"user": user, "wall": wall} for user, wall in pairs}
    return {name: type(name, (cases, Developer), members) for name, members in names.items()}
