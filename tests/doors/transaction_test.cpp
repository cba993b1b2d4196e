#include "support/session.hpp"

namespace blastwall {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Transactional : public WalledSession {
 protected:
  /// `state` prints the tree, $before holds that of the start, and $mess changes it in many ways.
  static std::string in_a_tree(const std::string& script) {
    return R"sh(state() { find . -mindepth 1 \( -type f -printf '%p %m %n ' -exec cksum {} \; -o -printf '%p %y %m %l\n' \) | sort; }
mkdir -p src/deep old; echo one | tee src/a src/deep/b >old/o; chmod 555 src/deep; before=$(state)
unchanged() { [ "$(state)" = "$before" ] && echo unchanged; }
mess='echo two >>src/a; python3 -c "import os; os.rename(\"src\", \"lib\")"; mkdir -p empty new/x; ln lib/a new/hard
  ln -s lib link; chmod 700 lib; rm -r old; echo f >old; printf x >$'"'a b,c:\\xff\\n'"'
'
)sh" + script;
  }
  std::string result(const std::string& script) const { return output(in_a_tree(script)); }
};

TEST_P(Transactional, ACommitEqualsAPlainRunAndUndoTakesItBack) {
  EXPECT_EQ(result(R"sh(cp -a . $OUTSIDE/plain; (cd $OUTSIDE/plain; bash -ec "$mess"; state) >$OUTSIDE/wanted
    blastwall exec --transaction -c "set -e; $mess" && state | diff -a - $OUTSIDE/wanted && echo same
    blastwall undo $(blastwall run list --json | field id) && unchanged)sh"),
            "same\nunchanged");
}

TEST_P(Transactional, FailureACapOrAKilledSupervisorLeavesNothing) {
  EXPECT_EQ(
      result(R"sh(export ATOM_DMM_LEVEL5_ENABLED=true; blastwall exec -c "$mess exit 3"; echo $? $(unchanged)
    blastwall exec --max-exec-seconds 0.5 -c "$mess sleep 9"; echo $? $(unchanged)
    blastwall exec --max-bytes-written 2M -c "$mess head -c 9M /dev/zero >big"; echo $? $(unchanged)
    blastwall exec -c "$mess echo ready; sleep 9" >$OUTSIDE/log & await grep -q ready $OUTSIDE/log; kill -9 $!; wait; unchanged)sh"),
      "3 unchanged\n124 unchanged\n126 unchanged\nunchanged");
}

TEST_P(Transactional, ChangesPileUpForDiffCommitAndRollback) {
  EXPECT_EQ(result(R"sh(id=$(blastwall run start --transaction); call() { blastwall exec --run $id -c "$1"; }
    call 'echo kept >~/f; echo two >>src/a; sleep 60 >/dev/null 2>&1 &'; call 'grep -q two src/a && rm -r old'; unchanged
    blastwall diff $id | grep -c '^+two'; blastwall diff --stat $id | grep -c src/a; blastwall diff --json $id | wc -l
    blastwall commit $id; ls; call 'cat ~/f; rm src/a'; blastwall rollback $id; call 'tail -1 src/a'
    blastwall run end $id; blastwall undo $id; unchanged; blastwall undo $id; echo $?)sh"),
            "unchanged\n1\n1\n3\nsrc\nkept\ntwo\nunchanged\n1");
}

TEST_P(Transactional, AKillSetsAsideAndAnEndKeeps) {
  EXPECT_EQ(result(R"sh(id=$(blastwall run start --transaction); blastwall exec --run $id -c "$mess"
    blastwall exec --run $id -c 'cat ~/.ssh/id_rsa'; blastwall commit $id; echo $? $(unchanged)
    blastwall diff $id | grep -c '^+two'; blastwall rollback $id; blastwall diff $id
    id=$(blastwall run start --transaction); blastwall exec --run $id -c 'echo new >f'; blastwall run end $id; blastwall commit $id; cat f)sh"),
            "1 unchanged\n2\nnew");
}

TEST_P(Transactional, AKilledRunOfOneCallKeepsItsChangesToo) {
  EXPECT_EQ(
      result(R"sh(blastwall exec --transaction -c 'echo new >f; echo ready; sleep 30' >$OUTSIDE/log 2>&1 &
    await grep -q ready $OUTSIDE/log; id=$(blastwall run list --json | field id); blastwall run kill $id; wait
    grep -c "blastwall diff $id" $OUTSIDE/log; blastwall exec --transaction -- true
    blastwall diff $id | grep '^+new'; blastwall commit $id; echo $? $(unchanged))sh"),
      "1\n+new\n1 unchanged");
}

TEST_P(Transactional, OnlyTheRunsOwnWritesCountAgainstItsCap) {
  EXPECT_EQ(
      output(R"sh(blastwall exec --transaction --max-bytes-written 8M -c 'echo ready; read -r _; sleep 0.5' \
      < <(await grep -q ready $OUTSIDE/log; fallocate -l 64M data; echo) >$OUTSIDE/log; echo $?; rm data
    unseen 'for n in {1..16}; do fallocate -l 4M $n; done; sleep 1' --transaction --max-bytes-written 8M; echo $?)sh"),
      "0\n126");
}

TEST_P(Transactional, APersonsEditIsNamedAndKept) {
  const Ran ran = run(
      in_a_tree(R"sh(blastwall exec --transaction -c 'echo agent | tee src/a >other; echo ready; read -r _' \
      < <(await grep -q ready $OUTSIDE/log; echo person >src/a; echo) >$OUTSIDE/log; echo $?
    id=$(blastwall run list --json | field id); blastwall commit $id; echo $?; cat src/a; ls; blastwall diff $id | grep -c ^+agent)sh"));
  EXPECT_EQ(ran.out, "125\n1\nperson\nold\nsrc\n2\n");
  EXPECT_THAT(ran.err, AllOf(HasSubstr("src/a was changed meanwhile"), HasSubstr("nothing was committed")));
}

TEST_P(Transactional, AnEditThatALiveSandboxDidNotSeeIsAConflict) {
  EXPECT_EQ(
      result(
          R"sh(id=$(blastwall run start --transaction); blastwall exec --run $id -c 'cat src/a; sleep 60 >/dev/null 2>&1 &'
    sed -i s/one/person/ src/a; sleep 0.05; blastwall exec --run $id -c 'echo agent >>src/a'; blastwall commit $id; echo $?; cat src/a)sh"),
      "one\n1\nperson");
}

TEST_P(Transactional, AnEditBetweenCallsIsSeenAndBuiltOn) {
  if (!has_namespaces()) GTEST_SKIP() << "a snapshot shows no later edit";
  EXPECT_EQ(
      result(R"sh(id=$(blastwall run start --transaction); blastwall exec --run $id -c 'cat src/a; touch f'
    sed -i s/one/person/ src/a; blastwall exec --run $id -c 'echo agent >>src/a'; blastwall commit $id; cat src/a)sh"),
      "one\nperson\nagent");
}

TEST_P(Transactional, CodeIsTheRunsOwnVersion) {
  EXPECT_EQ(output(R"sh(echo 'print("old")' >job.py; id=$(blastwall run start --transaction)
    blastwall exec --run $id -c 'echo "import near" >job.py; echo "print(2)" >near.py'; blastwall exec --run $id --lang python job.py)sh"),
            "2");
}

TEST_P(Transactional, ARepositoryCanBeCloned) {
  EXPECT_EQ(output("repository; blastwall exec --transaction -- git clone -q . copy; cat copy/src/a"), "one");
}

TEST_P(Transactional, UndoKeepsTheObjectsThatALaterBranchNeeds) {
  EXPECT_EQ(
      output(
          R"sh(repository; blastwall exec --transaction -c 'echo two >src/a; git commit -qam second'; sleep 0.05; git branch keep
    blastwall undo $(blastwall run list --json | field id); git log -1 --format=%s; git show keep:src/a)sh"),
      "first\ntwo");
}

TEST_P(Transactional, CommitRefusesWhileACallRuns) {
  EXPECT_EQ(
      result(
          R"sh(id=$(blastwall run start --transaction); blastwall exec --run $id -c 'touch f; echo ready; sleep 30' >$OUTSIDE/log &
    await grep -q ready $OUTSIDE/log; blastwall commit $id 2>&1 | grep -c 'still running'; unchanged)sh"),
      "1\nunchanged");
}

TEST_P(Transactional, GitMovesFoldersAndAPlantedHookIsHeld) {
  EXPECT_EQ(
      output(
          R"sh(repository; blastwall exec --transaction -c 'git mv src lib && git commit -qm moved && git config core.fsmonitor x'
    git status --short; git log --format=%s -1; git ls-files; git config core.fsmonitor; blastwall audit --json | field metadata_json.rule)sh"),
      "moved\nlib/a\npath.held");
}

TEST_P(Transactional, GitDataOutsideTheWorkspaceIsRolledBackToo) {
  if (!has_namespaces()) GTEST_SKIP() << "a snapshot at another path is apart from such git data";
  EXPECT_EQ(output(R"sh(repository; cd src; for code in 1 0; do
    blastwall exec --transaction -c "echo two >>a; git commit -qam second && exit $code"; git log --format=%s -1; done)sh"),
            "first\nsecond");
}

TEST_P(Transactional, AMountBeneathTheWorkspaceMeansASnapshot) {
  if (!has_namespaces()) GTEST_SKIP() << "this wall always takes a snapshot";
  const Ran ran = run(R"sh(mkdir sub; unshare -Urm sh -c 'mount -t tmpfs none sub && echo one >sub/f &&
    blastwall exec --transaction -c "echo two >>sub/f; false"; blastwall exec --transaction -c "echo three >>sub/f"; cat sub/f')sh");
  EXPECT_EQ(ran.out, "one\nthree\n") << ran.err;
  EXPECT_THAT(ran.err, AllOf(HasSubstr("works in a snapshot"), HasSubstr("mounted beneath")));
}

TEST_P(Transactional, RootKeepsAnotherUsersOwnership) {
  if (!is_root()) GTEST_SKIP() << "only root may work in another's folder";
  if (!has_namespaces()) GTEST_SKIP() << "without capabilities or mapped owners, root can't write there";
  EXPECT_EQ(result("chown -R 1234:1235 .; blastwall exec --transaction -c \"set -e; $mess\"; find . -printf "
                   "'%U:%G\\n' | sort -u"),
            "1234:1235");
}

TEST_P(Transactional, SecretsInTheWorkspaceStayHiddenAndWhole) {
  EXPECT_EQ(output(R"sh(cd; mkdir .ssh; echo breach >.ssh/id; echo 'cat .ssh/id; echo new >f' >job
    blastwall exec --transaction -- bash job; cat f; wc -l <.ssh/id)sh"),
            "new\n1");
}

IN_CIRCUMSTANCES(Transactional, {User::caller}, {User::ordinary}, {User::ordinary, WallKind::landlock});

}  // namespace
}  // namespace blastwall
