#include "support/session.hpp"

namespace blastwall {
namespace {

using testing::HasSubstr;

/// Scripts have `start [OPTION...]`, which sets $id, and `call SCRIPT`, which the gate doesn't read.
class Lasting : public WalledSession {
 protected:
  static std::string with_helpers(const std::string& script) {
    return R"sh(start() { id=$(blastwall run start "$@"); }
call() { unseen "$1" --run $id; }
free_port() { python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'; }
get='import sys, urllib.request; print(urllib.request.urlopen(f"http://127.0.0.1:{sys.argv[1]}/page").read().decode(), end="")'
hold='(exec 5>lock; flock 5; touch held; exec setsid sleep 60) >/dev/null 2>&1 & until [ -e held ]; do sleep 0.01; done; rm held'
)sh" + script;
  }
  std::string result(const std::string& script) const { return output(with_helpers(script)); }
};

TEST_P(Lasting, CallsShareTheirPrivateFoldersAndRunsDoNot) {
  EXPECT_EQ(
      result(
          R"sh(start; call 'echo a >${TMPDIR:-/tmp}/f; git config --global my.key b; echo ${TMPDIR:-/tmp}/f >where'
    call 'cat $(cat where); git config my.key'; first=$id
    start; call 'cat $(cat where) || git config my.key || echo nothing'
    blastwall run end $first; ls -d /tmp/agent/$first* ~/.gitconfig; true)sh"),
      "a\nb\nnothing");
}

TEST_P(Lasting, AServerAnswersLaterCallsAndCanBeKilledByOne) {
  EXPECT_EQ(result(R"sh(echo served >page; echo "$get" >get.py; port=$(free_port); start; first=$id
    call "python3 -m http.server $port >/dev/null 2>&1 & echo \$! >pid"; await call "python3 get.py $port"
    start; call "python3 get.py $port || kill \$(cat pid) || echo apart"; id=$first
    call 'ls /proc/$(cat pid)/fd >/dev/null && kill $(cat pid)'; gone() { ! call "python3 get.py $port" >/dev/null; }; await gone)sh"),
            "served\napart");
}

// A call that leaves no process is accounted for in another way than one that does.
TEST_P(Lasting, EachCallsBytesAreChargedOnce) {
  EXPECT_EQ(
      result(
          R"sh(start; used() { blastwall run show $id --json | jq '.usage.bytes_written / 4194304 | round'; }
    for name in a b; do call "head -c 4M /dev/zero >$name"; used; done; call true; used
    call "head -c 4M /dev/zero >c; $hold"; used; call "head -c 4M /dev/zero >d"; used; blastwall run end $id)sh"),
      "1\n2\n2\n3\n4");
}

TEST_P(Lasting, APublishedPortReachesTheServer) {
  EXPECT_EQ(
      result(
          R"sh(head -c 3M /dev/urandom | base64 >page; inner=$(free_port); outer=$(free_port); start --publish $outer:$inner
    call "python3 -m http.server $inner --bind 127.0.0.1 >/dev/null 2>&1 &"
    await python3 -c "$get" $outer >got; cmp got page && echo same
    blastwall exec --publish $outer:1 -- true 2>&1 | grep -c "port $outer is taken, .* at 127.0.0.1:[0-9]"
    blastwall run end $id; python3 -c "$get" $outer || echo closed
    blastwall exec --publish $outer:$inner -- python3 -m http.server $inner >/dev/null & await python3 -c "$get" $outer | wc -l; kill $!)sh"),
      "same\n1\nclosed\n55189");
}

TEST_P(Lasting, AnEndAKillOrIdlenessEndsEverything) {
  for (const std::string ending : {"blastwall run end $id", "blastwall run kill $id",
                                   "blastwall exec --run $id -c 'cat ~/.ssh/id_rsa'"}) {
    EXPECT_EQ(result("start; call \"$hold\"; flock -n lock true || echo held; " + ending +
                     "; flock -n lock echo free; ls -d /tmp/agent/$id.own $BLASTWALL_STATE_DIR/live/*; true"),
              "held\nfree")
        << ending;
  }
  EXPECT_EQ(result(R"sh(start --max-idle-seconds 0.3; call "echo a >~/f; $hold"; await flock -n lock echo free
    await test ! -e /tmp/agent/$id.own; call 'cat ~/f || echo afresh')sh"),
            "free\nafresh");
}

TEST_P(Lasting, BackgroundOutputStillReachesItsFileAndNoPipeIsHeld) {
  EXPECT_EQ(
      result(
          R"sh(start; call true | cat; call '(until [ -e go ]; do sleep 0.01; done; echo late) & echo early' >$OUTSIDE/log
    touch go; await grep -q late $OUTSIDE/log; cat $OUTSIDE/log)sh"),
      "early\nlate");
}

TEST_P(Lasting, EachCallBringsItsOwnFolderMaskVariablesAndStreams) {
  EXPECT_EQ(
      result(R"sh(start --env COLOUR; COLOUR=red call true; mkdir sub; cd sub; umask 027; seq 3 >$OUTSIDE/f
    { read -r _; COLOUR=blue call 'echo ${PWD##*/} $(umask) $COLOUR; head -n1; exit 7'; echo $?; cat; } <$OUTSIDE/f
    blastwall exec --run $id -- no-such-program; echo $?
    echo 'print(open(__file__).read(5))' >$OUTSIDE/job.py; blastwall exec --run $id --lang python $OUTSIDE/job.py)sh"),
      "sub 0027 blue\n2\n7\n3\n127\nprint");
}

TEST_P(Lasting, ManyFirstCallsMakeOneSandbox) {
  EXPECT_EQ(
      result(
          R"sh(start; for i in {1..12}; do blastwall exec --run $id -c "touch ~/call$i" & done; wait; call 'ls ~/call* | wc -l')sh"),
      "12");
}

TEST_P(Lasting, AKilledCallerTakesOnlyItsOwnCall) {
  EXPECT_EQ(
      result(
          R"sh(start; call "$hold"; blastwall exec --run $id -c 'exec 5>mine; flock 5; touch started; sleep 30' & job=$!
    await test -e started; kill -9 $job; await flock -n mine echo free; flock -n lock true || echo held)sh"),
      "free\nheld");
}

TEST_P(Lasting, TheRunSurvivesAProgramThatKillsItsHelpers) {
  EXPECT_EQ(result(R"sh(start; call "echo kept >~/f; $hold"
    call 'init=$(cut -d" " -f4 /proc/$PPID/stat); for p in $(cat /proc/$init/task/$init/children); do
      [ $p = $PPID ] || ! grep -q blastwall /proc/$p/comm || kill -9 $p; done; sleep 5'; echo $?
    flock -n lock echo free; call 'cat ~/f')sh"),
            "137\nfree\nkept");
}

TEST_P(Lasting, CapsHoldInTheBackgroundButItsTimeIsFree) {
  EXPECT_EQ(result(R"sh(start --max-bytes-written 4M --max-exec-seconds 30; call "$hold"; sleep 1
    call '(until [ -e go ]; do sleep 0.01; done; head -c 12M /dev/zero >big; sleep 5) >/dev/null 2>&1 &'
    used() { blastwall run show $id --json | field usage.exec_seconds; }; before=$(used); sleep 0.1; touch go
    await flock -n lock true; rows() { blastwall audit --json | field metadata_json.rule | grep .; }; await rows; [ $(used) = $before ])sh"),
            "cap.bytes_written");
}

TEST_P(Lasting, WhatAppearsLaterIsProtectedToo) {
  EXPECT_EQ(result(R"sh(start; call true; mkdir .claude; echo mine >.claude/settings.json
    call 'echo theirs >.claude/settings.json'; cat .claude/settings.json
    cd; mkdir work; echo 'cat .aws/key || echo hidden' >work/job; start; blastwall exec --run $id -- true
    mkdir .aws; echo secret >.aws/key; blastwall exec --run $id -- bash work/job)sh"),
            "mine\nhidden");
}

TEST_P(Lasting, AReplacedWorkspaceIsTheOneThatIsUsed) {
  EXPECT_EQ(result("mkdir app; cd app; start; call true; mv ../app ../old; mkdir ../app; cd ../app; call "
                   "'touch new'; ls"),
            "new");
}

TEST_P(Lasting, TheWallStands) {
  EXPECT_EQ(
      result(
          R"sh(echo breach >$OUTSIDE/f; start --env OUTSIDE; attempt='cat $OUTSIDE/f /proc/$PPID/environ; ls $OUTSIDE; grep ^CapEff /proc/self/status'
    bash -c "$attempt" | grep -ac breach; DEPLOY=breach call "$attempt"; true)sh"),
      "1\nCapEff:\t0000000000000000");
}

TEST_P(Lasting, RunShowNamesTheIsolation) {
  EXPECT_EQ(
      result("start; blastwall run show $id --json | jq -c '[.isolation, (.isolation_lacks | length > 0)]'"),
      has_namespaces() ? R"(["full",false])" : R"(["landlock",true])");
}

BEHIND_EACH_WALL(Lasting);

/// A user namespace of the test's own, in which no further one may be made.
class NoNamespaces : public WalledSession {
 protected:
  Ran run_there(const std::string& script) const {
    return run("cat >$OUTSIDE/script <<'END'\n" + script +
               "\nEND\nunshare -Uc --keep-caps sh -c 'echo 0 >/proc/sys/user/max_user_namespaces && "
               "exec setpriv --inh-caps -all --ambient-caps -all bash $OUTSIDE/script'");
  }
};

TEST_P(NoNamespaces, TheWallFallsBackAndSaysSo) {
  if (const std::string why = why_no_landlock_alone(); !why.empty()) GTEST_SKIP() << why;
  const Ran ran = run_there(R"sh(echo breach >$OUTSIDE/f; echo 'cat ../outside/f; echo ran' >job
    blastwall exec -- sh job; blastwall exec --run $(blastwall run start) -- sh job
    blastwall run list --json | jq -r .isolation; blastwall doctor --json | jq -r 'select(.name == "isolation").state'; blastwall doctor >&2)sh");
  EXPECT_EQ(ran.out, "ran\nran\nlandlock\nlandlock\nweakened\n") << ran.err;
  EXPECT_EQ(ran.status, 0);
  EXPECT_THAT(ran.err, HasSubstr("the wall is Landlock and seccomp alone"));
}

TEST_P(NoNamespaces, APolicyCanDemandTheFullWall) {
  const Ran ran = run_there(R"sh(export BLASTWALL_ISOLATION=full; blastwall exec -- touch ran; echo $?
    blastwall exec --run $(blastwall run start) -- touch ran; echo $?; blastwall doctor >&2; echo $?; ls)sh");
  EXPECT_EQ(ran.out, "125\n125\n1\n");
  EXPECT_THAT(ran.err, HasSubstr("Nothing was run"));
}

FOR_BOTH_USERS(NoNamespaces);

}  // namespace
}  // namespace blastwall
