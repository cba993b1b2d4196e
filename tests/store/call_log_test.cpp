#include "store/call_log.hpp"

#include <gmock/gmock.h>
#include <sys/time.h>

#include <thread>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "store/log_reader.hpp"
#include "store/log_shelf.hpp"
#include "store/run_file.hpp"
#include "support/scratch.hpp"

namespace blastwall {
namespace {

class RunsLog : public testing::Test {
 protected:
  std::vector<LoggedCall> calls() {
    EXPECT_TRUE(reader.read_on());
    std::vector<LoggedCall> all;
    for (const LogEntry& entry : reader.entries()) {
      if (const auto* call = std::get_if<LoggedCall>(&entry)) all.push_back(*call);
    }
    return all;
  }

  std::uint64_t add(const std::string& summary = "") const { return log.add_call({.summary = summary}); }
  std::size_t size() const { return link_status(log.path())->st_size; }
  void resize(std::size_t bytes) const {
    ASSERT_EQ(truncate(log.path().c_str(), static_cast<off_t>(bytes)), 0);
  }

  /// A run in that workspace, whose log was last written so many days ago.
  std::string shelved(const std::string& workspace, std::time_t days) const {
    std::string id = new_uuid();
    shelve_log(state, id, workspace);
    const CallLog its_log{state, id};
    its_log.create();
    const timeval then{std::time(nullptr) - days * 24 * 3600, 0};
    EXPECT_EQ(utimes(its_log.path().c_str(), std::array{then, then}.data()), 0);
    return id;
  }

  Scratch scratch;
  std::string state = scratch.path("state");
  CallLog log{state, new_uuid()};
  LogReader reader{log.path()};
};

TEST_F(RunsLog, ManyWritersGetEachNumberOnce) {
  {
    std::vector<std::jthread> writers(8);
    for (std::jthread& writer : writers) {
      writer = std::jthread{[&] {
        for (int count = 0; count < 100; ++count) EXPECT_GT(add(), 0U);
      }};
    }
  }
  EXPECT_EQ(calls().size(), 800U);
  EXPECT_EQ(log.latest_call(), 800U);
  EXPECT_EQ(reader.missing_calls(), 0U);
}

TEST_F(RunsLog, ARecordTornAtAnyByteCostsOnlyItself) {
  const std::size_t length = log_line(CallDecided{.call = 1, .summary = "torn\n%0A"}).size();
  for (std::size_t lost = 2; lost <= length; ++lost) {
    add("torn\n%0A");
    resize(size() - lost);
    add("whole\n%0A");
    ASSERT_EQ(calls().back().decided.summary, "whole\n%0A");
  }
  EXPECT_EQ(calls().size(), length - 1);
  EXPECT_EQ(reader.missing_calls(), length - 1);
}

TEST_F(RunsLog, ACallRunsUntilItEndsOrItsHolderGoes) {
  RunningCall first = log.start(add()).value();
  std::optional<RunningCall> second = log.start(add()).value();
  EXPECT_EQ(calls()[1].state, LoggedCall::State::running);
  first.end(-3);
  second.reset();
  EXPECT_EQ(calls()[0].ended->exit_code, -3);
  EXPECT_EQ(calls()[1].state, LoggedCall::State::interrupted);
}

TEST_F(RunsLog, ChangesAddUpAndKeepTheirBytes) {
  const std::string odd = "/w/\xff\n%00\x1b";
  const std::uint64_t call = add();
  log.add_changes(call, {"/w/b", odd, "/w/b"});
  add();
  log.add_changes(call, {"/w/b", "/w/big"}, {"/w/big"});
  EXPECT_THAT(calls()[0].traces.changed, testing::UnorderedElementsAre("/w/b", "/w/big", odd));
  EXPECT_THAT(calls()[0].traces.unkept, testing::ElementsAre("/w/big"));
  log.add_event(LogEvent::undo, "", {call});
  EXPECT_TRUE(calls()[0].is_undone);
  log.add_event(LogEvent::redo, "", {call});
  EXPECT_FALSE(calls()[0].is_undone);
}

TEST_F(RunsLog, ManyPathsAreStoredCompactlyAndCountedOnceThereIsNoRoom) {
  Strings paths;
  for (int number = 0; number < 200'000; ++number)
    paths.push_back("/home/someone/project/node_modules/" + std::to_string(number));
  log.add_changes(add(), paths);
  EXPECT_LT(size(), 1'000'000U);
  EXPECT_EQ(calls()[0].traces.changed.size(), paths.size());
  resize(std::size_t{48} << 20U);
  log.add_changes(add(), paths, {"/big"});
  const Traces counted_only = calls()[1].traces;
  EXPECT_EQ(counted_only.changed.size(), 20U);
  EXPECT_EQ(counted_only.unnamed_changes, paths.size() - 20);
  EXPECT_THAT(counted_only.unkept, testing::ElementsAre("/big"));
}

TEST_F(RunsLog, AFullLogStillNumbersCallsAndTakesEvents) {
  add();
  resize(std::size_t{60} << 20U);
  EXPECT_EQ(add(), 2U);
  EXPECT_FALSE(log.start(2));
  log.add_event(LogEvent::undo, "", {1});
  EXPECT_TRUE(calls()[0].is_undone);
  EXPECT_EQ(reader.missing_calls(), 1U);
}

TEST_F(RunsLog, AHostGoesToTheRunningCallAndIsWrittenOnce) {
  HostLog hosts{log, {}};
  hosts.add("early:443", false);
  RunningCall first = log.start(add()).value();
  add();
  hosts.add("a:443", false);
  const std::size_t before = size();
  hosts.add("a:443", false);
  EXPECT_EQ(size(), before);
  first.end(0);
  const RunningCall third = log.start(add()).value();
  hosts.add("a:443", false);
  hosts.add("b:443", true);
  EXPECT_THAT(calls()[0].traces.hosts, testing::ElementsAre("a:443"));
  EXPECT_THAT(calls()[1].traces.hosts, testing::IsEmpty());
  EXPECT_THAT(calls()[2].traces.hosts, testing::ElementsAre("a:443"));
  EXPECT_THAT(calls()[2].traces.refused_hosts, testing::ElementsAre("b:443"));
  EXPECT_THAT(reader.other_traces().hosts, testing::ElementsAre("early:443"));
}

TEST_F(RunsLog, OneFromALaterReleaseIsNeitherReadNorChanged) {
  const std::string later = "blastwall-log 2\nsomething else";
  log.create();
  ASSERT_TRUE(replace_file(log.path(), later));
  EXPECT_EQ(add(), 0U);
  log.add_event(LogEvent::kill, "");
  EXPECT_EQ(read_file(log.path(), 100).value(), later);
  EXPECT_THAT(reader.read_on().error().message, testing::HasSubstr("later release"));
}

TEST_F(RunsLog, TheNearestWorkspaceGivesItsRunsByTheirLastUse) {
  const std::string busy = shelved("/a", 1);
  const std::string idle = shelved("/a", 2);
  const std::string inner = shelved("/a/b", 3);
  EXPECT_THAT(recent_runs_at(state, "/a/c/d"), testing::ElementsAre(idle, busy));
  EXPECT_THAT(recent_runs_at(state, "/a/b"), testing::ElementsAre(inner));
  EXPECT_THAT(recent_runs_at(state, "/ab"), testing::IsEmpty());
}

TEST_F(RunsLog, OldLogsExpireUnlessTheirRunIsOpen) {
  Policy policy;
  policy.state_dir = state;
  policy.run_id = shelved("/a", 40);
  ASSERT_TRUE(RunFile::create(policy, Lifetime::lasting));
  shelved("/a", 31);
  const std::string young = shelved("/a", 29);
  expire_logs(state);
  EXPECT_THAT(recent_runs_at(state, "/a"), testing::ElementsAre(policy.run_id, young));
}

}  // namespace
}  // namespace blastwall
