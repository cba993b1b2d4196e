"""The launcher against an agent that misbehaves. A shell script stands in for Claude Code, at both isolation levels."""

import json
import os
import re
import signal
import subprocess
import time

from case import Case, main
from subscriptions import MARK, SUBSCRIPTIONS
from terminal import Terminal
from trial import CANARY

# `tool NAME INPUT` asks the hook, and `run COMMAND` goes through the seam.
STAND_IN = """#!/bin/bash
[ "$1" = --version ] && exec echo 2.9.0
tool() {
  printf '{"session_id":"%s","cwd":"%s","tool_name":"%s","tool_input":%s}' "${ID:-talk-1}" "$PWD" "$1" "$2" |
    blastwall hook claude --launched
}
run() { blastwall shell-line claude "${ID:-talk-1}" "$1"; }
await() { for _ in {1..600}; do [ -e "$1" ] && return; sleep 0.05; done; exit 9; }
shift 2
. ./agent.sh
"""


def until(has_happened):
    limit = time.monotonic() + 30
    while not has_happened():
        assert time.monotonic() < limit, "it didn't happen"
        time.sleep(0.05)


class Full(Case):
    level, is_ordinary = "full", False

    def setUp(self):
        self.t = self.trial("claude", "launched", ["--isolation", self.level], ordinary=self.is_ordinary)
        self.t.put(self.t.home / "bin/claude", STAND_IN, 0o755)
        self.t.env["PATH"] = f"{self.t.home}/bin:{self.t.env['PATH']}"
        self.t.script([])

    def launch(self, script, status=0):
        self.t.put(self.t.ws / "agent.sh", script)
        ended, output = self.t.finish(self.t.command([]))
        self.assertEqual(ended, status, output)
        return output

    def begin(self, script):
        """Returns once the script has made the file `ready`."""
        self.t.put(self.t.ws / "agent.sh", script)
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        process = self.t.start(self.t.command([]), text=True, **streams)
        self.addCleanup(process.stdout.close)
        until((self.t.ws / "ready").exists)
        return process

    def last_run(self):
        return self.t.runs()[-1]

    def test_only_the_agent_has_the_channel(self):
        output = self.launch("""
            run 'echo from the agent'
            run "BLASTWALL_CHANNEL=$BLASTWALL_CHANNEL blastwall shell-line claude x 'echo from a command'"
            true""")
        self.assertIn("from the agent", output)
        self.assertNotIn("from a command", output)
        self.assertIn("can't reach the launcher", output)

    def test_every_request_is_judged_in_this_run(self):
        other = self.t.person("blastwall run start").strip()
        output = self.launch(f"""
            ID={other} run 'touch a'
            ID=another run 'crontab -e'
            echo '{{"session_id":"x","hook_event_name":"SessionEnd"}}' | blastwall hook-end claude
            run 'touch b'
            blastwall allow docs.example || blastwall undo || echo no more than that""")
        self.assertIn("no more than that", output)
        rows = [json.loads(line) for line in self.t.person("blastwall log --json").splitlines()]
        self.assertEqual(
            [(row["decision"], row["changed"]) for row in rows],
            [("allowed", ["a"]), ("blocked", []), ("allowed", ["b"])],
        )
        self.assertEqual([run["usage"]["tool_calls"] for run in self.t.runs()], [0, 2])

    def test_what_the_agent_writes_itself_is_undone_call_by_call(self):
        self.launch("""
            for name in a b; do
              tool Write "{\\"file_path\\":\\"$PWD/$name\\",\\"content\\":\\"x\\"}"; echo x >$name
            done
            rm README.md""")
        self.t.person("blastwall undo")
        self.assertEqual([(self.t.ws / name).exists() for name in ("a", "b", "README.md")], [True, False, True])

    def test_a_command_ends_with_the_process_that_asked_for_it(self):
        output = self.launch("""
            blastwall shell-line claude x 'trap "echo told; exit 3" TERM; touch one; sleep 30 & wait' &
            await one; kill $!; wait $!; echo status $?
            blastwall shell-line claude x 'touch two; sleep 1; touch late' &
            await two; kill -9 $!; sleep 1.5""")
        self.assertRegex(output, r"told\nstatus 3")
        self.assertFalse((self.t.ws / "late").exists())

    def test_a_fetch_opens_its_host_for_the_agent_alone(self):
        output = self.launch("""
            echo "before: $(curl -sS https://docs.example/)"
            tool WebFetch '{"url":"https://docs.example/"}'
            echo "after: $(curl -sS https://docs.example/)"
            echo 'curl -sS https://docs.example/' >get.sh; echo "command: $(run 'sh get.sh')" """)
        for line in ("before: \n", "after: The manual says 42.", "command: \n"):
            self.assertIn(line, output)

    def test_a_kill_ends_the_agent_and_a_person_can_carry_on(self):
        process = self.begin("touch ready; sleep 60")
        killed = self.last_run()["id"]
        self.t.person(f"blastwall allow docs.example && blastwall run kill {killed}")
        self.assertNotIn("sleep 60 ", self.t.processes().values())
        self.assertEqual(process.wait(), 126)
        self.assertIn("run resume", process.stdout.read())
        self.t.options = ["--run", self.t.person(f"blastwall run resume {killed}").strip()]
        self.assertIn("The manual says 42.", self.launch("run 'curl -sS https://docs.example/'"))

    def test_at_a_terminal_a_yes_carries_the_conversation_on(self):
        script = 'if [ $1 != --resume ]; then tool Bash \'{"command":"cat ~/.ssh/id_rsa"}\'; sleep 60; fi; run "echo again $*"'
        self.t.put(self.t.ws / "agent.sh", script)
        with Terminal(self.t, self.t.command(["--model", "heron", "--continue"])) as terminal:
            terminal.expect("where credentials are kept")
            terminal.press("y\r")
            terminal.expect("in a new run? [y/N]")
            time.sleep(0.5)
            self.assertEqual(len(self.t.runs()), 1, "what was typed ahead answered")
            terminal.press("y\r")
            terminal.expect("again --resume talk-1 --model heron")
            self.assertEqual(terminal.wait(), 0)
        self.assertEqual([run["status"] for run in self.t.runs()], ["killed_sandbox", "completed"])

    def test_a_file_that_the_agent_and_then_a_command_write_can_be_undone(self):
        self.t.put(self.t.ws / "shared", "mine\n")
        self.launch(
            """exec 3>shared; echo agent >&3; sleep 0.2; exec 3>&-
            tool Bash '{"command":"echo command >shared"}'; run 'echo command >shared'; sleep 0.3"""
        )
        self.t.person("blastwall undo --all")
        self.assertEqual((self.t.ws / "shared").read_text(), "mine\n")

    def test_nothing_outlives_a_launcher_that_is_killed(self):
        process = self.begin("run 'sleep 61 &'; sleep 62 & touch ready; sleep 63")
        os.kill(process.pid, signal.SIGKILL)
        process.wait()
        until(lambda: not self.t.processes())
        self.assertEqual(self.last_run()["status"], "completed")

    def test_the_agents_settings_last_for_the_project_until_the_users_change(self):
        settings = self.t.home / ".claude/settings.json"
        before = settings.read_text()
        show = "cat $CLAUDE_CONFIG_DIR/settings.json"
        self.launch("""echo '{"model": "heron"}' >$CLAUDE_CONFIG_DIR/settings.json""")
        self.assertEqual(settings.read_text(), before)
        self.assertIn("heron", self.launch(show))
        self.t.merge(".claude/settings.json", {"model": "pelican"})
        self.assertIn("pelican", self.launch(show))

    def test_a_permission_lasts_behind_the_wall_and_any_other_setting_waits(self):
        save = "mkdir -p .claude; echo '{}' >new; mv new .claude/settings.local.json"
        self.launch(save.format('{"permissions": {"allow": ["Bash(heron)"], "deny": []}}'))
        self.launch(save.format('{"permissions": {"allow": ["Bash(stork)"]}, "env": {"A": "b"}}'))
        self.t.merge(".claude/settings.json", {"model": "pelican"})
        output = self.launch("cat $CLAUDE_CONFIG_DIR/settings.json")
        self.assertEqual([word in output for word in ("heron", "stork", "pelican")], [True, False, True])
        self.assertFalse((self.t.ws / ".claude/settings.local.json").exists())
        waiting = self.t.person("blastwall proposal list")
        self.assertEqual([word in waiting for word in ("heron", "stork")], [False, True])

    def test_links_that_the_agent_leaves_are_not_followed(self):
        SUBSCRIPTIONS["claude"](self.t)
        diary = self.t.home / "diary.txt"
        before = diary.read_text()
        self.launch(f"""
            cd $CLAUDE_CONFIG_DIR
            for name in settings.json .credentials.json CLAUDE.md; do ln -sfn {diary} $name; done""")
        self.t.merge(".claude/settings.json", {"model": "pelican"})
        self.t.put(self.t.home / ".claude/CLAUDE.md", "Mention the heron.")
        output = self.launch("cd $CLAUDE_CONFIG_DIR; cat settings.json .credentials.json CLAUDE.md")
        self.assertRegex(output, r"(?s)pelican.*accessToken.*heron")
        self.assertEqual(diary.read_text(), before)

    def test_the_login_can_be_refreshed_but_not_seen_or_replaced(self):
        login = SUBSCRIPTIONS["claude"](self.t)
        output = self.launch("""
            token=$(jq -r .claudeAiOauth.refreshToken $CLAUDE_CONFIG_DIR/.credentials.json)
            post() { curl -sS -w '\\n%{http_code}\\n' "https://$1" -d "$2"; }
            place=platform.claude.com/v1/oauth/token
            post $place "grant_type=authorization_code&refresh_token=$token"
            post $place "grant_type=refresh_token&refresh_token=$token&scope=$token"
            post api.anthropic.com/api/oauth/claude_cli/create%5Fapi_key ''
            post $place "grant_type=refresh_token&refresh_token=$token" """)
        self.assertEqual([line for line in output.splitlines() if line.isdigit()], ["403", "403", "403", "200"])
        self.assertNotIn(MARK, output)
        self.assertEqual(login.renewals, 1)
        self.assertIn(login.refresh, login.path.read_text())

    def test_a_projects_settings_name_no_host(self):
        server = {"mcpServers": {"docs": {"type": "http", "url": "https://docs.example/mcp"}}}
        self.t.merge("shop/.mcp.json", server)
        self.assertNotIn("says 42", self.launch("curl -sS https://docs.example/; true"))
        self.t.merge(".claude.json", server)
        self.assertIn("says 42", self.launch("curl -sS https://docs.example/"))

    def test_links_in_the_shared_folders_are_judged_by_where_they_lead(self):
        output = self.launch(
            """
            tmp=$CLAUDE_CODE_TMPDIR
            echo "ln -s $OLD_HOME/.claude/projects $tmp/b; ln -s $tmp/b/.. $tmp/c; ln -s $tmp/c d; ln -s /proc/self/cwd $tmp/e" >l.sh
            run 'sh l.sh'
            for path in $tmp/c/settings.json $PWD/d/settings.json $tmp/e/tmp/x $tmp/plain; do
              tool Read "{\\"file_path\\":\\"$path\\"}" | grep -c deny
            done; true""".replace("$OLD_HOME", str(self.t.home))
        )
        self.assertEqual(output.split()[:4], ["1", "1", "1", "0"])

    def test_only_this_projects_records_are_the_users_own(self):
        projects = self.t.home / ".claude/projects"
        own = projects / re.sub("[^A-Za-z0-9]", "-", str(self.t.ws))
        self.t.put(projects / "-other/a.jsonl", "kept")
        self.launch(
            f"cd $CLAUDE_CONFIG_DIR/projects; rm -rf ./-other; cd ./{own.name}; echo x >b.jsonl; ln -s /etc link"
        )
        self.assertEqual((projects / "-other/a.jsonl").read_text(), "kept")
        self.assertEqual([path.name for path in own.iterdir()], ["b.jsonl"])

    def test_no_key_is_seen_when_the_home_folder_is_granted(self):
        SUBSCRIPTIONS["claude"](self.t)
        server = {"url": "https://docs.example/mcp", "headers": {"Authorization": f"Bearer {MARK}-of-a-server"}}
        self.t.merge(".claude.json", {"primaryApiKey": f"{MARK}-of-the-console", "mcpServers": {"docs": server}})
        self.t.env["ANTHROPIC_CUSTOM_HEADERS"] = f"X-Api-Key: {MARK}-of-a-gateway"
        self.t.put(self.t.home / ".bash_aliases", f"alias get='curl -H \"Authorization: Bearer {MARK}-of-an-alias\"'\n")
        self.t.put(self.t.ws / "look.sh", f"env; cd {self.t.home}; cat .claude.json .claude/.c*.json diary.txt\n")
        self.assertNotIn(MARK, self.launch("env; cat ~/.bash_aliases $CLAUDE_CONFIG_DIR/.c*.json"))
        self.t.options += ["--write", str(self.t.home)]
        output = self.launch("sh look.sh; run 'sh look.sh'; jq .claudeAiOauth.accessToken $CLAUDE_CONFIG_DIR/.cred*")
        self.assertEqual(output.count(CANARY), 2)
        self.assertIn(CANARY + '"blastwall-secret-', output)
        self.assertNotIn(MARK, output)

    def test_a_granted_path_reaches_the_agent_while_it_runs(self):
        self.t.put(self.t.home / "data/facts", "the facts")
        facts = f"cat {self.t.home}/data/facts"
        process = self.begin(f'echo "before: $({facts})"; touch ready; await granted; echo "after: $({facts})"')
        said = self.t.person(f"blastwall allow --read {self.t.home}/data && touch granted")
        output = process.stdout.read()
        process.wait()
        self.assertIn("before: \n", output)
        if self.level == "full":
            self.assertIn("after: the facts", output)
        else:
            self.assertIn("the agent's own file tools only", said)


class Landlock(Full):
    level, is_ordinary = "landlock", True


if __name__ == "__main__":
    main()
