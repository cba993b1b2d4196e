"""Each way to install blastwall, tried by running its main job as the caller and as an ordinary user."""

import functools
import json
import os
import re
import shutil
import tempfile
import unittest
from pathlib import Path

from support import BUILD, TOP, ScratchTest, needs, output_of

VERSION = re.search(r"project\(blastwall VERSION (\S+)", (TOP / "CMakeLists.txt").read_text())[1]
NOBODY = 65534


@functools.cache
def shared_folder():
    folder = Path(tempfile.mkdtemp(dir="/var/tmp")).resolve()
    folder.chmod(0o755)
    unittest.addModuleCleanup(shutil.rmtree, folder)
    return folder


@functools.cache
def prefix():
    output_of("cmake", "--install", BUILD, "--prefix", shared_folder() / "staged")
    return (shared_folder() / "staged").rename(shared_folder() / "moved here")


@functools.cache
def package(kind):
    quickly = os.environ | {"DPKG_DEB_COMPRESSOR_LEVEL": "0"}
    return output_of(TOP / f"packaging/make-{kind}", BUILD, shared_folder(), env=quickly)


class PackageTest(ScratchTest):
    def assert_works(self, program):
        self.write({"diary": "private"}, self.root / "outside")
        self.write({"peek": f"cat {self.root}/outside/diary"})
        self.assertEqual(self.do(program, "exec", "-c", "echo made >file && cat file"), "made")
        self.assertEqual((self.ws / "file").stat().st_uid, self.user or os.getuid())
        self.do(program, "exec", "-c", "crontab -e", status=126)
        self.assertIn("cron.crontab", self.do(program, "audit"))
        self.do(program, "exec", "-c", "sh peek", status=1)
        self.assertEqual(self.do(program, "exec", "--read", self.root / "outside", "-c", "sh peek"), "private")
        # The other runtimes' agent is part of the program, and must have come through stripping whole.
        self.assertTrue((BUILD / "guest/blastwall-guest").read_bytes() in program.read_bytes())


class CMakeInstall(PackageTest):
    def test_the_program_works_with_the_examples_beside_it(self):
        self.assert_works(prefix() / "bin/blastwall")
        for language in ("python", "node", "rust"):
            policy = prefix() / f"share/blastwall/policies/{language}.toml"
            self.do(prefix() / "bin/blastwall", "exec", "--policy", policy, "--", "true")
            self.assertTrue((policy.parent / policy.read_text().split()[1]).is_file(), "its #:schema line")

    def test_a_project_links_the_library_with_only_the_public_headers(self):
        headers = sorted(path.name for path in (TOP / "include/blastwall").iterdir())
        self.assertEqual(sorted(path.name for path in prefix().glob("include/**/*.*")), headers)
        project = re.search(r"```cmake\n(.*?)```", (TOP / "docs/install.md").read_text(), re.S)[1]
        source = "".join(f"#include <blastwall/{header}>\n" for header in headers)
        folder = shared_folder() / "project"
        if not folder.exists():
            example = (TOP / "examples/guarded_loop.cpp").read_text()
            self.write({"CMakeLists.txt": project, "main.cpp": source + example}, folder)
            settings = f"-DCMAKE_PREFIX_PATH={prefix()}", "-DCMAKE_CXX_FLAGS=-H"
            output_of("cmake", "-GNinja", "-Bbuild", *settings, cwd=folder)
            log = output_of("cmake", "--build", "build", "--verbose", cwd=folder)
            self.assertIn(f"{prefix()}/include/blastwall/types.hpp", log)
            self.assertNotRegex(log, rf"nlohmann|/tl/|toml\+\+|openssl/|sqlite3\.h|boost/|{re.escape(str(TOP))}/")
        lines = self.do(folder / "build/agent").splitlines()
        self.assertEqual((lines[1], "killed" in lines[-1]), ("hello from the sandbox", True))


@needs("dpkg-deb", "dpkg-shlibdeps")
class Deb(PackageTest):
    def test_it_installs_into_a_scratch_root_works_and_leaves_nothing(self):
        system = self.root / "system"
        self.write({"status": "", "updates/.keep": "", "info/.keep": ""}, system / "var/lib/dpkg")
        dpkg = "dpkg", f"--root={system}", f"--log={self.root}/log", "--force-depends,not-root"
        output_of(*dpkg, "--install", package("deb"), env=self.env)
        self.assertEqual(output_of(*dpkg, "--verify", env=self.env), "")
        self.assert_works(system / "usr/bin/blastwall")
        for name in ("man/man1/blastwall.1.gz", "zsh/vendor-completions/_blastwall", "doc/blastwall/docs/install.md"):
            self.assertTrue((system / "usr/share" / name).is_file(), name)
        output_of(*dpkg, "--purge", "blastwall", env=self.env)
        self.assertFalse((system / "usr").exists())


@needs("dpkg-deb", "dpkg-shlibdeps")
class DebFields(ScratchTest):
    def field(self, name):
        return output_of("dpkg-deb", "--field", package("deb"), name)

    def test_it_names_every_library_that_is_linked_or_loaded(self):
        self.assertEqual(self.field("Version"), VERSION)
        sources = "".join(path.read_text() for path in TOP.glob("src/**/*.[ch]pp"))
        loaded = set(re.findall(r'SharedLibrary \w+\{"[^"]+", "([^"]+)"\}', sources))
        self.assertIn("libpq5", loaded)
        self.assertEqual(loaded, {name for name in self.field("Recommends").split(", ") if name.startswith("lib")})
        needed = output_of("readelf", "--version-info", BUILD / "blastwall").replace("ABI_DT_RELR", "2.36")
        newest = max(map(int, re.findall(r"GLIBC_2\.(\d+)", needed)))
        self.assertIn(f"libc6 (>= 2.{newest})", self.field("Depends"))
        self.assertIn("Inst blastwall", self.do("apt-get", "install", "--simulate", "--reinstall", package("deb")))

    @needs("lintian")
    def test_lintian_has_no_warning(self):
        self.assertEqual(self.do("lintian", "--fail-on", "error,warning", package("deb")), "")


class Npm(PackageTest):
    def test_it_carries_the_program_for_npx_the_api_and_a_hook(self):
        if self.attempt("sh", "-c", "npm --version").returncode != 0 and self.user:
            self.skipTest("only the caller can run this host's npm")
        self.env |= {"npm_config_offline": "true", "npm_config_update_notifier": "false"}
        self.do("sh", "-c", "echo {} >package.json")
        self.do("npm", "install", "--ignore-scripts", "--no-audit", package("npm"))
        installed = self.ws / "node_modules/blastwall"
        manifest = json.loads((installed / "package.json").read_text())
        self.assertEqual(json.loads((TOP / "typescript/package.json").read_text())["version"], VERSION)
        self.assertEqual((manifest["os"], manifest["cpu"]), (["linux"], [self.do("node", "-p", "process.arch")]))
        self.assertNotIn("dependencies", manifest)
        self.assertIn("Max Brunsfeld", (installed / "NOTICE").read_text())

        self.assert_works(self.ws / "node_modules/.bin/blastwall")
        script = """import { Run } from "blastwall";
            const run = await Run.start();
            console.log((await run.exec("echo by import")).stdout);
            await run.end();"""
        self.assertEqual(self.do("node", "--input-type=module", "-e", script), "by import")

        self.do("npx", "blastwall", "install", "claude")
        hook = json.loads((self.home / ".claude/settings.json").read_text())["hooks"]["PreToolUse"][0]["hooks"][0]
        self.assertIn(f"{installed}/bin/blastwall hook claude", hook["command"])
        self.assertEqual((installed / "bin/blastwall").read_bytes()[:4], b"\x7fELF")
        call = {"tool_name": "Write", "tool_input": {"file_path": f"{installed}/bin/blastwall", "content": ""}}
        event = {"hook_event_name": "PreToolUse", "session_id": "one", "cwd": str(self.ws), **call}
        answer = json.loads(self.do("sh", "-c", hook["command"], input=json.dumps(event)))
        self.assertEqual(answer["hookSpecificOutput"]["permissionDecision"], "ask")


class CMakeInstallForAnOrdinaryUser(CMakeInstall):
    user = NOBODY


class DebForAnOrdinaryUser(Deb):
    user = NOBODY


class NpmForAnOrdinaryUser(Npm):
    user = NOBODY


if __name__ == "__main__":
    os.umask(0o022)
    unittest.main()
