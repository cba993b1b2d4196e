#include <filesystem>

#include "support/session.hpp"

namespace blastwall {
namespace {

using testing::AllOf;
using testing::HasSubstr;

const std::string kCalls = R"sh(
shell() { jq -nc --arg command "$1" '{tool: "bash", args: {$command}}'; }
ls_call=$(shell ls); cron_call=$(shell 'crontab -e'); key_call=$(shell 'cat ~/.ssh/id_rsa')
)sh";

class Check : public Session {};

TEST_P(Check, AnswersEachLineAndEchoesItsId) {
  const Ran ran = run(R"sh(printf '%s\n' '{"id":7,"tool":"bash","args":{"command":"ls"},"extra":1}' \
    '{"id":"b","tool":"bash","args":{"command":"crontab -e"}}' | blastwall check >answers; echo $?
    jq -c '[.id, .decision, .enforced, .phase, .violation_type, .category, .killrun_triggered]' answers; ls ../state)sh");
  EXPECT_EQ(ran.out,
            "1\n[7,\"allowed\",false,null,null,null,false]\n[\"b\",\"blocked\",true,\"C\",\"tripwire\","
            "\"CRON\",false]\n");
}

TEST_P(Check, ManyLinesKeepTheirOrderAndTheirOwnAnswers) {
  EXPECT_EQ(
      output(
          R"sh(jq -nc 'range(3000) | {id: ., tool: "python", args: {code: "import os; os.system(\"\(["ls", "crontab -r"][. % 2])\")"}}' >calls
    echo >>calls; blastwall check calls | jq -s 'map([.id, .enforced]) == [range(3000) | [., . % 2 == 1]]')sh"),
      "true");
}

TEST_P(Check, AnswersBeforeTheInputEnds) {
  EXPECT_EQ(output(kCalls + "coproc blastwall check; echo \"$ls_call\" >&${COPROC[1]}; read -r answer "
                            "<&${COPROC[0]}; field decision <<<$answer"),
            "allowed");
}

TEST_P(Check, DeniesBadLinesWithTheirCauseAndGoesOn) {
  const Ran ran = run(
      kCalls + R"sh({ echo '{"tool":'; echo '{"tool":"a","tool":"b"}'; printf '{"tool":"a"}\0x\n'; echo '[]'
    echo '{"args":{}}'; echo '{"tool":"a","args":"x"}'; echo '{"tool":"a","cost_usd":-1}'
    head -c 17M /dev/zero | tr '\0' x; echo; shell 'echo "open'; echo "$ls_call"; } | blastwall check >answers
    echo $?; field decision <answers | uniq -c | xargs; field detail <answers)sh");
  EXPECT_THAT(ran.out, testing::StartsWith("2\n9 blocked 1 allowed\n"));
  for (const char* cause : {"not valid JSON", "duplicate key", "NUL", "not a JSON object", "\"tool\"",
                            "\"args\"", "\"cost_usd\"", "16 MiB (line 8)"}) {
    EXPECT_THAT(ran.out, HasSubstr(cause));
  }
}

TEST_P(Check, ReadsFilesAsPeopleSaveThem) {
  EXPECT_EQ(
      output(kCalls + R"sh(printf '\xef\xbb\xbf%s\r\n\r\n  \n%s' "$(shell 'echo é 😀')" "$cron_call" >utf-8
    for e in utf-16le utf-16be; do iconv -f utf-8 -t $e utf-8 >$e; done
    for f in utf-*; do blastwall check $f | field decision | xargs; done | uniq -c | xargs)sh"),
      "3 allowed blocked");
}

TEST_P(Check, RewritesARestrictedPathIntoAUsableScratchFolder) {
  EXPECT_EQ(output(R"sh(id=$(blastwall run start --tier autonomous)
    path=$(echo '{"tool":"write_file","args":{"path":"/srv/a.csv"}}' | blastwall check --run $id | field rewrite.path)
    [[ $path == /tmp/agent/$id/*a.csv ]] && stat -c %a /tmp/agent/$id; blastwall run end $id; [ ! -e /tmp/agent/$id ])sh"),
            "700");
}

TEST_P(Check, TheCallCapIsExactAcrossProcesses) {
  EXPECT_EQ(
      output(kCalls +
             "id=$(blastwall run start --max-tool-calls 37); yes \"$ls_call\" | head -10 >calls\n"
             "for i in {1..6}; do blastwall check --run $id calls >out$i & done; wait\n"
             "cat out* | field decision | sort | uniq -c | xargs; blastwall audit --run $id --json | wc -l"),
      "37 allowed 23 blocked\n23");
}

TEST_P(Check, CapsAreCheckedBeforeTheyAreCounted) {
  EXPECT_EQ(output(kCalls + R"sh(id=$(blastwall run start --max-cost-usd 0.3 --max-bytes-written 5)
    { for cost in 0.1 0.3 0.2; do echo "{\"tool\":\"llm\",\"cost_usd\":$cost}"; done; echo "$cron_call"
      for text in abc abc ab; do echo "{\"tool\":\"write_file\",\"args\":{\"path\":\"f\",\"content\":\"$text\"}}"; done
    } | blastwall check --run $id | field decision | xargs; blastwall run show $id --json | jq -c .usage)sh"),
            "allowed blocked allowed blocked allowed blocked allowed\n"
            R"({"bytes_written":5,"cost_usd":0.3,"exec_seconds":0,"tool_calls":4})");
}

TEST_P(Check, AKillIsFinal) {
  EXPECT_EQ(output(kCalls +
                   "id=$(blastwall run start); ask() { blastwall check --run $id <<<$1 | field rule; }\n"
                   "ask \"$key_call\" >/dev/null; ask \"$ls_call\"; blastwall run end $id; blastwall run "
                   "list >/dev/null\n"
                   "BLASTWALL_ENABLED=false ask \"$ls_call\"; blastwall run show $id --json | field status"),
            "run.killed\nrun.killed\nkilled_sandbox");
}

TEST_P(Check, ShadowModeAuditsAndStopsNothing) {
  EXPECT_EQ(
      output(kCalls +
             "id=$(blastwall run start --shadow --max-tool-calls 1)\n"
             "printf '%s\\n' \"$key_call\" \"$ls_call\" | blastwall check --run $id >/dev/null; echo $?\n"
             "blastwall audit --json | jq -c '[.violation_type, .enforced, .killrun_triggered]'\n"
             "blastwall run show $id --json | jq -c '[.status, .usage.tool_calls]'"),
      "0\n[\"tripwire\",false,false]\n[\"cap_exceeded\",false,false]\n[\"running\",2]");
}

TEST_P(Check, EachKillSwitchLiftsItsOwnCheck) {
  EXPECT_EQ(output(kCalls + R"sh(try() { blastwall check "${@:3}" <<<$2 | field decision
      for name in $1 ENABLED; do env ATOM_SANDBOX_$name=false blastwall check "${@:3}" <<<$2 | field decision; done; }
    { try TRIPWIRES_ENABLED "$cron_call"; try WHITELIST_ENABLED '{"tool":"browser_click"}' --tier student
      try FS_ENABLED '{"tool":"read_file","args":{"path":"/sys/x"}}'; try CAPS_ENABLED "$ls_call" --max-tool-calls 0
    } | xargs -n3 | uniq -c | xargs)sh"),
            "4 blocked allowed allowed");
}

TEST_P(Check, SettingsAreFrozenIntoTheRun) {
  const Ran ran =
      run(kCalls +
          "id=$(blastwall run start)\n"
          "BLASTWALL_TRIPWIRES_ENABLED=false blastwall check --run $id <<<$cron_call | field decision\n"
          "blastwall check --run $id --shadow <<<$cron_call");
  EXPECT_EQ(ran.out, "blocked\n");
  EXPECT_EQ(ran.status, 2);
  EXPECT_THAT(ran.err, HasSubstr("--shadow can't be combined with --run"));
}

TEST_P(Check, ADenialStandsWhenItsRowCannotBeWritten) {
  const Ran ran = run(
      kCalls +
      "id=$(blastwall run start); echo damaged >../state/blastwall.db\n"
      "printf '%s\\n' \"$key_call\" \"$ls_call\" | blastwall check --run $id | jq -r '.decision, .error'\n"
      "BLASTWALL_STATE_DIR=/dev/null/x blastwall exec -c 'crontab -e'; echo $?\n"
      "BLASTWALL_STATE_DIR=/dev/null/x blastwall exec -c 'touch ran'; echo $?; ls");
  EXPECT_THAT(ran.out, testing::MatchesRegex("(blocked\nno audit row was written[^\n]*\n){2}126\n125\n"));
}

TEST_P(Check, NoSecretIsStored) {
  EXPECT_EQ(output(R"sh(id=$(blastwall run start); export SHOP_TOKEN=made-up-3
    echo '{"tool":"bash","args":{"command":"curl https://u:made-up-1@made-up-2.made-up-3.example/","api_key":"made-up-2"}}' |
      blastwall check --run $id | field decision; blastwall audit | grep -c redacted; ! grep -r made-up ../state)sh"),
            "blocked\n1");
}

TEST_P(Check, ASecretCantRenameARowsFields) {
  EXPECT_EQ(output(R"sh(id=$(blastwall run start)
    blastwall check --run $id <<<'{"tool":"bash","args":{"command":"crontab -e","password":"other_findings"}}' >/dev/null
    blastwall audit --json | jq '.metadata_json | has("other_findings")')sh"),
            "true");
}

TEST_P(Check, ListingsShowControlCharactersAsText) {
  EXPECT_EQ(
      output(
          R"sh(id=$(blastwall run start --tier student --tenant $'\e[2J'); blastwall check --run $id <<<'{"tool":"\u001b[2J"}' >/dev/null
    { blastwall audit; blastwall run show $id; blastwall policy show --run $id; } >shown; grep -c $'\e' shown; grep -qF '\x1b[2J' shown)sh"),
      "0");
}

TEST_P(Check, MisuseIsExplained) {
  const auto expect = [&](const std::string& words, int status, const std::string& message) {
    const Ran ran = run("blastwall " + words);
    EXPECT_EQ(ran.status, status) << words;
    EXPECT_THAT(ran.err, HasSubstr(message));
  };
  expect("exce", 2, "did you mean exec?");
  expect("run", 2, "run start");
  expect("exec", 125, "-c 'SHELL'");
  expect("exec ls", 125, "put -- before a program");
  expect("exec --run '' -- true", 125, "empty");
  expect("exec --max-memory lots -- true", 125, "--max-memory: can't read \"lots\"");
  expect("exec --runtime dokker -- true", 125, "one of native, docker");
  expect("check missing", 2, "missing: No such file");
  expect("run show ../x", 2, "there is no run");
  expect("audit --run 00000000-0000-4000-8000-000000000000", 2, "there is no run");
  expect("trust", 2, "blastwall.toml");
}

TEST_P(Check, EveryCommandHasHelp) {
  EXPECT_EQ(
      output("blastwall --help | sed -n 's/^  \\([a-z]* \\?[a-z]*\\)  .*/\\1/p' | while read -r command; do\n"
             "blastwall $command --help | grep -c \"^Usage: blastwall $command\"; done | sort -u"),
      "1");
}

TEST_P(Check, HelpPutsTheEverydayFirst) {
  EXPECT_EQ(output("blastwall --help | grep -oE '^  (serve|undo|claude|exec) ' | xargs"),
            "claude undo exec serve");
  EXPECT_EQ(output("blastwall claude --help | grep -oE '^  --(tier|read|allow-host) ' | xargs"),
            "--allow-host --read --tier");
  EXPECT_EQ(output("blastwall allow --help | grep -m1 -oE '^  -[-a-z]+' | xargs"), "--save");
}

FOR_BOTH_USERS(Check);

class Exec : public WalledSession {};

TEST_P(Exec, TellsADenialFromAProgramsOwnStatusOnADescriptorThatTheProgramLacks) {
  const Ran ran = run(R"sh(for command in 'exit 126' 'crontab -e' '{ echo {} >&3; } 2>/dev/null'; do
      blastwall exec --result-fd 3 -c "$command" 3>&1 | jq -c '[.outcome, .exit_code, .decision.rule]'
    done)sh");
  EXPECT_EQ(ran.out, "[\"exited\",126,null]\n[\"denied\",126,\"cron.crontab\"]\n[\"exited\",1,null]\n");
  EXPECT_EQ(ran.err, "");
  EXPECT_THAT(run("blastwall exec --result-fd 9 -c 'touch ran'; ls").err, HasSubstr("open for writing"));
  EXPECT_THAT(run("blastwall exec --run $(blastwall run start) --result-fd 3 -c true 3>&-").err,
              HasSubstr("open for writing"));
  EXPECT_EQ(output("ls"), "");
}

TEST_P(Exec, ReadingAKeyIsRefusedKillsTheRunAndIsAudited) {
  const Ran ran =
      run("blastwall exec --tenant acme -c 'touch ran; cat ~/.ssh/id_rsa'; echo $?; ls\n"
          "blastwall run list --json | field status\n"
          "blastwall audit --json | jq -c '[.phase, .decision, .enforced, .killrun_triggered, .tenant_id]'");
  EXPECT_EQ(ran.out, "126\nkilled_sandbox\n[\"C\",\"blocked\",true,true,\"acme\"]\n");
  EXPECT_THAT(ran.err,
              AllOf(HasSubstr(".ssh/id_rsa"), HasSubstr("rule: credential."), Not(HasSubstr("--read"))));
}

TEST_P(Exec, AKillHasEndedLiveProcessesWhenItReturns) {
  for (const std::string kill : {"exec --run $id -c 'cat ~/.ssh/id_rsa'", "run kill $id", "run end $id"}) {
    EXPECT_EQ(output("rm -f started; id=$(blastwall run start)\n"
                     "blastwall exec --run $id -c 'exec 5>lock; flock 5; touch started; sleep 30' & job=$!\n"
                     "await test -e started; blastwall " +
                     kill + "; flock -n lock echo free; wait $job; echo $?"),
              "free\n126");
  }
}

TEST_P(Exec, AnAllowedCallNeverOpensTheDatabase) {
  EXPECT_EQ(output("id=$(blastwall run start); rm ../state/*.db; blastwall exec --run $id -- true; blastwall "
                   "exec --run $id -- false; ls ../state"),
            "caches-1\nguard-1\nlive\nlogs\nruns");
}

TEST_P(Exec, TheWallStaysUpInShadowMode) {
  const Ran ran =
      run("mkdir ~/.ssh; echo key >~/.ssh/id_rsa; blastwall exec --shadow -c 'cat ~/.ssh/id_rsa; echo ran'");
  EXPECT_EQ(ran.out, "ran\n");
  EXPECT_THAT(ran.err, HasSubstr("would have denied"));
}

TEST_P(Exec, ARunsScratchFolderIsItsOwn) {
  EXPECT_EQ(output("a=$(blastwall run start); b=$(blastwall run start); blastwall exec --run $a -c \"echo "
                   "kept >/tmp/agent/$a/f\"\n"
                   "for id in $a $b; do unseen \"cat /tmp/agent/$a/f || echo hidden\" --run $id; done"),
            "kept\nhidden");
}

TEST_P(Exec, DoctorNamesWhatIsMissingAndTheRemedy) {
  EXPECT_THAT(output("blastwall doctor"), testing::ContainsRegex("ok +trial command"));
  const Ran nested =
      run("cp $(which blastwall) .; blastwall exec -- env BLASTWALL_ISOLATION=full ./blastwall doctor");
  EXPECT_EQ(nested.status, 1);
  EXPECT_THAT(nested.out, testing::ContainsRegex("missing +isolation[^\n]*\n +remedy: "));
}

TEST_P(Exec, TheExampleOfTheApiWorks) {
  std::filesystem::copy_file(BLASTWALL_EXAMPLE, scratch.path("program/bin/example"));
  EXPECT_THAT(
      output("example"),
      testing::MatchesRegex("write_file: .*\nhello from the sandbox\ncat .*\necho too late: .*killed.*"));
}

FOR_BOTH_USERS(Exec);

}  // namespace
}  // namespace blastwall
