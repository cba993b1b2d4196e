"""After `blastwall init --yes` and no other option: add a dependency, build, test, commit and push."""

import hashlib
import shutil
import subprocess
from pathlib import Path

from developer import TOKEN, in_circumstances
from packages import offer_to_cargo, offer_to_go, offer_to_maven, offer_to_npm, offer_to_python

MAVEN_REPOSITORY = Path("/usr/share/maven-repo")
PYTHON_TEST = "import answer, unittest\nclass It(unittest.TestCase):\n  def test(self): assert answer.ANSWER == 42\n"


def fingerprint(folder):
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path: (path.stat().st_mtime_ns, hashlib.sha1(path.read_bytes()).hexdigest()) for path in paths}


def maven_plugin(name):
    versions = [path.parent.name for path in MAVEN_REPOSITORY.glob(f"org/apache/maven/plugins/{name}/*/*.jar")]
    newest = max(versions, key=lambda version: [int(number) for number in version.split(".")])
    return f"<plugin><artifactId>{name}</artifactId><version>{newest}</version></plugin>"


class Cases:
    def setUp(self):
        super().setUp()
        self.env |= {"BLASTWALL_ISOLATION": self.wall}
        self.registry = self.mirror("localhost", folder=MAVEN_REPOSITORY)

    def use_installed(self, program, asking):
        """Finds the toolchain behind a version manager, which would look for it in the scratch home."""
        if shutil.which(program):
            folder = subprocess.run(asking, capture_output=True, text=True, check=False).stdout.strip()
            self.env["PATH"] = f"{folder}/bin:{self.env['PATH']}"

    def assert_works(self, files, caches, work):
        forge = self.mirror("localhost", token="made-up-password-0815")
        self.begin_repository(f"{forge.url}/shop.git")
        self.write({".git-credentials": f"https://ada:{forge.token}@{forge.host}\n"})
        self.write({".gitconfig": "[credential]\nhelper = store\n"})
        self.write(files | {".gitignore": "node_modules\n.venv\ntarget\n__pycache__\n"}, self.project)
        before = [fingerprint(self.home / cache) for cache in caches]
        self.assertNotIn({}, before)

        self.blastwall("init", "--yes")
        self.blastwall("exec", "-c", work)
        self.blastwall(
            "exec", "-c", "git switch -qc topic && git add -A && git commit -qm work && git push origin topic"
        )

        self.assertEqual(self.on_server("-C", "shop.git", "rev-parse", "topic"), self.outside("git rev-parse HEAD"))
        self.assertNotRegex(self.on_server("-C", "shop.git", "log", "-p", "topic"), "made-up|blastwall-secret")
        self.assertEqual([fingerprint(self.home / cache) for cache in caches], before)
        self.assert_unseen("made-up-")

    def assert_node_works(self, tool, cache, lock_file):
        self.needs(f"{tool} --version")
        for name in "earlier", "answer":
            offer_to_npm(self.registry, name)
        registry = self.registry
        self.write({".npmrc": f"registry={registry.url}/\n//{registry.host}/:_authToken={TOKEN}\naudit=false\n"})
        self.write({".npmrc": f"cafile={self.env['SSL_CERT_FILE']}\nupdate-notifier=false\nfetch-retries=0\n"})
        scripts = '"build": "node -p \'require(`answer`)\' >built", "test": "grep -x 42 built"'
        self.write({"package.json": f'{{"name": "shop", "scripts": {{{scripts}}}}}'}, self.project)
        self.outside(f"{tool} add earlier; rm -r node_modules")
        self.assert_works({}, [cache], f"{tool} add answer && {tool} run build && {tool} test")
        self.assertIn("answer", (self.project / lock_file).read_text())

    def test_npm(self):
        self.assert_node_works("npm", ".npm/_cacache", "package-lock.json")

    def test_pnpm(self):
        self.assert_node_works("pnpm", ".local/share/pnpm/store", "pnpm-lock.yaml")

    def test_pip(self):
        offer_to_python(self.registry)
        url = f"https://ada:{TOKEN}@{self.registry.host}/simple"
        self.write({".config/pip/pip.conf": f"[global]\nindex-url = {url}\ndisable-pip-version-check = true\n"})
        self.write({".cache/pip/selfcheck/earlier": "{}"})
        work = """python3 -m venv --without-pip --system-site-packages .venv && . .venv/bin/activate &&
            echo answer >>requirements.txt && python -m pip install -r requirements.txt &&
            python -m compileall -q test_it.py && python -m unittest"""
        self.assert_works({"requirements.txt": "", "test_it.py": PYTHON_TEST}, [".cache/pip"], work)

    def test_uv(self):
        self.needs("uv --version")
        for name in "earlier", "answer":
            offer_to_python(self.registry, name)
        self.write(
            {".config/uv/uv.toml": f'[[index]]\nname = "corp"\nurl = "{self.registry.url}/simple"\ndefault = true\n'}
        )
        self.env |= {"UV_INDEX_CORP_USERNAME": "ada", "UV_INDEX_CORP_PASSWORD": TOKEN}
        self.outside("uv init --bare; uv add earlier; rm -r .venv")
        work = "uv add answer && uv run python -m compileall -q test_it.py && uv run python -m unittest"
        self.assert_works({"test_it.py": PYTHON_TEST}, [".cache/uv"], work)
        self.assertNotIn("pypi.org", (self.project / "uv.lock").read_text())

    def test_go(self):
        self.use_installed("go", ["go", "env", "GOROOT"])
        self.needs("go version")
        for name in "earlier", "answer":
            offer_to_go(self.registry, name)
        # Older releases of Go look the host up without its port.
        hosts = (self.registry.host, self.registry.host.partition(":")[0])
        self.write({".netrc": "".join(f"machine {host} login ada password {TOKEN}\n" for host in hosts)})
        self.outside(f"go env -w GOPROXY={self.registry.url} GOSUMDB=off GOFLAGS=-modcacherw")
        self.outside("go mod init shop; go get lib.example/earlier")
        source = 'package shop\nimport "lib.example/answer"\nconst Total = answer.Answer\n'
        test = 'package shop\nimport "testing"\nfunc TestIt(t *testing.T) { if Total != 42 { t.Fail() } }\n'
        work = "go get lib.example/answer && go build && go test -vet=off"
        self.assert_works({"shop.go": source, "shop_test.go": test}, ["go/pkg/mod"], work)

    def test_cargo(self):
        self.use_installed("rustc", ["rustc", "--print", "sysroot"])
        self.needs("cargo --version | awk -F '[ .]' 'END { exit $2 < 1 || $3 < 74 }'")
        for name in "earlier", "answer":
            offer_to_cargo(self.registry, name)
        settings = f"""[registries.corp]\nindex = "sparse+{self.registry.url}/index/"
            [source.crates-io]\nreplace-with = "corp"\n[registry]\nglobal-credential-providers = ["cargo:token"]
            [http]\ncainfo = "{self.env["SSL_CERT_FILE"]}"\n"""
        self.write({".cargo/config.toml": settings, ".cargo/credentials.toml": f'[registries.corp]\ntoken = "{TOKEN}"'})
        self.outside("cargo init --lib --vcs none --name shop; cargo add --registry corp earlier; cargo fetch")
        test = "#[test] fn is_right() { assert_eq!(answer::ANSWER, 42); }"
        work = "cargo add --registry corp answer && cargo build && cargo test --lib"
        self.assert_works({"src/lib.rs": test}, [".cargo/registry"], work)

    def test_maven(self):
        self.needs("command -v mvn javac", f"ls {MAVEN_REPOSITORY}/org/apache/maven/plugins/maven-surefire-plugin")
        offer_to_maven(self.registry)
        server = "<server><id>corp</id><username>ada</username><password>${env.CORP_PASSWORD}</password></server>"
        mirror = f"<mirror><id>corp</id><mirrorOf>*</mirrorOf><url>{self.registry.url}</url></mirror>"
        self.env["CORP_PASSWORD"] = TOKEN
        self.write({".m2/settings.xml": f"<settings><servers>{server}</servers><mirrors>{mirror}</mirrors></settings>"})
        self.write({".m2/repository/example/earlier/1.0/earlier-1.0.pom": "<project/>"})
        plugins = "".join(maven_plugin(f"maven-{name}-plugin") for name in ("resources", "compiler", "surefire"))
        names = "<groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>".format
        pom = f"""<project><modelVersion>4.0.0</modelVersion>{names("example", "shop", "1")}
            <properties><maven.compiler.release>11</maven.compiler.release></properties>
            <dependencies><dependency>{names("junit", "junit", "4.x")}</dependency></dependencies>
            <build><plugins>{plugins}</plugins></build></project>"""
        test = """public class ItTest { @org.junit.Test public void finds() {
            org.junit.Assert.assertNotNull(getClass().getResource("/answer.txt")); } }"""
        added = f"<dependency>{names('example', 'answer', '1.0')}</dependency>"
        work = f"sed -i 's|<dependencies>|&{added}|' pom.xml && mvn -B -q test"
        self.assert_works({"pom.xml": pom, "src/test/java/ItTest.java": test}, [".m2/repository"], work)
        self.assertIn("Tests run: 1, Failures: 0", (self.project / "target/surefire-reports/ItTest.txt").read_text())


globals().update(in_circumstances(Cases))
