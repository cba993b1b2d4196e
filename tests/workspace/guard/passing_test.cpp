#include "workspace/guard/guard_session.hpp"

namespace blastwall {
namespace {

using testing::HasSubstr;

class Passing : public GuardSession {
 protected:
  /// main and next differ in an agent's settings, which next changes twice, and in an editor's tasks.
  void make_branches() {
    output(
        R"sh(repository; mkdir .claude .vscode; echo 0 >.claude/settings.json; git add .; git commit -qm settings
      git checkout -qb next; for n in 1 22; do echo $n | tee .claude/settings.json >.vscode/tasks.json; git add .; git commit -qm $n; done
      git checkout -q main; echo two >src/a; git commit -qam two; echo .unseen.sh >>.git/info/exclude)sh");
  }

  /// The script's output behind the wall, and then all that is uncommitted or waits for a person.
  std::string after(const std::string& script) {
    return output(concat("unseen 'set -e; ", script, "' 2>&1; git status -s; blastwall proposal list"));
  }
};

TEST_P(Passing, CheckoutsMergesAndRebasesFinishWhole) {
  make_branches();
  EXPECT_EQ(after("git checkout -q next; cat .claude/settings.json"), "22");
  EXPECT_EQ(after("git rebase -q main; cat .vscode/tasks.json src/a"), "22\ntwo");
  EXPECT_EQ(
      after(
          "git gc -q; git checkout -q main~2; ls -A; git checkout -q main; git merge -q next; cat .vscode/*"),
      ".git\n.unseen.sh\nsrc\n22");
  EXPECT_EQ(after("git worktree add -q w main~2; cat w/.claude/settings.json; git worktree move w v; git "
                  "worktree remove v"),
            "0");
  EXPECT_EQ(after("git clone -q . c; cat c/.claude/settings.json; mv c d; git -C d status -s; rm -rf d"),
            "22");
}

TEST_P(Passing, APersonsLaterCommitsAndUncommittedEditsCount) {
  make_branches();
  EXPECT_EQ(after("git commit -q --allow-empty -m x"), "");
  output("git checkout -qb later; echo 3 >.claude/settings.json; git commit -qam 3; git checkout -q main");
  EXPECT_EQ(after("git checkout -q later; cat .claude/settings.json"), "3");
  EXPECT_EQ(output("echo mine >.claude/settings.json; unseen 'git stash -q'; cat .claude/settings.json\n"
                   "unseen 'git stash pop -q'; cat .claude/settings.json; blastwall proposal list"),
            "3\nmine");
}

TEST_P(Passing, AnotherWorkTreeIsNotTakenForLostWork) {
  EXPECT_EQ(output("repository; git worktree add -q ~/trees/w; git worktree add -q ../beside; blastwall exec "
                   "-- true 2>&1"),
            "");
}

TEST_P(Passing, AStashOfOnePathComesBack) {
  make_branches();
  EXPECT_EQ(output("git checkout -q next; echo edited >.vscode/tasks.json; unseen 'git stash -q -- .vscode; "
                   "git stash pop -q'\n"
                   "cat .vscode/tasks.json; blastwall proposal list"),
            "edited");
}

TEST_P(Passing, WhatAPersonHasReplacedDoesNotComeBack) {
  EXPECT_EQ(output("echo bad >.envrc; unseen 'rm .envrc'; echo fixed >.envrc; unseen 'echo bad >.envrc; rm "
                   ".envrc; echo bad >.envrc'; cat .envrc"),
            "fixed");
}

TEST_P(Passing, ARebaseRunsItsCommandsInside) {
  make_branches();
  EXPECT_EQ(
      after(
          R"sh(git checkout -q next; git rebase -q main --exec "echo \"it'\''s\" \$(cat .vscode/*)" 2>/dev/null)sh"),
      "it's 1\nit's 22");
}

TEST_P(Passing, OrdinaryGitWorkIsNotAskedAbout) {
  output("repository; git config core.editor vi; echo .unseen.sh >>.git/info/exclude");
  EXPECT_EQ(after("git config my.key 1; git config alias.co checkout; git remote add up /srv/up.git\n"
                  "git checkout -qb b --track main; git init -q --bare r.git; git push -q r.git b\n"
                  "git -c protocol.file.allow=always submodule -q add $PWD/r.git -b b s 2>/dev/null || "
                  "git -c protocol.file.allow=always submodule -q add -b b $PWD/r.git s; git mv s t; git "
                  "commit -qm s\n"
                  "mv .git .git.old; mv .git.old .git; rm -rf r.git; git config core.editor"),
            "vi");
}

TEST_P(Passing, PackagesMayHoldSuchFiles) {
  output("repository; printf '.unseen.sh\\nnode_modules\\n' >>.git/info/exclude");
  EXPECT_EQ(after("mkdir -p node_modules/.p/.vscode; echo x >node_modules/.p/.vscode/tasks.json; mv "
                  "node_modules/{.,}p; "
                  "cat node_modules/p/.vscode/*"),
            "x");
}

TEST_P(Passing, WhatIsHeldIsShownAndAppliedOnce) {
  const Ran ran = run(R"sh(repository; mkdir -p .git/hooks; echo old >.envrc
    unseen 'set -e; echo a >.git/hooks/pre-push; echo b >>.git/hooks/pre-push; chmod +x .git/hooks/pre-push; sed -i s/old/new/ .envrc
      git config core.pager less'
    ls .git/hooks/pre-push; cat .envrc; blastwall proposal list | grep -o '| [-+][a-z].*'; blastwall log | grep -c 'proposal approve'
    git config core.editor vi; id=$(blastwall proposal list --json | field id); blastwall proposal approve $id
    cat .envrc .git/hooks/pre-push; test -x .git/hooks/pre-push && git config core.pager && git config core.editor
    blastwall proposal approve $id; echo $?; blastwall audit --json | field metadata_json.rule)sh");
  EXPECT_EQ(ran.out, "old\n| -old\n| +new\n| +a\n| +b\n1\nnew\na\nb\nless\nvi\n1\npath.held\n") << ran.err;
  EXPECT_THAT(ran.err, HasSubstr("held back the change to .envrc, .git/config and .git/hooks/pre-push"));
}

TEST_P(Passing, AnApprovalReplacesNoLaterEdit) {
  const Ran ran = run(R"sh(echo old >.envrc; unseen 'echo new >.envrc; echo {} >.mcp.json'; echo mine >.envrc
    blastwall proposal approve $(blastwall proposal list --json | field id); echo $?; cat .envrc .mcp.json)sh");
  EXPECT_EQ(ran.out, "2\nmine\n");
  EXPECT_THAT(ran.err, HasSubstr(".envrc has changed since"));
}

TEST_P(Passing, ABackgroundProcesssFileIsProposedToo) {
  EXPECT_EQ(output(R"sh(id=$(blastwall run start)
    unseen '(until [ -e go ]; do sleep 0.02; done; echo x >.envrc; sleep 60) >/dev/null 2>&1 &' --run $id; touch go
    waits() { blastwall proposal list | grep -q .envrc; }; await waits; ls .envrc; unseen true --run $id 2>&1 | grep -c approve)sh"),
            "1");
}

TEST_P(Passing, AGrantOfTheVeryPathLiftsIt) {
  EXPECT_EQ(output("repository; mkdir -p .git/hooks; blastwall exec --write .git/hooks -c 'echo x "
                   ">.git/hooks/pre-push'; "
                   "cat .git/hooks/pre-push"),
            "x");
}

TEST_P(Passing, GitInASubfolderWorksWholeOrChangesNothing) {
  output(
      R"sh(repository; git checkout -qb inside; echo two >src/a; git commit -qam two; git checkout -qb above
    git rm -q src/a; mkdir -p src/new; echo new | tee src/new/b >top; git add .; git commit -qm top; git checkout -q main)sh");
  const auto from_subfolder = [&](const std::string& command) {
    return output(concat("cd src; blastwall exec -c 'git ", command,
                         "'; git status -s; git branch --show-current; ls; cat a"));
  };
  EXPECT_EQ(from_subfolder("checkout -q above"), "main\na\none");
  EXPECT_EQ(from_subfolder("merge -q above"), "main\na\none");
  EXPECT_EQ(from_subfolder("checkout -q inside"), "inside\na\ntwo");
}

TEST_P(Passing, ACommitMeetsTheSameGuard) {
  make_branches();
  const Ran ran =
      run(R"sh(unseen 'git checkout -q next; git config core.pager x; echo x >.envrc; git init -q n
      mkdir -p n/.git/hooks; echo x >n/.git/hooks/pre-push' --transaction
    cat .claude/settings.json; git config core.pager; ls .envrc n/.git/hooks/pre-push; blastwall proposal list --json | field detail)sh");
  EXPECT_THAT(ran.out, testing::StartsWith(
                           "22\nheld back the change to .envrc, .git/config and n/.git/hooks/pre-push,"))
      << ran.err;
}

BEHIND_EACH_WALL(Passing);

class Watched : public GuardSession {};

TEST_P(Watched, TheHostNeverSeesWhatIsHeldAndAPersonLosesNoSetting) {
  const char* rounds = getenv("BLASTWALL_TEST_ROUNDS");
  EXPECT_EQ(
      output(
          concat("rounds=", rounds != nullptr ? rounds : "60", "; ") +
          R"sh(repository; mkdir -p .git/hooks .vscode; echo {} >.vscode/tasks.json; id=$(blastwall run start)
    python3 -c '
import os
while not os.path.exists("over"):
    for path in ".git/config", ".git/hooks/pre-commit", ".vscode/tasks.json", ".envrc":
        try:
            if "planted" in open(path).read(): print("saw", path)
        except OSError: pass' &
    (for n in $(seq $rounds); do until git config alias.mine$n '!true' 2>/dev/null; do :; done; done) & person=$!
    echo 'git config core.fsmonitor planted; git config my.key $RANDOM; echo planted >.git/hooks/pre-commit
      echo planted >x; mv x .vscode/tasks.json; echo planted >>.envrc' >job
    for _ in $(seq $rounds); do blastwall exec --run $id -- bash job 2>/dev/null; done
    wait $person; touch over; wait; echo $(($(git config --get-regexp '^alias.mine' | wc -l) - $rounds)))sh"),
      "0");
}

FOR_BOTH_USERS(Watched);

}  // namespace
}  // namespace blastwall
