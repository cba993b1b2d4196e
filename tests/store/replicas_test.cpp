// The program, as two replicas with state folders of their own and one PostgreSQL server.
#include "base/files.hpp"
#include "server.hpp"
#include "support/session.hpp"

namespace blastwall {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kReplicas = R"sh(
a() { BLASTWALL_STATE_DIR=$HOME/a blastwall "$@"; }
b() { BLASTWALL_STATE_DIR=$HOME/b blastwall "$@"; }
call() { jq -nc --arg command "$1" '{tool: "bash", args: {command: $command}}'; }
server() { touch "$OUTSIDE/$1"; while [[ -e $OUTSIDE/$1 ]]; do sleep 0.02; done; }
trap 'for id in $(a run list | cut -c1-36); do a run end $id; b run end $id; done >/dev/null 2>&1' EXIT
)sh";

template <class Base>
class WithServer : public Base {
 protected:
  void SetUp() override {
    if (!TestServer::get().why_not().empty()) GTEST_SKIP() << TestServer::get().why_not();
    Base::SetUp();
  }

  /// The script can say `server crash` and `server start`.
  std::string replicas(const std::string& script) const {
    TestServer& server = TestServer::get();
    const std::string url = server.new_url();
    std::atomic<bool> is_done = false;
    std::string said;
    // The server ends with the thread that started it, so this one minds it.
    const std::jthread runner{[&] {
      said = this->output(concat("export BLASTWALL_DATABASE_URL='", url, "'", kReplicas, script));
      is_done = true;
    }};
    while (!is_done) {
      for (const auto& [name, action] :
           {std::pair{"outside/crash", &TestServer::crash}, {"outside/start", &TestServer::start}}) {
        if (!exists(this->scratch.path(name))) continue;
        (server.*action)();
        unlink(this->scratch.path(name).c_str());
      }
      std::this_thread::sleep_for(std::chrono::milliseconds{10});
    }
    return said;
  }
};

class PostgresReplicas : public WithServer<Session> {};
IN_CIRCUMSTANCES(PostgresReplicas, {User::caller});
class PostgresSandboxes : public WithServer<WalledSession> {};
IN_CIRCUMSTANCES(PostgresSandboxes, {User::caller}, {User::ordinary, WallKind::landlock});

constexpr const char* kClients = R"sh(
run=$(a run start --max-tool-calls 1000)
yes "$(call ls)" | head -20 >calls
start_clients() {
  for n in {1..32}; do
    for replica in a b; do
      BLASTWALL_STATE_DIR=$HOME/$replica blastwall check --run $run calls >>$replica$n.out 2>/dev/null &
      [[ $replica == b ]] && of_b+=($!)
    done
  done
}
count() { cat ./*.out | grep -c "$1"; }
)sh";

TEST_P(PostgresReplicas, SixtyFourClientsGetExactlyTheCap) {
  EXPECT_EQ(replicas(concat(kClients, R"sh(start_clients; wait
    echo $(count '"allowed"') $(b run show $run --json | field usage.tool_calls) $(count '"cap_exceeded"') \
      $(a audit verify --json | jq '.rows, .intact'))sh")),
            "1000 1000 280 280 true");
}

TEST_P(PostgresReplicas, CrashesAdmitNoMoreAndLoseNoAcknowledgedRow) {
  EXPECT_EQ(replicas(concat(kClients, R"sh(
    for _ in {1..8}; do call ls; call ls; call 'crontab -e'; done >calls
    has_begun() { (($(count '"allowed"') > 100)); }
    start_clients; await has_begun; kill -9 "${of_b[@]}" 2>/dev/null; server crash; server start; wait 2>/dev/null
    start_clients; wait
    allowed=$(count '"allowed"'); acknowledged=$(cat ./*.out | grep '"blocked"' | grep -vc '"error"')
    rows=$(b audit --json | wc -l)
    ((allowed <= 1000 && allowed >= 1000 - 64 && rows >= acknowledged && acknowledged > 0)) || echo $allowed $acknowledged $rows
    echo $(b run show $run --json | field usage.tool_calls) $(a audit verify --json | field intact))sh")),
            "1000 true");
}

TEST_P(PostgresReplicas, CallsAreDeniedWhileTheDatabaseIsAwayAndNoLonger) {
  EXPECT_EQ(replicas(R"sh(run=$(a run start --shadow); doomed=$(a run start)
    coproc b check --run $run
    ask() { call ls >&"${COPROC[1]}"; read -r answer <&"${COPROC[0]}"; jq -r '"\(.decision) \(.enforced) \(.rule)"' <<<$answer; }
    ask >said; cut -d' ' -f1 said; server crash; ask; grep -c 'PostgreSQL.*socket' <<<$(call ls | a check --run $run)
    a exec -- touch made 2>/dev/null; echo $? $(find . -name made)
    call 'cat ~/.ssh/id_rsa' | a check --run $doomed | field killrun_triggered
    server start; ask >said; cut -d' ' -f1 said
    a run list >/dev/null; b run show $doomed --json | field status)sh"),
            "allowed\nblocked true store.unavailable\n1\n126\ntrue\nallowed\nkilled_sandbox");
}

TEST_P(PostgresReplicas, AnApprovalIsGoodOnceForAll) {
  EXPECT_EQ(
      replicas(
          R"sh(printf '%s\n' '[[add_rules]]' 'id = "team.touch"' 'category = "ADMIN"' 'action = "ask"' 'program = "touch"' >$OUTSIDE/policy.toml
    run=$(a run start --policy $OUTSIDE/policy.toml); call 'touch x' >call
    b proposal approve $(a check --run $run call | field proposal) >/dev/null 2>&1
    for _ in {1..6}; do a check --run $run call & b check --run $run call & done | grep -c '"allowed"'
    b proposal list --json | wc -l)sh"),
      "1\n1");
}

TEST_P(PostgresReplicas, ThePasswordIsNeverShownOrStored) {
  const std::string said = replicas(R"sh(exec 2>&1; run=$(a run start)
    call 'cat /x/made-up-password/.ssh/id_rsa ~/.ssh/made-up-password' | a check --run $run >/dev/null; a audit --json
    a run show $run --json; a doctor; grep -r made-up $HOME; a run start --env BLASTWALL_DATABASE_URL
    good=$BLASTWALL_DATABASE_URL
    for password in made-up-wrong made-up%zz x@made-up x/made-up; do
      BLASTWALL_DATABASE_URL=${good/made-up-password/$password} a run list
    done
    BLASTWALL_DATABASE_URL=mysql://u:made-up@/d a run list; true)sh");
  EXPECT_THAT(said, Not(HasSubstr("made-up")));
  for (const char* text : {"[redacted]", "authentication failed", "expected postgresql://", "leave it out"})
    EXPECT_THAT(said, HasSubstr(text));
}

TEST_P(PostgresSandboxes, ASandboxCannotLearnTheUrl) {
  EXPECT_EQ(replicas(R"sh(echo 'env; cat /proc/*/environ; echo ran' >look.sh
    bash look.sh 2>/dev/null | grep -aqc made-up && echo control
    { a exec -- bash look.sh; b exec --run $(a run start) -- bash look.sh; } 2>/dev/null | grep -ao 'made-up\|ran$')sh"),
            "control\nran\nran");
}

TEST_P(PostgresSandboxes, AKillReachesCallsAndBackgroundsOfAnotherReplica) {
  EXPECT_EQ(replicas(R"sh(run=$(a run start); other=$(a run start)
    b exec --run $run -c 'touch began; sleep 60' 2>/dev/null & await test -e began
    a run kill $run; wait $!; echo $?
    b exec --run $other -c 'exec 9>held; flock 9; sleep 60 >/dev/null 2>&1 &'
    flock -n held true || echo alive
    a run kill $other; await flock -n held true; call ls | b check --run $other | field rule)sh"),
            "126\nalive\nrun.killed");
}

TEST_P(PostgresSandboxes, TimeAndBytesAddUpAcrossReplicas) {
  EXPECT_EQ(replicas(R"sh(run=$(a run start --max-bytes-written 5M)
    b exec --run $run -c '(sleep 0.3; head -c 3M /dev/zero >one; sleep 60) >/dev/null 2>&1 &'
    has_heard() { (($(a run show $run --json | field usage.bytes_written) >= 3 << 20)); }; await has_heard
    a exec --run $run -c 'head -c 3M /dev/zero >two; sleep 60' 2>/dev/null; echo $?
    run=$(a run start --max-exec-seconds 2)
    b exec --run $run -- sleep 1.2; a exec --run $run -- sleep 1.5 2>/dev/null; echo $?
    b run show $run --json | jq '.usage.exec_seconds >= 2')sh"),
            "126\n124\ntrue");
}

class PostgresOutage : public WithServer<WalledSession> {};
IN_CIRCUMSTANCES(PostgresOutage, {User::caller});

TEST_P(PostgresOutage, StopsAProgramButNotItsRun) {
  EXPECT_EQ(replicas(R"sh(run=$(a run start)
    b exec --run $run -c 'touch began; sleep 100' 2>said & await test -e began
    server crash; wait $!; echo $? $(grep -c 'away for too long' said); server start
    b exec --run $run -- echo again
    a run show $run --json | jq '.usage.exec_seconds > 9 and .usage.bytes_written < 1e6')sh"),
            "126 1\nagain\ntrue");
}

}  // namespace
}  // namespace blastwall
