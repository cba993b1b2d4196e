#include "base/files.hpp"
#include "workspace/transaction/world.hpp"

namespace blastwall {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr const char* kStart = "mkdir -p d/e; echo base | tee a d/b >d/e/c";

struct Case {
  const char* agent;
  const char* person;
  const char* conflict;  ///< One of them, or null.
};

void start_afresh(World& world) {
  ASSERT_TRUE(world.transaction.rollback());
  world.person(concat("rm -rf ./*; ", kStart));
}

WORLD_TEST(APersonsChangeIsAConflictDuringTheCallAndAfterIt) {
  const std::vector<Case> cases{
      {"echo agent >a", "echo person >a", "a was changed meanwhile"},
      {"echo agent >a", "cp -p a t; echo BASE >a; touch -r t a; rm t", "a was changed meanwhile"},
      {"echo agent >a", "chmod 600 a", "a was changed meanwhile"},
      {"echo agent >>a", "rm a", "a was removed meanwhile"},
      {"rm a", "echo person >>a", "a was changed meanwhile"},
      {"echo agent >new", "echo person >new", "new was"},
      {"rm -r d", "echo person >d/e/c", "d/e/c was changed meanwhile"},
      {"rm -r d", "echo person >d/e/new", "d/e/new was"},
      {"mv d moved", "echo person >d/b", "d/b was changed meanwhile"},
      {"rm -r d; mkdir d", "echo person >d/b", "d/b was changed meanwhile"},
      {"echo agent >d/new", "rm -r d", "d/new is in a folder that was removed meanwhile"},
      {"echo agent >d/new", "rm -r d; ln -s ../outside d", "d/new is in a folder that was removed meanwhile"},
      {"chmod 700 d", "chmod 750 d", "d was changed meanwhile"},
  };
  for (const Case& test : cases) {
    for (const bool is_during : {true, false}) {
      SCOPED_TRACE(concat(test.agent, " | ", test.person, is_during ? " (during)" : " (after)"));
      start_afresh(world);
      world.agent(concat("echo also >other; ", test.agent), is_during ? test.person : "");
      if (!is_during) world.person(test.person);
      world.agent("true");
      const std::string before = world.tree();
      EXPECT_THAT(world.commit(), testing::Contains(testing::StartsWith(test.conflict)));
      EXPECT_EQ(world.tree(), before);
      EXPECT_FALSE(exists(world.scratch.path("outside/new")));
    }
  }
}

WORLD_TEST(OtherChangesByAPersonAreKept) {
  const std::vector<Case> cases{
      {"echo same >a", "echo same >a"},
      {"echo same >new", "echo same >new"},
      {"rm a", "rm a"},
      {"rm -r d", "rm -r d"},
      {": >>a", "echo person >a"},
      {"true", "echo person >d/b; touch d/new; rm a"},
      {"mkdir new", "mkdir new; touch new/x"},
      {"touch t; rm t", "echo person >t"},
  };
  for (const Case& test : cases) {
    for (const bool is_during : {true, false}) {
      SCOPED_TRACE(concat(test.agent, " | ", test.person, is_during ? " (during)" : " (after)"));
      start_afresh(world);
      world.agent(test.agent, is_during ? test.person : "");
      if (!is_during) world.person(test.person);
      const std::string before = world.tree();
      EXPECT_THAT(world.commit(), IsEmpty());
      EXPECT_EQ(world.tree(), before);
    }
  }
}

WORLD_TEST(AMoveBesideAPersonsNewFileIsNoConflict) {
  world.person(kStart);
  world.agent("mv d/b d/moved; echo agent >>d/e/c", "touch d/theirs d/e/theirs");
  EXPECT_THAT(world.commit(), IsEmpty());
  world.person("[ -e d/moved -a -e d/theirs -a -e d/e/theirs -a ! -e d/b ]");
}

WORLD_TEST(AnOverlayTakesAnEditFromBeforeTheAgentsFirstChange) {
  world.person(kStart);
  world.agent("touch other");
  world.person("echo person >>a");
  world.agent("echo agent >>a");
  const bool is_overlay = world.variant.method == Method::overlay;
  EXPECT_EQ(world.commit(), is_overlay ? Strings{} : Strings{"a was changed meanwhile"});
  EXPECT_EQ(world.read("a"), is_overlay ? "base\nperson\nagent\n" : "base\nperson\n");
}

WORLD_TEST(OneClockTickHidesNoEditAndInventsNone) {
  for (int round = 0; round < 20; ++round) {
    const bool edits_after = round % 2 == 1;
    world.scratch.write("ws/a", "1");
    const Layer layer = world.transaction.begin_call(world.variant.method).value().at(0);
    if (edits_after) world.scratch.write("ws/a", "2");
    world.scratch.write((layer.copy.empty() ? layer.upper : layer.copy) + "/a", "3");
    EXPECT_EQ(world.commit().size(), edits_after ? 1 : 0);
    EXPECT_EQ(world.read("a"), edits_after ? "2" : "3");
    ASSERT_TRUE(world.transaction.rollback());
  }
}

WORLD_TEST(ChangesOutsideAnyCallAreFound) {
  world.person(kStart);
  const auto layers = Transaction{world.place("run")}.begin_call(world.variant.method).value();
  in_layers(layers, "echo agent >a");
  world.person("echo person >a");
  world.agent("true");
  in_layers(layers, "echo background >d/b");
  EXPECT_THAT(world.changed(), ElementsAre("a", "d/b"));
  EXPECT_THAT(world.commit(), ElementsAre("a was changed meanwhile"));
}

WORLD_TEST(AnEditAtAnyStepOfACommitIsKept) {
  for (const char* edit : {"a", "d/e/c", "d/e/late", "new"}) {
    for (int step = 1, last = 1; step <= last; ++step) {
      SCOPED_TRACE(concat(edit, " at step ", std::to_string(step)));
      start_afresh(world);
      world.agent("echo agent | tee a >new; rm -r d");
      int steps = 0;
      bool has_edited = false;
      world.transaction.on_each_step([&] {
        if (++steps != step || (edit[0] == 'd' && !exists(world.workspace + "/d"))) return;
        world.scratch.write(concat("ws/", edit), "person");
        has_edited = true;
      });
      const Strings conflicts = world.commit();
      world.transaction.on_each_step({});
      if (has_edited) {
        EXPECT_EQ(world.read(edit), "person");
      }
      if (conflicts.empty()) break;
      last = step + 1;
      EXPECT_THAT(conflicts, ElementsAre(testing::StartsWith(edit)));
      EXPECT_EQ(world.read("d/b"), "base\n");
      EXPECT_EQ(list_folder(world.workspace).size(), edit[0] == 'n' ? 3 : 2);
    }
  }
}

WORLD_TEST(ALinkSwappedInDuringACommitIsNotFollowed) {
  for (int step = 1; step <= 10; ++step) {
    start_afresh(world);
    world.person("rm -rf ../outside/d; cp -a d ../outside/d");
    const std::string outside = World::describe_tree(world.scratch.path("outside/d"), Times::all);
    world.agent("echo agent | tee d/b >d/e/new");
    int steps = 0;
    world.transaction.on_each_step([&] {
      if (++steps == step) world.person("mv d aside; ln -s ../outside/d d");
    });
    world.commit();
    world.transaction.on_each_step({});
    EXPECT_EQ(World::describe_tree(world.scratch.path("outside/d"), Times::all), outside);
  }
}

WORLD_TEST(GitStatusOnEitherSideIsNoConflict) {
  const std::string refresh = "touch -d @$RANDOM d/b; git status >/dev/null";
  const std::string agents_refresh = "touch -d @5 d/e/c; git status >/dev/null";
  world.person(concat(kStart, "; git init -q; git add ."));
  world.agent(agents_refresh, refresh);
  EXPECT_THAT(world.changed(), ElementsAre("d/e/c"));
  world.person("echo person >p; git add p");
  EXPECT_THAT(world.commit(), IsEmpty());
  world.agent("echo agent >n; git add n", refresh);
  world.person(refresh);
  EXPECT_THAT(world.commit(), IsEmpty());
  world.person("git ls-files --error-unmatch n p >/dev/null; " + refresh);
  EXPECT_THAT(world.undo(), IsEmpty());
  world.person("[ -z \"$(git ls-files n)\" ]");
  world.agent("echo agent >n; git add n", "echo person >q; git add q");
  EXPECT_THAT(world.commit(), ElementsAre(".git/index was changed meanwhile"));
}

WORLD_TEST(WhatWasOnlyOpenedTouchedOrRefreshedHidesNoLaterVersion) {
  if (world.variant.method != Method::overlay) return;
  for (const char* agent : {": >>a; : >>d/e/c", "touch a d/e/c", "sed -i s/x/y/ a d/e/c"}) {
    SCOPED_TRACE(agent);
    start_afresh(world);
    world.agent(agent);
    world.agent("touch a");
    world.person("echo person >>a; rm -r d");
    EXPECT_THAT(world.changed(), IsEmpty());
    world.agent("[ ! -e d ]; echo agent >>a");
    EXPECT_THAT(world.commit(), IsEmpty());
    EXPECT_EQ(world.read("a"), "base\nperson\nagent\n");
  }
  world.person("git init -q; git add .");
  for (const char* agent : {"touch -d @5 a; git status >/dev/null", "touch t; git add t; git rm -qf t"}) {
    world.agent(agent);
    world.person("name=$(mktemp -p .); git add $name");
    const std::size_t files = list_folder(world.workspace).size();
    world.agent("git restore .; git clean -qfd");
    EXPECT_THAT(world.commit(), IsEmpty());
    EXPECT_EQ(list_folder(world.workspace).size(), files);
  }
  world.agent("cp .git/index kept; git rm -q --cached a");
  world.person("touch late; git add late");
  world.agent("mv kept .git/index; git clean -qfd");
  EXPECT_THAT(world.commit(), ElementsAre(".git/index was changed meanwhile"));
}

WORLD_TEST(AFolderThatBothSidesMadeIsSharedFromThenOn) {
  if (world.variant.method != Method::overlay) return;
  world.agent("mkdir -p n/in; echo agent | tee n/in/both >n/own");
  world.person("mkdir -p n/in; echo person | tee n/in/both >n/in/theirs");
  world.agent("echo agent >>n/in/theirs");
  EXPECT_THAT(world.commit(), ElementsAre("n/in/both was made meanwhile"));
  world.person("rm n/in/both");
  EXPECT_THAT(world.commit(), IsEmpty());
  EXPECT_EQ(world.read("n/in/theirs") + world.read("n/own"), "person\nagent\nagent\n");
}

WORLD_TEST(ACallLooksOnlyAtTheFoldersThatItChanges) {
  world.person("mkdir old gone; touch old/{1..200} gone/{1..200}");
  world.agent("mkdir new; touch new/{1..200}; echo agent | tee old/* >/dev/null; rm -r gone");
  int looks = 0;
  world.transaction = Transaction{world.place("run"), [&](auto...) { ++looks; }};
  world.agent("true");
  EXPECT_EQ(looks, 0);
  world.agent("touch one new/more");
  EXPECT_LT(looks, 5);
  EXPECT_EQ(world.changed().size(), 604);
}

WORLD_TEST(UndoRefusesWhatAPersonHasChangedSince) {
  const std::vector<Case> cases{
      {"echo agent >a", "echo person >a", "a was changed meanwhile"},
      {"echo agent >a", "cp -p a t; echo AGENT >a; touch -r t a", "a was changed meanwhile"},
      {"echo agent >a", "rm a", "a was removed meanwhile"},
      {"rm a", "echo person >a", "a was made meanwhile"},
      {"rm d/b", "rm -r d", "d/b is in a folder that was removed meanwhile"},
      {"mkdir n; echo agent >n/x", "echo person >>n/x", "n/x was changed meanwhile"},
      {"rm a; mkdir a", "touch a/x", "a/x was made meanwhile, in a folder that the undo replaces"},
      {"chmod 700 d", "chmod 750 d", "d was changed meanwhile"},
  };
  for (const Case& test : cases) {
    SCOPED_TRACE(test.agent);
    start_afresh(world);
    world.agent(concat("echo also >other; ", test.agent));
    EXPECT_THAT(world.commit(), IsEmpty());
    world.person(test.person);
    const std::string before = world.tree();
    EXPECT_THAT(world.undo(), ElementsAre(test.conflict));
    EXPECT_EQ(world.tree(), before);
  }
}

WORLD_TEST(UndoKeepsAPersonsOwnWork) {
  world.person(kStart);
  world.agent("echo agent >a; mkdir -p n/in n/other; echo agent | tee n/x n/in/y n/other/z >gone");
  EXPECT_THAT(world.commit(), IsEmpty());
  world.person("echo person | tee d/b >n/in/theirs; rm gone n/x; touch a");
  EXPECT_THAT(world.undo(), IsEmpty());
  world.person("[ \"$(find n | xargs)\" = 'n n/in n/in/theirs' ]");
  EXPECT_EQ(world.read("a"), "base\n");
  EXPECT_EQ(world.read("d/b"), "person\n");
}

}  // namespace
}  // namespace blastwall
