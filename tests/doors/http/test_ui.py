"""`blastwall ui`, without a browser."""

import os
import re
import subprocess
import unittest
from pathlib import Path

from serving import HARMLESS, NOBODY, OPERATOR, ServiceTest, until


class Ui(ServiceTest):
    user = NOBODY if os.geteuid() == 0 else None

    def test_a_link_works_once_and_nothing_else_does(self):
        run = self.cli("run", "start", "--workspace", str(self.outside))[1]
        stored = [self.cli("token", "create", *kind)[1] for kind in (["--operator"], ["--run", run])]
        ui = self.ui()
        for token in (None, OPERATOR, ui.ticket, *stored):
            for path in ("/v1/runs", "/metrics"):
                self.assert_error(ui.ask("GET", path, token=token), 401)
        for body in ({}, {"ticket": "guessed"}):
            self.assert_error(ui.ask("POST", "/v1/session", body, token=None), 401)
        ticket = {"ticket": ui.ticket}
        for headers in ({"Host": "rebound.example"}, {"Origin": "http://site.example"}, {"Origin": "null"}):
            self.assert_error(ui.ask("POST", "/v1/session", ticket, token=None, headers=headers), 403)
        self.assert_error(ui.ask("POST", "/v1/session", ticket, headers={"Content-Type": "text/plain"}), 415)
        token = ui.post("/v1/session", ticket, token=None)["token"]
        self.assert_error(ui.ask("POST", "/v1/session", ticket, token=None), 401, "has been used")

        path = "/v1/runs/" + run
        self.assertEqual(ui.get(path + "/diff", token=token)["changes"], [])
        for refused in ("/v1/tokens", "/v1/runs", path + "/exec", path + "/check"):
            self.assert_error(ui.ask("POST", refused, HARMLESS, token=token), 403, "blastwall serve")
        ui.post(path + "/kill", token=token)
        self.assertNotIn("token", ui.post(path + "/resume", token=token))
        self.assertEqual(ui.post("/v1/session", {"ticket": ui.another_link().split("=")[1]})["token"], token)
        self.assert_error(self.ui().ask("GET", path, token=token), 401)
        self.assert_error(self.serve().ask("POST", "/v1/session", ticket), 404)

    def test_the_browser_gets_its_link_in_a_file_that_no_sandbox_reads(self):
        browser = self.root / "browser"
        browser.write_text('#!/bin/sh\necho "$@" >"$HOME/part"; mv "$HOME/part" "$HOME/arguments"\n')
        browser.chmod(0o755)
        self.cli("exec", "--", "true")
        ui = self.ui(BROWSER=f"{browser} --new-tab")
        until((self.root / "home/arguments").exists)
        option, page = (self.root / "home/arguments").read_text().split()
        self.assertEqual((option, Path(page).stat().st_mode & 0o077), ("--new-tab", 0))
        view, ticket = re.search(r"url=http://127.0.0.1:\d+/#/(.*?)\?ticket=(\w+)", Path(page).read_text()).groups()
        self.assertEqual(view, "runs/" + self.shown("log")["run_id"])

        (self.ws / "control").write_text("ticket=\n")
        for level in ("auto", "landlock"):
            for path, is_read in ((page, False), (self.ws / "control", True)):
                words = ["exec", "--isolation", level, "--shadow", "--read", str(self.root), "--", "cat", str(path)]
                self.assertEqual("ticket=" in self.cli(*words)[1], is_read, level)
        # A sandbox that a person lets reach the port still has no token.
        words = ["exec", "--allow-host", f"127.0.0.1:{ui.port}", "--", "curl", "-s", f"127.0.0.1:{ui.port}/v1/runs"]
        self.assertIn("unauthorized", self.cli(*words)[1])
        ui.post("/v1/session", {"ticket": ticket})
        ui.process.terminate()
        self.assertEqual((ui.process.wait(), Path(page).exists()), (0, False))

    def test_it_says_why_it_does_not_start(self):
        for words, env, cause in (
            (["--listen", "0.0.0.0:0"], {}, "for this machine only"),
            (["abcd"], {}, "no run"),
            ([], {"BLASTWALL_INSIDE": "1"}, "only a person"),
        ):
            status, said = self.cli("ui", *words, **env)
            self.assertEqual((status, cause in said), (2, True), said)
        process = self.launch(["ui"], {"BROWSER": "absent"}, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.addCleanup(process.kill)
        self.assertIn("absent", process.stderr.readline())
        self.assertIn("?ticket=", process.stdout.readline())


if __name__ == "__main__":
    unittest.main()
