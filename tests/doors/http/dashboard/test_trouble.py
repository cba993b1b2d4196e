"""Wrong tokens, outages, an agent's text, and sizes."""

from browsing import BrowserTest, bash, expect
from serving import CRON, OPERATOR, WithDatabase

MARKUP = '<img src=x onerror="console.error(1)"></td><script>console.error(2)</script>'
HOSTILE = f"{MARKUP}\u202egnp.exe\x1b[2J\u200b\U000e0041"
ESCAPED = MARKUP + r"\u{202E}gnp.exe\u{1B}[2J\u{200B}\u{E0041}"


class Trouble(BrowserTest, WithDatabase):
    def test_the_page_needs_no_token_and_has_strict_headers(self):
        server = self.start_server()
        reply = server.send("GET", "/", token=None).getresponse()
        self.assertEqual((reply.status, reply.headers["Content-Type"]), (200, "text/html; charset=utf-8"))
        for directive in ("default-src 'none'", "script-src 'self';", "frame-ancestors 'none'", "form-action 'none'"):
            self.assertIn(directive, reply.headers["Content-Security-Policy"])
        self.assertEqual(reply.headers["X-Content-Type-Options"], "nosniff")
        for path in ("/dashboard/absent.js", "/dashboard/../openapi.json"):
            self.assert_error(server.ask("GET", path, token=None), 404)

    def test_a_token_that_will_not_do_says_why(self):
        server = self.start_server()
        made = server.post("/v1/tokens", {"role": "operator"})
        self.tolerated = ["401"]
        page = self.visit("runs", token=None)
        for token, words in (
            ("wrong", "doesn't know"),
            ("нет", "not a token"),
            (server.post("/v1/runs")["token"], "a run's"),
        ):
            self.sign_in(token)
            self.expect_text(words, "main [role=alert]")
        self.sign_in(f" Bearer {made['token']} ")
        self.expect_rows(1)
        server.post(f"/v1/tokens/{made['id']}/revoke")
        self.await_refresh()
        self.expect_text("no longer valid")
        self.sign_in(OPERATOR)
        self.expect_rows(1)
        self.button("Sign out").click()
        expect(page.get_by_label("Token")).to_be_focused()
        self.assertEqual(page.evaluate("[sessionStorage.length, localStorage.length, document.cookie]"), [0, 0, ""])

    def test_it_outlasts_the_server(self):
        server = self.start_server()
        server.start()
        self.visit("runs")
        self.expect_rows(1)
        self.tolerated = ["ERR_CONNECTION", "ERR_EMPTY_RESPONSE"]
        server.process.terminate()
        server.process.wait()
        self.await_refresh()
        self.expect_text("The server doesn't answer")
        self.expect_rows(1)
        self.start_server("--listen", str(server.port)).start()
        self.await_refresh()
        self.expect_rows(2)
        expect(self.page.locator(".notice")).to_have_count(0)

    def test_it_outlasts_the_database(self):
        self.use_database()
        server = self.start_server()
        token = server.tenant("billing")
        server.post(f"{server.start(token)}/check", CRON)
        page = self.visit(token=token)
        self.expect_text("cron.crontab")
        self.tolerated = ["503"]
        self.crash_database()
        self.await_refresh()
        self.expect_text("The service is unavailable")
        self.expect_text("cron.crontab")
        page.reload()
        self.expect_text("The service is unavailable")
        self.start_database()
        self.await_refresh()
        self.expect_text("cron.crontab")

    def test_an_agents_text_stays_text(self):
        server = self.start_server()
        run = server.start(transaction=True, agent=HOSTILE)
        script = 'printf "%s\\n" "$1" >"${1//\\//}"; head -c 100000 /dev/zero | tr "\\0" x >long'
        server.post(f"{run}/exec", {"argv": ["bash", "-c", script, "bash", HOSTILE]})
        server.post(f"{run}/check", CRON | {"tool": HOSTILE})
        server.post(f"{run}/check", bash("alembic downgrade base", **{HOSTILE: HOSTILE, "z": "w" * 200_000}))
        page = self.visit()
        views = {
            "runs": MARKUP[:30],
            "violations": MARKUP[:30],
            run.removeprefix("/v1/"): ESCAPED,
            "proposals": ESCAPED,
        }
        plain = server.start(agent=HOSTILE)
        server.post(f"{plain}/exec", {"argv": ["bash", "-c", f"mkdir own; cd own; {script}", "bash", HOSTILE]})
        self.go(plain.removeprefix("/v1/"))
        self.button("Diff").click()
        self.expect_text(ESCAPED, ".step .diff")
        self.button("Undo").click()
        self.assertEqual(page.locator("main img, main script, dialog img, dialog script").count(), 0)
        self.assertNotRegex(page.locator("body").text_content(), "[\u202e\x1b\u200b\U000e0041]")
        for fragment, text in views.items():
            self.go(fragment)
            self.expect_text(text, ".diff" if "/" in fragment else "main")
            self.assertEqual(page.locator("main img, main script").count(), 0)
            shown = page.locator("body").text_content()
            self.assertNotRegex(shown, "[\u202e\x1b\u200b\U000e0041]")
            self.assertLess(len(shown), 20_000)
            self.assert_fits()
        self.button("Approve").click()
        self.expect_text("You have not seen all of this call", "dialog")
        self.button("Cancel").click()
        page.get_by_role("button", name="198,000 characters left").click()
        self.expect_text("196,000 characters left")

    def test_the_page_stays_small_with_100000_runs_and_a_huge_diff(self):
        server = self.start_server()
        run = server.start(transaction=True)
        server.post(f"{run}/exec", {"command": "seq 200000 >big; seq 5000 | split -l 5 -a 4 - part"})
        server.get("/v1/runs")
        with self.sqlite() as database:
            database.execute("""
                WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 99999)
                INSERT INTO run_sandboxes (id, run_id, workspace_id, tier, status, policy_json, tool_calls,
                                           exec_seconds, bytes_written, cost_usd, created_at)
                SELECT printf('%08x-0000-4000-8000-000000000000', n), '', workspace_id, tier, 'completed', policy_json,
                       1, 0, 0, 0, strftime('%Y-%m-%dT%H:%M:%fZ', 'now', (n / -2 - 60) || ' seconds')
                FROM numbers, run_sandboxes""")
        page = self.visit()
        self.expect_text("in 100,000 new runs")
        self.go("runs")
        self.expect_rows(50)
        page.locator("tbody a").first.click()
        self.expect_text("1,001 paths +205,000")
        self.assertLess(page.locator("*").count(), 10_000)
        page.get_by_role("button", name="199,801 lines left").click()
        expect(page.locator(".file").first.locator(".line")).to_have_count(400)
        page.get_by_role("button", name="951 paths left").click()
        expect(page.locator(".file")).to_have_count(100)
