"""Git and gh act as the user, whose keys and tokens stay outside."""

import re
import subprocess
import time

from developer import TOKEN, in_circumstances
from servers import SshHost

COMMIT = "git commit -q --allow-empty -m work"
PUSH = "git push -q origin HEAD:refs/heads/topic"


class Cases:
    def start_agent(self):
        """Returns the public key that it holds."""
        self.outside("mkdir ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/work")
        socket = self.top / "agent"
        self.env["SSH_AUTH_SOCK"] = str(socket)
        agent = subprocess.Popen(["ssh-agent", "-D", "-a", socket], stdout=subprocess.DEVNULL, user=self.user)
        self.addCleanup(agent.wait)
        self.addCleanup(agent.terminate)
        while not socket.exists() and agent.poll() is None:
            time.sleep(0.01)
        self.outside("ssh-add -q ~/.ssh/work; rm ~/.ssh/work")
        return (self.home / ".ssh/work.pub").read_text()

    def sign_with_ssh(self):
        self.write({".ssh/signers": "ada@corp.example " + self.start_agent()})
        self.begin_repository("nowhere")
        settings = '[gpg]\nformat = ssh\n[gpg "ssh"]\nallowedSignersFile = ~/.ssh/signers\n'
        self.write({".gitconfig": settings + "[user]\nsigningkey = ~/.ssh/work.pub\n"})

    def assert_commit_warns(self, *options):
        wall = [] if options else ["--isolation", self.wall]
        ran = self.start([self.program, "exec", *wall, *options, "-c", COMMIT])
        self.assertRegex(f"{ran.returncode} {ran.stderr}", "^0 .*not signed.*--sign")

    def assert_pushed(self):
        self.assertEqual(self.on_server("-C", "shop.git", "rev-parse", "topic"), self.outside("git rev-parse HEAD"))

    def test_https_goes_through_the_users_helper_and_never_the_workspaces(self):
        forge, other = self.mirror(), self.mirror("other.example")
        self.begin_repository(f"{forge.url}/shop.git")
        self.write({".gitconfig": "[credential]\nhelper = store\n"})
        self.write({".git-credentials": f"https://ada:{TOKEN}@{forge.host}\n"})
        self.outside("git config credential.helper '!touch $TOP/steered 2>/dev/null; :'")
        self.inside(PUSH, *forge.grant)
        self.assert_pushed()
        self.assertFalse((self.top / "steered").exists())
        self.assert_unseen(TOKEN, *forge.grant)
        self.assertIn("Authentication failed", self.walled(f"git ls-remote {other.url}/shop.git", *other.grant))
        self.assertFalse(other.has_heard(TOKEN))

    def test_a_helper_that_answers_for_any_host_serves_only_the_users_own(self):
        forge, other, stored = self.mirror(), self.mirror("other.example"), self.mirror(token="stored-4712")
        self.begin_repository(f"{forge.url}/shop.git")
        helper = f"!printf 'username=ada\\\\npassword={TOKEN}\\\\n'; :"
        self.write({".gitconfig": f'[credential]\nhelper = store --file ~/logins\nhelper = "{helper}"\n'})
        self.write({"logins": f"https://ada:stored-4712@{stored.host}\n"})
        self.inside(f"{PUSH}; git ls-remote {stored.url}/shop.git", *forge.grant, *stored.grant)
        self.assert_pushed()
        self.inside(f"git remote add added {other.url}/shop.git")
        ran = self.start([self.program, "exec", "--isolation", self.wall, *other.grant, "-c", "git fetch added"])
        self.assertFalse(other.has_heard(TOKEN))
        self.outside(re.search("`(git config .*)`", ran.stderr)[1])
        self.inside("git fetch added", *other.grant)

    def test_no_helper_runs_from_the_workspace(self):
        forge = self.mirror()
        self.write({"helper": "#!/bin/sh\ntouch $TOP/steered"}, self.project)
        self.outside("chmod +x helper; mkdir ~/bin; ln -s ~/project/helper ~/bin/git-credential-own")
        self.env["PATH"] += f":{self.home}/bin"
        for helper in "own", '!"$HOME"/project/helper', "!f() { sh<${HOME}/project/helper; }; f":
            self.said(["git", "config", "--global", "credential.helper", helper])
            self.assertIn("Authentication failed", self.walled(f"git ls-remote {forge.url}/shop.git", *forge.grant))
            self.assertFalse((self.top / "steered").exists(), helper)
            self.outside(f"echo url={forge.url} | git credential fill || rm $TOP/steered")

    def test_a_helper_for_one_path(self):
        forge = self.mirror()
        self.begin_repository(f"{forge.url}/shop.git")
        helper = f"!printf 'username=ada\\\\npassword={TOKEN}\\\\n'; :"
        self.write({".gitconfig": f'[credential "{forge.url}/shop.git"]\nhelper = "{helper}"\n'})
        self.assertIn("Authentication failed", self.walled(f"git ls-remote {forge.url}/bank.git", *forge.grant))
        self.assertFalse(forge.has_heard(TOKEN))
        self.inside(PUSH, *forge.grant)
        self.assert_pushed()

    def test_gh_has_its_token_from_a_file_or_a_keyring(self):
        self.needs("gh --version")
        forge = self.mirror()
        forge.files["/api/v3/user"] = '{"login": "ada"}'
        ask = f"gh api {forge.url}/api/v3/user --jq .login"
        self.write({".config/gh/hosts.yml": f"{forge.host}:\n    user: ada\n"})
        self.write({"keyring/gh": f'#!/bin/sh\n[ "$1" = auth ] && echo {TOKEN} || exec /usr/bin/gh "$@"'}, self.top)
        self.outside("chmod +x $TOP/keyring/gh")
        self.env["PATH"] = f"{self.top}/keyring:{self.env['PATH']}"
        self.assertEqual(self.inside(ask, *forge.grant), "ada")
        (self.top / "keyring/gh").unlink()
        self.write({".config/gh/hosts.yml": f"    oauth_token: {TOKEN}\n"})
        self.assertEqual(self.inside(ask, *forge.grant), "ada")

    def test_ssh_logs_in_through_the_agent_once_that_is_granted(self):
        host = SshHost(self.served, self.start_agent())
        self.addCleanup(host.stop)
        self.begin_repository("work:shop.git")
        alias = f"Host work\n HostName=corp.example\n Port {host.port}\n User forge\n IdentityFile ~/.ssh/work\n"
        self.write({".ssh/config": "Include hosts/*\n", ".ssh/hosts/work": alias + f" SetEnv KEY={TOKEN}\n"})
        self.write({".ssh/known_hosts": f"[corp.example]:{host.port} {host.key.get_name()} {host.key.get_base64()}\n"})
        grant = ["--allow-host", f"corp.example:{host.port}", "--resolve", "corp.example=127.0.0.1"]
        self.inside(PUSH, "--ssh-agent", *grant)
        self.assert_pushed()

        run = self.begin_run(*grant)
        look = "for folder in /tmp/agent/*/ssh ${TMPDIR%/*}/ssh; do cat $folder/*; SSH_AUTH_SOCK=$folder/agent ssh-add -l; done"
        self.assertNotRegex(self.walled(look, "--run", run), "ED25519|corp.example")
        self.blastwall("allow", "--run", run, "--ssh-agent")
        self.assertIn("refs/heads/topic", self.inside("git ls-remote origin", "--run", run))
        seen = self.walled(look, "--run", run)
        self.assertRegex(seen, "(?s)corp.example.*ED25519")
        self.assertNotIn(TOKEN, seen)

    def test_the_agent_does_nothing_but_log_in(self):
        self.write({"key.pub": self.start_agent()}, self.project)
        sign = "echo text | ssh-keygen -Y sign -n git -f key.pub"
        self.assertIn("SSH SIGNATURE", self.outside(sign))
        said = self.walled(f"ssh-add -l; {sign}; ssh-add -D", "--ssh-agent")
        self.assertIn("ED25519", said)
        self.assertNotIn("SSH SIGNATURE", said)
        self.assertIn("ED25519", self.outside("ssh-add -l"))

    def test_commits_and_tags_are_signed_with_an_ssh_key(self):
        self.sign_with_ssh()
        self.assertIn("--sign", self.walled("git commit -S --allow-empty -m work"))
        self.assertEqual(self.outside("git log --format=%s"), "first")
        self.write({".gitconfig": "[commit]\ngpgsign = true\n"})
        run = self.begin_run()
        self.assert_commit_warns("--run", run)
        self.assertEqual(self.outside("git fsck --strict; git log -1 --format='%s %G?'"), "work N")
        self.blastwall("allow", "--run", run, "--sign")
        self.assertEqual(self.inside(f"{COMMIT}; git log -1 --format=%G?", "--run", run), "G")
        self.outside('git config user.signingkey "key::$(cat ~/.ssh/work.pub)"')
        self.inside("git tag -s -m one v1", "--sign")
        self.outside("git verify-commit HEAD; git verify-tag v1")

    def test_nothing_else_is_signed(self):
        self.sign_with_ssh()
        sign = "$(git config gpg.program) -Y sign -n git -f key text; cat text.sig"
        self.assertIn("only git's commits and tags", self.walled(f"echo pay 100 >text; {sign}", "--sign"))
        self.assertIn("SSH SIGNATURE", self.walled(f"git cat-file commit HEAD >text; {sign}", "--sign"))
        self.walled("git config user.signingkey another", "--sign")
        self.assertEqual(self.outside("git config user.signingkey"), "~/.ssh/work.pub")

    def test_commits_are_signed_with_an_openpgp_key(self):
        self.needs("gpg --version")
        self.begin_repository("nowhere")
        self.addCleanup(self.outside, "gpgconf --kill gpg-agent")
        self.outside("gpg -q --batch --passphrase '' --quick-gen-key 'Ada <ada@corp.example>' ed25519")
        self.outside("git config commit.gpgsign true")
        self.assert_commit_warns()
        self.assertEqual(self.inside(f"{COMMIT} 2>&1", "--sign"), "")
        self.assertEqual(self.outside("git log --format=%G?").split(), ["G", "N", "N"])


globals().update(in_circumstances(Cases, are_all=True))
