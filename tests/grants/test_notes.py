"""What a failed call is told about the wall."""

import socket
import unittest

from granting import GrantTest

KEY = "-----BEGIN OPENSSH PRIVATE KEY-----\nmade up\n"


class Notes(GrantTest):
    def notes(self, command, *options, **env):
        lines = self.fails("exec", *options, "-c", command, **env).splitlines()
        return "\n".join(line for line in lines if line.startswith(("blastwall:", "  hint:")))

    def test_a_hidden_path_is_named_with_the_command_for_the_situation(self):
        spec = self.write(self.outside / "the spec.md", "text")
        self.assertIn(f"`blastwall allow --save --read '{spec}'`", self.notes(f"cat '{spec}'"))
        run = self.start()
        self.assertIn(f"`blastwall allow --run {run} --read '{spec}'`", self.notes(f"cat '{spec}'", "--run", run))
        (self.ws / "link").symlink_to(spec)
        self.assertIn(f"--read '{spec}'", self.notes("cat link"))
        tool = self.write(self.outside / "tool", "#!/bin/sh\n")
        tool.chmod(0o755)
        for command in (str(tool), f"python3 -c 'open(\"{tool}\")'"):
            self.assertIn(f"--read {tool}`", self.notes(command))

    def test_files_that_the_call_did_not_name_stay_unknown(self):
        other = self.write(self.outside / "unnamed.md", "text")
        (self.outside / "link").symlink_to(other)
        self.write(self.ws / "look.sh", f"cat {other}")
        self.assertIn(f"--read {self.outside}`", self.notes(f"cat {self.outside}/*.md"))
        for command in (f"cat {self.outside}/*.md", f"cat {self.outside}/link", "sh look.sh"):
            self.assertNotIn("unnamed", self.notes(command))

    def test_nobody_is_advised_to_grant_a_key_or_a_login(self):
        paths = [self.outside / "deploy", self.outside / ".env", self.home / ".ssh/id_rsa", self.home / ".npmrc"]
        for path in paths:
            self.write(path, KEY)
            said = self.notes(f"cat {path} missing")
            self.assertIn(str(path), said)
            self.assertNotIn("--read", said)
        conf = self.write(self.home / ".config/pip/pip.conf", "[global]\nindex-url = https://a:made-up@corp.example")
        self.assertNotIn("--read", self.notes(f"cat {conf} missing"))
        self.git("init")
        self.git("remote", "add", "origin", "ssh://git@localhost:1/shop.git")
        self.assertIn("--ssh-agent", self.notes("git fetch"))
        self.assertNotIn("--ssh-agent", self.notes("git log"))

    def test_an_allowed_host_that_cannot_be_reached_is_named_with_the_cause(self):
        with socket.socket() as deaf:
            deaf.bind(("127.0.0.1", 0))
            for port, is_noted in ((self.site(), False), (deaf.getsockname()[1], True)):
                options = ("--allow-host", f"shop.test:{port}", "--resolve", "shop.test=127.0.0.1")
                for given in (options, ("--run", self.start(*options))):
                    said = self.notes(f"curl -sf http://shop.test:{port}/ >/dev/null; false", *given)
                    self.assertEqual(f"shop.test:{port} can't be reached: " in said, is_noted, said)

    def test_the_grant_for_a_path_that_is_missing_can_be_given(self):
        self.assertIn(f"--write {self.outside}`", self.notes(f"touch {self.outside}/new/deep/file"))
        self.assertNotIn("--write", self.notes("touch /usr/missing"))
        self.assertIn("make it, and then allow it with `--write /missing`", self.notes("touch /missing"))

    def test_the_cap_on_processes_is_named_when_a_fork_fails(self):
        cap = ("--max-processes", "8")
        for options in (cap, ("--run", self.start(*cap))):
            self.assertEqual(self.notes("sleep 0 & wait; false", *options), "")
            said = self.notes("sh -c 'for n in 1 2 3 4 5 6 7 8 9 10 11 12; do sleep 2 & done; wait'", *options)
            self.assertIn("--max-processes N`", said)

    def test_git_that_is_asked_to_sign_is_told_of_the_option_once(self):
        self.git("init")
        self.write(self.home / ".gitconfig", "[user]\nname = A\nemail = a@example.com\n")
        self.git("commit", "--allow-empty", "-m", "first")
        for command in ("commit --allow-empty -Sa@example.com -m x", "tag -s v1 -m x"):
            self.assertIn("--sign`", self.notes(f"git {command}"))
        for command in ("commit -s -m -Something", "log -Sx nothing"):
            self.assertNotIn("--sign", self.notes(f"git {command}"))
        self.git("config", "user.signingkey", "made-up")
        self.assertEqual(self.notes("git commit --allow-empty -S -m x").count("can allow"), 1)

    def test_git_has_the_name_that_a_remote_or_a_branch_selects(self):
        conditions = {"corp": "hasconfig:remote.*.url:git@corp.test:*/**", "release": "onbranch:release/"}
        text = "[user]\nemail = own@example.com\n"
        for name, condition in conditions.items():
            self.write(self.home / name, f"[user]\nemail = {name}@example.com\n")
            text += f'[includeIf "{condition}"]\npath = {name}\n'
        self.write(self.home / ".gitconfig", text)
        steps = {"own": "init", "corp": "remote add origin git@corp.test:a/b/c.git", "release": "switch -c release/1"}
        for name, step in steps.items():
            self.git(*step.split())
            self.assertEqual(self.do("exec", "-c", "git config user.email").strip(), f"{name}@example.com")

    def test_a_dropped_variable_is_named_and_a_token_goes_by_secret(self):
        self.write(self.ws / "app.py", 'import os\nos.environ["SHOP_MODE"]\nos.environ["SHOP_TOKEN"]\n')
        env = {"SHOP_MODE": "dev", "SHOP_TOKEN": "made-up-4711", "UNRELATED": "1"}
        self.assertIn("--env SHOP_MODE`", self.notes('echo "${SHOP_MODE:?}"', **env))
        self.assertIn("--env SHOP_MODE`", self.notes("python3 app.py", **env))
        for command in ("python3 app.py", "echo $SHOP_TOKEN"):
            said = self.notes(command, **env)
            self.assertIn("--secret SHOP_TOKEN=HOST", said)
            self.assertNotRegex(said, "--env SHOP_TOKEN|made-up|UNRELATED")

    def test_a_write_that_a_read_only_folder_refused(self):
        self.write(self.outside / "data", "text")
        self.write(self.ws / "change.sh", f"touch {self.outside}/new")
        for options in (["--read", self.outside], ["--run", self.start("--read", self.outside)]):
            self.assertIn(f"--write {self.outside}`", self.notes("sh change.sh", *options))
            self.assertEqual(self.notes(f"grep nothing {self.outside}/data", *options), "")
            self.assertEqual(self.do("exec", *options, "-c", "sh change.sh 2>/dev/null; true"), "")

    def test_a_toolchain_is_named_only_for_an_installation_and_with_no_grant(self):
        self.write(self.outside / "bin/tool", '#!/bin/sh\ntouch "$0.cache"').chmod(0o755)
        path = f"{self.outside}/bin:{self.env['PATH']}"
        self.assertEqual(self.notes("tool test", PATH=path), "")
        self.assertRegex(self.notes("tool install", PATH=path), "read-only .*/bin. Install into the workspace")

    def test_an_ordinary_failure_gets_no_note(self):
        self.write(self.outside / "spec.md", "text")
        self.write(self.ws / "test_shop.py", 'SHOP_MODE = "test"\nassert SHOP_MODE == "dev"\n')
        self.write(self.ws / "own.sh", "SHOP_MODE=test\necho $SHOP_MODE $HOME $TMPDIR; false")
        for command in [
            "python3 test_shop.py",
            "sh own.sh",
            f"grep {self.outside}/spec.md own.sh",
            "cat missing ../missing /usr/missing /tmp/missing",
            "cd / && ls /tmp ~ .. && cat /etc/os-release /dev/null /proc/cpuinfo && /bin/false",
            'echo "$PATH $NOT_SET_ANYWHERE"; false',
        ]:
            self.assertEqual(self.notes(command, SHOP_MODE="dev", TMPDIR="/tmp"), "", command)


class Landlock(Notes):
    isolation = "landlock"

    def test_a_write_to_the_hosts_tmp_is_led_to_the_sandboxs_own(self):
        self.assertIn("Use $TMPDIR", self.notes(f"echo x >/tmp/{self.ws.parent.name}-note"))
        self.assertEqual("", self.notes('echo x >"$TMPDIR/note"; false'))


if __name__ == "__main__":
    unittest.main()
