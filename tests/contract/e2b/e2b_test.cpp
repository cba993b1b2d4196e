// What is E2B's own: its failures, its bill, and what it is told. stand_in.py has the faults.
#include <elf.h>

#include "contract/contract.hpp"
#include "runtime/e2b/account.hpp"
#include "runtime/e2b/process_stream.hpp"

namespace blastwall::e2b {
namespace {

using testing::HasSubstr;

class E2b : public Contract {
 protected:
  /// Scripts also have `says`, which prints the exit code that came before it, and the message unless it has
  /// these words; and `refused`, which does so for a call that must not run.
  std::string hosted(const std::string& script) const {
    return behind(R"sh(
      says() { echo "$?$(grep -qF -- "$1" "$OUTSIDE/said" || cat "$OUTSIDE/said")$(ls ran 2>/dev/null)"; }
      refused() { blastwall exec "${@:2}" -- touch ran 2>"$OUTSIDE/said"; says "$1"; }
    )sh" + script);
  }
};
IN_CIRCUMSTANCES(E2b, {User::caller});

TEST_P(E2b, TheSandboxIsClosedAndShortLived) {
  EXPECT_EQ(hosted(R"sh(
    start --allow-host site.example; inside 'env | grep -c -e e2b_ -e E2B_API'
    asked 'POST /v2' '.[].body | del(.metadata)'; [ "$(asked 'POST /v2' '.[].body.metadata[]')" = $run ] && echo named
    asked 'process|files' 'map([.user, .has_key]) | unique'
    blastwall run end $run >/dev/null; asked CloseStdin; asked DELETE
    grep -rlF $E2B_API_KEY "$BLASTWALL_STATE_DIR" | wc -l)sh"),
            "0\n"
            R"({"allow_internet_access":false,"autoPause":false,"network":{"allowPublicTraffic":false},)"
            R"("templateID":"base","timeout":60})"
            "\nnamed\n[[\"root\",false]]\n1\n1\n0");
}

TEST_P(E2b, BadSettingsAreNamedBeforeAnythingIsAsked) {
  EXPECT_EQ(hosted(R"sh(
    E2B_API_KEY= refused 'E2B_API_KEY is not set'
    E2B_API_KEY=$'e2b_a\nX: b' refused 'E2B_API_KEY holds'
    E2B_DOMAIN=https://e2b.localhost/ refused 'E2B_DOMAIN is not'
    E2B_SANDBOX_URL=http://me:password@127.0.0.1 refused 'E2B_SANDBOX_URL is not'; grep -c password "$OUTSIDE/said"
    E2B_DEBUG=true refused E2B_DEBUG; asked .
    E2B_API_KEY=" $E2B_API_KEY"$'\r\n' E2B_API_URL=$E2B_API_URL/ blastwall exec -- echo ran)sh"),
            "125\n125\n125\n125\n0\n125\n0\nran");
}

TEST_P(E2b, ARefusalToCreateHasItsCause) {
  EXPECT_EQ(hosted(R"sh(
    BLASTWALL_E2B_API_KEY=wrong-4711 refused 'HTTP 401: Invalid API key [hidden]); check E2B_API_KEY'
    refused 'has the template none, or name another with --image' --image none
    fault outage; refused 'E2B failed (HTTP 500: the database is away)'; asked POST
    fault busy-for-600; refused 'rate limit is reached (HTTP 429: too many sandboxes); try again in 600 s'; asked POST
    fault busy-for-0; refused 'rate limit'; asked POST
    fault busy-once; blastwall exec -- echo ran
    python3 -uc 'import socket, time; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1]); time.sleep(60)' >"$OUTSIDE/port" &
    await test -s "$OUTSIDE/port"; E2B_API_URL=http://127.0.0.1:$(cat "$OUTSIDE/port") refused 'no answer from http://127.0.0.1'; kill $!)sh"),
            "125\n125\n125\n2\n125\n3\n125\n6\nran\n125");
}

TEST_P(E2b, ASandboxThatCannotBeUsedIsDeleted) {
  EXPECT_EQ(hosted(R"sh(
    fault no-token; refused 'no access token'
    fault forged-domain; E2B_SANDBOX_URL= refused 'other.localhost, outside E2B_DOMAIN'; asked 'files|process'
    fault disk-full; refused 'upload the agent: E2B failed (HTTP 507: not enough disk space for [hidden])'
    fault broken-upload; refused 'the agent ended with exit status 3: no such machine'
    fault error-frame; refused 'out of luck'; machines
    fault forged-id; refused 'no usable sandbox id'; asked other)sh"),
            "125\n125\n0\n125\n125\n125\n0\n125\n0");
}

TEST_P(E2b, ABrokenStreamLeavesTheWorkspaceUnchanged) {
  EXPECT_EQ(hosted(R"sh(
    broken() {
      fault; rm -f "$OUTSIDE/out"; blastwall exec -c 'touch ran; echo ready; sleep 200' >"$OUTSIDE/out" 2>"$OUTSIDE/said" &
      patiently grep -q ready "$OUTSIDE/out"; fault "$1"; wait $!; says "$2"
    }
    broken cut 'the connection to E2B broke'
    broken error-frame 'E2B reports an error: internal: out of luck'; grep -c $'\e' "$OUTSIDE/said"
    broken no-end 'without saying how the agent ended'
    broken huge-frame 'a frame of 2147483648 bytes'
    broken not-json 'no JSON object'
    echo old >a; fault cut-after-1M
    blastwall exec -c 'echo new >a; head -c 3000000 /dev/zero >large' 2>"$OUTSIDE/said"; says 'connection to E2B broke'
    ls; cat a; machines)sh"),
            "125\n125\n0\n125\n125\n125\n125\na\nold\n0");
}

TEST_P(E2b, InputIsBatchedOnOneConnectionAndNeverRepeated) {
  EXPECT_EQ(hosted(R"sh(
    head -c 8000000 /dev/urandom >large; start; [ "$(inside 'cksum <large')" = "$(cksum <large)" ] && echo same
    asked SendInput 'length < 60, (map(.client) | unique | length)'
    fault input-busy-once; inside 'echo once'
    fault input-unanswered-once; inside 'touch ran' 2>"$OUTSIDE/said"; says 'input may not have reached the agent'
    asked 'SendInput|unanswered' '.[-1].request'; inside 'echo anew')sh"),
            "same\ntrue\n1\nonce\n125\nunanswered\nanew");
}

TEST_P(E2b, AKilledKeeperStopsRenewing) {
  EXPECT_EQ(hosted(R"sh(
    blastwall exec --max-exec-seconds 5 -c 'echo ready; sleep 200' >"$OUTSIDE/out" 2>"$OUTSIDE/said" & caller=$!
    is_renewed() { [ "$(asked timeout)" != 0 ]; }
    patiently grep -q ready "$OUTSIDE/out"; patiently is_renewed
    kill -9 $(cat /proc/$caller/task/*/children); wait $caller; says 'has died'
    machines; patiently is_clean; asked DELETE; asked 'POST /(v2|sandboxes)' 'map(.body.timeout) | unique')sh"),
            "125\n1\n0\n[5]");
}

TEST_P(E2b, AnIdleSandboxLastsNoLongerThanTheTimeLimitAndSecretsOutliveIt) {
  EXPECT_EQ(hosted(R"sh(
    TOKEN=made-up-4711 start --max-exec-seconds 4 --transaction --secret TOKEN=site.example
    call() { blastwall exec --run $run -c "$1"; }
    call 'echo one >file'; machines; patiently is_clean
    call 'cat file'; blastwall commit $run &>/dev/null; machines; call 'cat file')sh"),
            "1\none\n0\none");
}

TEST_P(E2b, AnEditDuringACallIsKept) {
  EXPECT_EQ(
      hosted(R"sh(
    for name in both gone mine theirs; do echo old >$name; done; start
    inside 'echo call | tee both theirs >new; rm gone; echo ready; read -r line' >"$OUTSIDE/out" 2>"$OUTSIDE/said" \
      < <(patiently grep -q ready "$OUTSIDE/out"; echo person | tee both gone mine >new; echo)
    says "$PWD/both.yours"; grep . * | xargs)sh"),
      "0\nboth:call both.yours:person gone.yours:person mine:person new:call new.yours:person theirs:call");
}

TEST_P(E2b, WhatMayNotComeOutIsUndoneInside) {
  EXPECT_EQ(hosted(R"sh(
    mkdir -p .git/hooks; echo mine >.git/hooks/own; touch .git/HEAD; start
    inside 'mv .git old; cp -r old .git; cd .git/hooks; echo planted | tee own >new' 2>"$OUTSIDE/said"; says 'held back'
    cat .git/hooks/*; inside 'cat .git/hooks/*')sh"),
            "0\nmine\nmine");
}

TEST_P(E2b, AKilledCallStopsItsUpload) {
  EXPECT_EQ(hosted(R"sh(
    truncate -s 200M large; blastwall exec -- true & caller=$!
    is_uploading() { (($(asked SendInput) > 3)); }
    patiently is_uploading; kill -9 $caller; before=$(asked SendInput); patiently is_clean
    echo $(($(asked SendInput) - before < 30)))sh"),
            "1");
}

TEST_P(E2b, DeletingIsTriedAgainOrElsePaidFor) {
  EXPECT_EQ(hosted(R"sh(
    export BLASTWALL_E2B_USD_PER_HOUR=36
    start; inside true; fault outage-once; blastwall run end $run >/dev/null; machines
    start; inside true; fault outage; blastwall run end $run >/dev/null; machines
    blastwall run show $run --json | jq '.usage.cost_usd >= 0.6')sh"),
            "0\n1\ntrue");
}

TEST_P(E2b, ItsCostIsChargedAndCapped) {
  EXPECT_EQ(hosted(R"sh(
    refused 'may cost no more' --max-cost-usd 0; asked POST
    export BLASTWALL_E2B_USD_PER_HOUR=3600
    blastwall exec --max-cost-usd 2 -c 'touch ran; sleep 200' 2>"$OUTSIDE/said"; says 'no more than $2'; machines
    start --max-cost-usd 4; inside true; patiently is_clean
    has_rows() { [ "$(blastwall audit --json | wc -l)" = 3 ]; }; patiently has_rows
    blastwall run show $run --json | jq '.usage.cost_usd >= 4'
    blastwall audit --json | jq -r '.violation_type + " " + .metadata_json.rule' | uniq
    inside 'touch ran' 2>"$OUTSIDE/said"; says 'no more than $4'; asked 'POST /v2')sh"),
            "126\n0\n126\n0\ntrue\ncap_exceeded cap.cost_usd\n126\n2");
}

TEST_P(E2b, DoctorTriesTheKeyAndPaysNothing) {
  EXPECT_EQ(hosted(R"sh(
    blastwall doctor --runtime e2b >"$OUTSIDE/said"; says '$0.117 an hour'; asked POST
    E2B_API_KEY=wrong blastwall doctor --runtime e2b >"$OUTSIDE/said" || grep -c 'HTTP 401' "$OUTSIDE/said")sh"),
            "0\n0\n1");
}

// No engine listens at DOCKER_HOST, so Docker is the runtime that can't start.
class Fallback : public E2b {
 protected:
  std::string listed(const std::string& script) const {
    return hosted("export DOCKER_HOST=unix://$OUTSIDE/none.sock\n" + script);
  }
};
IN_CIRCUMSTANCES(Fallback, {User::caller});

TEST_P(Fallback, TheFirstThatStartsRunsAndIsNamed) {
  EXPECT_EQ(listed(R"sh(
    tried() { blastwall exec --runtime "$1" "${@:3}" -c 'echo x >>count; exit 3' 2>"$OUTSIDE/said"; says "$2"; }
    tried docker,native 'ran in native, because of docker: '; tried native,e2b 'ran in native'; asked POST
    tried docker,e2b,native 'ran in e2b, because of docker: '; wc -l <count
    refused none.sock --runtime docker; E2B_API_KEY= refused none.sock --runtime docker,e2b; grep -c E2B_API_KEY "$OUTSIDE/said"
    blastwall exec --runtime docker,native --transaction -c 'echo x >>count' 2>/dev/null; wc -l <count)sh"),
            "3\n3\n0\n3\n3\n125\n125\n1\n4");
}

TEST_P(Fallback, NothingFollowsAProgramThatHasRun) {
  EXPECT_EQ(listed(R"sh(
    echo 'echo began; path="a. Nothing was run. b"; for i in $(seq 210); do path=$path/x; done; mkdir -p "$path"' >job
    blastwall exec --runtime e2b,native -- sh job 2>"$OUTSIDE/said"; says 'e2b sandbox failed'; ls
    start --runtime e2b,native; inside true 2>/dev/null; blastwall run show $run --json | field isolation
    fault input-unanswered-once; inside 'touch ran' 2>/dev/null; fault outage; inside 'touch ran' 2>"$OUTSIDE/said"; says 500)sh"),
            "began\n125\njob\ne2b\n125");
}

TEST_P(Fallback, SecretsWaitForWhicheverRuns) {
  EXPECT_EQ(listed(R"sh(
    for list in docker,native docker,e2b native,e2b; do
      TOKEN=made-up-4711 start --runtime $list --secret TOKEN=site.example
      inside 'test -n "$TOKEN"' 2>"$OUTSIDE/said"; echo $? $(grep -o 'ran in [a-z0-9]*' "$OUTSIDE/said")
    done)sh"),
            "0 ran in native\n0 ran in e2b\n0 ran in native");
}

TEST_P(Fallback, FirstCallsAtOnceLoseNothing) {
  EXPECT_EQ(listed(R"sh(
    start --runtime docker,native --transaction
    for i in {1..12}; do blastwall exec --run $run -- touch file$i 2>/dev/null & done; wait
    ls | wc -l; blastwall commit $run &>/dev/null; ls | wc -l)sh"),
            "0\n12");
}

TEST(E2bAccount, TheTokenGoesOnlyToItsOwnDomain) {
  const auto url = [](const char* own, const char* named) {
    return Account{.domain = own}.daemon_url("id", named).value_or("refused");
  };
  EXPECT_EQ(url("e2b.app", ""), "https://sandbox.e2b.app");
  EXPECT_EQ(url("e2b.app", "e2b.dev"), "https://sandbox.e2b.dev");
  EXPECT_EQ(url("own.example", ""), "https://49983-id.own.example");
  EXPECT_EQ(url("own.example", "EU.own.example"), "https://49983-id.eu.own.example");
  for (const char* named :
       {"e2b.app", "grown.example", "own.example.test", "x.test/.own.example", "x.test#.own.example"})
    EXPECT_EQ(url("own.example", named), "refused") << named;
  for (const char* id : {"", "a.b", "a/b", "a@b", "a\r\nb"}) EXPECT_FALSE(is_sandbox_id(id)) << id;
}

TEST(E2bAccount, OnlyAnAgentForItsMachinesIsSent) {
  const auto check = [](Elf64_Half machine) {
    const Elf64_Ehdr head{.e_machine = machine};
    return check_architecture({reinterpret_cast<const char*>(&head), sizeof head});
  };
  EXPECT_TRUE(check(EM_X86_64));
  EXPECT_THAT(check(EM_AARCH64).error().message, HasSubstr("use an x86-64 host"));
}

TEST(E2bStream, FramesMayBeCutAnywhere) {
  const std::string bytes = framed(R"({"event":{"start":{"pid":7}}})") +
                            framed(R"({"event":{"keepalive":{}}})") +
                            framed(R"({"event":{"data":{"stdout":"aGk="}}})") +
                            framed(R"({"event":{"end":{"status":"exit status 0"}}})") +
                            framed(R"({"event":{"data":{"stdout":"aGk="}}})");
  for (std::size_t cut = 0; cut <= bytes.size(); ++cut) {
    ProcessStream stream;
    const std::string first = stream.take(bytes.substr(0, cut));
    EXPECT_EQ(first + stream.take(bytes.substr(cut)), "hi");
    EXPECT_EQ(stream.pid(), 7U);
    EXPECT_EQ(stream.ending(), "the agent ended with exit status 0");
  }
}

TEST(E2bStream, WhatMakesNoSenseEndsIt) {
  for (const std::string& bytes :
       {framed(""), framed("[]"), framed(R"({"event":{"start":{"pid":-1}}})"),
        framed(R"({"event":{"data":{"stdout":7}}})"), framed(R"({"event":{"data":{"stdout":"*"}}})"),
        "\1" + framed("{}").substr(1)}) {
    ProcessStream stream;
    EXPECT_EQ(stream.take(bytes), "");
    EXPECT_TRUE(stream.is_over()) << bytes;
  }
}

}  // namespace
}  // namespace blastwall::e2b
