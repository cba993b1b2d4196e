"""What an operator sees and does."""

import re

from browsing import BrowserTest, bash, expect
from serving import CRON, HARMLESS

MIGRATE = bash("alembic downgrade base")


def fragment_of(run):
    return run.removeprefix("/v1/")


class Views(BrowserTest):
    def test_every_view_says_that_it_is_empty(self):
        self.start_server()
        page = self.visit()
        self.expect_text("No runs yet")
        for tab, words in (("Runs", "No runs yet"), ("Violations", "No violations"), ("Proposals", "Nothing is wait")):
            page.get_by_role("link", name=tab, exact=True).click()
            self.expect_text(words)
        for nowhere in ("constructor", "%E0%A4%A"):
            self.go(nowhere)
            self.expect_text("There is no such view")
        self.go("runs/../tokens")
        self.expect_text("not a run's id")

    def test_a_run_shows_its_caps_and_is_killed_by_keyboard_after_a_question(self):
        server = self.start_server()
        run = server.start(max_tool_calls=4, max_cost_usd=2, agent="reviewer")
        server.post(f"{run}/check", HARMLESS | {"cost_usd": 0.5})
        page = self.visit("runs")
        self.expect_text("1 / 4")
        self.expect_text("$0.50 / $2")
        server.post(f"{run}/check", HARMLESS)
        self.await_refresh()
        expect(page.get_by_role("meter", name="Calls")).to_have_attribute("aria-valuenow", "50")

        page.locator("tbody a").press("Enter")
        expect(self.button("Kill run")).to_be_visible()
        for key in ("Tab", "Enter"):
            page.keyboard.press(key)
        expect(self.button("Cancel")).to_be_focused()
        page.keyboard.press("Escape")
        self.assertEqual(server.get(run)["status"], "running")
        for key in ("Enter", "Tab", "Enter"):
            page.keyboard.press(key)
        self.expect_text("Killed", ".heading")
        self.assertEqual(server.get(run)["status"], "killed_sandbox")
        expect(page.locator("h1")).to_be_focused()

    def test_violations_are_filtered_and_paged_and_the_url_keeps_the_view(self):
        server = self.start_server()
        many, other = server.start(tenant="search"), server.start(tenant="billing", tier="student")
        for _ in range(55):
            server.post(f"{many}/check", CRON)
        rule = server.post(f"{other}/check", {"tool": "browser_click"})["rule"]
        server.post(f"{many}/check", MIGRATE)
        page = self.visit("violations")
        for step, rows in (("Next", 7), ("Previous", 50), ("Next", 7), ("First", 50)):
            page.get_by_role("link", name=step).click()
            self.expect_rows(rows)
        wanted = {"Rule": rule, "Tool": "browser_click", "Tenant": "billing", "Run": other.split("/")[-1]}
        for label, value, rows in [
            *((*pair, 1) for pair in wanted.items()),
            ("Since", "2999-01-01", 0),
            ("Until", "1h", 0),
        ]:
            page.get_by_label(label, exact=True).fill(value)
            page.keyboard.press("Enter")
            self.expect_rows(rows)
            page.get_by_role("link", name="Clear filters").click()
            self.expect_rows(50)
        page.get_by_label("Decision").select_option("restricted")
        self.expect_rows(1)
        page.reload()
        self.expect_text("team.migrate")
        self.expect_rows(1)
        expect(page.get_by_label("Decision")).to_have_value("restricted")
        page.go_back()
        self.expect_rows(50)

        self.tolerated = ["400"]
        self.go("violations?since=teatime")
        self.expect_text("must be a date")
        self.expect_rows(0)
        expect(page.get_by_label("Since")).to_have_value("teatime")

    def test_a_refresh_keeps_the_focus_and_what_is_half_typed(self):
        server = self.start_server()
        run = server.start()
        server.post(f"{run}/check", CRON)
        page = self.visit("violations?tool=bash")
        page.get_by_text("Hint").click()
        server.post(f"{run}/check", CRON)
        self.await_refresh()
        self.expect_rows(2)
        expect(page.locator("details[open] summary")).to_be_focused()
        page.get_by_label("Rule").press_sequentially("cron.")
        server.post(f"{run}/check", CRON)
        self.await_refresh()
        self.expect_rows(3)
        page.keyboard.type("crontab\n")
        expect(page).to_have_url(re.compile(r"\?tool=bash&rule=cron.crontab$"))

    def test_the_plot_tells_shadow_from_enforced_whatever_the_browsers_clock(self):
        server = self.start_server()
        for run, violations in ((server.start(), 1), (server.start(shadow=True), 3)):
            for call in [CRON] * violations + [HARMLESS] * 3:
                server.post(f"{run}/check", call)
        with self.sqlite() as database:
            database.execute("UPDATE run_sandboxes SET created_at = (SELECT min(created_at) FROM run_sandboxes)")
            database.execute("UPDATE sandbox_violations SET timestamp = (SELECT min(created_at) FROM run_sandboxes)")
        page = self.visit(token=None, timezone_id="Asia/Kolkata")
        page.clock.set_system_time("2001-01-01")
        self.sign_in(self.env["BLASTWALL_API_TOKEN"])
        expect(page.locator(".figures strong")).to_have_text(["10", "40%", "1", "3"])
        self.expect_text("Violations per hour", ".plot")
        enforced, shadow = (
            float(page.locator(f".plot .{name}").get_attribute("height")) for name in ("enforced", "shadow")
        )
        self.assertAlmostEqual(shadow / enforced, 3)
        page.get_by_role("link", name="Share of calls").click()
        page.get_by_text("Show as a table").click()
        expect(page.locator("details td.number")).to_have_text(["10%", "30%", "0%", "40%"])
        page.locator(".plot .shadow").click()
        self.expect_text("Would block")
        self.expect_rows(4)

    def reload_diff(self):
        """The page keeps the first diff that it reads, and may have read it while the change was being made."""
        self.button("Reload").click()
        expect(self.button("Reload")).to_be_visible()

    def test_a_diff_is_committed_only_as_it_was_read_and_can_be_rolled_back(self):
        server = self.start_server()
        (self.ws / "a file").write_text("one\ntwo\n")
        run = server.start(transaction=True)
        page = self.visit(fragment_of(run))
        self.expect_text("Nothing is pending")
        server.post(f"{run}/exec", {"command": "printf 'one\\n++ 2\\n' >'a file'; echo new >é; printf '\\0' >blob"})
        self.await_refresh()
        self.expect_text("a file")
        self.reload_diff()
        expect(page.locator(".line.removed")).to_have_text(["2−two"])
        expect(page.locator(".line.added")).to_have_text(["2+++ 2", "1+new"])
        page.get_by_role("button", name="blob").click()
        self.expect_text("A binary file")

        server.post(f"{run}/exec", {"command": "echo unread >late"})
        self.await_refresh()
        self.expect_text("The run has gone on")
        self.confirm("Commit")
        self.expect_text("no longer those that you read", "dialog")
        self.assertFalse((self.ws / "late").exists())
        self.button("Close").click()
        self.expect_text("unread")
        self.confirm("Commit")
        self.expect_text("Committed 4 changes", "#toast")
        self.assertEqual((self.ws / "a file").read_text(), "one\n++ 2\n")

        server.post(f"{run}/exec", {"command": "echo agent >late"})
        (self.ws / "late").write_text("person\n")
        self.await_refresh()
        self.reload_diff()
        self.expect_text("conflict", ".file-name")
        self.tolerated = ["409"]
        self.confirm("Commit")
        self.expect_text("nothing was changed", "dialog")
        self.button("Close").click()
        self.confirm("Roll back")
        self.expect_text("Nothing is pending")
        self.assertEqual((server.get(f"{run}/diff")["changes"], (self.ws / "late").read_text()), ([], "person\n"))

    def test_a_tenant_sees_and_answers_only_its_own(self):
        server = self.start_server()
        token = server.tenant("billing")
        run, foreign = server.start(token), server.start(tenant="search")
        calls = [bash("alembic downgrade -1", row=12345678901234567891), MIGRATE, bash("alembic downgrade -2")]
        late = [server.post(f"{run}/check", call) for call in calls][-1]["proposal"]
        server.post(f"{foreign}/check", MIGRATE)
        page = self.visit("proposals", token)
        self.expect_text("Tenant billing", ".account")
        expect(page.locator(".badge")).to_have_text("3")
        expect(page.get_by_label("Tenant")).to_have_count(0)
        self.confirm("Approve", page.locator("article", has_text="12345678901234567891"))
        expect(page.locator("article")).to_have_count(2)
        self.confirm("Deny", page.locator("article", has_text="downgrade base"))
        expect(page.locator("article")).to_have_count(1)
        self.assertEqual(server.post(f"{run}/check", calls[0])["decision"], "allowed")
        self.assertEqual(server.post(f"{run}/check", calls[1])["rule"], "proposal.denied")

        self.tolerated = ["404", "409"]
        self.button("Approve").click()
        server.post(f"/v1/proposals/{late}/deny")
        page.get_by_role("dialog").get_by_role("button", name="Approve").click()
        self.expect_text("no longer waits", "dialog")
        self.go("runs")
        self.expect_rows(1)
        self.go("overview")
        self.expect_text("in 1 new run")
        self.go(fragment_of(foreign))
        self.expect_text("there is no run")

    def test_every_view_fits_a_phone_and_follows_dark_mode(self):
        server = self.start_server()
        run = server.start(transaction=True, tenant="t" * 64)
        server.post(f"{run}/exec", {"command": f"echo {'x' * 300} >{'n' * 200}"})
        server.post(f"{run}/check", MIGRATE)
        page = self.visit(viewport={"width": 360, "height": 700}, color_scheme="dark")
        views = {
            "": ".plot",
            "runs": ".meter",
            "violations": ".wide .text",
            "proposals": "article",
            fragment_of(run): ".line",
        }
        for fragment, part in views.items():
            self.go(fragment)
            expect(page.locator(part).first).to_be_visible()
            self.assert_fits()
        expect(page.locator("html")).to_have_css("background-color", "rgb(15, 18, 24)")
        page.emulate_media(color_scheme="light")
        expect(page.locator("html")).to_have_css("background-color", "rgb(245, 246, 248)")
