// What a host does to a run from outside: it stops its helpers, removes its folders, or refuses it
// namespaces.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "support/session.hpp"

namespace blastwall {
namespace {

using testing::AllOf;
using testing::HasSubstr;

/// `busy` leaves a job that holds the file `lock`, and `helpers NAME` prints the ids of this test's own.
const std::string kMishap = R"sh(set -e
start() { id=$(blastwall run start "$@"); }
call() { timeout 30 blastwall exec --run $id -c "$1"; }
hold='(exec 5>lock; flock 5; touch held; exec setsid sleep 100) >/dev/null 2>&1 & until [ -e held ]; do sleep 0.01; done; rm held'
busy() { unseen "$hold" --run $id; ! flock -n lock true; }
# Each process of a run has a mark: a lock on the run's file, whose offset holds its id.
marked() { awk -v file=":$(stat -c %i $BLASTWALL_STATE_DIR/*runs/$id)$" '$6 ~ file && length($7) > 9 { print $7 }' /proc/locks; }
helpers() {
  for offset in $(marked); do echo $((offset >> 2 & 0x3fffff)); pgrep -P $((offset >> 2 & 0x3fffff)) || true; done | sort -u |
    while read -r pid; do [[ $(cat /proc/$pid/comm) != $1 ]] || echo $pid; done | grep .
}
)sh";

class Mishap : public WalledSession {
 protected:
  std::string result(const std::string& script) const { return output(kMishap + script); }
};
BEHIND_EACH_WALL(Mishap);

TEST_P(Mishap, AKillNeedsNoHelpFromAStoppedHelper) {
  for (const std::string name :
       {"blastwall-run", "blastwall-init", "blastwall-call", "blastwall-proxy", "blastwall-*"}) {
    EXPECT_EQ(result("start --allow-host example.test; busy; stopped=$(helpers '" + name +
                     R"sh('); kill -STOP $stopped
      timeout 30 blastwall run kill $id; flock -n lock echo "the job is dead"
      gone() { ! ps -o stat= -p "$stopped" | grep -qv Z; }; stopped=$(xargs <<<$stopped); await gone; test ! -e /tmp/agent/$id.own)sh"),
              "the job is dead")
        << name;
  }
}

// SIGCONT doesn't lift a debugger's stop.
TEST_P(Mishap, AKillNeedsNoHelpFromAHelperInADebugger) {
  EXPECT_EQ(result(R"sh(start; busy; daemon=$(helpers blastwall-run); kill -STOP $(helpers blastwall-init)
    python3 -c 'import ctypes, os, sys, time
is_held = ctypes.CDLL(None).ptrace(16, int(sys.argv[1]), 0, 0) == 0
print(is_held, flush=True); time.sleep(60 * is_held)' $daemon >traced &
    await test -s traced; timeout 30 blastwall run kill $id; flock -n lock echo "the job is dead"; test ! -e /tmp/agent/$id.own)sh"),
            "the job is dead");
}

TEST_P(Mishap, AKillEndsACallWhoseCallerAndInitAreStopped) {
  EXPECT_EQ(
      result(
          R"sh(echo 'exec 5>lock; flock 5; touch held; sleep 100' >job; blastwall exec -- bash job & caller=$!
    await test -e held; id=$(ls $BLASTWALL_STATE_DIR/single-runs); init=$(helpers blastwall-init); kill -STOP $caller $init
    flock -n lock true || echo held; timeout 30 blastwall run kill $id; flock -n lock echo free
    kill -CONT $caller; wait $caller || echo $?)sh"),
      "held\nfree\n126");
}

TEST_P(Mishap, ACallGoesOnPastAStoppedHelper) {
  EXPECT_EQ(result(R"sh(start; busy
    for name in blastwall-run blastwall-init blastwall-call; do kill -STOP $(helpers $name); call "echo $name"; done
    unseen 'kill -STOP $PPID; echo "its own"' --run $id; flock -n lock true || echo "the job lives")sh"),
            "blastwall-run\nblastwall-init\nblastwall-call\nits own\nthe job lives");
}

TEST_P(Mishap, TheFoldersThatACleanerRemovesAreMadeAgain) {
  EXPECT_EQ(
      result(
          R"sh(start; uses='echo a >${TMPDIR:-/tmp}/f && echo b >~/f && echo c >/tmp/agent/'$id'/f && cat ${TMPDIR:-/tmp}/f ~/f'
    for gone in "" "$id $id.own" $id $id.own $id.own/tmp $id.own/home; do
      (cd /tmp/agent && rm -rf $gone); unseen "$uses" --run $id | xargs; cat /tmp/agent/$id/f
    done | sort | uniq -c | xargs)sh"),
      "6 a b 6 c");
}

TEST_P(Mishap, ARunningCallKeepsItsSandboxWhileNewCallsGetTheNewFolders) {
  EXPECT_EQ(result(R"sh(mkdir project; cd project; start; mkfifo ../fifo
    blastwall exec --run $id -c 'touch began; cat' <../fifo >../old & first=$!; exec 6>../fifo; await test -e began
    cd ..; mv project moved; mkdir project; call 'echo a >made'; ls project moved | xargs
    blastwall exec --run $id -c 'touch began; cat' <fifo >>old 6>&- & second=$!; await test -e project/began
    rm -rf /tmp/agent/$id*; call "echo b >~/f && cp ~/f /tmp/agent/$id/"; cat /tmp/agent/$id/f
    inits() { [ $(helpers blastwall-init | wc -l) = $1 ]; }; inits 3
    echo lived >&6; exec 6>&-; wait $first; wait $second; cat old; await inits 1)sh"),
            "moved: began project: made\nb\nlived");
}

TEST_P(Mishap, AKillNeedsNoHelpFromAServersStoppedHelper) {
  EXPECT_EQ(result(R"sh(start; mkfifo fifo; echo 'exec 5>lock; flock 5; touch held; sleep 100' >server
    blastwall mcp --run $id -- bash server <fifo &>/dev/null & exec 6>fifo; await test -e held
    helper=$(helpers blastwall-mcp); kill -STOP $helper; timeout 30 blastwall run kill $id; flock -n lock echo "the server is dead"
    await test ! -e /proc/$helper)sh"),
            "the server is dead");
}

TEST_P(Mishap, ACallIsRefusedWhileTheWorkspaceIsAway) {
  const Ran ran =
      run(kMishap + R"sh(mkdir project; start --workspace project --max-tool-calls 2; call 'echo 1 >a'
    mv project moved; call 'echo 2 >a' || echo $?; ln -s moved project; call 'echo 2 >a' || echo $?; rm project; mv moved project; call 'cat a'
    rm -r project; call 'echo 3 >a' || echo $?; test ! -e project)sh");
  EXPECT_EQ(ran.status, 0);
  EXPECT_EQ(ran.out, "125\n125\n1\n125\n");
  EXPECT_THAT(ran.err, AllOf(HasSubstr("/project has been renamed or removed"),
                             HasSubstr("a link has taken the place")));
}

class Lowering : public WalledSession {};
FOR_BOTH_USERS(Lowering);

/// As AppArmor on Ubuntu 24.04: a user namespace can be made, and nothing can be done in it.
bool refuse_the_use_of_namespaces() {
  return refuse_system_calls(
      {SYS_mount, SYS_unshare, SYS_setns, SYS_open_tree, SYS_move_mount, SYS_fsopen, SYS_pivot_root}, EPERM);
}

// The steps that fail race each other, so it takes many tries to meet every order.
TEST_P(Lowering, EveryCallFallsBackWhereNamespacesAreOfNoUse) {
  if (const std::string why = why_no_landlock_alone(); !why.empty()) GTEST_SKIP() << why;
  const pid_t child = fork();
  if (child == 0) {
    if (!refuse_the_use_of_namespaces()) _exit(99);
    become(R"sh(exec >results 2>errors
      for _ in {1..40}; do
        id=$(blastwall run start); blastwall run show $id --json | field isolation
        blastwall exec --run $id -- echo lasting; blastwall run end $id; blastwall exec -- echo alone
      done | sort | uniq -c | xargs)sh");
  }
  waitpid(child, nullptr, 0);
  EXPECT_EQ(scratch.read("ws/results"), "40 alone 40 landlock 40 lasting\n") << scratch.read("ws/errors");
}

/// Runs a script, where these system calls fail.
template <class Become>
void where_refused(std::initializer_list<std::uint32_t> calls, const Become& become) {
  const pid_t child = fork();
  if (child == 0 && refuse_system_calls(calls, ENOSYS)) become();
  if (child == 0) _exit(99);
  waitpid(child, nullptr, 0);
}

TEST_P(Lowering, ATrialThatFailsRecordsNoLevel) {
  where_refused({SYS_capset}, [&] { become("blastwall run start >id"); });
  EXPECT_EQ(output(R"sh(id=$(cat id); level() { blastwall run show $id --json | field isolation; }
    level; blastwall exec --run $id -- true; level)sh"),
            "null\nfull");
}

TEST_P(Lowering, OnAFullHostDoctorFindsHistoryInPlace) {
  EXPECT_EQ(output(R"sh(blastwall doctor --json | jq -r 'select(.name == "history") | .state')sh"), "ok");
}

TEST_P(Lowering, WithoutLandlockTheNamespacesHoldAndWhatIsLackingIsNamed) {
  where_refused({SYS_landlock_create_ruleset, SYS_landlock_add_rule, SYS_landlock_restrict_self}, [&] {
    become(R"sh(exec >"$OUTSIDE/results" 2>"$OUTSIDE/errors"; repository; echo private >"$OUTSIDE/file"
      job="rm -r src; echo planted >.git/hooks/pre-commit; cat $OUTSIDE/file /proc/1/environ; echo changed >$OUTSIDE/file"
      id=$(blastwall run start); blastwall run show $id --json | jq -r '.isolation, (.isolation_lacks | length > 0)'
      for run in "" "--run $id"; do
        unseen "$job" $run; ls src .git/hooks/pre-commit; cat "$OUTSIDE/file"; blastwall undo >&2; cat src/a
      done
      blastwall exec --isolation full -- true; echo $?; blastwall doctor --json | jq -r 'select(.name == "history" or .name == "Landlock") | .state')sh");
  });
  EXPECT_EQ(scratch.read("outside/results"),
            "namespaces\ntrue\nprivate\none\nprivate\none\n125\nweakened\nweakened\n");
  EXPECT_THAT(scratch.read("outside/errors"), HasSubstr("this kernel lacks Landlock"));
}

}  // namespace
}  // namespace blastwall
