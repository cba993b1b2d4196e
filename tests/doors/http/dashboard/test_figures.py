"""Figures that could mislead, and filters that are given what the page shows."""

import datetime

from browsing import BrowserTest, expect
from serving import CRON, HARMLESS, WithDatabase


class OnSqlite(BrowserTest, WithDatabase):
    def filter_by(self, **values):
        for label, value in values.items():
            self.page.get_by_label(label, exact=True).fill(value)
            self.page.keyboard.press("Enter")
            expect(self.page.locator(".content[aria-busy=true]")).to_have_count(0)

    def test_the_overview_counts_all_and_never_passes_for_an_all_clear(self):
        (self.root / "policy.toml").write_text('[rules]\n"cron.crontab" = "log"\n')
        server = self.start_server()
        page = self.visit()
        self.expect_text("Start an agent with blastwall claude")
        old = server.start()
        server.post(f"{old}/check", CRON)
        server.post(f"{old}/end")
        self.assertEqual(self.shown("prune", "--older-than", "0s")["audit_rows"], 1)
        run = server.start(tenant="billing")
        for _ in "123":
            server.post(f"{run}/check", CRON)
        server.post(f"{run}/kill")
        for period in ("1h", "7d", "90d"):
            self.go(f"overview?range={period}")
            self.expect_text("were pruned")
            expect(page.locator(".plot .logged").first).to_be_visible()
        expect(page.locator("section").last.locator("td.number")).to_have_text(["0", "0", "3", "3", "100%"])
        self.expect_text("1 run killed")
        for view in ("overview", "runs", "violations", "proposals"):
            self.go(f"{view}?tenant=Billing")
            self.expect_text("No run has the tenant Billing")
        self.go("proposals?tenant=billing")
        self.expect_text("No proposal matches")

    def test_filters_take_what_the_page_shows_and_pages_survive_a_reload(self):
        server = self.start_server()
        run = server.start()
        for _ in range(101):
            server.post(f"{run}/check", CRON)
        page = self.visit("violations")
        for step, rows in (("Next", 50), ("Next", 1), ("Previous", 50), ("Next", 1)):
            before = page.url
            page.get_by_role("link", name=step).click()
            page.wait_for_url(lambda url: url != before)  # noqa: B023
            page.reload()
            self.expect_rows(rows)

        page.get_by_role("link", name="First").click()
        self.expect_rows(50)
        shown = page.locator("tbody time").first.get_attribute("title")
        time = datetime.datetime.strptime(shown, "%Y-%m-%d %H:%M:%S UTC")
        self.filter_by(Run=page.locator("tbody a.id").first.inner_text())
        for text in (shown, shown[:10], f"{time:%b} {time.day}", f"{time:%b} {time.day}, {time:%H:%M}", shown[11:19]):
            self.filter_by(Since=text, Until=text)
            expect(page.locator(f"tbody time[title='{shown}']").first).to_be_visible()
        self.filter_by(Since="5 min ago", Until="just now")
        self.expect_rows(50)
        self.filter_by(Until="4 min ago")
        self.expect_text("No violation matches")


class OnPostgres(OnSqlite):
    def setUp(self):
        super().setUp()
        self.use_database("fsync=off")


class Rounding(BrowserTest):
    def test_a_cap_that_is_nearly_spent_does_not_look_spent(self):
        server = self.start_server()
        run = server.start(max_tool_calls=10_000, max_cost_usd=100)
        server.post(f"{run}/check", HARMLESS | {"cost_usd": 99.999})
        server.post(f"{run}/end")
        with self.sqlite() as database:
            database.execute(
                "UPDATE run_sandboxes SET tool_calls = 9996, exec_seconds = 28799, bytes_written = 10737418239"
            )
        self.visit("runs")
        texts = ["9,996 / 10,000", "28,799 s / 28,800 s", "10,737,418,239 B / 10,737,418,240 B", "$99.999 / $100"]
        expect(self.page.locator(".meter")).to_have_text(texts)
