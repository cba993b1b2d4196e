#include <fcntl.h>
#include <rapidcheck.h>
#include <sys/xattr.h>

#include "base/files.hpp"
#include "base/path.hpp"
#include "workspace/transaction/shelf.hpp"
#include "workspace/transaction/world.hpp"

namespace blastwall {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Commits the script's changes, compares them with a plain run's, and undoes them.
void expect_round_trip(World& world, const std::string& start, const std::string& script) {
  const std::string plain = world.scratch.path("outside/plain");
  ASSERT_EQ(
      run_script(world.scratch.root(), concat("mkdir ", plain, "; cd ", plain, "; ", start, "\n", script)),
      0);
  world.person(start);
  const std::string before = world.tree();
  world.agent(script);
  EXPECT_EQ(world.tree(), before);
  EXPECT_THAT(world.commit(), IsEmpty());
  EXPECT_EQ(world.tree(Times::set_on_purpose), World::describe_tree(plain, Times::set_on_purpose));
  EXPECT_FALSE(world.transaction.method());
  EXPECT_THAT(world.undo(), IsEmpty());
  EXPECT_EQ(world.tree(), before);
}

WORLD_TEST(KeepsModesTimesLinksAndEmptyFolders) {
  expect_round_trip(
      world, "mkdir src old; echo 1 >src/a; echo o >old/o; echo h >h; ln -s h s; echo f >f; mkfifo gone",
      "echo 2 >>src/a; mv src lib; mkdir -p new/deep empty; echo n >new/deep/n; ln -s lib link;"
      "chmod 700 lib; rm -r old; echo f >old; ln h h2; ln new/deep/n n2; ln -sfn nowhere s; rm f gone;"
      "mkdir f; mkfifo pipe; touch -d 2001-02-03 n2; touch -hd 1960-02-03 link; chmod 750 .");
}

WORLD_TEST(KeepsOddNames) {
  expect_round_trip(world, R"(echo 1 >$'a\nb'; mkdir $'\xff\xfe'; echo 2 >$'\xff\xfe/x, y:z'; echo 3 >./-r)",
                    R"(echo 4 >>$'a\nb'; rm ./-r; mv $'\xff\xfe' ' '; echo 5 >$(printf 'n%.0s' {1..255}))");
}

WORLD_TEST(HandlesReadOnlyAndLockedFiles) {
  expect_round_trip(world,
                    "mkdir -p ro/in gone/in shut; echo 1 | tee ro/in/a gone/in/b shut/c locked >ro/d;"
                    "chmod -R a-w ro gone; chmod 0 locked shut",
                    "chmod u+w ro/in; echo 2 >ro/in/new; chmod u-w ro/in; chmod -R u+w gone; rm -r gone;"
                    "mkdir -p made/in; echo 3 >made/in/e; chmod 0 made/in/e made/in; chmod 500 made;"
                    "chmod 600 locked; echo 4 >>locked; chmod 700 shut; echo 5 >shut/c");
}

WORLD_TEST(HandlesPathsLongerThanTheKernelTakes) {
  const std::string descend =
      "n=$(printf 'd%.0s' {1..200}); for _ in {1..25}; do mkdir -p $n; cd -P $n; done;";
  expect_round_trip(world, concat("(", descend, "echo 1 >a; echo 2 >b)"),
                    concat("(", descend, "echo 3 >>a; rm b); mkdir new; cd new;", descend, "echo 4 >c"));
}

TEST(Trash, ALargeTreeIsRemovedInTheBackground) {
  const Scratch scratch;
  const Shelf shelf{scratch.root()};
  const std::string tree = shelf.folder() + "/tree";
  ASSERT_TRUE(make_folders(tree));
  for (int name = 0; name < 6000; ++name)
    ASSERT_TRUE(open_file(join_path(tree, std::to_string(name)), O_CREAT));
  ASSERT_TRUE(shelf.discard(tree));
  shelf.empty_trash();
  const auto is_empty = [&] { return list_folder(shelf.folder() + "/trash").empty(); };
  for (int tenths = 0; tenths < 600 && !is_empty(); ++tenths) usleep(100'000);
  EXPECT_TRUE(is_empty());
}

WORLD_TEST(RefusesATreePastTheLimitAndStillRollsBack) {
  const auto layers = world.transaction.begin_call(world.variant.method).value();
  in_layers(layers, "n=$(printf '%0250d/' {1..14}); for _ in {1..5}; do mkdir -p $n; cd -P $n; done");
  EXPECT_THAT(world.commit(), ElementsAre(HasSubstr("longer than the limit")));
  EXPECT_TRUE(world.transaction.rollback());
  EXPECT_TRUE(list_folder(world.state + "/transactions/trash").empty());
  EXPECT_TRUE(list_folder(world.workspace).empty());
}

WORLD_TEST(KeepsHolesAndFolderTimes) {
  world.person("mkdir d");
  world.agent("truncate -s 2G sparse; echo x >>sparse; truncate -s 4G sparse; touch -d @1000 d");
  EXPECT_THAT(world.commit(), IsEmpty());
  const struct stat sparse = link_status(world.workspace + "/sparse").value();
  EXPECT_EQ(sparse.st_size, 4LL << 30);
  EXPECT_LT(sparse.st_blocks, 1000);
  world.person("[ $(tail -c +$((2 * 1024 ** 3 + 1)) sparse | head -c 1) = x ]; [ $(stat -c %Y d) = 1000 ]");
}

WORLD_TEST(KeepsAttributesButNotTheOverlaysOwn) {
  if (setxattr(world.workspace.c_str(), "user.top", "t", 1, 0) != 0)
    GTEST_SKIP() << "no extended attributes here";
  const auto python = [](const char* code) { return concat("python3 -Sc 'import os, _socket; ", code, "'"); };
  world.person("mkdir d; touch d/x f;" + python(R"(os.setxattr("f", "user.old", b"1"))"));
  const std::string before = world.tree();
  world.agent("echo 1 >>f; mkdir new;" +
              python(R"(os.setxattr("d", "user.a", b"2"); os.setxattr("new", "user.b", b"3"); )"
                     R"(_socket.socket(_socket.AF_UNIX).bind("sock"))"));
  EXPECT_THAT(world.changed(), ElementsAre("d", "f", "new"));
  EXPECT_THAT(world.commit(), IsEmpty());
  for (const char* kept : {"user.top=t", "user.old=1", "user.a=2", "user.b=3"})
    EXPECT_THAT(world.tree(), HasSubstr(kept));
  EXPECT_THAT(world.tree(), testing::Not(HasSubstr("overlay")));
  EXPECT_THAT(world.undo(), IsEmpty());
  EXPECT_EQ(world.tree(), before);
}

WORLD_TEST(AWriteToAHardLinkedFileDependsOnTheMethod) {
  world.person("echo 1 >a; ln a b; ln a ../outside/c");
  const std::string before = world.tree();
  world.agent("echo 2 >a");
  EXPECT_THAT(world.commit(), IsEmpty());
  EXPECT_EQ(world.read("b"), world.variant.method == Method::overlay ? "1\n" : "2\n");
  EXPECT_EQ(world.scratch.read("outside/c"), "1\n");
  EXPECT_THAT(world.undo(), IsEmpty());
  EXPECT_EQ(world.tree(), before);
}

WORLD_TEST(ARemovedTreeComesBackAsTheSameFiles) {
  world.person("mkdir -p d/e; echo 1 >d/e/f");
  const ino_t inode = link_status(world.workspace + "/d/e/f")->st_ino;
  world.agent("rm -r d");
  EXPECT_THAT(world.commit(), IsEmpty());
  EXPECT_THAT(world.undo(), IsEmpty());
  EXPECT_EQ(link_status(world.workspace + "/d/e/f")->st_ino, inode);
  EXPECT_THAT(world.undo(), ElementsAre("nothing to undo"));
}

WORLD_TEST(LeavesAloneWhatIsLeftOut) {
  world.person("mkdir vault; echo key >vault/secret; echo 1 >vault/other");
  world.agent("rm -r vault");
  EXPECT_THAT(world.commit(), IsEmpty());
  world.person("[ \"$(ls vault)\" = secret ]");
  world.agent("echo forged >vault/secret");
  EXPECT_THAT(world.changed(), IsEmpty());
  world.agent("rm -r vault; touch vault");
  EXPECT_THAT(world.commit(), ElementsAre("vault holds files that a transaction leaves alone"));
  EXPECT_EQ(world.read("vault/secret"), "key\n");
}

WORLD_TEST(UndoRevertsTheLastCommitThatChangedAnything) {
  for (const char* script : {"echo 1 >a", "echo 2 >a", "true"}) {
    world.agent(script);
    EXPECT_THAT(world.commit(), IsEmpty());
  }
  world.agent("echo 3 >a");
  EXPECT_TRUE(world.transaction.rollback());
  EXPECT_THAT(world.undo(), IsEmpty());
  EXPECT_EQ(world.read("a"), "1\n");
  EXPECT_THAT(world.undo(), ElementsAre("nothing to undo"));
}

WORLD_TEST(RunsAreUndoneOneAfterAnotherUpToTheLimit) {
  const auto run = [&](std::size_t number) {
    return Transaction{world.place("run" + std::to_string(number))};
  };
  for (std::size_t number = 0; number <= kMostUndoRecordsPerWorkspace; ++number) {
    Transaction next = run(number);
    const Layer layer = next.begin_call(world.variant.method).value().at(0);
    world.scratch.write((layer.copy.empty() ? layer.upper : layer.copy) + "/a", std::to_string(number));
    ASSERT_EQ(next.commit().value().changes, 1);
  }
  for (std::size_t number = kMostUndoRecordsPerWorkspace; number > 0; --number) {
    ASSERT_EQ(run(number).undo().value().changes, 1);
  }
  EXPECT_TRUE(run(0).undo().value().nothing_to_undo);
  EXPECT_EQ(world.read("a"), "0");
}

WORLD_TEST(LayersKeepTheirMethodAndTheirRoots) {
  TransactionPlace place = world.place("run");
  place.roots.push_back(world.scratch.path("outside/second"));
  ASSERT_TRUE(make_folders(place.roots[1]));
  const auto layers = Transaction{place}.begin_call(world.variant.method).value();
  in_layers({layers[0]}, "echo 1 >a");
  in_layers({layers[1]}, "echo 2 >b");
  Transaction other{{world.state, "run"}};
  EXPECT_TRUE(other.begin_call(world.variant.method == Method::overlay ? Method::snapshot : Method::overlay));
  EXPECT_EQ(other.method(), world.variant.method);
  EXPECT_EQ(other.commit().value().changes, 2);
  EXPECT_EQ(world.scratch.read("outside/second/b"), "2\n");
}

/// Operations on few names, so that they often meet. Most may fail, as they then do in a plain run too.
std::string random_script(bool with_hard_links) {
  const auto path =
      rc::gen::element<std::string>("a", "b", "c", "a/a", "a/b", "b/a", "a/a/a", "a/b/c", "a.b");
  std::string script = "exec 2>/dev/null; set +e\n";
  for (int left = *rc::gen::inRange(1, 14); left > 0; --left) {
    const std::string one = *path;
    const std::string other = *path;
    // mv copies a folder of an overlay, which breaks its links to files outside it.
    const std::string move_folder =
        with_hard_links || is_within(other, one) ? ":" : "[ -e $2 -o -L $2 ] || mv $1 $2";
    const std::string operation = *rc::gen::elementOf(Strings{
        "echo $3 >$1", "echo $3 >>$1", "[ -f $1 ] && : >>$1", "rm -f $1", "rm -rf $1", "mkdir -p $1",
        "rm -rf $1; mkdir $1", "rm -rf $1; echo $3 >$1", "ln -sT nowhere/$3 $1", "chmod 700 $1",
        "[ -f $1 ] && chmod 444 $1", "touch -hd @$3 $1", "truncate -s 70000 $1", "[ -d $1 ] || mv -fT $1 $2",
        move_folder, with_hard_links ? "[ -f $1 ] && ln -fT $1 $2" : "cp -T $1 $2"});
    script += concat("set -- ", one, " ", other, " ", std::to_string(left), "; ", operation, "\n");
  }
  return script + "true";
}

WORLD_TEST(RandomChangesCommitAsAPlainRunAndRevertToTheStart) {
  rc::detail::TestParams params = rc::detail::configuration().testParams;
  params.maxSuccess = std::max(params.maxSuccess / 5, 1);
  params.disableShrinking = true;
  const std::string plain = world.scratch.path("outside/plain");
  const auto property = [&] {
    const bool with_hard_links = *rc::gen::arbitrary<bool>();
    const std::string start = "mkdir -p a/a b; echo s | tee a/a/a a/b c >b/a\n" + random_script(false);
    const std::string first = random_script(with_hard_links);
    const std::string second = random_script(with_hard_links);
    RC_ASSERT(remove_tree(plain) && remove_tree(world.workspace));
    const std::string both =
        concat("mkdir ws; (cd ws; ", start, "); cp -a ws ", plain, "; cd ", plain, "; ", first, "\n", second);
    RC_ASSERT(run_script(world.scratch.root(), both) == 0);
    const std::string before = world.tree();
    world.agent(first);
    if (*rc::gen::inRange(0, 4) == 0) {
      RC_ASSERT(world.transaction.rollback().has_value());
      RC_ASSERT(world.tree() == before);
      world.agent(first);
    }
    world.agent(second);
    const Applied applied = world.transaction.commit().value();
    RC_ASSERT(world.tree(Times::set_on_purpose) == World::describe_tree(plain, Times::set_on_purpose));
    if (applied.changes > 0) RC_ASSERT(world.undo() == Strings{});
    RC_ASSERT(world.tree() == before);
  };
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata{}, params);
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << report.str();
}

}  // namespace
}  // namespace blastwall
