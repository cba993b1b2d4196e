"""`--device` passes a node and refuses a dangerous one, and a browser runs with no option."""

import os
import shutil
import unittest
from pathlib import Path

from lived_in import for_each_user_and_wall

PLAYWRIGHT = Path(__file__).resolve().parents[2] / ".cache/browser/python"
GROUP = 54322

# A /dev of the test's own. Each node that is opened is the zero device under another name.
MAKE_DEVICES = f"""
mount -t tmpfs -o mode=755 none /dev; cd /dev; mkdir dri pts shm
mknod -m 666 null c 1 3; mknod -m 666 urandom c 1 9
mknod -m 666 sensor c 1 5; mknod -m 666 dri/card0 c 1 5; mknod -m 660 dri/renderD128 c 1 5; chgrp {GROUP} dri/renderD128
mknod -m 0 disk b 240 0; mknod -m 0 renamed c 1 1; mknod -m 0 kvm c 1 5
cd "$OLDPWD"
"""
DRIVE_BROWSER = """
import shutil
from playwright.sync_api import sync_playwright
with sync_playwright() as driver:
    page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
    page.set_content("<p id=sum></p><script>sum.textContent = 6 * 7</script>")
    print(page.inner_text("#sum"), page.screenshot()[1:4].decode())
"""


class Cases:
    def with_devices(self, *words):
        if os.geteuid() != 0:
            self.skipTest("only root can make device nodes")
        ids = ["setpriv", f"--reuid={self.user}", f"--regid={self.user}", f"--groups={GROUP}"]
        call = [self.program, "exec", "--isolation", self.wall, *words]
        user, self.user = self.user, 0
        ran = self.start(["unshare", "--mount", "sh", "-ec", f'{MAKE_DEVICES} exec "$@"', "sh", *ids, *call])
        self.user = user
        return ran

    def can_use(self, node, *options):
        script = f"if head -c 4 {node} | wc -c | grep -qx 4 && echo a | dd of={node} conv=nocreat; then echo yes; else echo no; fi"
        (self.project / "use").write_text(script)
        ran = self.with_devices(*options, "--", "sh", "use")
        self.assertEqual(ran.returncode, 0, ran.stderr)
        return ran.stdout == "yes\n"

    def test_a_node_is_there_only_when_it_is_granted(self):
        self.assertFalse(self.can_use("/dev/sensor"))
        self.assertTrue(self.can_use("/dev/sensor", "--device", "/dev/sensor"))
        self.assertEqual(self.with_devices("--device", "sensor", "-c", "echo a >/dev/sensor").returncode, 0)

    def test_gpu_means_the_render_nodes_and_not_the_screen(self):
        self.assertTrue(self.can_use("/dev/dri/renderD128", "--device", "gpu"))
        self.assertFalse(self.can_use("/dev/dri/card0", "--device", "gpu"))
        self.assertTrue(self.can_use("/dev/dri/card0", "--device", "/dev/dri"))

    def test_what_opens_the_host_is_refused(self):
        causes = {"disk": "is a disk", "renamed": "host itself", "kvm": "host itself", "/dev": "no device"}
        for name, cause in (causes | {"../etc/passwd": "no device", "missing": "no device"}).items():
            ran = self.with_devices("--device", name, "--", "true")
            self.assertEqual(ran.returncode, 125, name)
            self.assertIn(cause, ran.stderr)

    def test_chromium_runs(self):
        if not shutil.which("chromium", path=self.env["PATH"]):
            self.skipTest("Chromium is not installed")
        (self.project / "page.html").write_text("<script>document.write(6 * 7)</script>")
        self.assertIn("<body>42", self.inside("chromium --headless --dump-dom page.html"))

    def test_playwright_drives_chromium(self):
        packages = next(PLAYWRIGHT.glob("lib/*/site-packages"), None)
        if not packages or not shutil.which("chromium", path=self.env["PATH"]):
            self.skipTest("this needs scripts/install-browser")
        if self.start(["test", "-x", PLAYWRIGHT / "bin/python"]).returncode != 0:
            self.skipTest("this user can't reach the checkout's Python")
        self.env["PATH"] = f"{PLAYWRIGHT}/bin:{self.env['PATH']}"
        (self.project / "drive.py").write_text(DRIVE_BROWSER)
        self.assertEqual(self.inside("python drive.py"), "42 PNG")


globals().update(for_each_user_and_wall(Cases))

if __name__ == "__main__":
    unittest.main()
