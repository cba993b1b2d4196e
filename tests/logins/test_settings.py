"""A sandbox has the user's registries and harmless settings, and only the proxy has the logins."""

import base64
import json

from developer import TOKEN, in_circumstances
from packages import offer_to_npm, offer_to_python

BASIC = base64.b64encode(f"ada:{TOKEN}".encode()).decode()
RANDOM = "q7Zk2Lx9Vb4Tn8Wd"
FILES = {
    ".npmrc": f"""; old: {TOKEN}
registry=https://corp.example/npm/
@pay:registry=https://corp.example/{RANDOM}/
//corp.example/:_authToken={TOKEN}
//corp.example/b/:_auth="{BASIC}"
//corp.example/c/:_password={base64.b64encode(TOKEN.encode()).decode()}
//corp.example/d/:_authToken=${{NPM_TOKEN}}
//corp.example/{RANDOM}/:always-auth=true
https-proxy=http://ada:{TOKEN}@proxy.example
unheard-of={TOKEN}
init-author-name=${{NPM_TOKEN}}
save-exact=true
""",
    ".config/pnpm/config.yaml": f"minimumReleaseAge: 5\n_auth:\n  https://corp.example/p/:\n    '@p':\n      authToken: {TOKEN}\n",
    ".yarnrc": f'registry "https://corp.example/classic/"\n_authToken "{TOKEN}"\n',
    ".yarnrc.yml": f"npmScopes:\n  pay:\n    npmRegistryServer: https://corp.example/berry\n    npmAuthToken: {TOKEN}\n",
    ".pip/pip.conf": f"""[global]
index-url = https://ada:{TOKEN}@corp.example/pip/
extra-index-url =
    https://{TOKEN}@corp.example/second/
    https://corp.example/third/?key={TOKEN}
find-links = https://ada:a/{TOKEN}@corp.example/
""",
    ".config/uv/uv.toml": f'publish-token = "{TOKEN}"\n[[index]]\nurl = "https://{TOKEN}:x-oauth-basic@corp.example/uv/"\n',
    ".config/go/env": f"GOPROXY=https://ada:{TOKEN}@corp.example/go,direct\nGOAUTH=echo {TOKEN}\n",
    ".cargo/config.toml": f'[registries.corp]\nindex = "sparse+https://corp.example/cargo/"\n[env]\nKEY = "{TOKEN}"\n',
    ".cargo/credentials.toml": f'[registry]\ntoken = "{TOKEN}"\n[registries.corp]\ntoken = "{TOKEN}"\n',
    ".m2/settings.xml": f"""<?xml version="1.0"?><settings xmlns="http://maven.apache.org/SETTINGS/1.0.0"><!-- {TOKEN} -->
<mirrors><mirror><id>corp</id><mirrorOf>*</mirrorOf><url>https://corp.example/maven/</url></mirror></mirrors>
<servers><server><id>corp</id><username>ada</username><password>{TOKEN}</password></server>
<server><id>gpg</id><passphrase>{TOKEN}</passphrase></server></servers>
<profiles><profile><id>p</id><properties><sonar.login>{TOKEN}</sonar.login></properties></profile></profiles></settings>""",
    ".gradle/gradle.properties": f"""nexusUrl=https://corp.example/gradle/
nexusPassword={TOKEN}
signing.password={TOKEN}
org.gradle.jvmargs=-Xmx1g -Dkey={TOKEN}
""",
    ".gradle/init.d/mirror.gradle": f"""allprojects {{ repositories {{ maven {{ url 'https://corp.example/init/'
credentials {{ username 'ada'; password '{TOKEN}' }} }} }} }} // {TOKEN}""",
    ".gradle/init.d/other.gradle": f"def key = '{TOKEN}'",
    ".netrc": f"machine corp.example login ada password {TOKEN}\ndefault login ada password {TOKEN}\n",
    ".config/gh/hosts.yml": f"github.com:\n    users:\n        ada:\n            oauth_token: {TOKEN}\n    oauth_token: {TOKEN}\n",
    ".gitconfig": f"""[url "https://ada:{TOKEN}@corp.example/git/"]\ninsteadOf = corp:
[http "https://corp.example/"]\nextraHeader = Authorization: Bearer {TOKEN}\n[github]\ntoken = {TOKEN}\n""",
}
VARIABLES = {
    "NPM_TOKEN": TOKEN,
    "npm_config_//corp.example/e/:_authToken": TOKEN,
    "PIP_EXTRA_INDEX_URL": f"https://ada:{TOKEN}@corp.example/pip-variable/",
    "UV_INDEX": "corp=https://corp.example/uv-variable/",
    "UV_INDEX_CORP_PASSWORD": TOKEN,
    "GOPRIVATE": "corp.example/private",
    "CARGO_REGISTRIES_CORP_TOKEN": TOKEN,
    "GH_TOKEN": TOKEN,
}
PATHS = "npm p classic berry pip second third uv go cargo maven gradle init git pip-variable uv-variable private"


def fetch(mirror, path="/echo"):
    return f"curl -sS --netrc {mirror.url}{path}"


class Cases:
    def test_registries_get_in_and_secrets_stay_out(self):
        self.write(FILES)
        self.env |= VARIABLES
        seen = self.assert_unseen(TOKEN)
        self.assertNotIn(RANDOM, seen)
        for path in PATHS.split():
            self.assertRegex(seen, rf"corp\.example/{path}\b")
        for setting in "save-exact=true", "minimumReleaseAge: 5", "jvmargs=-Xmx1g", "NPM_TOKEN=blastwall-secret-":
            self.assertIn(setting, seen)
        self.assertEqual(self.inside("echo ${GOPRIVATE-none}", "--tier", "autonomous"), "none")

    def test_a_comment_after_a_quoted_value_may_hold_quotes(self):
        line = "npmRegistryServer: 'https://corp.example/berry' # the team's own"
        self.write({".yarnrc.yml": f"{line}\nnpmAuthToken: {TOKEN}\n"})
        self.assertIn('"https://corp.example/berry"', self.assert_unseen(TOKEN))

    def test_files_as_windows_saves_them(self):
        self.write(
            {
                name: "\ufeff" + text.strip().replace("\n", "\r\n")
                for name, text in FILES.items()
                if name != ".gitconfig"
            }
        )
        seen = self.assert_unseen(TOKEN)
        for path in "npm p classic berry pip second third uv go cargo maven gradle init".split():
            self.assertRegex(seen, rf"corp\.example/{path}\b")

    def test_tools_folders_that_are_elsewhere(self):
        self.write(FILES | {".cargo/registry/earlier": "", ".m2/repository/earlier": ""})
        self.outside("mv ~/.cargo ~/.config ~/.m2 $TOP; ln -s $TOP/.m2 ~")
        self.env |= {"CARGO_HOME": f"{self.top}/.cargo", "XDG_CONFIG_HOME": f"{self.top}/.config"}
        seen = self.walled("cat $CARGO_HOME/c*.toml ~/.m2/settings.xml ~/.config/go/env")
        self.assertRegex(seen, r"(?s)example/cargo.*blastwall-secret.*example/maven.*example/go")
        self.assertNotIn(TOKEN, seen)

    def test_logins_in_a_toolchains_own_folder_stay_out(self):
        url = f"https://ada:{TOKEN}@corp.example"
        files = {
            ".nvm/versions/node/v22/etc/npmrc": FILES[".npmrc"],
            ".nvm/versions/node/v18/etc/npmrc": f"//corp.example/:_authToken={TOKEN}",
            ".nvm/versions/node/v16/etc/npmrc": "fund=harmless",
            ".pyenv/versions/3.12/pip.conf": f"[global]\nindex-url = {url}/pip/",
            ".sdkman/candidates/maven/3.9/conf/settings.xml": FILES[".m2/settings.xml"],
            ".sdkman/candidates/gradle/8/init.d/mirror.gradle": FILES[".gradle/init.d/mirror.gradle"],
            "mini/.condarc": f"channels:\n  - https://corp.example/t/{TOKEN}/main",
            "mini/envs/shop/pip.conf": f"[global]\nindex-url = https://corp.example/{RANDOM}/",
        }
        programs = [".nvm/versions/node/v22/bin/node", ".pyenv/shims/python3", "mini/bin/conda"]
        programs += [".sdkman/candidates/maven/3.9/bin/mvn", ".sdkman/candidates/gradle/8/bin/gradle"]
        self.write(files | dict.fromkeys([*programs, "mini/conda-meta/history"], ""))
        self.env["PATH"] = ":".join([*(str((self.home / name).parent) for name in programs), self.env["PATH"]])
        read = "cat " + " ".join(str(self.home / name) for name in files)
        self.assertIn(TOKEN, self.outside(read))
        copies = "cat ~/.npmrc ~/.config/pip/pip.conf ~/.m2/settings.xml ~/.gradle/init.d/*"
        run = self.begin_run()
        for options in [], ["--run", run], ["--run", run]:
            self.assertEqual(self.walled(read, *options), "fund=harmless<settings/>")
            seen = self.walled(copies, *options)
            self.assertRegex(seen, "(?s)example/npm.*example/pip.*example/maven.*example/init")
            self.assertNotIn(TOKEN, seen)
        self.outside("cd ~/.nvm/versions/node/v22/etc; cp npmrc new; mv new npmrc")
        self.assertNotIn(TOKEN, self.walled(read, "--run", run))
        for name, verdict in ("v18", "path.credential"), ("v16", "allowed"):
            call = {"tool": "read_file", "args": {"path": f"{self.home}/.nvm/versions/node/{name}/etc/npmrc"}}
            self.assertIn(verdict, self.outside(f"echo '{json.dumps(call)}' | $BLASTWALL check || true"))

    def test_maven_starts_and_logs_in_with_its_installations_settings(self):
        self.needs("test -d /usr/share/maven/boot")
        mirror = self.mirror(has_tls=False)
        stock = "cat /usr/share/maven/conf/settings.xml"
        if self.wall == "landlock":
            self.assertEqual(self.walled(stock), self.outside(stock))
        self.outside("cp -rL /usr/share/maven ~/maven; rm ~/maven/conf/settings.xml")
        self.outside("touch ~/maven/boot/plexus-classworlds.license")
        self.write({"maven/conf/settings.xml": FILES[".m2/settings.xml"].replace("https://corp.example", mirror.url)})
        self.env["PATH"] = f"{self.home}/maven/bin:{self.env['PATH']}"
        said = self.walled(f"mvn -B corp:absent:1:goal; cat {self.home}/maven/conf/settings.xml", *mirror.grant)
        self.assertTrue(mirror.has_heard(TOKEN), said)
        self.assertNotIn(TOKEN, said)

    def test_a_granted_home_keeps_its_logins(self):
        self.write({".pip/pip.conf": FILES[".pip/pip.conf"], ".condarc": "harmless: yes"})
        seen = self.walled(f"cd {self.home}; cat .pip/pip.conf .condarc", "--read", self.home)
        self.assertIn("harmless", seen)
        self.assertNotIn(TOKEN, seen)

    def test_a_failing_npm_test_gets_no_note(self):
        self.needs("npm --version")
        self.write({"package.json": '{"scripts": {"test": "sleep 0.5; exit 3"}}'}, self.project)
        ran = self.start([self.program, "exec", "--isolation", self.wall, "--", "npm", "test"])
        self.assertEqual((ran.returncode, ran.stderr), (3, ""))

    def test_a_broken_file_stops_no_call(self):
        for text in "[", "<settings>x</settings>", "- a\nb:\n- c\n  d: e", "index=3\nregistries=[1]", 'machine "a\\':
            self.write(dict.fromkeys(FILES, text))
            self.assertEqual(self.inside("echo ran", "--allow-host", "corp.example"), "ran")
            self.outside("cd; rm " + " ".join(FILES))

    def test_a_broken_file_stops_its_own_tool_and_is_named(self):
        self.needs("uv --version")
        files = ".config/uv/uv.toml", ".cargo/config.toml", ".cargo/credentials.toml", ".m2/settings.xml"
        self.write(dict.fromkeys(files, f"<{TOKEN}"))
        for name in files:
            self.assertRegex(self.walled(f"cat ~/{name}"), rf"^blastwall can't read \S+/{name}; mend it")
        self.assertRegex(self.walled("uv pip list; echo $?"), r"(?s)blastwall can't read \S+/uv.toml.*\n2$")
        self.assert_unseen(TOKEN)

    def test_toml_of_version_1_1_is_read(self):
        self.write({".cargo/config.toml": "build = {\n  jobs = 3,\n}\n"})
        self.assertRegex(self.walled("cat ~/.cargo/config.toml"), r'"?jobs"? = 3')

    def test_uv_is_not_stopped_by_a_file_that_it_would_not_read(self):
        self.write({"first/uv/uv.toml": "offline = true\n", "second/uv/uv.toml": "<"})
        self.env["XDG_CONFIG_DIRS"] = f"{self.home}/first:{self.home}/second"
        self.assertRegex(self.walled("cat ~/.config/uv/uv.toml"), r'"?offline"? = true')
        self.env["XDG_CONFIG_DIRS"] = f"{self.home}/second"
        self.assertIn("mend it", self.walled("cat ~/.config/uv/uv.toml"))
        self.env["UV_NO_CONFIG"] = "1"
        self.assertNotIn("mend it", self.walled("cat ~/.config/uv/uv.toml"))

    def test_a_login_goes_to_its_own_host_and_header_only(self):
        own, other, same_name = self.mirror(), self.mirror("other.example"), self.mirror()
        self.write({".npmrc": f"//{own.host}/:_authToken=${{NPM_TOKEN}}"})
        self.env["NPM_TOKEN"] = TOKEN
        grants = own.grant + other.grant + same_name.grant
        ask = 'curl -sS -H "Authorization: Bearer $NPM_TOKEN"'
        self.walled(f'{ask} {other.url} {same_name.url}; curl -sS -A "$NPM_TOKEN" "{own.url}/$NPM_TOKEN"', *grants)
        for mirror in own, other, same_name:
            self.assertEqual((mirror.has_heard("blastwall-secret-"), mirror.has_heard(TOKEN)), (True, False))
        self.assertIn("Bearer " + "*" * len(TOKEN), self.walled(f"{ask} {own.url}/echo", *grants))
        self.assertTrue(own.has_heard(TOKEN))

    def test_a_tenant_or_a_hidden_file_gets_no_login(self):
        mirror = self.mirror()
        self.write({".netrc": f"machine corp.example login ada password {TOKEN}"})
        self.assertIn("ada:blastwall-secret-", self.inside(fetch(mirror), *mirror.grant, "--tenant", "guest"))
        self.assertNotIn(
            "ada",
            self.inside(fetch(mirror).replace("--netrc", "--netrc-optional"), *mirror.grant, "--hide", "~/.netrc"),
        )
        self.assertIn("ada:***", self.inside(fetch(mirror), *mirror.grant))

    def test_a_short_password_spoils_no_download(self):
        mirror = self.mirror(token="admin")
        mirror.files["/notes"] = "ask the admin"
        self.write({".netrc": "machine corp.example login ada password admin"})
        self.assertEqual(self.inside(fetch(mirror, "/notes"), *mirror.grant), "ask the admin")

    def test_settings_that_a_sandbox_can_write_give_no_login(self):
        mirror = self.mirror()
        self.env["DEPLOY_TOKEN"] = TOKEN
        self.write({"npmrc": f"//{mirror.host}/:_authToken=${{DEPLOY_TOKEN}}"}, self.project)
        self.outside("ln -s project/npmrc ~/.npmrc")
        hosts = lambda: json.loads(self.blastwall("policy", "show", "--json", *mirror.grant))["login_hosts"]  # noqa: E731
        self.assertEqual(hosts(), [])
        self.outside("rm ~/.npmrc; mv npmrc ~/.npmrc")
        self.assertEqual(hosts(), [mirror.host])

    def test_a_login_starts_to_work_when_a_person_allows_its_host(self):
        mirror = self.mirror()
        mirror.files["/notes"] = "served"
        self.write({".netrc": f"machine corp.example login ada password {TOKEN}"})
        run = self.begin_run(*mirror.grant[2:])
        self.assertNotIn("served", self.walled(fetch(mirror, "/notes"), "--run", run))
        self.blastwall("allow", "--run", run, mirror.host)
        self.assertEqual(self.inside(fetch(mirror, "/notes"), "--run", run), "served")

    def test_yarn_with_a_scope_and_an_authority_that_only_npmrc_names(self):
        self.needs("yarn --version")
        mirror = self.mirror()
        offer_to_npm(mirror, "@corp/answer")
        authority = self.env.pop("SSL_CERT_FILE")
        del self.env["NODE_EXTRA_CA_CERTS"]
        self.write({".npmrc": f"@corp:registry={mirror.url}/\n//{mirror.host}/:_auth={BASIC}\ncafile={authority}\n"})
        self.write({"package.json": "{}", "yarn.lock": ""}, self.project)
        work = """yarn -s add @corp/answer; node -p 'require("@corp/answer")'"""
        self.assertEqual(self.inside(work, *mirror.grant), "42")

    def test_uv_with_an_index_in_a_variable_and_no_tls(self):
        self.needs("uv --version")
        mirror = self.mirror(has_tls=False)
        offer_to_python(mirror)
        self.env["UV_INDEX_URL"] = f"http://ada:{TOKEN}@{mirror.host}/simple"
        self.inside("uv pip install -q --target . answer", *mirror.grant)
        self.assertEqual((self.project / "answer.py").read_text(), "ANSWER = 42")


globals().update(in_circumstances(Cases))
