#include "support/session.hpp"

namespace blastwall {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// `rows FILTER [ID]` prints that of each row of the log, and `judge JSON` checks a call in the run `$id`.
constexpr const char* kLogging = R"sh(
rows() { blastwall log --json "${@:2}" | jq -r "[$1] | map(tostring) | join(\" \")"; }
judge() { echo "$1" | blastwall check --run $id; }
printf '%s\n' '[[add_rules]]' 'id = "team.touch"' 'category = "ADMIN"' 'action = "ask"' 'program = "touch"' >../ask.toml
)sh";

class Log : public WalledSession {
 protected:
  std::string logged(const std::string& script) const { return output(kLogging + script); }
};
FOR_BOTH_USERS(Log);

class ShortIds : public Log {};
FOR_BOTH_USERS(ShortIds);

TEST_P(Log, HasEveryCallWithItsFate) {
  EXPECT_EQ(logged(R"sh(id=$(blastwall run start)
    blastwall exec --run $id -- sh -c 'exit 3'; blastwall exec --run $id -c 'crontab -e'
    { judge '{"tool": "Read", "args": {"file_path": "a"}}'; judge junk; } >/dev/null
    blastwall run kill $id; blastwall exec --run $id -c true
    rows '.call // .event, .decision, .exit_code, .summary'; blastwall audit --json | wc -l)sh"),
            "1 allowed 3 sh -c 'exit 3'\n2 blocked null crontab -e\n3 allowed null {\"file_path\":\"a\"}\n"
            "4 blocked null {}\nkill null null killed on request\n5 blocked null true\n3");
}

TEST_P(Log, KeepsNoSecretNoContentAndNoEscape) {
  EXPECT_THAT(logged(R"sh(id=$(blastwall run start); export MY_TOKEN=madeUp0815
    blastwall exec --run $id -c $'echo madeUp0815 --password madeUp4711 \e[2J\xff >/dev/null'
    judge '{"tool": "Edit", "args": {"file_path": "a", "old_string": "madeUpOld", "new_string": "madeUpNew"}}'
    judge "{\"tool\": \"bash\", \"args\": {\"command\": \"echo $(printf %090000d 1)\"}}"
    blastwall log; blastwall log --json; grep -ra madeUp "$BLASTWALL_STATE_DIR/logs"
    find "$BLASTWALL_STATE_DIR/logs" -type f -size +5k -printf 'too large')sh"),
              AllOf(HasSubstr("echo [redacted] --password [redacted] \\x1b[2J\\xff"), HasSubstr("(9 bytes)"),
                    Not(HasSubstr("madeUp")), Not(HasSubstr("\x1b")), Not(HasSubstr("too large"))));
}

TEST_P(Log, AHookedCommandIsOneCallAndARefusedOneNeverStarts) {
  EXPECT_EQ(logged(R"sh(
    admit() { echo "{\"session_id\": \"s\", \"cwd\": \"$PWD\", \"tool_name\": \"Bash\", \"tool_input\": {\"command\": \"$1\"}}" |
      blastwall hook claude | field hookSpecificOutput.updatedInput.command; }
    admit 'exit 4' >/dev/null; bash -c "$(admit 'exit 4')"
    line=$(admit true); blastwall run kill $(rows .run_id | head -1); bash -c "$line"
    rows '.call, .decision, .state, .exit_code' | head -3)sh"),
            "1 allowed decided null\n2 allowed ended 4\n3 blocked decided null");
}

TEST_P(Log, ShowsWhatRunsAndWhatWasInterrupted) {
  EXPECT_EQ(logged(R"sh(for given in "" "--run $(blastwall run start --transaction)"; do
      blastwall exec $given -c 'echo up; sleep 60' >../up & call=$!
      await test -s ../up; blastwall log | grep -c 'Running now.*sleep 60'
      kill -9 $call; wait $call; rm ../up
      is_interrupted() { [ "$(rows .state)" = interrupted ]; }; await is_interrupted; echo $?
    done)sh"),
            "1\n0\n1\n0");
}

TEST_P(Log, FollowingGivesEachRowOnceAndEndsWithTheRun) {
  EXPECT_EQ(logged(R"sh(id=$(blastwall run start); blastwall exec --run $id -c 'exit 1'
    blastwall log --follow --json >../rows & follower=$!
    await test -s ../rows; blastwall exec --run $id -c 'sleep 0.4; exit 2'; blastwall run end $id
    wait $follower; echo $?; field exit_code <../rows)sh"),
            "0\n1\n2");
}

TEST_P(Log, SaysWhatWaitsForAPersonUntilItIsAnswered) {
  EXPECT_EQ(logged(R"sh(id=$(blastwall run start --policy ../ask.toml --transaction)
    blastwall exec --run $id -c 'echo >a'; blastwall exec --run $id -c 'touch b'
    blastwall log | grep -o 'blastwall proposal approve\|blastwall diff'
    blastwall proposal approve $(blastwall log | grep -oP 'approve \K\w+'); blastwall commit $id
    blastwall log | grep -c 'Waits for you *nothing'; blastwall undo $id; blastwall rollback $id
    rows '.event // empty' | xargs)sh"),
            "blastwall proposal approve\nblastwall diff\n1\napproval commit undo rollback");
}

TEST_P(Log, NamesACallThatGotNoAnswerBeforeItsRunEnded) {
  EXPECT_EQ(logged(R"sh(id=$(blastwall run start --policy ../ask.toml); blastwall exec --run $id -c 'touch b'
    blastwall run end $id; blastwall log | grep -c 'Waits for you *call 1 .* got no answer')sh"),
            "1");
}

TEST_P(Log, WithNoIdItIsTheLatestRunOfThisWorkspace) {
  EXPECT_EQ(logged(R"sh(blastwall log; echo $?; mkdir sub
    blastwall exec -c ': first'; blastwall exec -c ': second'; blastwall exec --workspace $OUTSIDE -c ': other'
    cd sub; rows .summary; rows .summary --all | xargs; blastwall log | grep -c '1 earlier run')sh"),
            "1\n: second\n: first : second\n1");
}

TEST_P(Log, OneThatCantBeWrittenChangesNoDecisionAndIsNamed) {
  EXPECT_THAT(
      logged(R"sh(id=$(blastwall run start); rm -r "$BLASTWALL_STATE_DIR/logs"; : >"$BLASTWALL_STATE_DIR/logs"
    blastwall exec --run $id -c 'echo ran' 2>&1; blastwall exec --run $id -c 'crontab -e'; echo $?)sh"),
      AllOf(HasSubstr("ran\nblastwall: this call is missing from the log"), testing::EndsWith("\n126")));
}

TEST_P(Log, ALimitOnTheSizeOfFilesChangesNoDecision) {
  EXPECT_EQ(
      logged(
          R"sh(id=$(blastwall run start); call="{\"tool\": \"bash\", \"args\": {\"command\": \": $(printf %01500d 1)\"}}"
    for blocks in 0 1; do (ulimit -f $blocks; judge "$call") | field decision; done)sh"),
      "allowed\nallowed");
}

TEST_P(Log, APruneTakesItWithItsRun) {
  EXPECT_EQ(logged(R"sh(id=$(blastwall run start); blastwall exec -c true
    blastwall prune --older-than 0s --json | field logs; [ "$(cd "$BLASTWALL_STATE_DIR/logs"; echo *-*-*)" = $id ]; echo $?)sh"),
            "1\n0");
}

TEST_P(ShortIds, ServeForRunsProposalsAndTokens) {
  EXPECT_EQ(logged(R"sh(whole=$(blastwall run start --policy ../ask.toml); id=${whole:0:6}
    p=$(judge '{"tool": "bash", "args": {"command": "touch a"}}' | field proposal)
    blastwall audit --run $id --json | wc -l; blastwall proposal list --run ${id^^} --json | wc -l
    blastwall proposal deny ${p:0:4}; echo $?
    token=$(blastwall token create --run $id --json | field id); blastwall token revoke ${token:0:9}
    blastwall token list --run $id --json | jq ".run_id == \"$whole\" and .revoked_at != null"
    blastwall exec -c true; once=$(rows .run_id); blastwall run show ${once:0:8} --json | field status)sh"),
            "1\n1\n0\ntrue\ncompleted");
}

TEST_P(ShortIds, AnAmbiguousOneNamesItsMatchesAndDoesNothing) {
  EXPECT_EQ(logged(R"sh(for i in {1..17}; do blastwall run start; done >../ids
    start=$(cut -c1 ../ids | sort | uniq -d | head -1)
    blastwall run kill $start 2>../said; echo $?
    grep ^$start ../ids | while read -r id; do grep -c $id ../said; done | uniq
    for odd in % _ "'" ''; do blastwall run kill "$odd" 2>&1 | grep -c 'there is no run'; done | uniq
    blastwall run list --json | field status | uniq)sh"),
            "2\n1\n1\nrunning");
}

}  // namespace
}  // namespace blastwall
