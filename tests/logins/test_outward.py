"""The proxy holds a host to its allowed URLs, and lends no credential to what no undo can reach."""

import json
import re
import shlex

from developer import TOKEN, in_circumstances

COMMIT = "git commit -q --allow-empty -m"


class Cases:
    def limited(self, site, *rules):
        return [*site.grant[2:], *(word for rule in rules for word in ("--allow-url", rule))]

    def requests(self, site):
        return [" ".join(request.split()[:2]) for request in site.heard]

    def forge(self):
        forge = self.mirror()
        self.begin_repository(f"{forge.url}/shop.git")
        self.write({".gitconfig": "[credential]\nhelper = store\n"})
        self.write({".git-credentials": f"https://ada:{TOKEN}@{forge.host}\n"})
        self.inside("git push -q origin main main:spare", *forge.grant)
        return forge

    def refs(self):
        return self.on_server("-C", "shop.git", "for-each-ref", "--format=%(refname:short)=%(subject)").split()

    def follow_hint(self, said, *more):
        self.blastwall(*shlex.split(re.search(r"`blastwall (allow .*?)`", said)[1]), *more)

    def test_a_host_is_open_for_some_methods_and_paths_only(self):
        for has_tls in True, False:
            site = self.mirror(token="", has_tls=has_tls)
            attempts = [
                *("/r/acme/x/../a", "/r/acme/@s%2fb?q=..", "/r/acme/form -d a=1", "/r/acme/a -X DELETE"),
                *("/r/other", "/r/acme/../other", "/r/acme/%2e%2e/other", "/r/acme/..%2fother", "/r/acme/..;/other"),
                *("/r/acme/%252e%252e/other", "/r/acme//../other", "/r/acme/..%5cother", "/r/acme/%c0%ae%c0%ae/other"),
                *("/r/acme/a -d a=1", "/r/acme/a?_method=PUT", "/r/acme/form -d _method=DELETE"),
                *("/r/acme/a -H X-HTTP-Method-Override:PUT", "/r/acme/a -H X-Original-URL:/other"),
                "/r/acme/a -H Connection:Upgrade -H Upgrade:websocket",
            ]
            words = [(site.url + attempt).split() for attempt in attempts]
            script = "\n".join("curl -s --path-as-is " + shlex.join(each) for each in words)
            self.walled(script, *self.limited(site, f"get {site.url}/r/acme/*", f"POST {site.url}/r/acme/form"))
            self.assertEqual(self.requests(site), ["GET /r/acme/a", "GET /r/acme/@s%2fb?q=..", "POST /r/acme/form"])
            site.heard.clear()
            self.walled(script, *site.grant)
            self.assertEqual(len(site.heard), len(attempts))

    def test_such_a_host_takes_no_raw_connection(self):
        site = self.mirror("localhost", token="", has_tls=False)
        # This server takes a line without a version, which the proxy doesn't read as HTTP.
        script = f"exec 3<>/dev/tcp/127.0.0.1/{site.server_port}; printf 'GET /raw\\r\\n\\r\\n' >&3; cat <&3"
        self.walled(f"curl -s {site.url}/open; {script}", *self.limited(site, f"GET {site.url}/open"))
        self.assertEqual(self.requests(site), ["GET /open"])
        self.walled(script, *site.grant)
        self.assertEqual(self.requests(site), ["GET /open", "GET /raw"])

    def test_a_refusal_gives_the_command_that_widens_a_live_run(self):
        site = self.mirror(token="")
        self.env["KEY"] = TOKEN
        options = [*self.limited(site, f"GET {site.url}/a"), "--secret", f"KEY={site.host}"]
        run = self.blastwall("run", "start", "--isolation", self.wall, *options).strip()
        self.addCleanup(self.blastwall, "run", "end", run)
        site.files["/b"] = "served"
        fetch = [self.program, "exec", "--run", run, "-c", f"curl -fsS {site.url}/b"]
        self.follow_hint(self.start(fetch).stderr)
        self.assertEqual((self.start(fetch).stdout, self.requests(site)), ("served", ["GET /b"]))

    def test_a_tenant_narrows_urls_and_a_tool_is_held_to_them(self):
        policy = """policy_tenant_override = true
allow_hosts = ["a.example"]
allow_urls = ["GET,POST https://b.example/x/*", "GET c.example/*"]
[tenants.t]
allow_urls = ["GET https://a.example/docs/*", "GET,PUT https://b.example/*", "GET https://d.example/*"]
"""
        self.write({"policy.toml": policy})
        options = ["--policy", str(self.home / "policy.toml"), "--tenant", "t"]
        shown = json.loads(self.blastwall("policy", "show", "--json", *options))
        expected = ["GET https://b.example/x/*", "GET https://a.example/docs/*"]
        self.assertEqual((shown["allow_hosts"], shown["allow_urls"]), ([], expected))
        calls = [{"tool": "WebFetch", "args": {"url": f"https://b.example/{path}"}} for path in ("x/1", "x/../y")]
        self.write({"calls": "\n".join(map(json.dumps, calls))})
        lines = self.start([self.program, "check", *options, self.home / "calls"]).stdout.splitlines()
        self.assertEqual([json.loads(line)["decision"] for line in lines], ["allowed", "blocked"])

    def test_ordinary_pushes_pass(self):
        forge = self.forge()
        script = f"""set -e
        for n in $(seq 30); do {COMMIT} "alike $(seq -s ' ' 200) $n"; done; git push -q origin main
        head -c 12M /dev/urandom >large; git add large; {COMMIT} large; git push -q origin main
        cd "$(mktemp -d)"; git clone -q {forge.url}/shop.git -b main .
        {COMMIT} merged; git tag -am v1 v1; git push -q origin main:topic v1; git push -q origin main
        echo done"""
        self.assertEqual(self.walled(script, *forge.grant).strip(), "done")
        self.assertEqual(self.refs(), ["main=merged", "spare=first", "topic=merged", "v1=v1"])

    def test_a_push_that_rewrites_or_deletes_is_refused_until_its_kind_is_allowed(self):
        forge = self.forge()
        self.outside(f"{COMMIT} other --amend")
        pushes = "git push -f origin main; git push origin :spare"
        disguise = "git replace --graft main origin/main; git rev-parse main origin/main | xargs >.git/info/grafts"
        self.walled(f"{pushes}; {disguise}; {pushes}; git replace -d $(git replace); rm .git/info/grafts", *forge.grant)
        self.assertEqual(self.refs(), ["main=first", "spare=first"])
        self.write({"job.sh": pushes}, self.project)
        job = [self.program, "exec", "--isolation", self.wall, *forge.grant, "-c", "sh job.sh"]
        self.follow_hint(self.start(job).stderr)
        self.said(job)
        self.assertEqual(self.refs(), ["main=other"])

    def test_an_approval_covers_its_call_and_no_later_one(self):
        forge = self.forge()
        self.outside(f"{COMMIT} other --amend")
        run = self.blastwall("run", "start", "--isolation", self.wall, *forge.grant).strip()
        self.addCleanup(self.blastwall, "run", "end", run)
        call = [self.program, "exec", "--run", run, "-c"]
        waiting = self.start([*call, "git push -f origin main"]).stderr
        self.blastwall("proposal", "approve", re.search(r"proposal approve ([0-9a-f-]+)", waiting)[1])
        self.said([*call, "git push -f origin main"])
        self.write({"job.sh": "git push origin :spare"}, self.project)
        self.assertIn("deletes refs/heads/spare", self.start([*call, "sh job.sh"]).stderr)
        self.assertEqual(self.refs(), ["main=other", "spare=first"])

    def test_a_secret_deletes_and_publishes_nothing(self):
        site = self.mirror()
        self.env["KEY"] = TOKEN
        attempts = ["/a -X DELETE", "/a -d _method=delete", "/api/v1/crates/new -T probe.sh", "/note -T probe.sh", "/a"]
        script = "\n".join(f'curl -s -H "Authorization: $KEY" {site.url}{attempt}' for attempt in attempts)
        said = self.walled(f"{script}; curl -s -X DELETE {site.url}/own", *site.grant, "--secret", f"KEY={site.host}")
        self.assertEqual(self.requests(site), ["PUT /note", "GET /a", "DELETE /own"])
        self.assertRegex(said, "(?s)outward.delete.*outward.publish")

    def test_a_deletion_that_is_posted_is_refused_too(self):
        site = self.mirror()
        self.env["KEY"] = TOKEN
        as_json = ["-H", "Content-Type: application/json", "-d"]
        deletions = [
            ["/a", "-H", "X-Amz-Target: Store_2012.DeleteTable", *as_json, "{}"],
            ["/a?Action=TerminateInstances"],
            ["/a", "-d", "Version=1&Action=DeleteQueue"],
            ["/orders/_delete_by_query", *as_json, "{}"],
            ["/rpc", *as_json, '[{"method": "host.delete"}]'],
            ["/graphql", *as_json, json.dumps({"query": 'mutation M {\n a: like(id: "}") b: deleteIssue(id: 1) }'})],
            ["/graphql", *as_json, json.dumps({"query": "mutation { deleteIssue }", "pad": "x" * 70000})],
        ]
        others = [
            [
                "/graphql",
                *as_json,
                json.dumps({"query": "mutation { add { canDelete } }", "variables": {"op": "drop"}}),
            ],
            ["/repos/acme/delete/issues", *as_json, json.dumps({"body": "mutation { deleteIssue }"})],
            ["/repos/acme/shop/issues/7/labels/bug", "-X", "DELETE"],
            ["/docs/delete"],
        ]
        lines = (f'curl -s -H "Authorization: $KEY" {shlex.join([site.url + a, *b])}' for a, *b in deletions + others)
        self.write({"job.sh": "\n".join(lines)}, self.project)
        options = [*site.grant, "--secret", f"KEY={site.host}"]
        self.walled("sh job.sh", *options)
        self.assertEqual([request.split()[1] for request in self.requests(site)], [each[0] for each in others])
        site.heard.clear()
        self.blastwall("allow", "--save", "outward.delete")
        self.walled("sh job.sh", *options)
        self.assertEqual(len(site.heard), len(deletions + others))

    def test_graphql_moves_a_branch_forward_only(self):
        site = self.mirror()
        self.env["KEY"] = TOKEN
        post = (
            'curl -s -H "Authorization: $KEY" {}/graphql?{} -d \'{{"query": "mutation {{ updateRef(force: {}) }}"}}\''
        )
        script = "\n".join(post.format(site.url, force, force) for force in ("true", "false"))
        self.assertIn("outward.history", self.walled(script, *site.grant, "--secret", f"KEY={site.host}"))
        self.assertEqual(self.requests(site), ["POST /graphql?false"])

    def test_the_branch_of_a_closed_pull_request_may_be_deleted(self):
        site = self.mirror()
        self.env["KEY"] = TOKEN
        shop = "/repos/acme/shop"
        site.files[f"{shop}/pulls"] = json.dumps([{"head": {"sha": "a1"}}])
        for branch, tip in ("fix/merged", "a1"), ("moved", "b2"):
            site.files[f"{shop}/git/ref/heads/{branch}"] = json.dumps({"object": {"sha": tip}})
        delete = f'curl -s -X DELETE -H "Authorization: $KEY" {site.url}{shop}/git/refs/heads'
        self.walled(f"{delete}/fix%2Fmerged; {delete}/moved", *site.grant, "--secret", f"KEY={site.host}")
        deleted = [request for request in self.requests(site) if request.startswith("DELETE")]
        self.assertEqual(deleted, [f"DELETE {shop}/git/refs/heads/fix%2Fmerged"])
        self.assertIn(f"GET {shop}/pulls?state=closed&head=acme:fix/merged", self.requests(site))

    def test_an_approval_covers_only_its_kind_its_host_and_its_processes(self):
        site, other = self.mirror(), self.mirror("other.example")
        self.env["KEY"] = TOKEN
        options = [*site.grant, *other.grant, "--secret", f"KEY={site.host}", "--secret", f"KEY={other.host}"]
        run = self.blastwall("run", "start", "--isolation", self.wall, *options).strip()
        self.addCleanup(self.blastwall, "run", "end", run)
        call = [self.program, "exec", "--run", run, "-c"]
        curl = 'curl -s -H "Authorization: $KEY"'
        await_file = "for _ in $(seq 400); do [ -e {} ] && break; sleep 0.05; done"
        scripts = {
            "job.sh": f"{await_file.format('begun')}; {curl} -X DELETE {site.url}/job; touch tried",
            "more.sh": f"""touch begun; {curl} -X DELETE {other.url}/host; {curl} -d x {site.url}/api/v1/gems
                {curl} --noproxy '*' -X DELETE {site.url}/direct; {await_file.format("tried")}""",
        }
        self.write(scripts, self.project)
        approved = [*call, f"{curl} -X DELETE {site.url}/approved; sh more.sh"]
        self.blastwall("proposal", "approve", re.search(r"approve ([0-9a-f-]+)", self.start(approved).stderr)[1])
        self.said([*call, "sh job.sh >job.log 2>&1 &"])
        self.said(approved)
        self.assertEqual((self.requests(site), other.heard), (["DELETE /approved", "DELETE /direct"], []))
        self.assertIn("outward.delete", (self.project / "job.log").read_text())

    def test_npm_publishes_nothing_with_the_users_login(self):
        self.needs("npm --version")
        site = self.mirror()
        self.write({".npmrc": f"registry={site.url}/\n//{site.host}/:_authToken={TOKEN}\n"})
        self.write({"package.json": '{"name": "shop", "version": "1.0.0"}'}, self.project)
        self.assertIn("outward.publish", self.walled("npm publish", *site.grant))
        self.assertFalse(site.has_heard("PUT "))
        self.blastwall("allow", "--save", "outward.publish")
        self.walled("npm publish", *site.grant)
        self.assertTrue(site.has_heard("PUT /shop"))


globals().update(in_circumstances(Cases))
