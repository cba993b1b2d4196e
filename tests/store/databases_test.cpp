// What must hold in both databases.
#include <gmock/gmock.h>

#include <atomic>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "server.hpp"
#include "store/schema.hpp"
#include "store/store.hpp"

namespace blastwall {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

void in_threads(int count, const std::function<void()>& work) {
  std::vector<std::jthread> threads(count);
  for (std::jthread& thread : threads) thread = std::jthread{work};
}

class Stored : public testing::TestWithParam<Dialect> {
 protected:
  void SetUp() override {
    if (GetParam() == Dialect::postgresql) {
      if (!TestServer::get().why_not().empty()) GTEST_SKIP() << TestServer::get().why_not();
      url = TestServer::get().new_url();
    }
    store = std::make_unique<Store>(state, url);
  }

  std::unique_ptr<RunFile> new_run(const std::string& tenant = "",
                                   Lifetime lifetime = Lifetime::lasting) const {
    Policy policy{.run_id = new_uuid(), .workspace = "/w", .state_dir = state};
    policy.tenant_id = tenant;
    auto run = RunFile::create(policy, lifetime, store->reach()).value();
    EXPECT_TRUE(store->save(run->record()));
    return run;
  }
  void add(const RunRecord& run, const std::string& tool = "bash", const std::string& rule = "rule") const {
    const Decision decision{.verdict = Verdict::blocked, .enforced = true, .phase = "C", .rule = rule};
    const Result<> added = store->add(run, {decision, tool, {{"command", "x"}}});
    EXPECT_TRUE(added) << added.error().message;
  }
  void add_rows(int count) const {
    const RunRecord run = new_run()->record();
    for (int row = 0; row < count; ++row) add(run);
  }
  void tamper(const std::string& sql) const {
    const Result<> done = open_database(state, url).value()->script(sql.c_str());
    ASSERT_TRUE(done) << done.error().message;
  }
  Strings faults(const std::string& earlier_head = "") const {
    Strings found;
    const ChainReport report = store->verify_audit(earlier_head).value();
    for (const ChainFault& fault : report.faults)
      found.push_back(concat(fault.kind, " ", std::to_string(fault.seq)));
    return found;
  }
  std::string tools(const Filter& filter) const {
    std::string found;
    EXPECT_TRUE(store->each_violation_where(
        filter, [&](const Json& row) { found += row["tool_name"].get<std::string>(); }));
    return found;
  }
  std::string propose(const RunRecord& run, const std::string& hash) const {
    EXPECT_TRUE(store->propose(run, {run.id, hash}, {.tool = hash}));
    return store->standing_proposal({run.id, hash}).value().value().id;
  }

  Scratch scratch;
  std::string state = scratch.path("state");
  std::string url;
  std::unique_ptr<Store> store;
};

INSTANTIATE_TEST_SUITE_P(In, Stored, testing::Values(Dialect::sqlite, Dialect::postgresql),
                         [](const auto& given) {
                           return given.param == Dialect::sqlite ? "Sqlite" : "Postgres";
                         });

TEST_P(Stored, AViolationHasTheSpecifiedColumns) {
  add_rows(1);
  const Json row = store->violations({}).value().items.at(0);
  Strings columns;
  for (const auto& column : row.items()) columns.push_back(column.key());
  EXPECT_THAT(
      columns,
      testing::UnorderedElementsAreArray(
          split("id tenant_id workspace_id agent_id user_id session_id run_id timestamp created_at policy_id "
                "phase decision tool_name violation_type violation_detail args_hash enforced "
                "killrun_triggered metadata_json",
                ' ')));
  EXPECT_EQ(row["args_hash"], sha256_hex(R"({"command":"x"})"));
  EXPECT_EQ(row["enforced"], true);
  EXPECT_EQ(row["metadata_json"]["rule"], "rule");
}

TEST_P(Stored, AnyBytesCanBeStoredAndFound) {
  const std::string odd = concat("a", std::string(1, '\0'), "\xFF':id é\\u0000");
  add(new_run(odd)->record(), odd, odd);
  EXPECT_EQ(tools({.tenant = odd, .rule = odd, .tool = odd}), "a\uFFFD\uFFFD':id é\\u0000");
  EXPECT_THAT(faults(), IsEmpty());
}

TEST_P(Stored, ViolationsAreFilteredAndPaged) {
  const RunRecord ours = new_run("acme")->record();
  for (const char* tool : {"a", "b", "c"}) add(ours, tool);
  add(new_run()->record(), "d", "other");
  EXPECT_EQ(tools({.limit = 1}), "abcd");
  EXPECT_EQ(tools({.limit = 3, .newest_first = true}), "dcba");
  EXPECT_EQ(tools({.tenant = "acme", .status = "blocked", .phase = "C"}), "abc");
  EXPECT_EQ(tools({.tenant = ""}) + tools({.status = "allowed"}) + tools({.until = "2001"}), "");
  EXPECT_EQ(tools({.rule = "other"}) + tools({.run = ours.id, .tool = "b"}), "db");
  const Page<Json> first = store->violations({.limit = 2, .newest_first = true}).value();
  add(ours, "e");
  EXPECT_EQ(tools({.cursor = first.next, .newest_first = true}), "ba");
  EXPECT_EQ(tools({.since = first.items[1]["timestamp"]}), "cde");
  EXPECT_TRUE(store->violations({.cursor = "1 OR 1"}).error().is(Fault::invalid));
}

TEST_P(Stored, RunsAndProposalsAreFilteredAndPaged) {
  const RunRecord first = new_run("acme")->record();
  const auto second = new_run("acme");
  new_run("other");
  second->close(Status::killed_sandbox);
  const Page<RunRecord> page = store->runs({.tenant = "acme", .limit = 1, .newest_first = true}).value();
  EXPECT_EQ(page.items.at(0).status, Status::killed_sandbox);
  const Page<RunRecord> last =
      store->runs({.tenant = "acme", .cursor = page.next, .newest_first = true}).value();
  EXPECT_EQ(last.items.at(0).id, first.id);
  EXPECT_EQ(last.next, "");
  EXPECT_EQ(store->runs({.status = "running"})->items.size(), 2U);
  EXPECT_TRUE(store->runs({.cursor = "x"}).error().is(Fault::invalid));

  const std::string denied = propose(first, "a");
  propose(first, "b");
  ASSERT_TRUE(store->decide(denied, false));
  EXPECT_EQ(store->find_proposal(denied).value().value().state, Proposal::State::denied);
  EXPECT_EQ(store->proposals({.tenant = "acme", .status = "pending"})->items.at(0).tool, "b");
  EXPECT_EQ(store->proposals({.cursor = store->proposals({.limit = 1})->next})->items.at(0).tool, "b");
  EXPECT_THAT(store->proposals({.tenant = "other"})->items, IsEmpty());
  tamper("UPDATE proposals SET expires_at = created_at");
  EXPECT_EQ(store->proposals({.status = "expired"})->items.size(), 1U);
}

TEST_P(Stored, ATokenIsFoundUntilItIsRevoked) {
  const Token token =
      store->add_token({.hash = "h", .kind = Token::Kind::for_tenant, .tenant_id = "acme"}).value();
  EXPECT_EQ(store->find_token("h").value().value().tenant_id, "acme");
  EXPECT_FALSE(store->find_token("other").value());
  EXPECT_FALSE(store->revoke_token("other").value());
  EXPECT_TRUE(store->revoke_token(token.id).value());
  EXPECT_FALSE(store->find_token("h").value());
  ASSERT_TRUE(store->add_token({.hash = "r", .run_id = "run"}));
  EXPECT_THAT(store->tokens().value(), ElementsAre(testing::Field(&Token::revoked_at, testing::Ne(""))));
  EXPECT_THAT(store->tokens("run").value(), ElementsAre(testing::Field(&Token::hash, "r")));
}

TEST_P(Stored, AnApprovalIsUsedOnceAndOnlyByAnAdmittedCall) {
  const auto run = new_run();
  const std::string id = propose(run->record(), "hash");
  const auto spend = [&](const Result<bool>& admitted) {
    return store->spend_approval(id, [&] { return admitted; });
  };
  EXPECT_FALSE(spend(true).value()) << "it is only pending";
  ASSERT_TRUE(store->decide(id, true));
  EXPECT_TRUE(spend(false).value());
  EXPECT_FALSE(spend(fail("no lock")).has_value());
  in_threads(16, [&] {
    EXPECT_TRUE(store->spend_approval(id, [&] { return store->admit(*run, nullptr, {}).has_value(); }));
  });
  EXPECT_EQ(store->find_run(run->id())->usage.tool_calls, 1U);
}

TEST_P(Stored, EachCapAdmitsExactlyItsShare) {
  const auto run = new_run();
  const Caps caps{.tool_calls = 100, .exec_micros = 5, .bytes_written = 100, .cost_micros = 10'000'000};
  EXPECT_EQ(store->admit(*run, &caps, {.bytes = 101}).value(), Cap::bytes_written);
  EXPECT_EQ(store->admit(*run, &caps, {.cost_micros = 10'000'001}).value(), Cap::cost_usd);
  std::atomic<int> admitted = 0;
  in_threads(16, [&] {
    while (!store->admit(*run, &caps, {1, 100'000}).value()) ++admitted;
  });
  EXPECT_EQ(admitted, 100);
  EXPECT_EQ(store->find_run(run->id())->usage.cost_usd, 10.0);
  const auto slow = new_run();
  slow->counters().exec_micros = 5;
  ASSERT_TRUE(store->sync(*slow));
  EXPECT_EQ(store->admit(*slow, &caps, {}).value(), Cap::exec_seconds);
  // The proxy holds back what a request may cost, and gives back what it didn't.
  const auto proxied = new_run();
  for (const int micros : {10'000'001, 250'000}) {
    proxied->counters().cost_micros = micros;
    ASSERT_TRUE(store->sync(*proxied));
    EXPECT_EQ(store->admit(*proxied, &caps, {}).value().has_value(), micros != 250'000);
  }
  EXPECT_EQ(store->find_run(proxied->id())->usage.cost_usd, 0.25);
}

TEST_P(Stored, AStaleRecordCannotReviveARun) {
  const auto run = new_run();
  const RunRecord stale = run->record();
  EXPECT_TRUE(run->close(Status::killed_sandbox));
  EXPECT_FALSE(run->close(Status::completed));
  ASSERT_TRUE(store->archive());
  ASSERT_TRUE(store->tally_judge(stale, "down"));
  EXPECT_EQ(store->find_run(stale.id)->status, Status::killed_sandbox);
  EXPECT_EQ(store->find_run(stale.id)->judge.failures, 1U);
}

TEST_P(Stored, ALaterSchemaIsRefused) {
  tamper(url.empty() ? "PRAGMA user_version = 99" : "UPDATE blastwall_schema SET version = 99");
  EXPECT_THAT(store->tokens().error().message, HasSubstr("later release"));
}

TEST_P(Stored, ProcessesThatStartTogetherMakeTheTablesOnceAndShareOneChain) {
  const RunRecord run{.id = new_uuid(), .policy = Json::object()};
  const auto fork_writers = [&] {
    std::array<pid_t, 6> children{};
    for (pid_t& child : children) {
      child = fork();
      if (child != 0) continue;
      in_threads(4, [&] {
        for (int row = 0; row < 11; ++row) add(run);
      });
      _exit(HasFailure() ? 1 : 0);
    }
    for (const pid_t child : children) {
      int status = 0;
      while (waitpid(child, &status, WNOHANG) == 0) EXPECT_THAT(faults(), IsEmpty());
      EXPECT_EQ(status, 0);
    }
  };
  fork_writers();
  fork_writers();  // Now from a parent that has connections.
  EXPECT_EQ(store->verify_audit()->rows, 528U);
  EXPECT_THAT(faults(), IsEmpty());
}

TEST_P(Stored, ManyStoresHoldFewDescriptors) {
  const auto before = list_folder("/proc/self/fd").size();
  std::vector<std::unique_ptr<Store>> stores(300);
  for (auto& each : stores) each = std::make_unique<Store>(state, url);
  in_threads(32, [&] {
    for (const auto& each : stores) EXPECT_TRUE(each->find_token("h"));
  });
  EXPECT_LE(list_folder("/proc/self/fd").size(), before + 3 * kConnectionsInPool);
  stores.clear();
  EXPECT_EQ(list_folder("/proc/self/fd").size(), before);
}

TEST_P(Stored, AnEditOfAnyColumnIsFound) {
  const RunRecord other = new_run()->record();
  add_rows(3);
  tamper("CREATE TABLE kept AS SELECT * FROM sandbox_violations");
  const std::string columns = concat(kViolationColumns, ", previous_hash, chain_hash");
  for (const std::string_view name : split(columns, ',')) {
    std::string value = concat("'", other.id, "'");
    if (is_one_of(trim(name), {"enforced", "killrun_triggered"})) value = concat("NOT ", name);
    if (trim(name) == "metadata_json") value = "'{}'";
    tamper(concat("UPDATE sandbox_violations SET ", name, " = ", value, " WHERE seq = 2"));
    EXPECT_THAT(faults(), ElementsAre("edited 2")) << name;
    tamper("DELETE FROM sandbox_violations; INSERT INTO sandbox_violations SELECT * FROM kept");
  }
  EXPECT_THAT(faults(), IsEmpty());
}

TEST_P(Stored, RemovedRowsAreFoundAnywhere) {
  add_rows(6);
  tamper("DELETE FROM sandbox_violations WHERE seq IN (1, 3, 4, 6)");
  EXPECT_THAT(faults(), ElementsAre("removed 1", "removed 3", "removed 6"));
  add_rows(1);
  EXPECT_THAT(faults(), ElementsAre("removed 1", "removed 3", "removed 6"));
  tamper("DELETE FROM sandbox_violations");
  EXPECT_EQ(store->verify_audit()->faults.at(0).detail, "rows 1 to 7 were removed");
  tamper("DELETE FROM audit_chain");
  EXPECT_THAT(faults(), ElementsAre("head 0"));
}

TEST_P(Stored, MovedAndInsertedRowsAreFound) {
  add_rows(4);
  const std::string columns = std::string{kViolationColumns}.substr(2);
  tamper(concat("INSERT INTO sandbox_violations (seq, id", columns, ") SELECT 5, 'new'", columns,
                " FROM sandbox_violations WHERE seq = 1"));
  EXPECT_THAT(faults(), ElementsAre("inserted 5"));
  add_rows(1);
  EXPECT_THAT(faults(), ElementsAre("inserted 5"));
  tamper(
      "UPDATE sandbox_violations SET seq = -seq WHERE seq < 3; UPDATE sandbox_violations SET seq = 3 + seq "
      "WHERE seq < 0");
  EXPECT_THAT(faults(), ElementsAre("reordered 1", "reordered 2", "reordered 3", "inserted 5"));
}

TEST_P(Stored, OnlyAHeadKeptElsewhereShowsAChainCutShort) {
  add_rows(3);
  const std::string head = store->verify_audit()->head;
  add_rows(1);
  EXPECT_THAT(faults(head), IsEmpty());
  tamper(
      "DELETE FROM sandbox_violations WHERE seq > 2; UPDATE audit_chain SET head_seq = 2, head_hash = "
      "(SELECT chain_hash FROM sandbox_violations WHERE seq = 2)");
  EXPECT_THAT(faults(), IsEmpty());
  EXPECT_THAT(faults(head), ElementsAre("head 0"));
}

TEST_P(Stored, MovingTheBaseDoesNotHideARemoval) {
  add_rows(3);
  tamper(
      "UPDATE audit_chain SET base_seq = 2, base_hash = (SELECT chain_hash FROM sandbox_violations WHERE seq "
      "= 2); DELETE FROM sandbox_violations WHERE seq <= 2");
  EXPECT_THAT(faults(), ElementsAre("removed 1"));
  EXPECT_EQ(store->verify_audit()->pruned, 2);
}

}  // namespace
}  // namespace blastwall
