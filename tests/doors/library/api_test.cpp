#include <fcntl.h>

#include <atomic>
#include <thread>

#include "base/files.hpp"
#include "blastwall/blastwall.hpp"
#include "blastwall/proposals.hpp"
#include "support/session.hpp"

namespace blastwall {
namespace {

class Api : public testing::Test {
 protected:
  void TearDown() override { run.end(); }

  Scratch scratch;
  ScopedVariable home{"HOME", scratch.path("home")};
  ScopedVariable state{"BLASTWALL_STATE_DIR", scratch.path("state")};
  blastwall::Run run =
      blastwall::Run::start({.workspace = scratch.path("ws"), .settings = {{"max_tool_calls", "40"}}});
};

// GoogleTest's own Run hides ours inside a test.
using OurRun = blastwall::Run;

TEST_F(Api, APersonAnswersAProposal) {
  const OurRun asking = OurRun::start(
      {.workspace = scratch.path("ws"), .policy_file = scratch.write("p.toml", "[rules]\nCRON = 'ask'")});
  const auto check = [&] { return asking.check("bash", R"({"command": "crontab jobs"})"); };
  const std::string id = check().proposal;
  EXPECT_EQ(proposals().at(0).args_json, R"({"command":"crontab jobs"})");
  EXPECT_TRUE(approve_proposal(id));
  EXPECT_TRUE(check().may_proceed());
  EXPECT_FALSE(deny_proposal(id));
  EXPECT_TRUE(deny_proposal(check().proposal));
  EXPECT_EQ(check().verdict, Verdict::blocked);
  EXPECT_EQ(proposals({.run_id = asking.id(), .all = true}).size(), 2U);
  EXPECT_THROW(static_cast<void>(approve_proposal("none")), Error);
  asking.end();
}

TEST_F(Api, APersonReadsTheLogAndTakesACallBack) {
  ASSERT_EQ(run.exec_shell("echo one >file").exit_code, 0);
  ASSERT_EQ(run.exec_shell("echo two >other; exit 3").exit_code, 3);
  const Diff first = run.diff(1);
  EXPECT_THAT(first.patch, testing::HasSubstr("+one\n"));
  EXPECT_EQ(first.changes.at(0).path, "file");
  EXPECT_EQ(run.diff().changes.size(), 2U);

  scratch.write("ws/file", "mine\n");
  EXPECT_EQ(run.undo({.call = 1}).conflicts.size(), 1U);
  EXPECT_THAT(run.undo({.call = 1, .force = true}).calls, testing::ElementsAre(1));
  EXPECT_FALSE(exists(scratch.path("ws/file")));
  const std::vector<TimelineEntry> log = run.log();
  ASSERT_EQ(log.size(), 3U);
  EXPECT_TRUE(log[0].undone);
  EXPECT_EQ(log[1].exit_code, 3);
  EXPECT_THAT(log[1].changed, testing::ElementsAre("other"));
  EXPECT_EQ(log[2].event, "undo");
  EXPECT_EQ(run.redo().changes, 1U);
  EXPECT_EQ(read_file(scratch.path("ws/file"), 100).value(), "mine\n");
  EXPECT_EQ(run.redo().changes, 0U);
  EXPECT_THAT(run.otlp(), testing::HasSubstr("execute_tool bash"));
}

TEST_F(Api, APersonAllowsAHostAndResumesARun) {
  const char* fetch = R"({"command": "curl https://site.example/"})";
  EXPECT_FALSE(run.check("bash", fetch).may_proceed());
  EXPECT_THAT(waiting_runs().at(run.id()), testing::ElementsAre("host"));
  run.allow({.allow_hosts = {"Site.Example"}});
  EXPECT_TRUE(waiting_runs().empty());
  EXPECT_THROW(static_cast<void>(run.resume()), Error);
  run.kill();
  const OurRun next = run.resume();
  EXPECT_TRUE(next.check("bash", fetch).may_proceed());
  next.end();
}

TEST_F(Api, ProvenanceFollowsTheRunsSwitch) {
  EXPECT_TRUE(run.check("ls", "{}", Provenance::user).may_proceed());
  EXPECT_EQ(run.check("ls", "{}", Provenance::file).violation_type, "provenance");
  const std::string context = run.wrap(Provenance::file, "notes", "CALL");
  EXPECT_FALSE(run.is_tool_invocation_from_trusted(context, context.find("CALL")));

  const OurRun off =
      OurRun::start({.workspace = scratch.path("ws"), .settings = {{"provenance_enabled", "false"}}});
  EXPECT_TRUE(off.check("ls", "{}", Provenance::file).may_proceed());
  EXPECT_EQ(off.wrap(Provenance::file, "notes", "CALL"), "CALL");
  EXPECT_TRUE(off.is_tool_invocation_from_trusted(context, context.find("CALL")));
  off.end();
}

TEST_F(Api, ADenialIsADecisionAndMisuseIsAnError) {
  EXPECT_TRUE(run.check("bash", R"({"command": "ls"})").may_proceed());
  EXPECT_EQ(run.check("bash", R"({"command": "crontab -e"})").category, "CRON");
  EXPECT_FALSE(run.check("bash", "{").may_proceed());
  EXPECT_EQ(run.exec_shell(std::string{"ls\0x", 4}).kind, Outcome::Kind::denied);
  EXPECT_THROW(static_cast<void>(OurRun::start({.tier = "root"})), Error);
  EXPECT_THROW(static_cast<void>(run.exec({})), Error);
}

TEST_F(Api, HandlesShareOneRun) {
  OurRun::open(run.id()).kill();
  EXPECT_EQ(run.status(), Status::killed_sandbox);
  EXPECT_EQ(run.exec({"true"}).kind, Outcome::Kind::denied);
}

TEST_F(Api, TheCapIsExactAcrossThreads) {
  std::atomic<int> allowed = 0;
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread{[&] {
      for (int call = 0; call < 15; ++call) allowed += run.check("memory_search", "{}").may_proceed();
    }};
  }
  threads.clear();
  EXPECT_EQ(allowed, 40);
  EXPECT_EQ(run.usage().tool_calls, 40);
}

TEST_F(Api, ThreadsRunProgramsAtOnceAndLeakNothing) {
  if (const std::string why = why_no_sandboxes(); !why.empty()) GTEST_SKIP() << why;
  const std::size_t descriptors = list_folder("/proc/self/fd").size();
  std::vector<std::jthread> threads;
  for (const std::string name : {"a", "b", "c", "d"}) {
    threads.emplace_back([&, name] {
      const Fd output = open_file(scratch.path(name), O_WRONLY | O_CREAT).value();
      for (int call = 0; call < 5; ++call) {
        const Outcome outcome = run.exec_shell("printf " + name + "; exit 3", {.output = output.get()});
        EXPECT_EQ(outcome.kind, Outcome::Kind::exited);
        EXPECT_EQ(outcome.exit_code, 3);
      }
      EXPECT_EQ(scratch.read(name), std::string(5, name[0]));
    });
  }
  threads.clear();
  EXPECT_EQ(list_folder("/proc/self/fd").size(), descriptors);
}

}  // namespace
}  // namespace blastwall
