#include <thread>

#include "base/files.hpp"
#include "workspace/transaction/world.hpp"

namespace blastwall {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr int kCrashed = 99;
constexpr const char* kStartWithReadOnly = "mkdir -p d/e ro; echo base | tee a ro/r d/b >d/e/c; chmod 555 ro";
constexpr const char* kMess =
    "echo agent >a; rm -r d/e; mkdir -p n/in; echo agent >n/in/x; chmod 500 n; chmod 700 d; echo agent >ro/r";

/// False if the operation has fewer steps.
bool crash_at(World& world, int step, const std::function<void()>& operation) {
  return in_child([&] {
           int steps = 0;
           world.transaction.on_each_step([&] {
             if (++steps == step) _exit(kCrashed);
           });
           operation();
         }) == kCrashed;
}

/// Once the changes of kMess to `a` and `n` are in place.
bool crash_amid_commit(World& world) {
  return in_child([&] {
           world.transaction.on_each_step([&] {
             if (world.read("a") == "agent\n" && exists(world.workspace + "/n/in")) _exit(kCrashed);
           });
           world.commit();
         }) == kCrashed;
}

void expect_recovery(const World& world) {
  const Result<Strings> notes = recover_transactions(world.state);
  ASSERT_TRUE(notes) << notes.error().message;
  EXPECT_LE(notes->size(), 1) << join(*notes, "\n");
  EXPECT_FALSE(exists(world.state + "/transactions/journal"));
}

void crash_everywhere(World& world) {
  world.person(kStartWithReadOnly);
  const std::string before = world.tree();
  const auto is_committed = [&] { return world.read("a") == "agent\n"; };
  world.agent(kMess);
  EXPECT_THAT(world.commit(), IsEmpty());
  const std::string after = world.tree(Times::set_on_purpose);

  int finished = 0;
  int step = 1;
  for (; crash_at(world, step, [&] { world.undo(); }); ++step) {
    SCOPED_TRACE("undo, step " + std::to_string(step));
    expect_recovery(world);
    if (!is_committed()) {
      ASSERT_EQ(world.tree(), before);
      ++finished;
      world.agent(kMess);
      ASSERT_THAT(world.commit(), IsEmpty());
    }
    ASSERT_EQ(world.tree(Times::set_on_purpose), after);
  }
  EXPECT_TRUE(finished > 0 && step - finished > 10);
  ASSERT_EQ(world.tree(), before);

  world.agent(kMess);
  finished = 0;
  for (step = 1; crash_at(world, step, [&] { world.commit(); }); ++step) {
    SCOPED_TRACE("commit, step " + std::to_string(step));
    expect_recovery(world);
    if (is_committed()) {
      ASSERT_EQ(world.tree(Times::set_on_purpose), after);
      ASSERT_FALSE(world.transaction.method());
      ++finished;
      ASSERT_THAT(world.undo(), IsEmpty());
      world.agent(kMess);
    }
    ASSERT_EQ(world.tree(), before);
  }
  EXPECT_TRUE(finished > 0 && step - finished > 10);
  EXPECT_EQ(world.tree(Times::set_on_purpose), after);
}

WORLD_TEST(ACrashAtAnyStepIsFinishedOrTakenBack) { crash_everywhere(world); }

WORLD_TEST(SoIsOneWithTheStateOnAnotherFileSystem) {
  world.mount_tmpfs({{"ws", "8m"}});
  crash_everywhere(world);
}

WORLD_TEST(ACrashWhileTakingBackIsTakenBackToo) {
  world.person(kStartWithReadOnly);
  const std::string before = world.tree();
  world.agent(kMess);
  for (int step = 1, crashed = 1; crashed != 0; ++step) {
    ASSERT_TRUE(crash_amid_commit(world));
    crashed = crash_at(world, step, [&] { world.undo(); });
    expect_recovery(world);
    ASSERT_EQ(world.tree(), before) << "step " << step;
  }
  EXPECT_THAT(world.commit(), IsEmpty());
}

WORLD_TEST(RecoveryKeepsWhatAPersonDidAfterTheCrash) {
  world.person(kStartWithReadOnly);
  world.agent(kMess);
  ASSERT_TRUE(crash_amid_commit(world));
  world.person("echo person | tee -a a >n/in/theirs");
  const Strings notes = recover_transactions(world.state).value();
  EXPECT_THAT(notes, testing::Contains(HasSubstr("ws/a was changed meanwhile and is left as it is")));
  EXPECT_EQ(world.read("a"), "agent\nperson\n");
  EXPECT_EQ(world.read("d/e/c"), "base\n");
  world.person("[ \"$(find n -type f)\" = n/in/theirs ]; grep -rqx base ../home/state/set-aside");
}

WORLD_TEST(AFullWorkspaceChangesNothing) {
  world.mount_tmpfs({{"ws", "256k"}});
  world.person(kStartWithReadOnly);
  const std::string before = world.tree();
  world.agent(concat(kMess, "; head -c 300K /dev/zero >z"));
  EXPECT_THAT(world.commit(), ElementsAre(HasSubstr("ws/z: No space left on device; nothing was changed")));
  EXPECT_EQ(world.tree(), before);
  world.agent("rm z");
  EXPECT_THAT(world.commit(), IsEmpty());
}

WORLD_TEST(AFullStateFolderChangesNothing) {
  world.mount_tmpfs({{"home", "512k"}});
  world.person(concat(kStartWithReadOnly, "; head -c 20K /dev/zero >d/e/large"));
  const std::string before = world.tree();
  world.agent(kMess);
  world.person("cat /dev/zero >../home/filler 2>/dev/null || true");
  int failures = 0;
  for (Strings outcome; !(outcome = world.commit()).empty() && failures < 50; ++failures) {
    EXPECT_THAT(outcome, ElementsAre(HasSubstr("No space left on device")));
    ASSERT_EQ(world.tree(), before);
    world.person("truncate -s -4K ../home/filler");
  }
  EXPECT_GT(failures, 5);
  world.person("rm ../home/filler");
  EXPECT_THAT(world.undo(), IsEmpty());
  EXPECT_EQ(world.tree(), before);
}

WORLD_TEST(ASnapshotThatDoesNotFitLeavesNothing) {
  world.mount_tmpfs({{"home", "64k"}});
  world.person("head -c 100K /dev/zero >large");
  EXPECT_THAT(world.transaction.begin_call(Method::snapshot).error().message, HasSubstr("No space left"));
  EXPECT_THAT(pending_transactions(world.state), IsEmpty());
}

WORLD_TEST(ASnapshotCoversAMountBeneathTheWorkspace) {
  world.mount_tmpfs({{"ws/d/mounted", "1m"}});
  world.person("echo base | tee d/mounted/a >d/mounted/b");
  const std::string before = world.tree();
  in_layers(world.transaction.begin_call(Method::snapshot).value(),
            "cd d/mounted; echo agent >>a; rm b; ln a ../../c");
  EXPECT_THAT(world.commit(), IsEmpty());
  EXPECT_EQ(world.read("d/mounted/a") + world.read("c"), "base\nagent\nbase\nagent\n");
  EXPECT_THAT(world.undo(), IsEmpty());
  in_layers(world.transaction.begin_call(Method::snapshot).value(), "rm -r d");
  EXPECT_THAT(world.commit(), ElementsAre(HasSubstr("d/mounted is a mount point")));
  EXPECT_EQ(world.tree(), before);
}

WORLD_TEST(AnotherOwnersFilesAreKeptOrRefused) {
  if (!exists(world.scratch.path("outside/theirs")))
    GTEST_SKIP() << "only root can make another owner's files";
  world.person("mv ../outside/theirs .");
  const std::string before = world.tree();
  if (world.variant.as_root) {
    world.agent("echo agent | tee -a theirs/file >>theirs/closed/private");
    EXPECT_THAT(world.commit(), IsEmpty());
    world.person("[ -z \"$(find theirs ! -user 1234)\" ]");
  } else {
    in_layers(world.transaction.begin_call(Method::snapshot).value(), "mkdir theirs/closed");
    EXPECT_THAT(world.commit(), ElementsAre("theirs/closed can't be read, so the snapshot lacks it"));
    world.agent("rm -r theirs");
    EXPECT_THAT(world.changed(), ElementsAre("theirs/file"));
    EXPECT_THAT(world.commit(), IsEmpty());
  }
  EXPECT_THAT(world.undo(), IsEmpty());
  // Only its owner may set a folder's time.
  const auto files = [](const std::string& tree) { return tree.substr(tree.find("./theirs/")); };
  EXPECT_EQ(files(world.tree()), files(before));
}

WORLD_TEST(OfCommitsAtOnceOneWins) {
  world.person(kStartWithReadOnly);
  const Strings runs{"one", "one", "two", "three"};
  for (const std::string& run : runs) {
    in_layers(Transaction{world.place(run)}.begin_call(world.variant.method).value(),
              concat("echo ", run, " | tee a d/b >z"));
  }
  std::atomic<int> winners = 0;
  std::vector<std::jthread> threads;
  threads.reserve(runs.size());
  for (const std::string& run : runs) {
    threads.emplace_back([&] { winners += Transaction{world.place(run)}.commit().value().changes > 0; });
  }
  threads.clear();
  EXPECT_EQ(winners, 1);
  EXPECT_EQ(world.read("a"), world.read("z"));
  EXPECT_EQ(world.read("a"), world.read("d/b"));
}

WORLD_TEST(TheLayersOfADeadOneCallRunAreDropped) {
  const auto begin = [&](const char* run) {
    TransactionPlace place = world.place(run);
    place.ends_with_handle = true;
    Transaction transaction{place};
    EXPECT_TRUE(transaction.begin_call(world.variant.method));
    return transaction;
  };
  const Transaction live = begin("live");
  begin("kept").keep();
  in_child([&] {
    const Transaction dying = begin("dead");
    _exit(kCrashed);
  });
  EXPECT_THAT(pending_transactions(world.state), testing::Contains("dead"));
  world.agent("true");
  EXPECT_THAT(pending_transactions(world.state), testing::UnorderedElementsAre("live", "kept", "run"));
}

WORLD_TEST(StateThatCannotBeReadIsRefused) {
  EXPECT_THAT(world.undo(), ElementsAre("nothing to undo"));
  EXPECT_THAT(world.commit(), IsEmpty());
  EXPECT_FALSE(Transaction{world.place("../run")}.rollback());
  world.agent("touch a");
  world.person("truncate -s -3 ../home/state/transactions/pending/run/ledger");
  EXPECT_THAT(world.commit(), ElementsAre(HasSubstr("damaged")));
  EXPECT_TRUE(world.transaction.rollback());
  world.scratch.write(world.state + "/transactions/journal", "blastwall-journal 2\n");
  EXPECT_THAT(recover_transactions(world.state).error().message, HasSubstr("later release"));
}

}  // namespace
}  // namespace blastwall
