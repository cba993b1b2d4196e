#include "base/files.hpp"
#include "blastwall/transaction.hpp"
#include "support/session.hpp"

namespace blastwall {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

class Scoped : public testing::Test {
 protected:
  void SetUp() override { scratch.write("ws/a", "one\n"); }
  std::vector<FolderEntry> copies() const { return list_folder(scratch.path("state/transactions/pending")); }

  Scratch scratch;
  ScopedVariable home{"HOME", scratch.path("home")};
  ScopedVariable state{"BLASTWALL_STATE_DIR", scratch.path("state")};
  std::string folder = scratch.path("ws");
};

TEST_F(Scoped, CommitsAndUndoes) {
  ScopedTransaction transaction{folder};
  scratch.write(transaction.path() + "/a", "two\n");
  EXPECT_THAT(transaction.diff(), HasSubstr("-one\n+two\n"));
  EXPECT_EQ(scratch.read("ws/a"), "one\n");
  EXPECT_THAT(transaction.commit(), IsEmpty());
  EXPECT_EQ(scratch.read("ws/a"), "two\n");
  EXPECT_THAT([&] { transaction.commit(); }, ThrowsMessage<Error>(HasSubstr("is over")));
  transaction.undo();
  EXPECT_EQ(scratch.read("ws/a"), "one\n");
  EXPECT_THROW(transaction.undo(), Error);
}

TEST_F(Scoped, AnExceptionRollsBack) {
  const auto tool = [&] {
    const ScopedTransaction transaction{folder};
    scratch.write(transaction.path() + "/a", "two\n");
    throw std::logic_error{"the tool failed"};
  };
  EXPECT_THROW(tool(), std::logic_error);
  EXPECT_EQ(scratch.read("ws/a"), "one\n");
  EXPECT_TRUE(copies().empty());
}

TEST_F(Scoped, AConflictIsNamed) {
  ScopedTransaction transaction{folder};
  scratch.write(transaction.path() + "/a", "agent\n");
  scratch.write("ws/a", "person\n");
  EXPECT_THAT([&] { transaction.commit(); }, ThrowsMessage<Error>(HasSubstr("ws/a was changed meanwhile")));
  EXPECT_EQ(scratch.read("ws/a"), "person\n");
}

TEST_F(Scoped, PassingALimitRollsBack) {
  ScopedTransaction large{folder, {.bytes = 10}};
  scratch.write(large.path() + "/b", std::string(10, 'x'));
  large.check_limits();
  scratch.write(large.path() + "/c", "x");
  EXPECT_THAT([&] { large.commit(); }, ThrowsMessage<Error>(HasSubstr("wrote 11 bytes")));
  ScopedTransaction slow{folder, {.time = std::chrono::seconds{0}}};
  scratch.write(slow.path() + "/b", "x");
  EXPECT_THAT([&] { slow.commit(); }, ThrowsMessage<Error>(HasSubstr("time limit")));
  EXPECT_EQ(scratch.read("ws/b"), "(missing)");
  EXPECT_TRUE(copies().empty());
}

TEST_F(Scoped, APlantedHookIsHeld) {
  scratch.write("ws/.git/HEAD", "ref: refs/heads/main\n");
  ScopedTransaction transaction{folder};
  scratch.write(transaction.path() + "/.git/hooks/pre-commit", "#!/bin/sh\n");
  scratch.write(transaction.path() + "/b", "kept");
  EXPECT_THAT(transaction.commit(), testing::Contains(HasSubstr("proposal approve")));
  EXPECT_EQ(scratch.read("ws/.git/hooks/pre-commit"), "(missing)");
  EXPECT_EQ(scratch.read("ws/b"), "kept");
  transaction.undo();
  EXPECT_EQ(scratch.read("ws/b"), "(missing)");
}

TEST_F(Scoped, SecretsAndTheStateFolderAreNotCopied) {
  scratch.write("home/.ssh/id_rsa", "key");
  ScopedTransaction transaction{scratch.root()};
  EXPECT_TRUE(exists(transaction.path() + "/ws/a"));
  EXPECT_FALSE(exists(transaction.path() + "/home/.ssh"));
  EXPECT_FALSE(exists(transaction.path() + "/state"));
  transaction.commit();
  EXPECT_EQ(scratch.read("home/.ssh/id_rsa"), "key");
}

TEST_F(Scoped, NeedsAFolder) {
  EXPECT_THROW(ScopedTransaction{folder + "/a"}, Error);
  EXPECT_THROW(ScopedTransaction{""}, Error);
}

}  // namespace
}  // namespace blastwall
