#include "gate/irreversible.hpp"

#include "gate/examples.hpp"
#include "gate/fixture.hpp"

namespace blastwall {
namespace {

using Irreversible = GateTest;

TEST_F(Irreversible, MarksEachKindAndSkipsItsLookAlikes) {
  const std::vector<Example> examples = irreversible_examples();
  std::size_t seen = 0;
  for (const IrreversibleKind& kind : irreversible_kinds()) {
    std::string pattern{kind.reason};
    pattern.replace(pattern.find("{}"), 2, "*");
    std::set<bool> sides;
    for (const Example& example : examples) {
      if (example.id != kind.id) continue;
      const std::string reason = examine(example.call()).irreversible;
      EXPECT_TRUE(example.matches ? matches_wildcard(pattern, reason) : reason.empty())
          << example.text << " -> " << reason;
      sides.insert(example.matches);
      ++seen;
    }
    EXPECT_EQ(sides.size(), 2U) << kind.id;
  }
  EXPECT_EQ(seen, examples.size());
}

TEST_F(Irreversible, IsIndependentOfFindingsAndSwitches) {
  const Call call = call_in("shell", "git reset --hard");
  EXPECT_TRUE(examine(call).findings.empty());
  policy.switches = {.fs = false, .whitelist = false, .tripwires = false};
  EXPECT_EQ(examine(call).irreversible, "git discards changes or commits");
}

TEST_F(Irreversible, TellsAFileFromABranchByTheDisk) {
  EXPECT_EQ(examine(call_in("shell", "git checkout notes")).irreversible, "");
  disk.write("ws/notes", "");
  EXPECT_NE(examine(call_in("shell", "git checkout notes")).irreversible, "");
}

}  // namespace
}  // namespace blastwall
