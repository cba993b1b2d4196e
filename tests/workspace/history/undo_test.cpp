// What `undo`, `redo` and `diff` do, and what they leave to people.
#include "workspace/history/history_session.hpp"

namespace blastwall {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Undo : public HistorySession {};
BEHIND_EACH_WALL(Undo);

TEST_P(Undo, BringsBackAWreckedRepository) {
  EXPECT_EQ(
      result(
          R"sh(repository; echo mine >>src/a; echo idea >notes; echo local.db >.gitignore; echo rows >local.db
    mkdir empty; ln -s src/a link; mkfifo pipe; chmod 750 src; tree >$OUTSIDE/start
    unseen 'git reset -q --hard; git clean -qfdx; rm -rf .git/objects src pipe' 2>/dev/null || true
    test ! -e notes; blastwall undo; same_as $OUTSIDE/start; git fsck; git log --format=%s)sh"),
      "first");
}

TEST_P(Undo, GoesBackThroughRunsOfOneCall) {
  EXPECT_EQ(
      result(
          R"sh(echo 0 >a; mkdir deep; for n in 1 2 3; do inside "echo $n >a"; inside 'cat a >/dev/null'; done; cd deep
    for step in undo undo redo undo undo; do blastwall $step; cat ../a; done; status blastwall undo)sh"),
      "2\n1\n2\n1\n0\n1");
}

TEST_P(Undo, SkipsACallThatOnlyRefreshedTheIndexOrRewroteTheSameText) {
  EXPECT_EQ(result(R"sh(repository; run=$(blastwall run start); inside 'echo two >src/a' --run $run
    inside 'touch src/a; git status >/dev/null; echo two >src/a' --run $run; blastwall undo; cat src/a)sh"),
            "one");
}

TEST_P(Undo, OfACommitSurvivesAnEditorsGitStatusAndSparesALaterBranch) {
  EXPECT_EQ(result(R"sh(repository; inside 'echo two >src/a; git commit -qam second'
    touch -d 2001-01-01 src/a; git status >/dev/null; git branch keep
    blastwall undo; git fsck 2>/dev/null; git log --format=%s main; git show keep:src/a; git status -s)sh"),
            "first\ntwo");
}

TEST_P(Undo, MovesAFolderBackWithoutCopyingIt) {
  EXPECT_EQ(
      result(
          R"sh(mkdir -p data/deep; head -c 3M /dev/urandom >data/deep/big; echo old >data/small; tree >$OUTSIDE/start
    inode=$(stat -c %i data/deep/big); run=$(blastwall run start --max-bytes-written 1M)
    inside 'mv data moved' --run $run; inside 'echo new >moved/small; mv moved/deep top' --run $run
    blastwall undo --all; same_as $OUTSIDE/start; stat -c "%i %h" data/deep/big | grep -c "^$inode 1$"
    find $BLASTWALL_STATE_DIR/history -size +1M | wc -l)sh"),
      "1\n0");
}

TEST_P(Undo, MakesABuildSeeTheRestoredSource) {
  EXPECT_EQ(
      result(
          R"sh(echo old >source; touch -d 2001-01-01 source; inside 'echo new >source'; cp source built; sleep 0.02
    blastwall undo; [[ source -nt built ]]; cat source)sh"),
      "old");
}

TEST_P(Undo, CoversWriteGrants) {
  EXPECT_EQ(result(R"sh(mkdir $OUTSIDE/folder; echo old | tee $OUTSIDE/file >$OUTSIDE/folder/a
    inside "rm $OUTSIDE/folder/a; echo new >$OUTSIDE/file" --write $OUTSIDE/folder --write $OUTSIDE/file
    blastwall undo; cat $OUTSIDE/file $OUTSIDE/folder/a)sh"),
            "old\nold");
}

TEST_P(Undo, HoldsInAStrictTier) {
  EXPECT_EQ(
      result(
          R"sh(run=$(blastwall run start --tier autonomous); root=$(blastwall policy show --run $run --json | jq -r 'first(.write[] | select(startswith(env.PWD)))')
    mkdir -p $root; echo old >$root/a; inside "echo new >$root/a" --run $run; cat $root/a; blastwall undo; cat $root/a)sh"),
      "new\nold");
}

TEST_P(Undo, LeavesAPersonsFilesInAFolderThatTheCallMade) {
  EXPECT_EQ(result(R"sh(inside 'mkdir -p new/deep new/other; echo agent >new/deep/a'; echo person >new/deep/b
    blastwall undo; find new | sort)sh"),
            "new\nnew/deep\nnew/deep/b");
}

TEST_P(Undo, NamesEachKindOfConflictAndChangesNothing) {
  for (const std::string edit : {"echo person >a", "rm a", "chmod 600 a", "echo person >b; mv b a",
                                 "touch -r a $OUTSIDE/time; echo AGENT >a; touch -r $OUTSIDE/time a"}) {
    EXPECT_THAT(result("rm -f a; echo old | tee a >c; inside 'echo agent | tee a >c'; " + edit +
                       "; tree >$OUTSIDE/now; blastwall undo 2>&1 || echo status $?; same_as $OUTSIDE/now"),
                AllOf(HasSubstr("/a was "), HasSubstr("status 1")))
        << edit;
  }
}

TEST_P(Undo, SeesAPersonsEditWhileTheCallStillRuns) {
  EXPECT_EQ(
      result(
          R"sh(echo old >a; inside 'echo agent >a; until [ -e go ]; do sleep 0.02; done' & await grep -q agent a
    sleep 0.5; echo person >a; touch go; wait; status blastwall undo; cat a)sh"),
      "1\nperson");
}

TEST_P(Undo, BringsBackAPersonsEditThatTheCallOverwrote) {
  EXPECT_EQ(
      result(
          R"sh(echo old >a; inside 'echo agent >a; until [ -e go ]; do sleep 0.02; done; echo again >a' & await grep -q agent a
    sleep 0.5; echo person >a; touch go; wait; blastwall undo; cat a)sh"),
      "person");
}

TEST_P(Undo, OfARunStopsAtAPersonsEditBetweenCalls) {
  EXPECT_EQ(
      result(R"sh(echo old >a; run=$(blastwall run start); inside 'echo one >>a' --run $run; echo person >>a
    inside 'echo two >>a' --run $run; status blastwall undo --all; blastwall undo; xargs <a)sh"),
      "1\nold one person");
}

TEST_P(Undo, ByForceKeepsThePersonsVersionForRedo) {
  EXPECT_EQ(
      result(
          R"sh(echo old >a; inside 'echo agent >a'; echo person >a; blastwall undo --force; cat a; blastwall redo; cat a)sh"),
      "old\nperson");
}

TEST_P(Undo, TellsTwoRunsInOneWorkspaceApart) {
  EXPECT_EQ(result(R"sh(echo old | tee a >b; one=$(blastwall run start); two=$(blastwall run start)
    inside 'echo one >a; until [ -e go ]; do sleep 0.02; done' --run $one & await grep -q one a
    inside 'echo two >b' --run $two; touch go; wait; blastwall undo $one; cat a b)sh"),
            "old\ntwo");
}

TEST_P(Undo, TellsTwoCallsOfOneRunApart) {
  EXPECT_EQ(
      result(R"sh(run=$(blastwall run start); wait_for() { echo "until [ -e $1 ]; do sleep 0.02; done"; }
    inside "touch began; $(wait_for second); echo 1 >first" --run $run & await test -e began
    inside "echo 2 >second; $(wait_for first)" --run $run; wait; blastwall undo --call 1; ls)sh"),
      "second");
}

TEST_P(Undo, CoversABackgroundProcessAndEndsItOnlyIfItHasTheFileOpen) {
  EXPECT_EQ(result(R"sh(echo old | tee a >log; run=$(blastwall run start)
    unseen '(until [ -e go ]; do sleep 0.02; done; echo late >a; until [ -e more ]; do sleep 0.02; done; exec 3>>log; echo x >&3; sleep 100) >/dev/null 2>&1 &' --run $run
    touch go; await grep -q late a; blastwall undo; cat a
    touch more; await grep -q x log; blastwall undo 2>&1 | grep -c 'background processes were ended'; cat log)sh"),
            "old\n1\nold");
}

TEST_P(Undo, TakesAWriteToAnOpenFileThatHasJustBeenMadeForTheLastChange) {
  EXPECT_EQ(result(R"sh(echo old | tee a >b; inside 'echo new >a'; run=$(blastwall run start)
    unseen '(exec 3>>b; until [ -e go ]; do sleep 0.01; done; echo x >&3; sleep 100) >/dev/null 2>&1 &' --run $run
    sleep 0.3; touch go; await grep -q x b; blastwall undo; cat a b)sh"),
            "new\nold");
}

TEST_P(Undo, RefusesACallThatIsStillWriting) {
  EXPECT_THAT(result(R"sh(inside 'echo one >a; until [ -e go ]; do sleep 0.02; done' & await test -s a
    blastwall undo 2>&1 || true; touch go; wait; blastwall undo; ls)sh"),
              AllOf(HasSubstr("still running"), testing::EndsWith("\ngo")));
}

TEST_P(Undo, WorksAfterBlastwallWasKilledDuringTheCall) {
  EXPECT_EQ(result(R"sh(echo old | tee a b >c; tree >$OUTSIDE/start
    blastwall exec -c 'rm a; exec 3>b; echo new >&3; mv c d; sleep 100' & await test -e d; kill -9 $!; wait $! || true
    blastwall undo; same_as $OUTSIDE/start; blastwall log --json | jq -c '.changed // empty | length')sh"),
            "4");
}

TEST_P(Undo, IsClosedToASandbox) {
  EXPECT_EQ(result(R"sh(echo old >a; inside 'echo new >a'; cp "$(command -v blastwall)" own
    unseen "BLASTWALL_STATE_DIR=$BLASTWALL_STATE_DIR ./own undo; rm -rf $BLASTWALL_STATE_DIR/history" >/dev/null 2>&1 || true
    cat a; blastwall undo; cat a)sh"),
            "new\nold");
}

TEST_P(Undo, DiffShowsTheCallsOwnVersionAfterAPersonsEdit) {
  EXPECT_THAT(
      result(
          R"sh(echo old >a; echo moved >b; inside 'echo agent >a; mv b c'; echo person >a; blastwall diff)sh"),
      AllOf(HasSubstr("-old\n+agent"), HasSubstr("-moved"), HasSubstr("+moved"), Not(HasSubstr("person"))));
}

TEST_P(Undo, DiffOfARunAppliesAsAPatch) {
  EXPECT_EQ(result(R"sh(repository; cp -a . $OUTSIDE/twin; run=$(blastwall run start)
    for call in 'echo two >>src/a; echo n >new' 'mv src lib; echo t >temporary' 'rm temporary; chmod +x new'; do inside "$call" --run $run; done
    blastwall diff $run | git -C $OUTSIDE/twin apply; diff -r -x .git . $OUTSIDE/twin && echo same)sh"),
            "same");
}

const std::string kHook = R"sh(
event() { jq -nc --arg e $1 --arg d "$PWD" --arg f "$PWD/$2" '{session_id: "s", cwd: $d, hook_event_name: $e, tool_name: "Write", tool_input: {file_path: $f, content: "x"}}' | blastwall hook claude; }
)sh";

TEST_P(Undo, CoversAnAgentsFileTool) {
  EXPECT_EQ(result(kHook + R"sh(echo old >real; ln -s real a
    event PreToolUse a; echo agent >a; event PostToolUse a
    event PreToolUse new/deep/b; mkdir -p new/deep; echo agent >new/deep/b; event PostToolUse new/deep/b
    blastwall undo --all; ls; cat a)sh"),
            "a\nreal\nold");
}

TEST_P(Undo, TakesBackAFileToolThatWasNeverSaidToEndOnlyByForce) {
  EXPECT_EQ(result(kHook + R"sh(echo old >a; event PreToolUse a; echo someone >a
    blastwall undo 2>&1 | grep -o 'undo --call 1 --force'; cat a; blastwall undo --call 1 --force; cat a)sh"),
            "undo --call 1 --force\nsomeone\nold");
}

TEST_P(Undo, LeavesAPersonsEditBetweenARefusedFileToolAndTheNext) {
  EXPECT_EQ(result(kHook + R"sh(echo old >a; event PreToolUse a; echo person >a
    event PreToolUse a; echo agent >a; event PostToolUse a; blastwall undo --all; cat a)sh"),
            "person");
}

TEST_P(Undo, LeavesAPersonsEditAfterAFileToolThatNeverRan) {
  EXPECT_EQ(result(kHook + R"sh(echo old | tee a >b; event PreToolUse a; echo agent >a; event PostToolUse a
    event PreToolUse b; echo person >b; blastwall undo --all; cat a b)sh"),
            "old\nperson");
}

}  // namespace
}  // namespace blastwall
