// The engine, driven by runtimes that raise no wall and run nothing.
#include <filesystem>

#include "base/files.hpp"
#include "engine/decide.hpp"
#include "engine/execute.hpp"
#include "engine/transactions.hpp"
#include "support/fake_history.hpp"
#include "support/session.hpp"

namespace blastwall {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct FakeRuntime final : Runtime {
  explicit FakeRuntime(RuntimeName its_name) : name{its_name} {}

  Result<Ending> run(const Launch& launch, CallContext& context) const override {
    programs.push_back(join(launch.argv, " "));
    shares_sandbox = launch.monitor != nullptr;
    BW_TRY(const WorkspaceView view, context.open_workspace(abilities));
    Result<Ending> ending = act(launch, view);
    if (ending) launch.run.counters.set_wall(Wall{name});
    return ending;
  }
  std::vector<Capability> probe(const Policy& /*policy*/, const Trial& /*trial*/) const override {
    return {};
  }
  void end_processes(const LiveRun& /*run*/) const override { ++endings; }

  void ends_with(const Result<Ending>& ending) {
    act = [ending](const Launch&, const WorkspaceView&) { return ending; };
  }

  RuntimeName name;
  WallAbilities abilities;
  std::function<Result<Ending>(const Launch&, const WorkspaceView&)> act =
      [](const Launch&, const WorkspaceView&) { return Exited{0}; };
  mutable Strings programs;
  mutable bool shares_sandbox = false;
  mutable int endings = 0;
};

class Engine : public testing::Test {
 protected:
  void TearDown() override {
    for (const auto& run : runs) EXPECT_TRUE(run->end());
  }

  Options options(std::map<std::string, std::string> settings = {}) const {
    settings.emplace("runtime", "docker");
    return {.workspace = scratch.path("ws"), .settings = std::move(settings)};
  }
  engine::RunSetup setup() {
    return {.runtimes = [this](RuntimeName name, const Policy&) -> const Runtime& {
              return name == first.name ? first : second;
            },
            .history = &history};
  }
  engine::Run& start(std::map<std::string, std::string> settings = {}) {
    return *runs.emplace_back(engine::Run::start(options(std::move(settings)), setup()).value());
  }
  static Result<Outcome> make(engine::Run& run) { return engine::execute(run, {Strings{"make"}}); }
  static Strings audited(engine::Run& run) {
    Strings rules;
    EXPECT_TRUE(run.store().each_violation(run.policy().run_id,
                                           [&](Json row) { rules.push_back(row["metadata_json"]["rule"]); }));
    return rules;
  }

  Scratch scratch;
  ScopedVariable home{"HOME", scratch.path("home")};
  ScopedVariable state{"BLASTWALL_STATE_DIR", scratch.path("state")};
  FakeHistory history{{scratch.path("ws")}};
  FakeRuntime first{RuntimeName::docker};
  FakeRuntime second{RuntimeName::e2b};
  std::vector<std::unique_ptr<engine::Run>> runs;
};

TEST_F(Engine, OnlyAnAllowedCallReachesTheRuntimeAndIsCounted) {
  engine::Run& run = start();
  EXPECT_EQ(engine::execute(run, {ShellCommand{"crontab -e"}})->kind, Outcome::Kind::denied);
  first.ends_with(Exited{3});
  EXPECT_EQ(make(run)->exit_code, 3);
  EXPECT_THAT(first.programs, ElementsAre("make"));
  EXPECT_TRUE(first.shares_sandbox);
  EXPECT_EQ(run.counters().tool_calls, 1U);
  EXPECT_THAT(audited(run), ElementsAre("cron.crontab"));
}

TEST_F(Engine, EachEndingHasItsOutcome) {
  engine::Run& run = start();
  const auto outcome = [&](const Ending& ending) {
    first.ends_with(ending);
    const Outcome found = make(run).value();
    return std::pair{found.kind, found.exit_code};
  };
  EXPECT_EQ(outcome(Signalled{9}), std::pair(Outcome::Kind::signalled, 137));
  EXPECT_EQ(outcome(NotStarted{EACCES}), std::pair(Outcome::Kind::not_started, 126));
  EXPECT_EQ(outcome(Stopped{Limit::time}), std::pair(Outcome::Kind::timed_out, 124));
  EXPECT_EQ(outcome(Stopped{Limit::memory}), std::pair(Outcome::Kind::stopped, 126));
  EXPECT_EQ(outcome(NotStarted{ENOENT, "install it"}), std::pair(Outcome::Kind::not_started, 127));
  EXPECT_THAT(make(run)->notes, ElementsAre(HasSubstr("install it")));
  EXPECT_THAT(audited(run), ElementsAre("cap.exec_seconds", "cap.memory"));
}

TEST_F(Engine, TheNextRuntimeServesIfNothingRanAndThenKeepsTheRun) {
  engine::Run& run = start({{"runtime", "docker,e2b"}});
  first.ends_with(nothing_run("no engine", "Start one"));
  EXPECT_THAT(make(run)->notes, ElementsAre("ran in e2b, because of docker: no engine"));
  first.ends_with(Exited{0});
  EXPECT_THAT(make(run)->notes, IsEmpty());
  EXPECT_EQ(std::pair(first.programs.size(), second.programs.size()), std::pair(1UL, 2UL));
}

TEST_F(Engine, AFailureIsKnownByItsKindAndNotByItsWords) {
  first.ends_with(fail("the guest said: all is well. Nothing was run. Try the next"));
  EXPECT_THAT(make(start({{"runtime", "docker,e2b"}})).error().message, HasSubstr("That was in docker"));
  EXPECT_THAT(second.programs, IsEmpty());

  first.ends_with(nothing_run("no engine", "Start one"));
  second.ends_with(nothing_run("no key", "Set one"));
  EXPECT_THAT(make(start({{"runtime", "docker,e2b"}})).error().message,
              HasSubstr("(docker: no engine; e2b: no key)"));
}

TEST_F(Engine, AnOverlayThatWasNeverMountedGivesWayToACopy) {
  engine::Run& run = start({{"runtime", "docker,e2b"}, {"transaction", "true"}});
  first.abilities.has_overlays = true;
  first.act = [](const Launch&, const WorkspaceView& view) -> Result<Ending> {
    EXPECT_NE(view.layers.at(0).upper, "");
    return nothing_run("no mounts", "Allow them");
  };
  second.act = [](const Launch&, const WorkspaceView& view) -> Result<Ending> {
    BW_CHECK(replace_file(view.layers.at(0).copy + "/made", "text"));
    return Exited{0};
  };
  EXPECT_EQ(make(run)->exit_code, 0);
  EXPECT_EQ(scratch.read("ws/made"), "(missing)");
  EXPECT_EQ(engine::commit(run, {}).value().value().changes, 1U);
  EXPECT_EQ(scratch.read("ws/made"), "text");
}

TEST_F(Engine, ARunOfOneCallCommitsOnlyASuccess) {
  for (const int code : {1, 0}) {
    first.act = [code](const Launch&, const WorkspaceView& view) -> Result<Ending> {
      BW_CHECK(replace_file(view.layers.at(0).copy + "/made", "text"));
      return Exited{code};
    };
    EXPECT_EQ(engine::execute_once(options({{"transaction", "true"}}), {Strings{"make"}}, setup())->exit_code,
              code);
    EXPECT_EQ(scratch.read("ws/made"), code == 0 ? "text" : "(missing)");
  }
  EXPECT_FALSE(first.shares_sandbox);
}

TEST_F(Engine, AWallThatCannotAnnounceWorksInACopyWhateverItsEnding) {
  first.abilities.announces_changes = false;
  for (const Result<Ending>& ending :
       std::vector<Result<Ending>>{Exited{1}, Stopped{Limit::time}, fail("died")}) {
    const std::string name = std::to_string(history.told.size());
    first.act = [&](const Launch&, const WorkspaceView& view) {
      EXPECT_TRUE(replace_file(join_path(view.layers.at(0).copy, name), "text"));
      EXPECT_EQ(scratch.read("ws/" + name), "(missing)");
      return ending;
    };
    EXPECT_EQ(engine::execute_once(options(), {Strings{"make"}}, setup()).has_value(), ending.has_value());
    EXPECT_EQ(scratch.read("ws/" + name), "text");
  }
  EXPECT_EQ(history.told.size(), 3U);
  EXPECT_THAT(list_folder(scratch.path("state/transactions/copies")), IsEmpty());
}

TEST_F(Engine, BackgroundWorkLeavesTheCopyWhenItsProcessesOrTheRunEnd) {
  first.abilities.announces_changes = false;
  engine::Run& run = start();
  std::string copy;
  first.act = [&](const Launch& launch, const WorkspaceView& view) -> Result<Ending> {
    copy = view.layers.at(0).copy;
    launch.monitor->look(true);
    BW_CHECK(replace_file(copy + "/early", "text"));
    launch.monitor->look(false);
    EXPECT_EQ(scratch.read("ws/early"), "text");
    return Exited{0};
  };
  EXPECT_THAT(make(run)->notes, IsEmpty());
  ASSERT_TRUE(replace_file(copy + "/late", "text") && replace_file(copy + "/both", "agent"));
  scratch.write("ws/both", "person");
  ASSERT_TRUE(run.kill());
  EXPECT_EQ(scratch.read("ws/late") + scratch.read("ws/both"), "textperson");
  EXPECT_THAT(notes_left_by_copies(), ElementsAre(HasSubstr("ws/both was made meanwhile")));
  EXPECT_FALSE(exists(copy));
}

TEST_F(Engine, ACopyThatWasNeverUsedGivesWayToTheWorkspace) {
  first.abilities.announces_changes = false;
  first.ends_with(nothing_run("no engine", "Start one"));
  second.act = [&](const Launch&, const WorkspaceView& view) -> Result<Ending> {
    EXPECT_THAT(view.layers, IsEmpty());
    EXPECT_THAT(list_folder(scratch.path("state/transactions/copies")), IsEmpty());
    return Exited{0};
  };
  EXPECT_EQ(make(start({{"runtime", "docker,e2b"}}))->exit_code, 0);
}

TEST_F(Engine, AnAttackKillsTheRunAndItsProcesses) {
  engine::Run& run = start();
  EXPECT_TRUE(
      engine::decide(run, Call{"bash", {{"command", "cat ~/.ssh/id_rsa"}}}).decision.killrun_triggered);
  EXPECT_EQ(first.endings, 1);
  EXPECT_EQ(make(run)->decision.rule, "run.killed");
  EXPECT_THAT(first.programs, IsEmpty());
}

TEST_F(Engine, AServerIsNeitherJudgedNorChargedAndHasItsOwnSandbox) {
  engine::Run& run = start({{"runtime", "docker,e2b"}});
  first.ends_with(nothing_run("no engine", "Start one"));
  second.act = [&](const Launch& launch, const WorkspaceView&) -> Result<Ending> {
    EXPECT_NE(launch.run.policy.scratch, run.policy().scratch);
    launch.run.counters.exec_micros += 5;
    launch.run.counters.bytes_written += 7;
    return Exited{0};
  };
  Strings told;
  const engine::Server server{.meanwhile = [] {},
                              .tell = [&](const std::string& note) { told.push_back(note); }};
  EXPECT_EQ(engine::execute(run, {.program = Strings{"crontab", "-e"}, .server = server})->exit_code, 0);
  EXPECT_FALSE(second.shares_sandbox);
  EXPECT_THAT(told, ElementsAre(HasSubstr("ran in e2b")));
  const Counters& used = run.counters();
  EXPECT_THAT((std::array{used.tool_calls.load(), used.exec_micros.load(), used.bytes_written.load()}),
              ElementsAre(0, 0, 7));
}

TEST_F(Engine, ACallNeedsItsWorkspaceAndGetsItsScratchFolderBack) {
  engine::Run& run = start();
  std::filesystem::rename(scratch.path("ws"), scratch.path("moved"));
  EXPECT_THAT(make(run).error().message,
              AllOf(HasSubstr(scratch.path("ws")), HasSubstr("renamed or removed")));
  EXPECT_THAT(first.programs, IsEmpty());
  std::filesystem::rename(scratch.path("moved"), scratch.path("ws"));
  std::filesystem::remove(run.policy().scratch);
  EXPECT_EQ(make(run)->exit_code, 0);
  EXPECT_TRUE(is_folder(run.policy().scratch));
}

TEST(Counters, KeepTheNumbersThatRunFilesStore) {
  for (const auto& [number, name] : std::map<std::uint32_t, std::string>{
           {1, "full"}, {2, "landlock"}, {3, "docker"}, {4, "firecracker"}, {5, "e2b"}}) {
    const Counters stored{.wall_number = number};
    Counters written;
    written.set_wall(stored.wall());
    EXPECT_EQ(name_of(stored.wall().value_or(Wall{})), name);
    EXPECT_EQ(written.wall_number, number);
  }
}

}  // namespace
}  // namespace blastwall
