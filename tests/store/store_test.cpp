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
