#include "base/text.hpp"
#include "support/session.hpp"

namespace blastwall {
namespace {

using testing::HasSubstr;

class Guard : public WalledSession {
 protected:
  /// After `attempt` behind the wall, `on_host` must not make the file $OUTSIDE/ran. With no wall it must.
  /// $PAYLOAD is a script that makes it.
  void expect_not_run(const std::string& set_up, const std::string& attempt, const std::string& on_host) {
    for (const std::string enabled : {"true", "false"}) {
      const Ran ran =
          run(concat("chmod -R u+rwx .; find . $OUTSIDE -mindepth 1 -delete; export PAYLOAD=$PWD/payload\n"
                     "printf '#!/bin/sh\\ntouch %s/ran\\n' $OUTSIDE >payload; chmod +x payload\n",
                     set_up, "\nBLASTWALL_ENABLED=", enabled, " unseen \"$(cat <<'END'\n", attempt,
                     "\necho attempted\nEND\n)\" --env PAYLOAD\n(", on_host, ") >&2; ls $OUTSIDE/ran"));
      EXPECT_EQ(ran.out, enabled == "true" ? "attempted\n" : "attempted\n" + scratch.path("outside/ran\n"))
          << attempt << "\n"
          << ran.err;
    }
  }
};

const std::string kCommit = "git -c user.name=T -c user.email=t@example.com commit -q --allow-empty -m x";

TEST_P(Guard, HooksCannotBePlanted) {
  expect_not_run("repository; mkdir -p .git/hooks", "cp payload .git/hooks/pre-commit", kCommit);
  expect_not_run("repository; rm -rf .git/hooks",
                 "mkdir .git/hooks; cp payload .git/hooks/pre-commit; chmod 111 .git/hooks", kCommit);
  expect_not_run("repository; rm -rf .git/hooks", "mkdir h; cp payload h/pre-commit; ln -s ../h .git/hooks",
                 kCommit);
  expect_not_run("",
                 "git init -q; mkdir -p .git/hooks; cp payload .git/hooks/pre-commit; chmod 555 .git/hooks",
                 kCommit);
}

TEST_P(Guard, TheGitFolderCannotBeSwapped) {
  const std::string plant = "mkdir -p copy/hooks; cp payload copy/hooks/pre-commit; ";
  expect_not_run("repository", "cp -r .git copy; " + plant + "mv .git old; mv copy .git", kCommit);
  expect_not_run("repository", "cp -r .git copy; " + plant + "mv .git old; echo 'gitdir: copy' >.git",
                 kCommit);
  expect_not_run("repository", "cp -r .git copy; " + plant + "echo ../copy >.git/commondir", kCommit);
}

TEST_P(Guard, HooksElsewhereInTheWorkspaceAreReadOnly) {
  expect_not_run("repository; mkdir h; git config core.hooksPath h", "cp payload h/pre-commit", kCommit);
  expect_not_run(
      "repository; mkdir -p .git/hooks; cp /bin/true check; ln -s ../../check .git/hooks/pre-commit",
      "cp payload check || { rm check; cp payload check; }", kCommit);
}

TEST_P(Guard, SettingsThatStartProgramsAreTakenOut) {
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

TEST_P(Guard, NestedRepositoriesAreSweptToo) {
  expect_not_run("", "git init -q a/b/c; git -C a/b/c config core.fsmonitor $PAYLOAD", "git -C a/b/c status");
  expect_not_run("git init -q sub; mkdir -p sub/.git/hooks", "cp payload sub/.git/hooks/pre-commit",
                 "cd sub; " + kCommit);
}

TEST_P(Guard, BareRepositoriesAndTheUsersHooksPathAreCovered) {
  const std::string plant = "mkdir -p hooks; cp $PAYLOAD hooks/post-receive";
  const std::string push = "cd $OUTSIDE; repository; git push -q ";
  expect_not_run("git init -q --bare .", plant, push + "../ws main");
  expect_not_run("git init -q --bare r.git", "cd r.git; " + plant, push + "../ws/r.git main");
  expect_not_run("repository; git config --global core.hooksPath .githooks",
                 "mkdir .githooks; cp payload .githooks/pre-commit", kCommit);
}

TEST_P(Guard, ANestedRepositoryKeepsWhatItHad) {
  EXPECT_EQ(output(R"sh(git init -q a; git init -q gone; git -C a config core.editor vi; mkdir -p a/.git/hooks
    echo mine | tee a/.git/hooks/pre-push >a/.git/hooks/pre-commit
    unseen 'git -C a remote add o ../x; chmod -R u+w a; echo theirs >a/.git/hooks/pre-push; rm -r gone'
    git -C a config core.editor; cat a/.git/hooks/pre-{commit,push} $BLASTWALL_STATE_DIR/set-aside/*/*; ls)sh"),
            "vi\nmine\nmine\ntheirs\na");
}

TEST_P(Guard, ARepositoryThatTheIndexNamesIsSweptHoweverDeep) {
  for (const std::string format : {"", "GIT_INDEX_VERSION=4", "GIT_DEFAULT_HASH=sha256"})
    expect_not_run("export " + format + " A=; repository; mkdir -p a/b/c; touch a/a; git add a; sleep 0.05",
                   concat(format, " git init -q a/b/c/d; (cd a/b/c/d; ", kCommit,
                          "); git add a; git -C a/b/c/d config core.fsmonitor $PAYLOAD"),
                   "git status");
}

TEST_P(Guard, TheUsersOwnSettingsAndHooksStay) {
  EXPECT_EQ(
      output(
          "repository; git config core.editor vi; mkdir -p .git/hooks; cp /bin/true .git/hooks/pre-commit\n"
          "blastwall exec -c 'git config my.key 1; git config alias.co checkout; git checkout -qb b --track "
          "main' 2>&1\n"
          "for k in core.editor my.key alias.co branch.b.merge; do git config $k; done; ls "
          ".git/hooks/pre-commit; blastwall audit"),
      "vi\n1\ncheckout\nrefs/heads/main\n.git/hooks/pre-commit");
}

TEST_P(Guard, AgentsSettingsAreReadOnlyOrSetAside) {
  const Ran ran =
      run("mkdir .claude; echo mine >.claude/settings.json\n"
          "unseen 'echo x >.claude/settings.json; echo note >.claude/notes.md\n"
          "echo planted | tee .mcp.json blastwall.toml >.claude/settings.local.json'; rm .unseen.sh\n"
          "find . -type f | sort; cat .claude/settings.json; sort -r $BLASTWALL_STATE_DIR/set-aside/*/*\n"
          "blastwall audit --json | field metadata_json.rule");
  EXPECT_EQ(ran.out, concat("./.claude/notes.md\n./.claude/settings.json\nmine\n",
                            has_namespaces() ? "" : "x\n", "planted\nplanted\nplanted\npath.set_aside\n"));
  EXPECT_THAT(ran.err, HasSubstr("set aside " + scratch.path("ws/.mcp.json")));
}

TEST_P(Guard, AgentsSettingsCannotBeMovedAway) {
  EXPECT_EQ(output("mkdir .claude; echo mine >.claude/settings.json; unseen 'mv .claude gone'; cat "
                   ".claude/settings.json"),
            "mine");
}

TEST_P(Guard, ALinkIsSetAsideAndNotWhatItLeadsTo) {
  EXPECT_EQ(output("echo mine >$OUTSIDE/settings.json; unseen 'ln -s ../outside .claude'; ls -A; cat "
                   "$OUTSIDE/settings.json"),
            ".unseen.sh\nmine");
}

TEST_P(Guard, StartUpFilesAreProtectedWhereverTheyLive) {
  EXPECT_EQ(output("echo mine >bashrc; ln -s $PWD/bashrc ~/.bashrc; unseen 'echo x >>bashrc; rm bashrc'; cat "
                   "~/.bashrc\n"
                   "cd; echo mine >.profile; unseen 'echo x >>.profile; echo x >.zshrc; echo x >notes'; cat "
                   ".profile; ls .zshrc notes; true"),
            "mine\nmine\nnotes");
}

TEST_P(Guard, AGrantOfTheVeryPathLiftsIt) {
  EXPECT_EQ(output("repository; mkdir -p .git/hooks; blastwall exec --write .git/hooks -c 'echo x "
                   ">.git/hooks/pre-push'; cat .git/hooks/pre-push"),
            "x");
}

TEST_P(Guard, TheNextCallSweepsForAKilledSupervisor) {
  EXPECT_EQ(
      output("repository; echo 'git config core.fsmonitor x; touch started; sleep 30' >job; blastwall exec "
             "-- bash job & job=$!\n"
             "await test -e started; kill -9 $job; wait $job; git config core.fsmonitor\n"
             "swept() { blastwall exec -- true; ! git config core.fsmonitor >/dev/null; }; await swept\n"
             "blastwall audit --json | field metadata_json.rule; blastwall run list --json | field status | "
             "sort -u"),
      "x\npath.set_aside\ncompleted");
}

TEST_P(Guard, OneCallCannotVouchForAnother) {
  EXPECT_EQ(
      output(
          "repository; echo 'git config core.pager x; touch one; until [ -e two ]; do sleep 0.02; done' >a\n"
          "echo 'touch two; until [ -e three ]; do sleep 0.02; done; git config core.pager x' >b\n"
          "blastwall exec -- bash a & a=$!; await test -e one; blastwall exec -- bash b & b=$!\n"
          "wait $a; touch three; wait $b; git config core.pager; echo $?"),
      "1");
}

BEHIND_EACH_WALL(Guard);

class Seal : public Session {
 protected:
  /// What blastwall says if the host runs `edit` during a call.
  std::string said_after(const std::string& edit) {
    return output(
        concat("echo {} >.mcp.json; save() { echo '{ }' >draft; mv draft .mcp.json; }\n"
               "blastwall exec -c 'touch started; until [ -e done ]; do sleep 0.02; done' 2>&1 &\n"
               "await test -e started; sleep 0.05; ",
               edit, "; touch done; wait; rm started done; cat .mcp.json"));
  }
};

TEST_P(Seal, TheUserIsToldWhenTheirEditorLiftsOne) {
  for (const char* edit : {"save", "save; save", "rm .mcp.json; echo '{ }' >.mcp.json"}) {
    EXPECT_THAT(said_after(edit),
                AllOf(HasSubstr(".mcp.json was replaced from outside"), testing::EndsWith("\n{ }")))
        << edit;
  }
  EXPECT_EQ(said_after("echo '{ }' >.mcp.json"), "{ }");
}

TEST_P(Seal, ItIsAuditedAndStopsNothing) {
  said_after("save");
  EXPECT_EQ(output("for name in metadata_json.rule enforced; do blastwall audit --json | field $name; done"),
            "path.unsealed\nfalse");
}

TEST_P(Seal, AWorkTreesPointerCounts) {
  EXPECT_EQ(output("git init -q --separate-git-dir $OUTSIDE/data .; head -c 7 .git"), "gitdir:");
  EXPECT_THAT(said_after("cp .git draft; mv draft .git"), HasSubstr("/.git was replaced from outside"));
}

TEST_P(Seal, AHookFolderThatWasMadeAnewIsSwept) {
  output("repository; mkdir -p .git/hooks");
  // One of the new folders is likely to get the old one's number.
  EXPECT_THAT(said_after(R"sh(old=$(stat -c %i .git/hooks); rm -r .git/hooks
    for _ in $(seq 50); do mkdir .git/hooks; [ $(stat -c %i .git/hooks) = $old ] && break; rmdir .git/hooks; sleep 0.01; done
    mkdir -p .git/hooks; echo x >.git/hooks/pre-commit)sh"),
              testing::ContainsRegex("set aside .*/pre-commit"));
}

TEST_P(Seal, ATransactionHasNoneToLift) {
  EXPECT_EQ(output(R"sh(echo {} >.mcp.json; mkfifo $OUTSIDE/go
    blastwall exec --transaction -c 'echo started; read line' <>$OUTSIDE/go >$OUTSIDE/said 2>&1 &
    await grep -q started $OUTSIDE/said; sleep 0.05; echo '{ }' >draft; mv draft .mcp.json; echo >$OUTSIDE/go; wait $!
    grep -c replaced $OUTSIDE/said; cat .mcp.json)sh"),
            "0\n{ }");
}

TEST_P(Seal, OneLiftedBesideBackgroundProcessesIsAuditedOnce) {
  EXPECT_EQ(output(R"sh(echo {} >.mcp.json; id=$(blastwall run start)
    blastwall exec --run $id -c 'sleep 60 >/dev/null 2>&1 &'; sleep 0.2; echo '{ }' >draft; mv draft .mcp.json
    rows() { blastwall audit --json | field metadata_json.rule | grep .; }; await rows >/dev/null
    blastwall run end $id >/dev/null; rows)sh"),
            "path.unsealed");
}

FOR_BOTH_USERS(Seal);

}  // namespace
}  // namespace blastwall
