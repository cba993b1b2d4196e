"""A real browser on a real server. Every test also holds that no request leaves it and that the console stays clean."""

import atexit
import functools
import os
import re
import sqlite3
from contextlib import closing, contextmanager

from playwright.sync_api import expect, sync_playwright
from serving import OPERATOR, ServiceTest

FLAGS = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
POLICY = """
[[add_rules]]
id = "team.migrate"
category = "DESTRUCTIVE"
action = "ask"
program = "alembic"
args = ["downgrade"]
reason = "rolls the schema back"
"""
# Each load of a view begins with one of these requests.
COUNT_LOADS = """
const send = fetch;
window.loads = 0;
window.fetch = (url, options) => {
  window.loads += url === "v1/whoami" || url === "v1/proposals?status=pending&limit=10";
  return send(url, options);
};
"""
expect.set_options(timeout=30_000)


def bash(command, **more):
    return {"tool": "bash", "args": {"command": command, **more}}


@functools.cache
def browser():
    playwright = sync_playwright().start()
    atexit.register(playwright.stop)
    return playwright.chromium.launch(executable_path=os.environ["CHROMIUM"], args=FLAGS)


class BrowserTest(ServiceTest):
    def setUp(self):
        super().setUp()
        (self.root / "policy.toml").write_text(POLICY)
        self.tolerated = []  # Chromium logs each request that fails, also where that is the test's point.

    def start_server(self, *words):
        self.server = self.serve("--policy", str(self.root / "policy.toml"), *words)
        self.url = f"http://127.0.0.1:{self.server.port}/"
        return self.server

    @contextmanager
    def sqlite(self):
        with closing(sqlite3.connect(self.root / "state/blastwall.db", timeout=30)) as database, database:
            yield database

    def visit(self, fragment="", token=OPERATOR, **options):
        context = browser().new_context(**{"viewport": {"width": 1280, "height": 800}} | options)
        self.addCleanup(context.close)
        page = self.page = context.new_page()
        requests, complaints = [], []
        self.requests = requests
        context.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        self.addCleanup(self.assert_quiet, requests, complaints, token or OPERATOR)
        page.clock.install()
        page.add_init_script(COUNT_LOADS)
        page.goto(f"{self.url}#/{fragment}")
        if token:
            self.sign_in(token)
            expect(page.get_by_role("button", name="Sign out")).to_be_visible()
        return page

    def assert_quiet(self, requests, complaints, token):
        self.assertTrue(requests)
        self.assertEqual([url for url in requests if not url.startswith(self.url) or token in url], [])
        self.assertNotIn(token, self.server.log.read_text())
        tolerated = re.compile(f"Failed to load resource: .*({'|'.join(self.tolerated) or '(?!)'})")
        self.assertEqual([text for text in complaints if not tolerated.match(text)], [])

    def sign_in(self, token):
        self.page.get_by_label("Token").fill(token)
        self.page.keyboard.press("Enter")

    def go(self, fragment):
        self.page.evaluate("fragment => { location.hash = fragment }", f"#/{fragment}")

    def await_refresh(self):
        """Brings the page's own timer forward until a new load begins. Any more would make that load seem slow."""
        expect(self.page.locator(".content[aria-busy=true]")).to_have_count(0)
        before = self.page.evaluate("loads")
        for _ in range(300):
            self.page.clock.fast_forward(3000)
            if self.page.evaluate("loads") > before:
                return
            self.page.wait_for_timeout(100)
        self.fail("the page never refreshed")

    def await_text(self, text):
        for _ in range(50):
            self.await_refresh()
            if text in self.page.locator("main").inner_text():
                return
        self.expect_text(text)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def confirm(self, name, within=None):
        (within or self.page.locator("main")).get_by_role("button", name=name, exact=True).click()
        self.page.get_by_role("dialog").get_by_role("button", name=name, exact=True).click()

    def expect_text(self, text, where="main"):
        expect(self.page.locator(where)).to_contain_text(text)

    def expect_rows(self, count):
        expect(self.page.locator("main tbody tr")).to_have_count(count)

    def assert_fits(self):
        self.assertLessEqual(*self.page.evaluate("[document.documentElement.scrollWidth, innerWidth]"))
