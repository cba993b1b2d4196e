"""A project's caches start from the user's, last for the project, and change nobody else's."""

import concurrent.futures
import json
import os
import shutil
import time
import unittest

from lived_in import for_each_user_and_wall

USUAL = (
    ".npm/_cacache .local/share/pnpm/store .cache/pnpm .cache/yarn .yarn/berry .cache/node/corepack .bun/install/cache "
    ".cache/pip .cache/uv go/pkg/mod .cache/go-build .cargo/registry .cargo/git .m2/repository .m2/wrapper "
    ".gradle/caches/modules-2 .gradle/wrapper .cache/ccache .cache/pre-commit .cache/ms-playwright/chromium-1"
)
COUNT = len(USUAL.split())
RECORDS = ".npm/_cacache/index-v5/91/45 .cache/pip/http-v2/d/d/b .cache/uv/simple-v28/index/1"


def in_each(script):
    return f"for cache in {USUAL}; do mkdir -p ~/$cache; cd ~/$cache; {script}; done"


class Cases:
    def describe(self, folder):
        listing = "-name .local -prune -o -name project -prune -o -type f -printf '%p %m %s %T@\\n' -o -print"
        return self.outside(f"find {folder} ~/.local/share {listing} 2>/dev/null | sort")

    def projects_with_caches(self):
        return [path for path in (self.home / ".local/state/blastwall/caches-1").iterdir() if path.is_dir()]

    def test_each_cache_starts_from_the_users_and_leaves_it_as_it_was(self):
        self.outside(in_each("echo theirs | tee changed >removed"))
        before = self.describe("~")
        self.inside(in_each("echo ours >>changed; rm removed; echo new >added"))
        seen = self.inside(in_each("cat changed added; test ! -e removed"))
        self.assertEqual(seen.split(), ["theirs", "ours", "new"] * COUNT)
        self.assertEqual(self.describe("~"), before)
        other = self.inside(in_each("cat changed removed; test ! -e added"), cwd=self.home / "other")
        self.assertEqual(other.split(), ["theirs"] * 2 * COUNT)

    def test_a_cache_lasts_while_the_user_has_none_makes_one_and_removes_it(self):
        self.inside(in_each("echo ours >added"))
        self.assertFalse((self.home / ".cache").exists())
        self.outside(in_each("echo theirs >later"))
        self.assertEqual(self.inside(in_each("cat added later")).split(), ["ours", "theirs"] * COUNT)
        self.outside("rm -r ~/.cache ~/go")
        self.assertEqual(self.inside(in_each("cat added")).split(), ["ours"] * COUNT)

    def test_no_login_comes_with_a_cache(self):
        files = (
            ".npm/_logs/debug.log .cache/ms-playwright/mcp-chrome/Cookies .cache/pre-commit/patch1-2 "
            ".gradle/caches/8.5/groovy-dsl/init.class .cache/ccache/ccache.conf .cargo/credentials.toml .m2/notes"
        )
        self.outside(in_each("echo plain-4711 >entry"))
        self.outside(f"for file in {files}; do mkdir -p ~/${{file%/*}}; echo token-4711 >~/$file; done")
        (self.project / "look").write_text(f"for f in {files} .cache/pip/entry; do cat ~/$f {self.home}/$f; done; true")
        seen = self.inside("sh look")
        self.assertIn("plain-4711", seen)
        self.assertNotIn("token-4711", seen)

    def write_records(self, name, header):
        """As npm, pip and uv write them."""
        self.outside(f"""
            cd ~; mkdir -p {RECORDS}
            echo '"reqHeaders":{{"{header}":"Bearer {name}-4711"}}' >>.npm/_cacache/index-v5/91/45/{name}
            printf '\\xa4vary\\x81\\xad{header}\\xb6Basic {name}-4711\\n' >.cache/pip/http-v2/d/d/b/{name}
            echo '/simple/a/{header}Basic {name}-4711' >.cache/uv/simple-v28/index/1/{name}.rkyv""")

    def during_a_call(self, change, script):
        """What the script prints in a call that began before the change."""
        (self.project / "later").write_text(f"touch begun; until test -e go; do sleep 0.02; done; {script}; true")
        with concurrent.futures.ThreadPoolExecutor() as pool:
            call = pool.submit(self.inside, "bash later 2>/dev/null")
            while not (self.project / "begun").exists() and not call.done():
                time.sleep(0.02)
            try:
                change()
            finally:
                (self.project / "go").touch()
            return call.result()

    def test_a_record_of_a_request_with_a_login_stays_out(self):
        self.write_records("plain", "accept")
        self.inside("true")
        self.write_records("token", "authorization")
        self.outside('echo \'"url":"https://me:token-4711@corp.example/a"\' >~/.npm/_cacache/index-v5/91/45/url')
        for project in ("project", "other"):
            seen = self.inside(f"cd ~; grep -raho '[a-z]*-4711' {RECORDS}", cwd=self.home / project)
            self.assertEqual((seen.count("plain-4711"), seen.count("token-4711")), (3, 0))

    def test_a_cache_starts_empty_if_its_registry_takes_a_token_in_the_url(self):
        url = "https://corp.example/a1B2c3D4e5F6g7H8i9/npm/"
        self.outside(
            f"mkdir -p ~/.npm/_cacache/content-v2 ~/.cache/pip; echo {url} >~/.npm/_cacache/content-v2/listing"
        )
        self.outside("echo wheel >~/.cache/pip/kept")
        look = "cat ~/.npm/_cacache/content-v2/listing ~/.cache/pip/kept 2>/dev/null || true"
        self.assertIn(url, self.inside(look, cwd=self.home / "other"))
        self.outside(f"echo registry={url} >~/.npmrc")
        self.assertEqual(self.inside(look).strip(), "wheel")
        self.inside("mkdir -p ~/.npm/_cacache; echo ours >~/.npm/_cacache/own")
        self.assertEqual(self.inside("cat ~/.npm/_cacache/own").strip(), "ours")

    def test_the_logins_of_yarn_bun_and_gradle_in_the_project_are_masked(self):
        files = {
            ".yarnrc.yml": "nodeLinker: pnp\nnpmScopes:\n  a:\n    npmAuthToken: token-4711\nnpmAuthIdent: me:token-4712\n",
            "bunfig.toml": '[install]\nexact = true\nregistry = { url = "https://a.example", token = "token-4713" }\n',
            "gradle.properties": "org.gradle.jvmargs=-Xmx2g -Dfile.encoding=UTF-8\nmavenPassword=token-4714\n",
        }
        for name, text in files.items():
            (self.project / name).write_text(text)
        (self.project / "look").write_text(f"cat {' '.join(files)}")
        seen = self.inside("sh look")
        self.assertNotIn("token-47", seen)
        for kept in ("nodeLinker: pnp", "exact = true", 'url = "https://a.example", token = "', "-Xmx2g -Dfile"):
            self.assertIn(kept, seen)
        self.assertIn("token-4714", self.inside("sh look", "--read", "gradle.properties"))

    def test_a_login_that_is_recorded_during_a_call_stays_out(self):
        def record():
            self.write_records("token", "authorization")
            self.outside("""
                cd ~/.npm/_cacache/index-v5/91/45; cat token >>plain
                cd ~/.cache; cp -r uv/simple-v28 uv/simple-v29; cp -r pip/http-v2 pip/http""")

        self.write_records("plain", "accept")
        folders = " ".join(f"{home}/{cache}/" for home in ("~", self.home) for cache in (".npm", ".cache/{pip,uv}"))
        seen = self.during_a_call(record, f"grep -raho '[a-z]*-4711' {folders}")
        self.assertGreaterEqual(seen.count("plain-4711"), 3)
        self.assertNotIn("token-4711", seen)

    def test_the_records_follow_the_users_and_cant_change_them(self):
        if self.wall == "landlock":
            self.skipTest("without an overlay, a sandbox takes the user's files only when it starts")
        self.outside("mkdir -p ~/.npm/_cacache ~/.cache/{pip,uv}")
        run = self.begin_run()
        self.inside("sleep 600 >/dev/null 2>&1 &", "--run", run)
        self.write_records("plain", "accept")
        body = "~/.cache/pip/http-v2/d/d/b/plain.body"
        self.outside(f"head -c 100000 /dev/zero >{body}")
        self.assertEqual(self.inside(f"cd ~; grep -rl 4711 {RECORDS} | wc -l", "--run", run), "3")
        self.assertEqual(self.inside(f"echo >>{body}; wc -c <{body}", "--run", run), "100001")
        self.assertEqual(self.outside(f"wc -c <{body}"), "100000")
        self.assertEqual(self.inside(f"wc -c <{body}", cwd=self.home / "other"), "100000")
        self.outside("rm -r ~/.npm/_cacache/index-v5")
        self.inside("test ! -e ~/.npm/_cacache/index-v5", cwd=self.home / "other")

    def test_many_records_are_copied_only_for_a_project_that_uses_the_tool(self):
        self.outside("mkdir -p ~/.cache/pip/http-v2; cd $_; seq 1200 | xargs touch")
        self.inside("test ! -e ~/.cache/pip/http-v2/7")
        self.outside("touch requirements.txt")
        self.inside("test -e ~/.cache/pip/http-v2/7")

    def test_private_files_that_appear_during_a_call_stay_out(self):
        shown = ".cache/ms-playwright/chromium-1/a .cache/pre-commit/repo1/a .gradle/caches/modules-2/a .npm/_npx/a"
        shown += " .local/share/pnpm/store/v11/a"
        private = (
            ".cache/ms-playwright/mcp-chrome/Cookies .cache/pre-commit/patch1-2 .gradle/caches/9.0/init.class "
            ".npm/_logs/debug.log .cache/ccache/ccache.conf .local/share/pnpm/store/v11/projects/a"
        )
        write = "for file in {}; do mkdir -p ~/${{file%/*}}; echo {}-4711 >~/$file; done".format
        self.outside(f"mkdir -p ~/.cache/ccache; {write(shown, 'plain')}")
        seen = self.during_a_call(
            lambda: self.outside(write(private, "token")),
            f"for file in {shown} {private}; do cat ~/$file || cat {self.home}/$file; done",
        )
        self.assertEqual(seen.split(), ["plain-4711"] * 5)

    def test_a_part_of_a_cache_can_be_hidden_and_cleaned(self):
        self.outside("mkdir -p ~/.cache/pre-commit/repo{1,2}; cd ~/.cache/pre-commit; echo 1 >repo1/a; echo 2 >repo2/a")
        (self.project / "look").write_text("cat ~/.cache/pre-commit/*/a")
        self.assertEqual(self.inside("sh look", "--hide", "~/.cache/pre-commit/repo1"), "2")
        self.inside("rm -r ${PRE_COMMIT_HOME:-~/.cache/pre-commit}")
        self.assertEqual(self.inside("find ~/.cache/pre-commit/ -type f"), "")
        self.assertEqual(self.outside("sh look").split(), ["1", "2"])

    def test_a_login_in_the_projects_own_environment_is_masked(self):
        settings = (
            "[global]\\nindex-url = https://me:token-4711@a.example/simple\\n"
            "extra-index-url =\\n  https://me:token-4712@b.example/simple?x=1\\n"
        )
        folders = ".venv venv .tox/py3"
        self.outside(f"for env in {folders}; do mkdir -p $env/lib; touch $env/pyvenv.cfg .tox/CACHEDIR.TAG || :; done")
        self.inside("true")
        self.outside(f"for env in {folders}; do printf '{settings}' >$env/pip.conf; done")
        (self.project / "look").write_text(f"for env in {folders}; do cat $env/pip.conf; done")
        seen = self.inside("sh look")
        self.assertEqual((seen.count("@a.example"), seen.count("@b.example"), seen.count("token-47")), (3, 3, 0))
        self.assertEqual(self.inside("sh look", "--read", "venv/pip.conf").count("token-47"), 2)

    def test_a_name_is_found_for_each_family_that_is_configured(self):
        if self.wall == "landlock":
            self.skipTest("without namespaces, the addresses are the host's")
        self.assertIn("127.0.0.1", self.inside("getent ahostsv4 localhost"))
        if self.inside("cat /proc/net/if_inet6 || true"):
            self.assertIn("::1", self.inside("getent ahostsv6 localhost").split())

    def test_no_note_takes_a_cache_for_hidden(self):
        self.outside("mkdir -p ~/.cache/pip ~/notes")
        script = f"ls {self.home}/.cache/pip {self.home}/notes; false"
        said = self.start([self.program, "exec", "--isolation", self.wall, "-c", script]).stderr
        self.assertIn(f"--read {self.home}/notes", said)
        self.assertNotIn(f"--read {self.home}/.cache", said)

    def test_the_journal_of_the_users_database_stays_out(self):
        self.outside("mkdir -p ~/.local/share/pnpm/store/v11; cd $_; touch index.db index.db-wal")
        self.assertEqual(self.inside("ls ~/.local/share/pnpm/store/v11"), "index.db")

    def test_a_hidden_path_in_a_cache_stays_hidden(self):
        self.outside(
            "mkdir -p ~/.m2/repository/{corp,open}; cd ~/.m2/repository; echo closed >corp/a; echo open >open/a"
        )
        (self.project / "look").write_text(f"cat ~/.m2/repository/*/a {self.home}/.m2/repository/corp/a; true")
        self.assertEqual(self.inside("sh look", "--hide", "~/.m2/repository/corp"), "open")

    def test_runs_at_the_same_time_share_what_they_write(self):
        self.outside("mkdir -p ~/.cache/pip; touch ~/.cache/pip/theirs")
        runs = [self.begin_run(), self.begin_run()]
        for number, run in enumerate(runs):
            self.inside(f"mkdir -p ~/.cache/pip/both; cd ~/.cache/pip/both; test ! -e 2; touch {number}", "--run", run)
        self.assertEqual(self.inside("cd ~/.cache/pip/both; touch 2; ls").split(), ["0", "1", "2"])
        self.inside("test -e ~/.cache/pip/both/2", "--run", runs[0])
        for run in runs:
            self.blastwall("run", "end", run)
        self.assertEqual(self.inside("ls ~/.cache/pip/both").split(), ["0", "1", "2"])

    def test_a_run_still_lists_its_cache_when_another_has_ended(self):
        self.outside("mkdir -p ~/.cache/pip; touch ~/.cache/pip/theirs")
        first, second = self.begin_run(), self.begin_run()
        self.inside("touch ~/.cache/pip/first", "--run", first)
        self.inside("touch ~/.cache/pip/second", "--run", second)
        self.blastwall("run", "end", first)
        self.inside("touch ~/.cache/pip/third")
        listed = self.inside("ls ~/.cache/pip/", "--run", second)
        self.assertEqual(listed.split(), ["first", "second", "theirs", "third"])

    def test_what_a_project_has_removed_stays_away(self):
        self.outside("mkdir -p ~/.cache/pip/theirs; touch ~/.cache/pip/theirs/old")
        self.inside("cd ~/.cache/pip; rm -r theirs; mkdir ours; touch ours/old ours/new")
        self.inside("cd ~/.cache/pip; mkdir -p theirs; touch theirs/new; rm ours/old")
        self.assertEqual(self.inside("cd ~/.cache/pip; echo */*"), "ours/new theirs/new")

    def test_a_sandboxs_lock_holds_up_no_other(self):
        self.outside("mkdir -p ~/.cache/pip")
        run = self.begin_run()
        (self.project / "lock").write_text("flock $(realpath ~/.cache/pip)/.. sh -c 'touch held; sleep 600' &")
        self.inside("sh lock >/dev/null 2>&1; until test -e held; do sleep 0.02; done", "--run", run)
        self.outside("touch ~/.cache/pip/later")
        self.inside("test -e ~/.cache/pip/later")

    def test_calls_at_the_same_time_lose_nothing(self):
        self.outside("mkdir -p ~/go/pkg/mod/theirs")
        write = "mkdir -p ~/go/pkg/mod/a/$n; echo $n >~/go/pkg/mod/a/$n/file; chmod 555 ~/go/pkg/mod/a/$n"
        call = f'"$BLASTWALL" exec --isolation {self.wall} -c "{write}"'
        self.outside(f"for n in {{1..8}}; do {call} & done; wait")
        self.assertEqual(self.inside("cat ~/go/pkg/mod/a/*/file").split(), list("12345678"))

    def test_what_a_killed_call_wrote_is_kept(self):
        self.outside("mkdir -p ~/.cache/uv/theirs")
        call = f'"$BLASTWALL" exec --isolation {self.wall} -c "echo ours >~/.cache/uv/file; touch done; sleep 60"'
        self.outside(f"{call} & until test -e done; do sleep 0.02; done; kill -KILL $!; wait")
        self.assertEqual(self.inside("cat ~/.cache/uv/file"), "ours")

    def test_a_live_run_follows_the_users_changes(self):
        if self.wall == "landlock":
            self.skipTest("without an overlay, a sandbox takes the user's files only when it starts")
        self.outside("mkdir -p ~/go/pkg/mod/old; touch ~/go/pkg/mod/old/file")
        run = self.begin_run()
        self.inside("cd ~/go/pkg/mod; test -e old/file; test ! -e new", "--run", run)
        self.outside("cd ~/go/pkg/mod; rm -r old; mkdir new")
        self.inside("cd ~/go/pkg/mod; test ! -e old; test -e new", "--run", run)

    def test_a_live_run_gets_no_login_that_appears_later(self):
        self.outside("mkdir -p ~/.cache/{pre-commit,ms-playwright}")
        run = self.begin_run()
        self.inside("sleep 600 >/dev/null 2>&1 &", "--run", run)
        self.outside("cd ~/.cache; mkdir ms-playwright/mcp-chrome; touch pre-commit/patch1")
        self.assertEqual(self.inside("find ~/.cache/{pre-commit,ms-playwright}/ -mindepth 1", "--run", run), "")

    def test_a_live_run_goes_on_when_the_user_has_cleaned_a_cache(self):
        self.outside("mkdir -p ~/.cache/pip")
        run = self.begin_run()
        self.inside("touch ~/.cache/pip/ours", "--run", run)
        self.outside("rm -r ~/.cache/pip")
        self.assertEqual(self.inside("ls ~/.cache/pip/", "--run", run), "ours")

    def test_variables_and_settings_move_a_cache(self):
        self.env |= {
            "XDG_CACHE_HOME": f"{self.top}/xdg",
            "CARGO_HOME": f"{self.top}/cargo",
            "GOMODCACHE": f"{self.top}/mod",
        }
        (self.home / ".npmrc").write_bytes(f"\ufeffcache = {self.top}/npm\r\ncache-max=1".encode())
        self.outside(
            "cd $TOP; for f in xdg/pip cargo/registry mod npm/_cacache; do mkdir -p $f; echo theirs >$f/a; done"
        )
        files = "${XDG_CACHE_HOME:-~/.cache}/pip/a $CARGO_HOME/registry/a $GOMODCACHE/a $npm_config_cache/_cacache/a"
        (self.top / "cargo/config.toml").write_text('[net]\nretry = 77\n[registry]\ntoken = "token-4711"\n')
        settings = self.inside("cat $CARGO_HOME/config.toml")
        self.assertTrue("77" in settings and "token-4711" not in settings, settings)
        before = self.describe("$TOP/{xdg,cargo,mod,npm}")
        self.inside(f"echo ours | tee -a {files}; touch $CARGO_HOME/.package-cache")
        self.assertEqual(self.inside(f"cat {files}").split(), ["theirs", "ours"] * 4)
        self.assertEqual(self.describe("$TOP/{xdg,cargo,mod,npm}"), before)

    def test_a_cache_folder_that_is_a_link(self):
        self.outside("mkdir -p $TOP/disk/pip; echo theirs >$TOP/disk/pip/a; ln -s $TOP/disk ~/.cache")
        self.inside("echo ours >>~/.cache/pip/a; mkdir ~/.cache/unknown")
        self.assertEqual(self.inside("cat ~/.cache/pip/a").split(), ["theirs", "ours"])
        self.assertEqual(self.outside("ls ~/.cache/; cat ~/.cache/pip/a").split(), ["pip", "theirs"])

    def test_a_cache_on_another_mount_or_beneath_one(self):
        if os.geteuid() != 0:
            self.skipTest("only root can mount")
        call = (
            f"setpriv --reuid {self.user} --regid {self.user} --clear-groups $BLASTWALL exec --isolation {self.wall} -c"
        )
        self.outside("mkdir -p ~/.cache/pip ~/.m2 ~/.npm/_cacache/deep; echo theirs >~/.cache/pip/a")
        files = "~/.cache/pip/a ~/.m2/repository/a ~/.npm/_cacache/deep/a"
        (self.project / "try").write_text(f"""
            for folder in .m2 .npm/_cacache/deep; do mount -t tmpfs none ~/$folder; done; mkdir ~/.m2/repository
            echo theirs | tee {files} >/dev/null; chown -R {self.user}:{self.user} ~/.m2 ~/.npm
            {call} 'echo ours | tee -a {files} >/dev/null'; {call} 'cat {files}'; cat {files}""")
        self.user = 0
        seen = self.said(["unshare", "--mount", "bash", "-e", "try"])
        self.assertEqual(seen.split(), ["theirs", "ours"] * 3 + ["theirs"] * 3)

    def test_a_variable_cant_make_a_cache_of_the_home_folder(self):
        self.outside("echo private >~/diary; mkdir ~/.aws")
        for folder in (self.home, self.top, self.home / ".aws"):
            self.env["PIP_CACHE_DIR"] = str(folder)
            caches = json.loads(self.blastwall("policy", "show", "--json"))["caches"]
            self.assertEqual(caches["pip"], f"{self.home}/.cache/pip")
        self.assertEqual(self.inside(f"cat {self.home}/diary || echo closed"), "closed")

    def test_paths_stay_the_same_from_run_to_run(self):
        show = "echo ${CARGO_HOME:-~/.cargo} ${GOMODCACHE:-~/go}; cat ~/.config/pnpm/r[c]"
        (self.project / "show").write_text(show)
        self.assertEqual(self.inside("sh show"), self.inside("sh show"))

    def test_a_tool_can_clean_its_cache(self):
        self.outside("mkdir -p ~/.cache/uv/a; touch ~/.cache/uv/a/b")
        self.inside("rm -r ${UV_CACHE_DIR:-~/.cache/uv}")
        self.assertEqual(self.inside("ls ~/.cache/uv/"), "")
        self.assertTrue((self.home / ".cache/uv/a/b").exists())

    def test_a_large_cache_is_there_for_a_project_that_uses_it(self):
        module = "~/go/pkg/mod/lib.example/big@v1.0.0"
        self.outside(f"mkdir -p {module}; cd {module}; seq 1200 | xargs touch; touch ~/project/go.mod")
        self.assertEqual(self.inside(f"mkdir {module}1; cat {module}/7; ls {module}/ | wc -l"), "1200")
        self.inside(f"echo ours >{module}/7 || true")
        self.assertEqual(self.outside(f"cat {module}/7"), "")

    def test_an_installed_file_is_parted_from_the_cache_before_it_changes(self):
        self.outside(
            "mkdir -p ~/.cache/uv node_modules/a; cd ~/.cache/uv; echo theirs | tee 1 2 >3; chmod 644 1 2 3;"
            "ln 1 2 3 ~/project/node_modules/a"
        )
        before = self.describe("~/.cache")
        self.inside("cd node_modules/a; echo ours >>1; chmod 755 2; truncate -s 3 3")
        self.assertEqual(self.describe("~/.cache"), before)
        self.assertEqual(self.outside("cd node_modules/a; test -x 2; cat 1 3").split(), ["theirs", "ours", "the"])
        self.blastwall("undo")
        self.assertEqual(self.outside("cd node_modules/a; test ! -x 2; cat 1 3").split(), ["theirs"] * 2)

    def test_a_program_in_a_virtual_environment_is_parted_too(self):
        self.outside("mkdir -p ~/.cache/uv env/bin; touch env/pyvenv.cfg; echo theirs | tee ~/.cache/uv/1 >plain")
        self.outside("ln ~/.cache/uv/1 env/bin/tool; ln plain same")
        self.inside("echo ours | tee -a env/bin/tool plain")
        self.assertEqual(self.outside("cat ~/.cache/uv/1 same").split(), ["theirs", "theirs", "ours"])

    def test_an_installed_file_that_is_moved_away_is_parted_too(self):
        self.outside("mkdir -p ~/.cache/uv node_modules/a; echo theirs >~/.cache/uv/1")
        self.outside("for name in 1 2 a/3; do ln ~/.cache/uv/1 node_modules/$name; done")
        self.inside("mv node_modules/1 node_modules/a .; ln node_modules/2 . || cp node_modules/2 .")
        self.inside("echo ours | tee -a 1 2 a/3")
        self.assertEqual(self.outside("cat ~/.cache/uv/1 2").split(), ["theirs", "theirs", "ours"])

    def test_a_grant_opens_the_users_own_cache_also_in_a_live_run(self):
        self.outside("mkdir -p ~/.cache/pip")
        self.inside("touch ~/.cache/pip/first", "--write", "~/.cache/pip")
        run = self.begin_run()
        self.inside("touch ~/.cache/pip/ours", "--run", run)
        self.blastwall("allow", "--run", run, "--write", f"{self.home}/.cache/pip")
        self.inside(f"touch {self.home}/.cache/pip/second", "--run", run)
        self.assertEqual(self.outside("ls ~/.cache/pip").split(), ["first", "second"])

    def test_a_server_doesnt_get_what_the_projects_calls_have_cached(self):
        self.outside("mkdir -p ~/.npm/_npx/theirs")
        self.inside("mkdir ~/.npm/_npx/ours")
        serve = f"$BLASTWALL mcp --isolation {self.wall} -- sh -c 'ls ~/.npm/_npx >seen'"
        (self.project / "hello").write_text('{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {}}\n')
        wait = "for _ in {1..500}; do test -s seen && break; sleep 0.02; done"
        self.outside(f"(cat hello; {wait}) | {serve} || true")
        self.assertEqual(self.outside("cat seen"), "theirs")

    def test_work_trees_share_and_tenants_and_strict_tiers_dont(self):
        self.outside(
            "git init -q; git -c user.name=a -c user.email=a@b commit -qm a --allow-empty; git worktree add ../tree"
        )
        self.inside("echo ours >~/.cache/pip/a")
        self.assertEqual(self.inside("cat ~/.cache/pip/a", cwd=self.home / "tree"), "ours")
        self.inside("test ! -e ~/.cache/pip/a", "--tenant", "other")
        self.assertEqual(json.loads(self.blastwall("policy", "show", "--json", "--tier", "autonomous"))["caches"], {})

    def test_prune_removes_the_caches_that_no_sandbox_has(self):
        self.inside("mkdir ~/.cache/pip/a; touch ~/.cache/pip/a/b; chmod 0 ~/.cache/pip/a")

        def prune(*words):
            return json.loads(self.blastwall("prune", "--json", "--older-than", *words))["project_caches"]

        self.assertEqual(prune("1d"), 0)
        self.assertEqual(prune("0s", "--dry-run"), 2)
        run = self.begin_run()
        self.inside("true", "--run", run)
        self.assertEqual(prune("0s"), 1)
        self.blastwall("run", "end", run)
        self.assertEqual(prune("0s"), 1)
        self.assertEqual(self.projects_with_caches(), [])

    def test_the_caches_that_were_used_longest_ago_go_at_the_limit(self):
        self.env["BLASTWALL_CACHE_MAX_BYTES"] = "3M"
        self.inside("head -c 2M /dev/zero >~/.cache/pip/a", cwd=self.home / "other")
        self.inside("head -c 2M /dev/zero >~/.cache/pip/a")
        deadline = time.monotonic() + 30
        while len(self.projects_with_caches()) > 1 and time.monotonic() < deadline:
            time.sleep(0.05)
        self.assertEqual(len(self.projects_with_caches()), 1)
        self.inside("test -s ~/.cache/pip/a")

    def test_npm_finds_what_the_user_has_cached(self):
        if not shutil.which("npm", path=self.env["PATH"]):
            self.skipTest("npm is not installed in the system's folders")
        (self.project / "package.json").write_text('{"name": "greet", "version": "1.0.0"}')
        self.outside("npm pack; npm cache add greet-1.0.0.tgz; rm greet-1.0.0.tgz")
        self.assertIn("Content verified: 1", self.inside("npm cache verify"))
        self.assertIn("Content verified: 0", self.inside("npm cache clean --force; npm cache verify"))
        self.assertIn("Content verified: 1", self.outside("npm cache verify"))


globals().update(for_each_user_and_wall(Cases))

if __name__ == "__main__":
    os.umask(0o022)
    unittest.main()
