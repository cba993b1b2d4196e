"""A person's jobs on a run's page: on SQLite, and through a replica that didn't run the calls."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

from browsing import BrowserTest, bash, expect
from serving import WithDatabase


class OnSqlite(BrowserTest, WithDatabase):
    def start_servers(self):
        self.worker = self.start_server()

    def run_with(self, *commands, **options):
        run = self.worker.start(**options)
        for command in commands:
            self.worker.post(run + "/exec", {"command": command})
        return run

    def call(self, number):
        return self.page.get_by_role("listitem", name=f"Call {number}", exact=True)

    def test_a_call_is_read_undone_and_redone(self):
        self.start_servers()
        run = self.run_with("echo one >first", "echo two >second; exit 3", "crontab -e")
        page = self.visit(f"runs/{run[9:17]}")
        expect(page.locator(".step .pill")).to_have_text(["Blocked", "Exit 3", "Exit 0"])
        expect(self.call(3)).to_contain_text("cron.crontab")
        self.call(1).get_by_role("button", name="Diff").click()
        expect(page.locator(".line.added")).to_have_text(["1+one"])
        self.confirm("Undo", self.call(1))
        expect(self.call(1)).to_contain_text("Undone")
        self.assertEqual(os.listdir(self.ws), ["second"])
        self.confirm("Redo", self.call(1))
        self.expect_text("Redid call 1", "#toast")

        (self.ws / "second").write_text("mine\n")
        self.tolerated = ["409"]
        self.confirm("Undo", self.call(2))
        self.expect_text("nothing was changed", "dialog")
        self.assertEqual((self.ws / "second").read_text(), "mine\n")
        self.button("Undo anyway").click()
        self.expect_text("Undid call 2", "#toast")
        self.confirm("Undo all")
        self.expect_text("3 calls · 1 denied · 2 undone")
        self.assertEqual(os.listdir(self.ws), [])

        page.get_by_label("Search").fill("CRONTAB")
        page.keyboard.press("Enter")
        expect(page.locator(".step")).to_have_count(1)
        with ThreadPoolExecutor() as pool:
            pool.submit(self.worker.post, run + "/exec", {"command": "sleep 50"})
            self.await_text("Running now")
            self.confirm("Kill run")
        self.expect_text("Killed: killed on request")

    def test_what_waits_is_found_and_answered(self):
        self.start_servers()
        subprocess.run(["git", "init", "-q", self.ws], check=True, env=self.env)
        other = self.run_with("touch file; git add file")
        run = self.run_with("echo 'echo hooked' >.git/hooks/pre-commit", max_tool_calls=2)
        self.worker.post(run + "/exec", {"command": "curl -s http://$(cat)/", "stdin": "site.example"})
        page = self.visit("runs")
        self.expect_rows(2)
        page.get_by_label("Status").select_option("waiting")
        expect(page.locator("tbody .pill")).to_have_text(["Running", "Waits: held files", "Waits: refused host"])
        page.locator("tbody a").click()
        expect(page.locator("article .line.added")).to_have_text(["1+echo hooked"])
        self.expect_text(".git/hooks/pre-commit", "article .file-name")
        self.confirm("Approve")
        self.expect_text("The files are in place", "#toast")
        self.assertEqual((self.ws / ".git/hooks/pre-commit").read_text(), "echo hooked\n")
        self.expect_text("held back the change to .git/hooks/pre-commit", ".steps")
        self.confirm("Allow", self.call(2))
        expect(self.call(2)).to_contain_text("Allowed since")
        expect(page.locator(".heading .pill")).to_have_text(["Running"])

        self.worker.post(run + "/check", bash("ls"))
        self.await_text("A cap is spent")
        self.confirm("Resume")
        self.expect_text("a person resumed run " + run[9:17])
        resumed = re.search("runs/(.*)", page.url)[1]
        self.assertEqual(self.worker.get(f"/v1/runs/{resumed}")["policy"]["allow_hosts"], ["site.example"])
        page.go_back()
        self.expect_text("Its work goes on in run " + resumed[:8])
        self.worker.post(other + "/check", {"tool": "Read", "args": {"cwd": str(self.ws), "path": f"{self.ws}/file"}})
        self.go(other[4:])
        expect(self.call(2).locator(".command")).to_have_text("path file")
        expect(self.call(1).locator("dd > *")).to_have_text(["file", "3 paths in .git"])

    def test_the_page_follows_what_was_done_elsewhere(self):
        self.start_servers()
        run = self.run_with("echo new >file", transaction=True)
        page = self.visit(run[4:])
        expect(page.locator(".line.added")).to_have_count(1)
        self.worker.post(run + "/commit")
        self.await_text("Committed. Nothing is pending")
        self.expect_text("applied 1 change: file", ".steps")
        expect(self.button("Commit")).to_have_count(0)
        self.confirm("Undo commit")
        self.expect_text("The commit was undone")
        self.assertEqual(os.listdir(self.ws), [])

        self.button("Kill run").click()
        self.worker.post(run + "/end")
        page.get_by_role("dialog").get_by_role("button", name="Kill run").click()
        self.expect_text("had ended already", "#toast")


class OnAnotherReplica(OnSqlite):
    def start_servers(self):
        self.use_database("fsync=off")
        self.start_server()
        self.worker = self.serve(BLASTWALL_STATE_DIR=str(self.root / "worker"))


class Local(BrowserTest):
    def test_the_page_that_a_browser_is_given_signs_it_in_once(self):
        self.cli("exec", "-c", "echo one >file")
        self.server = self.ui(BROWSER="true")
        self.url = f"http://127.0.0.1:{self.server.port}/"
        page = self.visit(token=None)
        self.expect_text("press Enter in the terminal")
        expect(page.get_by_label("Token")).to_have_count(0)
        doorstep = next((self.root / "state/ui").iterdir())
        page.goto(doorstep.as_uri())
        self.confirm("Undo")
        self.expect_text("Undid call 1", "#toast")
        self.assertEqual((os.listdir(self.ws), "ticket" in page.url), ([], False))
        self.requests.remove(doorstep.as_uri())

        # An old tab of this port may be anybody's, so no other tab gets the token.
        tab = page.context.new_page()
        tab.goto(page.url)
        expect(tab.locator("main")).to_contain_text("press Enter in the terminal")
        self.tolerated = ["401"]
        self.visit(re.search('#/(.*?)"', doorstep.read_text())[1], token=None)
        self.expect_text("that link has been used")
        self.page.goto(self.server.link)
        self.expect_text("echo one >file")
