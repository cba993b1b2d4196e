"""The example policies, with the real pip, npm and cargo. A server on the loopback stands in for the registries."""

import functools
import hashlib
import http.server
import io
import json
import tarfile
import threading
import unittest
import zipfile

import tomllib
from support import BLASTWALL, TOP, ScratchTest, needs, output_of


def tarball(top, files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"{top}/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class Policies(ScratchTest):
    def setUp(self):
        super().setUp()
        self.registry = self.root / "registry"
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=self.registry))
        threading.Thread(target=server.serve_forever).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        self.port = server.server_port

    def assert_lets_through(self, language, work, *uploads):
        """Every host is pinned to the stand-in, so nothing leaves this machine."""
        policy = TOP / f"examples/policies/{language}.toml"
        hosts = tomllib.loads(policy.read_text())["allow_hosts"]
        pins = [f"--resolve={host}=127.0.0.1" for host in hosts]
        self.assertNotEqual(
            self.attempt(BLASTWALL, "exec", *pins, "-c", work).returncode, 0, "it works without the policy"
        )
        run = self.do(BLASTWALL, "run", "start", "--policy", policy, *pins)
        self.addCleanup(self.do, BLASTWALL, "run", "end", run)
        self.assertIn("answer 42", self.do(BLASTWALL, "exec", "--run", run, "-c", work))
        self.assertEqual(self.do(BLASTWALL, "audit", "--run", run), "")
        for upload in uploads:
            call = json.dumps({"tool": "bash", "args": {"command": upload}})
            decision = json.loads(self.do(BLASTWALL, "check", "--run", run, input=call, status=1))
            self.assertRegex(decision["rule"], rf"^{language}\.", upload)
            self.assertIn("proposal", decision)

    def test_python(self):
        wheel, name = io.BytesIO(), "answer-1.0-py3-none-any.whl"
        with zipfile.ZipFile(wheel, "w") as archive:
            archive.writestr("answer.py", "ANSWER = 42")
            archive.writestr("answer-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: answer\nVersion: 1.0\n")
            archive.writestr("answer-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            archive.writestr("answer-1.0.dist-info/RECORD", "")
        link = f'<a href="http://files.pythonhosted.org:{self.port}/{name}">{name}</a>'
        self.write({name: wheel.getvalue(), "simple/answer/index.html": link}, self.registry)
        test = "import answer, unittest\nclass It(unittest.TestCase):\n  def test(self): print('answer', answer.ANSWER)"
        self.write({"test_it.py": test})
        index = f"-i http://pypi.org:{self.port}/simple --trusted-host pypi.org --trusted-host files.pythonhosted.org"
        work = f"""test -d .venv || python3 -m venv .venv; . .venv/bin/activate
            pip install --retries 0 --disable-pip-version-check {index} answer && python -m unittest"""
        uploads = "twine upload dist/x.whl", "python -m twine upload dist/*", "uv publish", "poetry publish --build"
        self.assert_lets_through("python", work, *uploads)

    @needs("npm")
    def test_node(self):
        registry = f"http://registry.npmjs.org:{self.port}"
        manifest = {"name": "answer", "version": "1.0.0", "scripts": {"install": "echo module.exports=42 >index.js"}}
        versions = {"1.0.0": manifest | {"dist": {"tarball": f"{registry}/answer.tgz"}}}
        files = {"answer": json.dumps({"name": "answer", "versions": versions, "dist-tags": {"latest": "1.0.0"}})}
        self.write(files | {"answer.tgz": tarball("package", {"package.json": json.dumps(manifest)})}, self.registry)
        self.write(
            {
                "package.json": '{"scripts": {"test": "node --test"}}',
                ".npmrc": f"registry={registry}\nfetch-retries=0\naudit=false\nupdate-notifier=false\n",
                "it.test.js": 'require("node:test")("it", () => console.log("answer " + require("answer")))',
            }
        )
        self.assert_lets_through(
            "node", "npm install answer && npm test", "npm publish", "pnpm publish", "yarn publish"
        )

    @needs("cargo", "rustc", "cc")
    def test_rust(self):
        toolchain = output_of("rustc", "--print", "sysroot")
        self.put_on_path(f"{toolchain}/bin")
        if tuple(map(int, self.do("cargo", "--version").split()[1].split(".")[:2])) < (1, 68):
            self.skipTest("this cargo is too old for a sparse registry")
        manifest = '[package]\nname = "{}"\nversion = "1.0.0"\nedition = "2021"\n'
        build = 'fn main() { println!("cargo:rustc-env=ANSWER=42"); }'
        library = 'pub const ANSWER: &str = env!("ANSWER");'
        crate = tarball(
            "answer-1.0.0", {"Cargo.toml": manifest.format("answer"), "build.rs": build, "src/lib.rs": library}
        )
        entry = {
            "name": "answer",
            "vers": "1.0.0",
            "deps": [],
            "features": {},
            "cksum": hashlib.sha256(crate).hexdigest(),
        }
        config = {"dl": f"http://static.crates.io:{self.port}/crates"}
        files = {
            "config.json": json.dumps(config),
            "an/sw/answer": json.dumps(entry),
            "crates/answer/1.0.0/download": crate,
        }
        self.write(files, self.registry)
        index = f'registry = "sparse+http://index.crates.io:{self.port}/"'
        self.write(
            {
                "Cargo.toml": manifest.format("mine") + '[dependencies]\nanswer = "1"\n',
                ".cargo/config.toml": f'net.retry = 0\n[source.crates-io]\nreplace-with = "near"\n[source.near]\n{index}',
                "src/main.rs": 'fn main() {} #[test] fn it() { println!("answer {}", answer::ANSWER); }',
            }
        )
        # As in any home where cargo has been used.
        self.write({".cargo/registry/CACHEDIR.TAG": ""}, self.home)
        self.assert_lets_through("rust", "cargo test -- --nocapture", "cargo publish")
        self.assertEqual([path.name for path in (self.home / ".cargo/registry").iterdir()], ["CACHEDIR.TAG"])


if __name__ == "__main__":
    unittest.main()
