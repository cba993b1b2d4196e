#include "workspace/transaction/diff.hpp"

#include <rapidcheck.h>

#include "workspace/transaction/line_diff.hpp"
#include "workspace/transaction/world.hpp"

namespace blastwall {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

std::string written(World& world, decltype(write_diff) write, DiffStyle style = {}) {
  style.workspace = world.workspace;
  std::string text;
  const Sink sink = [&](std::string_view piece) {
    text += piece;
    return Result<>{};
  };
  EXPECT_TRUE(write(world.transaction.changes().value(), style, sink));
  return text;
}

void expect_applies(World& world, const std::string& tool, const std::string& start,
                    const std::string& script) {
  world.person(start + "; cp -a . ../outside/copy");
  world.agent(script);
  world.scratch.write("outside/patch", written(world, write_diff));
  EXPECT_THAT(world.commit(), IsEmpty());
  const std::string copy = world.scratch.path("outside/copy");
  EXPECT_EQ(run_script(copy, tool + " <../patch"), 0) << world.scratch.read("outside/patch");
  EXPECT_EQ(World::describe_tree(copy, Times::set_on_purpose), world.tree(Times::set_on_purpose));
}

const std::string kTextStart =
    R"(seq 100 >long; printf x >bare; echo x >full; echo 1 | tee run 'run it' gone 'a b' $'q"\n\xff' >turns; )"
    R"(: >nothing; ln -s long link; mkdir d; echo 1 >d/f; printf 'a\r\n' >dos)";
const std::string kTextChanges =
    R"(sed -i '2d; 9s/$/x/; 17d; 50a new' long; echo end >>long; printf y >bare; printf x >full; chmod +x run 'run it'; )"
    R"(rm -r gone nothing d turns; echo 2 | tee -a 'a b' $'q"\n\xff' >é; : >empty; ln -sfn bare link; ln -s long turns; )"
    R"(mkdir -p n/e; echo 1 >n/e/w; printf 'b\r\n' >>dos)";

WORLD_TEST(PatchAppliesTheDiff) {
  if (run_script("/", "command -v patch >/dev/null") != 0) GTEST_SKIP() << "patch is not installed";
  expect_applies(world, "patch -s -p1", kTextStart, kTextChanges);
}

WORLD_TEST(GitAppliesTheDiffWithItsBinaryFiles) {
  expect_applies(
      world, "git apply --whitespace=nowarn", kTextStart + R"(; printf 'a\0' | tee bin >old; echo 1 >f)",
      kTextChanges + R"(; seq 30000 | tr '\n' '\0' >>bin; rm old f; printf '\0' >new; mkdir f; echo 1 >f/g)");
}

WORLD_TEST(TheDiffTellsWhatAPatchCannot) {
  world.person("echo 1 | tee a >b; mkdir .git");
  world.agent(
      R"(printf '\033[2J\tx\n' >a; chmod 600 b; mkdir empty; touch .git/x .git/y; printf '\0' >bin; truncate -s 1G huge)");
  world.person("echo 2 >a");
  const std::string shown = written(world, write_diff, {.for_terminal = true});
  EXPECT_THAT(shown, testing::StartsWith("# conflict: a was changed meanwhile\n"
                                         "# b: mode 0644 becomes 0600\n"
                                         "# empty: a folder is added, with mode 0755\n"
                                         "# changes under .git, not shown: 2\n"));
  EXPECT_THAT(shown, HasSubstr("@@ -1 +1 @@\n-2\n+\\x1b[2J\tx\n"));
  EXPECT_THAT(shown, HasSubstr("Binary files /dev/null and b/bin differ\n"));
  EXPECT_THAT(shown, Not(HasSubstr("\033")));
  EXPECT_THAT(written(world, write_diff, {.colour = true}), HasSubstr("\033[31m-2\033[m\n"));
  EXPECT_EQ(written(world, write_diff_stat),
            " a     | 2 +-  conflict: it was changed meanwhile\n"
            " b     | 0\n"
            " bin   | Bin 0 -> 1 bytes\n"
            " empty | folder added\n"
            " huge  | Bin 0 -> 1073741824 bytes\n"
            " 5 files changed, 1 insertion(+), 1 deletion(-); 2 changes under .git\n");
  EXPECT_THAT(written(world, write_diff_json),
              testing::StartsWith(
                  R"({"after":{"mode":"0644","size":0,"type":"file"},"before":null,"binary":false,)"
                  R"("change":"added","conflict":null,"lines_added":0,"lines_removed":0,"path":".git/x"})"));
}

std::string unchanged(const Lines& lines) {
  std::string text;
  for (std::size_t i = 0; i < lines.text.size(); ++i) text += lines.is_changed[i] ? "" : lines.text[i];
  return text;
}

std::string as_lines(const std::string& letters) {
  std::string text;
  for (const char letter : letters) text += {letter, '\n'};
  return text;
}

std::size_t longest_common(const std::string& one, const std::string& other) {
  std::vector<std::size_t> row(other.size() + 1);
  for (const char letter : one) {
    const std::vector<std::size_t> above = row;
    for (std::size_t i = 1; i < row.size(); ++i) {
      row[i] = letter == other[i - 1] ? above[i - 1] + 1 : std::max(above[i], row[i - 1]);
    }
  }
  return row.back();
}

TEST(LineDiff, KeepsTheLongestCommonPartOfShortTexts) {
  EXPECT_TRUE(rc::check([] {
    const auto letters = rc::gen::container<std::string>(rc::gen::element('a', 'b', 'c', 'd'));
    const std::string one = *letters;
    const std::string other = *letters;
    const std::string before = as_lines(one);
    const std::string after = as_lines(other);
    const LineDiff diff = diff_lines(before, after);
    RC_ASSERT(unchanged(diff.before) == unchanged(diff.after));
    RC_ASSERT(unchanged(diff.before).size() == 2 * longest_common(one, other));
  }));
}

TEST(LineDiff, StaysRightWhenItSettlesForLess) {
  std::string before;
  std::string after;
  for (int i = 0; i < 50'000; ++i) {
    before += std::to_string(i % 101) + "\n";
    after += std::to_string(i * 7 % 103) + "\n";
  }
  const LineDiff diff = diff_lines(before, after);
  EXPECT_EQ(unchanged(diff.before), unchanged(diff.after));
  EXPECT_THAT(unchanged(diff.before), Not(IsEmpty()));
}

}  // namespace
}  // namespace blastwall
