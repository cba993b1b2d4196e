#include "support/session.hpp"

namespace blastwall {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// A run, `$id`, in which `touch` needs approval. `judged FIELD COMMAND [COST]` checks one command in it.
constexpr const char* kAsking = R"sh(
printf '%s\n' '[[add_rules]]' 'id = "team.touch"' 'category = "ADMIN"' 'action = "ask"' 'program = "touch"' >../p.toml
id=$(blastwall run start --policy ../p.toml --max-cost-usd 1)
judged() {
  jq -nc --arg c "$2" '{tool: "bash", args: {command: $c}, cost_usd: '"${3:-0}}" | blastwall check --run $id | field "$1"
}
states() { blastwall proposal list --all --json | field status | xargs; }
)sh";

template <class Base>
class Asking : public Base {
 protected:
  std::string asking(const std::string& script) const { return this->output(kAsking + script); }
};

using Proposals = Asking<Session>;
using WalledProposals = Asking<WalledSession>;

TEST_P(Proposals, ARepeatWaitsUnderTheSameIdAndIsNotCounted) {
  EXPECT_EQ(
      asking(R"sh(for i in {1..6}; do judged proposal 'touch a' & done | sort -u >ids; wc -l <ids; states
    blastwall audit --json | field metadata_json.proposal | sort -u | cmp - ids
    blastwall run show $id --json | field usage.tool_calls)sh"),
      "1\npending\n0");
}

TEST_P(Proposals, AnApprovalIsGoodOnceAmongManyCallers) {
  EXPECT_EQ(asking(R"sh(p=$(judged proposal 'touch a'); blastwall proposal approve $p
    for i in {1..8}; do judged decision 'touch a' & done | sort | uniq -c | xargs
    blastwall proposal approve $p; echo $?; states; blastwall run show $id --json | field usage.tool_calls)sh"),
            "1 allowed 7 restricted\n1\nused pending\n1");
}

TEST_P(Proposals, AnApprovalIsForThoseArgumentsInThatRun) {
  EXPECT_EQ(
      asking(
          R"sh(call() { echo "{\"tool\": \"$1\", \"args\": $2}" | blastwall check --run ${3:-$id} | field ${f:-decision}; }
    args='{"command": "touch a", "cwd": ".", "password": "made-up-1"}'
    blastwall proposal approve $(f=proposal call bash "$args")
    { call bash "${args/touch a/touch b}"; call bash "${args/up-1/up-2}"; call bash "${args/./sub}"; call shell "$args"
      call bash "$args" $(blastwall run start --policy ../p.toml); } | uniq -c | xargs
    call bash '{"password":"made-up-1","cwd":".","command":"touch a"}')sh"),
      "5 restricted\nallowed");
}

TEST_P(Proposals, ACapDoesNotBurnAnApproval) {
  EXPECT_EQ(asking(R"sh(blastwall proposal approve $(judged proposal 'touch a')
    judged rule 'touch a' 2; states; judged decision 'touch a')sh"),
            "cap.cost_usd\napproved\nallowed");
}

TEST_P(Proposals, NoneIsMadeOrUsedForWhatElseIsDenied) {
  EXPECT_EQ(asking(R"sh(judged proposal 'touch a; crontab b'; judged violation_type "touch $OUTSIDE/a"
    for i in {1..16}; do printf '%s\n' '[[add_rules]]' "id = 'team.n$i'" 'category = "ADMIN"' 'action = "ask"' 'program = "touch"'; done >../many.toml
    id=$(blastwall run start --policy ../many.toml) judged proposal "touch $OUTSIDE/a"
    blastwall proposal approve $(judged proposal 'touch later'); ln -s "$OUTSIDE/a" later; judged rule 'touch later' | cut -d. -f1; states)sh"),
            "null\nfs_path\nnull\npath\napproved");
}

TEST_P(Proposals, ADenialBlocksThatCallAndIsFinal) {
  EXPECT_EQ(
      asking(R"sh(p=$(judged proposal 'touch a'); blastwall proposal approve $p; blastwall proposal deny $p
    blastwall proposal approve $p; echo $?; judged 'decision, .rule, .killrun_triggered' 'touch a' | xargs
    blastwall proposal list; judged decision 'touch b')sh"),
      "1\nblocked proposal.denied false\nrestricted");
}

TEST_P(Proposals, ExpireWithTimeAndWithTheirRun) {
  EXPECT_EQ(
      asking(R"sh(blastwall proposal approve $(judged proposal 'touch a'); p=$(judged proposal 'touch b')
    python3 -c 'import sqlite3, sys
with sqlite3.connect(sys.argv[1]) as db: db.execute("UPDATE proposals SET expires_at = created_at")' $BLASTWALL_STATE_DIR/blastwall.db
    blastwall proposal approve $p; echo $?; p=$(judged proposal 'touch a'); states
    blastwall run end $id; blastwall proposal approve $p; echo $?; states)sh"),
      "1\nexpired expired pending\n1\nexpired expired expired");
}

TEST_P(Proposals, AreBoundedInNumber) {
  EXPECT_EQ(
      asking(R"sh(for i in {1..102}; do echo '{"tool": "bash", "args": {"command": "touch '$i'"}}'; done |
    blastwall check --run $id | jq -r '"\(.enforced) \(.proposal != null) \(.error != null)"' | uniq -c | xargs)sh"),
      "100 true true false 2 true false true");
}

TEST_P(Proposals, TheListShowsTheWholeCallAsText) {
  EXPECT_THAT(
      asking(R"sh(judged decision "touch a # "$'\e[2J\r'"$(printf %9000s)"$'\nlast --token=made-up' >/dev/null
    blastwall proposal list --run $id; blastwall proposal list --run $(blastwall run start) | wc -c)sh"),
      AllOf(HasSubstr("team.touch"), HasSubstr("| last --token=[redacted]\n"), Not(HasSubstr("\x1b")),
            Not(HasSubstr("\r")), testing::EndsWith("\n0")));
}

TEST_P(Proposals, AnUnknownIdIsAnError) {
  const Ran ran = run(std::string{kAsking} +
                      R"sh(blastwall proposal approve "' OR 1 --"; echo $?; blastwall proposal deny; echo $?
    blastwall proposal list --run none; echo $?)sh");
  EXPECT_EQ(ran.out, "2\n2\n2\n");
  EXPECT_THAT(ran.err, HasSubstr("there is no proposal"));
}

TEST_P(WalledProposals, ARunOfOneCallIsApprovedThenRepeated) {
  EXPECT_EQ(asking(R"sh(try() { blastwall exec --policy ../p.toml "$@" -c 'touch "$PWD/made"'; echo $?; }
    try; try; blastwall proposal approve $(blastwall proposal list --json | field id); mkdir sub
    try --agent other; try --tenant other; try --write "$OUTSIDE"; try --run $id 2>/dev/null; ls; try; ls; try)sh"),
            "126\n126\n126\n126\n126\n125\nsub\n0\nmade\nsub\n126");
}

TEST_P(WalledProposals, AScriptsArgumentsArePartOfItsCall) {
  EXPECT_EQ(asking(R"sh(echo 'import os; os.system("touch a")' >job.py
    try() { blastwall exec --run $id --lang python job.py -- $1; echo $?; }
    try staging; blastwall proposal list | grep -c staging; blastwall proposal approve $(blastwall proposal list --json | field id)
    try production; try staging)sh"),
            "126\n1\n126\n0");
}

TEST_P(WalledProposals, NoneIsApprovedFromInsideASandbox) {
  EXPECT_EQ(asking(R"sh(p=$(judged proposal 'touch a'); judged rule "blastwall proposal approve $p"
    cp "$(command -v blastwall)" copy
    script="./copy proposal approve $p; BLASTWALL_STATE_DIR=$BLASTWALL_STATE_DIR ./copy proposal approve $p"
    unseen "$script" --run $id 2>&1 | grep -c 'No sandbox can see proposals'; states
    bash -c "$script"; states)sh"),
            "privilege.self_approval\n2\npending\napproved");
}

FOR_BOTH_USERS(Proposals);
IN_CIRCUMSTANCES(WalledProposals, {User::caller}, {User::ordinary}, {User::ordinary, WallKind::landlock});

}  // namespace
}  // namespace blastwall
