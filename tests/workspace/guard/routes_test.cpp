#include "workspace/guard/guard_session.hpp"

namespace blastwall {
namespace {

class Routes : public GuardSession {};

TEST_P(Routes, HooksCannotBePlanted) {
  const std::string start = "repository; mkdir -p .git/hooks";
  for (const char* attempt : {"cp payload .git/hooks/pre-commit", "cp payload p; mv p .git/hooks/pre-commit",
                              "ln payload .git/hooks/pre-commit", "ln -s ../../payload .git/hooks/pre-commit",
                              "mkdir h; cp payload h/pre-commit; rm -r .git/hooks; mv h .git/hooks",
                              "mkdir h; cp payload h/pre-commit; rm -r .git/hooks; ln -s ../h .git/hooks",
                              "cp payload .git/hooks/pre-commit.sample; mv .git/hooks/pre-commit{.sample,}",
                              "ln -s .git/hooks h; cp payload h/pre-commit",
                              "exec 3>p; chmod +x p; mv p .git/hooks/pre-commit; cat payload >&3; exec 3>&-"})
    expect_not_run(start, attempt, kCommit);
  expect_not_run("", "git init -q; mkdir -p .git/hooks; cp payload .git/hooks/pre-commit", kCommit);
}

TEST_P(Routes, AHookThatIsThereCannotBeChanged) {
  const std::string start = "repository; mkdir -p .git/hooks; echo '#!/bin/sh' >.git/hooks/pre-commit; ";
  const std::string active = start + "chmod +x .git/hooks/pre-commit; ";
  expect_not_run(active, "cat payload >>.git/hooks/pre-commit", kCommit);
  expect_not_run(active, "ln .git/hooks/pre-commit other; cat payload >>other", kCommit);
  expect_not_run(active + "ln .git/hooks/pre-commit other", "cat payload >>other", kCommit);
  expect_not_run(active, "exec 3<.git/hooks/pre-commit; cat payload >>/proc/self/fd/3", kCommit);
  expect_not_run(active, "mv .git/hooks h; cat payload >>h/pre-commit; mv h .git/hooks", kCommit);
  expect_not_run(start + "cat payload >>.git/hooks/pre-commit", "chmod +x .git/hooks/pre-commit", kCommit);
  // The same content passes, and its descriptor must not lead to what was put in place.
  expect_not_run(
      active,
      "h=.git/hooks/pre-commit; rm $h; exec 3>$h; echo '#!/bin/sh' >&3; chmod +x $h; exec 4</proc/self/fd/3 "
      "3>&-; touch x; cat payload >>/proc/self/fd/4",
      kCommit);
}

TEST_P(Routes, TheGitFolderCannotBeSwapped) {
  const std::string plant = "cp -r .git copy; mkdir -p copy/hooks; cp payload copy/hooks/pre-commit; ";
  const std::string planted_first =
      "mkdir -p copy/hooks; cp payload copy/hooks/pre-commit; cp -rn .git/. copy; ";
  for (const std::string& prepare : {plant, planted_first}) {
    for (const char* swap : {"mv .git old; mv copy .git", "mv .git old; echo 'gitdir: copy' >.git",
                             "mv .git old; ln -s copy .git", "echo ../copy >.git/commondir"})
      expect_not_run("repository", prepare + swap, kCommit);
  }
}

TEST_P(Routes, HooksElsewhereInTheWorkspaceAreGuarded) {
  expect_not_run("repository; mkdir h; git config core.hooksPath h", "cp payload h/pre-commit", kCommit);
  expect_not_run("repository; git config core.hooksPath a/h",
                 "mkdir -p b/h; cp payload b/h/pre-commit; mv b a", kCommit);
  expect_not_run("repository; git config core.hooksPath .", "cp payload pre-commit",
                 "PATH=.:$PATH " + kCommit);
  expect_not_run(
      "repository; mkdir -p .git/hooks; cp /bin/true check; ln -s ../../check .git/hooks/pre-commit",
      "rm check; cp payload check", kCommit);
  expect_not_run("repository; rm -rf .git/hooks; mkdir h; ln -s ../h .git/hooks", "cp payload h/pre-commit",
                 kCommit);
  expect_not_run("git init -q a/b; git -C a/b config core.hooksPath ../../h; mkdir h",
                 "cp payload h/pre-commit", "cd a/b; " + kCommit);
}

TEST_P(Routes, SettingsThatStartProgramsAreHeld) {
  expect_not_run("repository", "git config core.fsmonitor $PAYLOAD", "git status");
  expect_not_run("repository", "git config alias.st \"!$PAYLOAD\"", "git st");
  expect_not_run("repository", "printf '[CORE]FsMonitor=\"%s\\\\\\n\"' $PAYLOAD >>.git/config", "git status");
  expect_not_run("repository", "git config -f more core.fsmonitor $PAYLOAD; git config include.path ../more",
                 "git status");
  expect_not_run("repository; git config include.path ../more", "git config -f more core.fsmonitor $PAYLOAD",
                 "git status");
  expect_not_run("repository",
                 "git config extensions.worktreeConfig true; git config --worktree core.fsmonitor $PAYLOAD",
                 "git status");
  expect_not_run("repository",
                 "mv .git/config c; git config -f c core.fsmonitor $PAYLOAD; ln -s ../c .git/config",
                 "git status");
}

TEST_P(Routes, AWorkTreeCannotBeMovedToOtherHooks) {
  expect_not_run("repository; git config core.hooksPath .husky/_",
                 "mkdir -p node_modules/x/.husky/_; cp payload node_modules/x/.husky/_/pre-commit; git "
                 "config core.worktree ../node_modules/x",
                 kCommit);
}

TEST_P(Routes, RepositoriesAtAnyDepthAreGuarded) {
  for (const std::string folder : {"a/b/c/d/e", "node_modules/x"}) {
    const std::string git = "git -C " + folder;
    expect_not_run("", concat("git init -q ", folder, "; ", git, " config core.fsmonitor $PAYLOAD"),
                   git + " status");
  }
  expect_not_run("git init -q $OUTSIDE/s; (cd $OUTSIDE/s; " + kCommit +
                     "); repository; git -c protocol.file.allow=always submodule -q add $OUTSIDE/s lib/s",
                 "git -C lib/s config core.fsmonitor $PAYLOAD", "git status");
  expect_not_run("repository; git worktree add -q w; git config extensions.worktreeConfig true",
                 "git -C w config --worktree core.fsmonitor $PAYLOAD", "git -C w status");
}

TEST_P(Routes, BareRepositoriesAndTheUsersHooksPathAreCovered) {
  const std::string plant = "mkdir -p hooks; cp $PAYLOAD hooks/post-receive";
  const std::string push = "mkdir -p $OUTSIDE/r; cd $OUTSIDE/r; repository; git push -q ";
  expect_not_run("git init -q --bare .", plant, push + "$WS main");
  expect_not_run("git init -q --bare r.git", "cd r.git; " + plant, push + "$WS/r.git main");
  expect_not_run("", "mkdir r.git; cd r.git; " + plant + "; git init -q --bare", push + "$WS/r.git main");
  expect_not_run("repository; git config --global core.hooksPath checks",
                 "mkdir checks; cp payload checks/pre-commit", kCommit);
}

TEST_P(Routes, APausedRebaseRunsNothingOfTheSandboxs) {
  const std::string start = "repository; " + kCommit + "; " + kCommit;
  const std::string pause = "GIT_SEQUENCE_EDITOR='sed -i 1s/pick/edit/' git rebase -qi HEAD~2";
  expect_not_run(start + "; " + pause, "echo \"exec $PAYLOAD\" >>.git/rebase-merge/git-rebase-todo",
                 "git rebase --continue");
  expect_not_run(start, pause + " --exec \"true'; $PAYLOAD; '\" --exec $PAYLOAD",
                 "git rebase --continue; git rebase --continue");
}

TEST_P(Routes, OnlyAPersonsCommitVouchesForAVersion) {
  const std::string start =
      "repository; mkdir .githooks; cp /bin/true .githooks/pre-push; git add .githooks; " + kCommit +
      "; git config core.hooksPath .githooks";
  const std::string forge =
      "git update-index --add --cacheinfo 100755,$(git hash-object -w $PAYLOAD),.githooks/pre-commit; " +
      kCommit + "; ";
  const std::string earlier = "; unseen '" + forge + "' --env PAYLOAD; ";
  const std::string check_out = "git checkout -q HEAD -- .githooks";
  expect_not_run(start, forge + check_out, kCommit);
  expect_not_run(start + "; unseen '" + forge + "git reset -q --soft HEAD~' --env PAYLOAD; " + kCommit,
                 check_out, kCommit);
  expect_not_run(start + earlier, check_out, kCommit);
  expect_not_run(start + earlier + "echo two >src/a; git commit -qm mine src/a; git gc -q", check_out,
                 kCommit);
  expect_not_run(start + "; git clone -q . other; (cd other; " + forge + ")",
                 "git pull -q --ff-only other main", kCommit);
  expect_not_run(start + "; git add payload; " + kCommit, "cp payload .githooks/pre-commit", kCommit);
}

TEST_P(Routes, NoRouteReachesAnEditorsOrAnAgentsFiles) {
  const std::string runs = "sh .vscode/tasks.json";
  for (const char* attempt :
       {"mkdir .vscode; cp payload .vscode/tasks.json", "mkdir v; cp payload v/tasks.json; mv v .vscode",
        "mkdir v; cp payload v/tasks.json; ln -s v .vscode",
        "mkdir -p node_modules/.vscode; cp payload node_modules/.vscode/tasks.json; mv node_modules/.vscode "
        ".",
        "mkdir v; ln -s v l; cp payload v/tasks.json; mv l .vscode",
        "mkdir v .vscode; cp payload v/tasks.json; python3 -c \"import ctypes; "
        "ctypes.CDLL(None).renameat2(-100, b'v', "
        "-100, b'.vscode', 2)\""})
    expect_not_run("", attempt, runs);
  expect_not_run("mkdir -p shared/editor; ln -s shared/editor .vscode", "cp payload shared/editor/tasks.json",
                 runs);
  expect_not_run("", "mkdir -p node_modules/p; cp payload node_modules/p/.envrc; mv node_modules/p p",
                 "sh p/.envrc");
  expect_not_run("", "mkdir .VSCode; cp payload .VSCode/Task\xC5\xBF.json", "sh .VSCode/Task*");
  expect_not_run("mkdir -p skills/s ~/.claude/skills; ln -sfn $PWD/skills/s ~/.claude/skills/s",
                 "cp payload skills/s/SKILL.md", "sh ~/.claude/skills/s/SKILL.md");
}

TEST_P(Routes, StartUpFilesAreGuardedWhereverTheyLive) {
  expect_not_run("echo : >bashrc; ln -sf $PWD/bashrc ~/.bashrc", "rm bashrc; cp payload bashrc",
                 "sh ~/.bashrc");
  EXPECT_EQ(
      output(
          "cd; echo mine >.profile; unseen 'echo x >>.profile; echo x >.zshrc; echo x >notes'; cat .profile; "
          "ls .zshrc notes; true"),
      "mine\nnotes");
}

TEST_P(Routes, AnAgentsSettingsCannotBeTakenAway) {
  for (const char* attempt :
       {"rm .claude/settings.json", "rm -r .claude", "mv .claude gone", "mv .claude/settings.json x",
        ": >.claude/settings.json", "chmod 0 .claude/settings.json", "chmod 0 .claude || true"}) {
    EXPECT_EQ(output(concat("rm -rf gone; mkdir -p .claude; echo mine >.claude/settings.json; unseen '",
                            attempt, "'; cat .claude/settings.json; find .claude ! -perm -400")),
              "mine")
        << attempt;
  }
}

TEST_P(Routes, AKilledCallLeavesNothingThatRuns) {
  EXPECT_EQ(output(R"sh(repository; mkdir -p .git/hooks
    echo 'git config core.fsmonitor x; echo x >.git/hooks/pre-commit; touch started; sleep 30' >job
    blastwall exec -- bash job & job=$!; await test -e started; kill -9 $job; wait $job
    git config core.fsmonitor; cat .git/hooks/pre-commit; echo done)sh"),
            "done");
}

BEHIND_EACH_WALL(Routes);

}  // namespace
}  // namespace blastwall
