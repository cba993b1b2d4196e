#include "store/store.hpp"

#include <gmock/gmock.h>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "store/redaction.hpp"
#include "support/scratch.hpp"

namespace blastwall {
namespace {

using testing::HasSubstr;
using testing::Not;

class Stored : public testing::Test {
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
  Store store{state};
};

TEST_F(Stored, AViolationHasTheSpecifiedColumns) {
  const Json row = row_for({{"command", "x"}});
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
  EXPECT_EQ(link_status(state + "/blastwall.db")->st_mode & 0777, 0600);
}

TEST_F(Stored, TheHashIsOfTheRedactedArguments) {
  EXPECT_EQ(row_for({{"password", "one-1"}})["args_hash"], row_for({{"password", "two-2"}})["args_hash"]);
}

TEST_F(Stored, ALaterSchemaIsRefusedAndLeftAlone) {
  ASSERT_TRUE(make_folders(state));
  ASSERT_TRUE(Sqlite::open(state + "/blastwall.db")->script("PRAGMA user_version = 99"));
  const std::string before = scratch.read("state/blastwall.db");
  EXPECT_THAT(store.save(new_run()->record()).error().message, HasSubstr("later release"));
  EXPECT_EQ(scratch.read("state/blastwall.db"), before);
}

TEST_F(Stored, AStaleRecordCannotReviveARun) {
  const auto run = new_run();
  const RunRecord stale = run->record();
  EXPECT_TRUE(run->close(Status::killed_sandbox));
  EXPECT_FALSE(run->close(Status::completed));
  ASSERT_TRUE(store.archive());
  ASSERT_TRUE(store.save(stale));
  EXPECT_EQ(store.find_run(stale.id)->status, Status::killed_sandbox);
}

TEST_F(Stored, ArchivingKeepsOnlyTheFilesOfLiveRuns) {
  const auto live = new_run(Lifetime::one_call);
  new_run(Lifetime::lasting);
  for (int count = 0; count < 300; ++count) new_run(Lifetime::one_call);
  std::map<Status, int> listed;
  ASSERT_TRUE(store.each_run([&](const RunRecord& run) { ++listed[run.status]; }));
  EXPECT_EQ(listed, (std::map<Status, int>{{Status::running, 2}, {Status::completed, 300}}));
  EXPECT_EQ(list_folder(state + "/runs").size(), 2);
}

TEST_F(Stored, ADamagedRunFileIsAnError) {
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
