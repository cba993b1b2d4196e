#include "store/store.hpp"

#include <gmock/gmock.h>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "store/redaction.hpp"
#include "store/sqlite.hpp"
#include "support/scratch.hpp"

namespace blastwall {
namespace {

using testing::HasSubstr;
using testing::Not;

class StateFolder : public testing::Test {
 protected:
  std::unique_ptr<RunFile> new_run(Lifetime lifetime = Lifetime::lasting) const {
    return RunFile::create({.run_id = new_uuid(), .workspace = "/w", .state_dir = state}, lifetime).value();
  }
  Json row_for(const Json& args) {
    EXPECT_TRUE(
        store.add(new_run()->record(), {{.verdict = Verdict::blocked, .enforced = true}, "bash", args}));
    Json last;
    EXPECT_TRUE(store.each_violation("", [&](Json row) { last = std::move(row); }));
    return last;
  }

  Scratch scratch;
  std::string state = scratch.path("state");
  Store store{state, ""};
};

TEST_F(StateFolder, TheDatabaseIsPrivate) {
  row_for({{"command", "x"}});
  EXPECT_EQ(link_status(state + "/blastwall.db")->st_mode & 0777, 0600);
}

TEST_F(StateFolder, NoRowGoesToADatabaseThatWasRemoved) {
  row_for({{"command", "x"}});
  ASSERT_TRUE(remove_tree(state));
  const Json row = row_for({{"command", "y"}});
  EXPECT_EQ(Sqlite::open(state + "/blastwall.db")->row("SELECT id FROM sandbox_violations").value()["id"],
            row["id"]);
}

TEST_F(StateFolder, AdmissionTouchesNoDatabase) {
  const auto run = new_run();
  EXPECT_TRUE(store.sync(*run) && store.admit(*run, nullptr, {}));
  EXPECT_FALSE(exists(state + "/blastwall.db"));
}

TEST_F(StateFolder, AnEditThatOnlySqliteAllowsIsFound) {
  for (int count = 0; count < 3; ++count) row_for({{"command", "x"}});
  ASSERT_TRUE(Sqlite::open(state + "/blastwall.db")->script(R"sql(
      UPDATE sandbox_violations SET run_id = CAST(run_id AS BLOB) WHERE seq = 1;
      UPDATE sandbox_violations SET tool_name = tool_name || char(0) || 'x' WHERE seq = 2;
      UPDATE sandbox_violations SET enforced = 2 WHERE seq = 3)sql"));
  EXPECT_EQ(store.verify_audit()->fault_count, 3U);
}

TEST_F(StateFolder, TheHashIsOfTheRedactedArguments) {
  EXPECT_EQ(row_for({{"password", "one-1"}})["args_hash"], row_for({{"password", "two-2"}})["args_hash"]);
}

/// As the first release made it, with one run and one violation.
constexpr const char* kVersion1 = R"sql(
PRAGMA journal_mode = WAL;
CREATE TABLE run_sandboxes (id TEXT PRIMARY KEY, run_id TEXT NOT NULL, tenant_id TEXT, workspace_id TEXT NOT NULL,
  agent_id TEXT, tier TEXT NOT NULL, status TEXT NOT NULL, kill_reason TEXT, policy_json JSON NOT NULL,
  tool_calls INTEGER NOT NULL, exec_seconds REAL NOT NULL, bytes_written INTEGER NOT NULL, cost_usd REAL NOT NULL,
  created_at TEXT NOT NULL);
CREATE INDEX run_sandboxes_by_time ON run_sandboxes (created_at);
CREATE TABLE sandbox_violations (id TEXT PRIMARY KEY, tenant_id TEXT, workspace_id TEXT NOT NULL, agent_id TEXT,
  user_id TEXT, session_id TEXT, run_id TEXT NOT NULL, timestamp TEXT NOT NULL, created_at TEXT NOT NULL,
  policy_id TEXT NOT NULL REFERENCES run_sandboxes (id), phase TEXT NOT NULL, decision TEXT NOT NULL,
  tool_name TEXT NOT NULL, violation_type TEXT NOT NULL, violation_detail TEXT NOT NULL, args_hash TEXT NOT NULL,
  enforced BOOLEAN NOT NULL, killrun_triggered BOOLEAN NOT NULL, metadata_json JSON NOT NULL);
CREATE INDEX sandbox_violations_by_run ON sandbox_violations (run_id);
INSERT INTO run_sandboxes VALUES ('00000000-0000-4000-8000-000000000001', '00000000-0000-4000-8000-000000000001',
  NULL, '/w', NULL, 'coding', 'running', NULL, '{}', 7, 0.5, 0, 0.0, '2026-01-01T00:00:00.000000Z');
INSERT INTO sandbox_violations SELECT 'v', NULL, '/w', NULL, '0', NULL, id, created_at, created_at, id, 'C',
  'blocked', 'bash', 'tripwire', 'old', 'hash', 1, 0, '{}' FROM run_sandboxes;
PRAGMA user_version = 1;
)sql";

TEST_F(StateFolder, TheFirstSchemaKeepsItsRowsAndGainsProposals) {
  ASSERT_TRUE(make_folders(state));
  ASSERT_TRUE(Sqlite::open(state + "/blastwall.db")->script(kVersion1));
  const RunRecord run = store.find_run("00000000-0000-4000-8000-000000000001").value();
  EXPECT_EQ(run.usage.tool_calls, 7U);
  Strings details;
  EXPECT_TRUE(store.each_violation(run.id, [&](Json row) { details.push_back(row["violation_detail"]); }));
  EXPECT_EQ(details, Strings{"old"});
  EXPECT_TRUE(store.tally_judge(run, "down"));
  EXPECT_EQ(store.find_run(run.id)->judge.failures, 1U);
  EXPECT_TRUE(store.propose(run, {run.id, "hash"}, {.tool = "bash"}));
  EXPECT_EQ(Store(state, "").standing_proposal({run.id, "hash"}).value().value().tool, "bash");
}

/// What the second release added, with a proposal, and more rows than are read at once.
constexpr const char* kVersion2 = R"sql(
ALTER TABLE run_sandboxes ADD COLUMN judge_verdicts INTEGER NOT NULL DEFAULT 0;
ALTER TABLE run_sandboxes ADD COLUMN judge_failures INTEGER NOT NULL DEFAULT 0;
ALTER TABLE run_sandboxes ADD COLUMN judge_last_failure TEXT NOT NULL DEFAULT '';
CREATE TABLE proposals (id TEXT PRIMARY KEY, run_id TEXT NOT NULL REFERENCES run_sandboxes (id), scope TEXT NOT NULL,
  call_hash TEXT NOT NULL, status TEXT NOT NULL, sandboxed BOOLEAN NOT NULL, may_hide_code BOOLEAN NOT NULL,
  phase TEXT NOT NULL, rule TEXT NOT NULL, created_at TEXT NOT NULL, expires_at TEXT, decided_at TEXT,
  decided_by TEXT, used_at TEXT, detail TEXT NOT NULL, tool_name TEXT NOT NULL, args TEXT NOT NULL);
CREATE INDEX proposals_by_call ON proposals (scope, call_hash);
INSERT INTO proposals SELECT 'p', id, id, 'hash', 'denied', 0, 0, 'C', 'r', created_at, NULL, NULL, NULL, NULL, '',
  'bash', '{}' FROM run_sandboxes;
WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 1200)
  INSERT INTO sandbox_violations SELECT 'v' || n, NULL, '/w', NULL, '0', NULL, id, created_at, created_at, id, 'C',
  'blocked', 'bash', 'tripwire', 'old', 'hash', 1, 0, '{}' FROM numbers, run_sandboxes ORDER BY n;
PRAGMA user_version = 2;
)sql";

TEST_F(StateFolder, TheSecondSchemaKeepsItsRowsInOrderAndChainsThem) {
  ASSERT_TRUE(make_folders(state));
  ASSERT_TRUE(Sqlite::open(state + "/blastwall.db")->script(concat(kVersion1, kVersion2).c_str()));
  EXPECT_EQ(store.find_proposal("p").value().value().state, Proposal::State::denied);
  EXPECT_EQ(store.violations({.newest_first = true})->items.at(0)["id"], "v1200");
  row_for({{"command", "x"}});
  const ChainReport report = store.verify_audit().value();
  EXPECT_EQ(report.rows, 1202U);
  EXPECT_EQ(report.chained_later, 1201);
  EXPECT_EQ(report.fault_count, 0U);
}

TEST(Redaction, TellsASecretFromWhatCouldBeACommand) {
  for (const char* plain :
       {"TOKEN=made-up git push", "curl -H 'Authorization: Bearer ${T}' a", "TOKEN=$(cat a) b",
        "echo '-----BEGIN EC PRIVATE KEY-----\nbWFk+/\nZQ==\n-----END EC PRIVATE KEY-----'"}) {
    EXPECT_FALSE(may_hide_code({{"command", plain}})) << plain;
  }
  for (const char* doubtful : {"TOKEN=\"x$(halt)\"", "TOKEN='rm -r a'", ": -----BEGIN PRIVATE KEY-----;halt",
                               ": -----BEGIN; rm -r a # PRIVATE KEY-----"}) {
    EXPECT_TRUE(may_hide_code({{"command", doubtful}})) << doubtful;
  }
  EXPECT_EQ(Redactor{{}}.text("T_TOKEN=$(id) https://$(id):made-up@a"), "T_TOKEN=$(id) https://[redacted]@a");
  const Json keyed{{"sk-made-up-0123456789", 1}, {"sk-made-up-9876543210", 2}};
  EXPECT_EQ(to_line(Redactor{keyed}.json(keyed)), R"({"[redacted] 0":1,"[redacted] 1":2})");
}

TEST_F(StateFolder, ALaterSchemaIsRefusedAndLeftAlone) {
  ASSERT_TRUE(make_folders(state));
  ASSERT_TRUE(Sqlite::open(state + "/blastwall.db")->script("PRAGMA user_version = 99"));
  const std::string before = scratch.read("state/blastwall.db");
  EXPECT_THAT(store.save(new_run()->record()).error().message, HasSubstr("later release"));
  EXPECT_EQ(scratch.read("state/blastwall.db"), before);
}

TEST_F(StateFolder, ArchivingKeepsOnlyTheFilesOfLiveRuns) {
  const auto live = new_run(Lifetime::one_call);
  new_run(Lifetime::lasting);
  for (int count = 0; count < 300; ++count) new_run(Lifetime::one_call);
  std::map<Status, int> listed;
  ASSERT_TRUE(store.each_run([&](const RunRecord& run) { ++listed[run.status]; }));
  EXPECT_EQ(listed, (std::map<Status, int>{{Status::running, 2}, {Status::completed, 300}}));
  EXPECT_EQ(list_folder(state + "/runs").size() + list_folder(state + "/single-runs").size(), 2);
}

TEST_F(StateFolder, ADamagedRunFileIsAnError) {
  const std::string id = new_run()->record().id;
  const std::string whole = scratch.read("state/runs/" + id);
  for (const std::size_t size : {std::size_t{0}, std::size_t{40}, whole.size() - 1}) {
    scratch.write("state/runs/" + id, whole.substr(0, size));
    EXPECT_THAT(RunFile::open(state, id).error().message, HasSubstr("damaged"));
  }
}

TEST(Redaction, RemovesSecretsByTheirMarks) {
  const Redactor redactor{Json::object()};
  for (const char* text :
       {"API_KEY=made-up run", "--password made-up", "--token='x made-up'", R"({"secret": "made-up"})",
        "Authorization: Bearer made-up", "https://me:made-up@a.example/", "/x?access_token=made-up&y",
        "ghp_made-up-0123456789", "-----BEGIN RSA PRIVATE KEY-----\nmade-up"}) {
    EXPECT_THAT(redactor.text(text), Not(HasSubstr("made-up"))) << text;
  }
}

TEST(Redaction, RemovesAnArgumentsSecretWhereverItRecurs) {
  const Redactor redactor{
      Json::parse(R"({"deep": [{"apiKey": "Made-Up-1"}], "argv": ["--token", "made-up-2"]})")};
  EXPECT_EQ(redactor.text("/a/Made-Up-1/made-up-1.example/made-up-2"),
            "/a/[redacted]/[redacted].example/[redacted]");
}

TEST(Redaction, LeavesOrdinaryTextAlone) {
  for (const char* text :
       {"MAX_TOKENS=512", "reads the variable AWS_SECRET_ACCESS_KEY", "https://a.example/x@y", "task-list"}) {
    EXPECT_EQ(Redactor{Json::object()}.text(text), text);
  }
}

}  // namespace
}  // namespace blastwall
