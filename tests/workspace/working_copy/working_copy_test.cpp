#include "workspace/working_copy/working_copy.hpp"

#include <fcntl.h>

#include "support/fake_history.hpp"
#include "workspace/transaction/world.hpp"
#include "workspace/working_copy/leftovers.hpp"

namespace blastwall {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

constexpr int kKilled = 99;

class WorkingCopies : public Transactions {};
INSTANTIATE_TEST_SUITE_P(As, WorkingCopies,
                         testing::Values(Variant{Method::snapshot, true}, Variant{Method::snapshot, false}),
                         [](const auto& test) { return test.param.as_root ? "Root" : "User"; });

/// A run that works in a copy. Each call has a handle of its own, as it has a process of its own.
struct CopiedRun {
  explicit CopiedRun(World& its_world) : world{its_world} {
    world.person("mkdir -p d/e; printf base | tee a d/b d/e/c >/dev/null");
    policy.run_id = "run";
    policy.workspace = world.workspace;
    policy.state_dir = world.state;
    policy.home = world.scratch.path("home");
    policy.write_roots = {world.workspace};
  }

  /// Returns the notes. `meanwhile` is the person's, after the script and before the call's end.
  Strings call(const std::string& script, const std::string& meanwhile = "") {
    WorkingCopy copy{policy, history, ++calls, progress};
    const auto opened = copy.open(place);
    if (!opened) return {"failed: " + opened.error().message};
    layers = *opened;
    in_layers(layers, script);
    if (!meanwhile.empty()) world.person(meanwhile);
    place.ends_with_handle ? copy.close(true) : copy.bring_out();
    return copy.take_notes();
  }

  /// The next call sees just what the host has, and changes nothing.
  void expect_agreement() {
    history.told.clear();
    EXPECT_THAT(call("true"), IsEmpty());
    EXPECT_THAT(history.told, IsEmpty());
    EXPECT_EQ(World::describe_tree(layers.at(0).copy, Times::set_on_purpose),
              world.tree(Times::set_on_purpose));
  }

  void expect_set_aside(const std::string& name, const std::string& content) const {
    world.person(concat("[ \"$(cat ../home/state/set-aside/*\"$PWD\"/", name, ")\" = ", content, " ]"));
  }

  World& world;
  Policy policy;
  FakeHistory history{{world.workspace}};
  TransactionPlace place = world.place("run");
  Progress progress;
  std::uint64_t calls = 0;
  std::vector<Layer> layers;
};

#define COPY_TEST(name)                          \
  void name##Body(World& world, CopiedRun& run); \
  TEST_P(WorkingCopies, name) {                  \
    run_isolated([](World& world) {              \
      CopiedRun run{world};                      \
      name##Body(world, run);                    \
    });                                          \
  }                                              \
  void name##Body([[maybe_unused]] World& world, CopiedRun& run)

COPY_TEST(EachChangeIsAnnouncedBeforeItIsMade) {
  run.history.notes = {"from history"};
  run.history.on_change = [&](const std::string& path) {
    static_cast<void>(link(path.c_str(), world.scratch.path(concat("outside/", file_name(path))).c_str()));
  };
  EXPECT_THAT(run.call("printf new >a; rm -r d/e; chmod 700 d; mkdir n; printf x >n/x"),
              ElementsAre("from history"));
  EXPECT_THAT(run.history.told, ElementsAre("1 remove d/e/c base", "1 remove d/e -", "1 remove a base",
                                            "1 make d -", "1 make n -", "1 make n/x -"));
  EXPECT_EQ(world.read("a") + world.read("n/x") + world.scratch.read("outside/a"), "newxbase");
  EXPECT_THAT(world.undo(), ElementsAre("nothing to undo"));
  run.history.notes.clear();
  run.expect_agreement();
}

COPY_TEST(BothSidesTakeTurns) {
  const Strings changes{"echo $RANDOM >>a",
                        "sed -i s/b/B/ a",
                        "chmod 600 a; chmod 750 d",
                        "mv d moved",
                        "mv moved d",
                        "rm a; mkdir -p a/in; touch a/in/x",
                        "rm -r a; ln -s d a",
                        "rm a; echo file >a",
                        "mkdir ro; touch ro/x; chmod 555 ro",
                        "chmod 755 ro; rm -r ro",
                        "mkfifo pipe; touch -d @5 d/b",
                        "rm pipe; chmod 755 d; echo more >>d/b"};
  for (const std::size_t first : {0UL, 1UL}) {
    for (std::size_t index = 0; index < changes.size(); ++index) {
      SCOPED_TRACE(concat(changes[index], index % 2 == first ? " (agent)" : " (person)"));
      const bool is_agents = index % 2 == first;
      EXPECT_THAT(is_agents ? run.call(changes[index]) : run.call("true", changes[index]), IsEmpty());
      run.expect_agreement();
    }
  }
}

COPY_TEST(OnlyWhatChangedIsCopiedAgain) {
  run.call("true");
  const Fd held{open((run.layers[0].copy + "/a").c_str(), O_WRONLY | O_APPEND | O_CLOEXEC)};
  const auto untouched = link_status(run.layers[0].copy + "/d/b").value();
  world.person("printf ' person' >>a");
  run.call("true");
  EXPECT_TRUE(write_all(held.get(), " background"));
  EXPECT_THAT(run.call("true"), IsEmpty());
  EXPECT_EQ(world.read("a"), "base person background");
  EXPECT_EQ(link_status(run.layers[0].copy + "/d/b")->st_ctim.tv_nsec, untouched.st_ctim.tv_nsec);
}

COPY_TEST(AConflictLosesNeitherVersionAndHoldsNothingElseBack) {
  EXPECT_THAT(run.call("printf agent | tee a other >/dev/null; rm -r d",
                       "printf person | tee a d/e/c d/new >/dev/null"),
              AllOf(Contains(HasSubstr("ws/a was changed meanwhile")),
                    Contains(HasSubstr("ws/d/e/c was changed")), Contains(HasSubstr("ws/d/new was made"))));
  EXPECT_EQ(world.read("a") + world.read("d/e/c") + world.read("d/new"), "personpersonperson");
  EXPECT_EQ(world.read("other") + world.read("d/b"), "agent(missing)");
  run.expect_set_aside("a", "agent");
  run.expect_agreement();
  EXPECT_THAT(run.call("printf agent >d/e/late", "rm -r d"),
              ElementsAre(HasSubstr("ws/d/e/late is in a folder")));
  run.expect_set_aside("d/e/late", "agent");
  run.expect_agreement();
}

COPY_TEST(WhatHistoryRefusesIsSetAside) {
  run.history.refused = {"a", "d/e/c", "n"};
  EXPECT_THAT(run.call("mkdir n; printf agent | tee a other n/x >/dev/null; rm -r d"),
              Contains(AllOf(HasSubstr("ws/a can't be kept"), HasSubstr("No space left"))));
  EXPECT_EQ(world.read("a") + world.read("d/e/c") + world.read("other"), "basebaseagent");
  EXPECT_EQ(world.read("d/b") + world.read("n/x"), "(missing)(missing)");
  run.expect_set_aside("a", "agent");
  run.expect_set_aside("n/x", "agent");
  run.expect_agreement();
}

COPY_TEST(AFileThatDoesNotFitHoldsNothingElseBack) {
  world.mount_tmpfs({{"ws", "256k"}});
  world.person("printf base | tee a z >/dev/null");
  EXPECT_THAT(run.call("printf agent | tee a z >/dev/null; head -c 300K /dev/zero >large"),
              ElementsAre(AllOf(HasSubstr("ws/large can't be changed"), HasSubstr("No space left"))));
  EXPECT_EQ(world.read("a") + world.read("z"), "agentagent");
  run.expect_agreement();
}

COPY_TEST(ARefreshedIndexGivesWayAndAHookStaysOut) {
  world.person("git init -q; git add .");
  EXPECT_THAT(run.call("git status >/dev/null", "touch new; git add new"), IsEmpty());
  EXPECT_THAT(run.call("git clean -qfd; [ -e new ]; echo x >.git/hooks/pre-commit"),
              ElementsAre(HasSubstr("held .git/hooks/pre-commit")));
  EXPECT_EQ(world.read(".git/hooks/pre-commit"), "(missing)");
  run.expect_agreement();
}

COPY_TEST(AGrantedFileStaysOneFileInTheCopy) {
  const std::string granted = world.scratch.path("outside/granted");
  world.scratch.write("outside/granted", "one");
  run.place.roots.push_back(granted);
  run.call("true");
  const std::string copy = run.layers.at(1).copy;
  const ino_t mounted = link_status(copy)->st_ino;
  EXPECT_THAT(run.call("printf ' two' >>" + copy), IsEmpty());
  world.person("sed -i s/one/ONE/ " + granted);
  EXPECT_THAT(run.call("printf ' three' >>" + copy), IsEmpty());
  EXPECT_EQ(world.scratch.read("outside/granted"), "ONE two three");
  EXPECT_THAT(run.call("printf agent >" + copy, "printf person >" + granted),
              ElementsAre(HasSubstr("set-aside")));
  EXPECT_EQ(read_file(copy, 100), "person");
  EXPECT_EQ(link_status(copy)->st_ino, mounted);
}

COPY_TEST(ACrashWhileApplyingIsMadeGoodByTheNextCall) {
  run.call("true");
  run.progress = [](std::string_view activity, std::uint64_t done, std::uint64_t) {
    if (activity == "applying changes" && done == 2) _exit(kKilled);
  };
  EXPECT_EQ(in_child([&] { run.call("printf agent | tee a d/b >/dev/null"); }), kKilled);
  run.progress = {};
  EXPECT_THAT(run.call("true"), ElementsAre(HasSubstr("took back")));
  EXPECT_EQ(world.read("a") + world.read("d/b"), "agentagent");
  run.expect_agreement();
}

COPY_TEST(WorkThatAKilledCallLeftIsSetAsideAndAnnounced) {
  run.place.ends_with_handle = true;
  in_child([&] {
    WorkingCopy copy{run.policy, run.history, 1};
    in_layers(copy.open(run.place).value(), "mkdir n; printf agent | tee a n/x >/dev/null");
    EXPECT_THAT(take_leftover_notes(world.state), IsEmpty());
    _exit(kKilled);
  });
  EXPECT_THAT(take_leftover_notes(world.state, "/another"), IsEmpty());
  EXPECT_THAT(take_leftover_notes(world.state),
              UnorderedElementsAre(HasSubstr("ws/a was"), HasSubstr("ws/n was")));
  run.expect_set_aside("n/x", "agent");
  EXPECT_THAT(run.call("printf next >a"), IsEmpty());
  EXPECT_THAT(list_folder(world.state + "/transactions/copies"), IsEmpty());
}

}  // namespace
}  // namespace blastwall
