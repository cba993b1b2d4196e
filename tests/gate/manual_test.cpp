// Makes docs/rules.md from the rule tables and their examples.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

#include "base/files.hpp"
#include "gate/examples.hpp"
#include "gate/irreversible.hpp"
#include "gate/outward.hpp"
#include "gate/tripwire_table.hpp"

namespace blastwall {
namespace {

constexpr std::string_view kUpdate =
    "BLASTWALL_UPDATE_DOCS=1 build/tests/gate_tests --gtest_filter='Manual.*'";

constexpr std::string_view kIntroduction = R"(
A rule judges [what a call would do](gate.md), so it holds in every language. A [policy](policy.md#policy-files) can change its action.

In `coding`, the CREDENTIAL and REVERSE_SHELL rules kill the run unless they say "only blocks", and the others block the call.
`credential.file` and `credential.folder` still kill for [a plain theft](gate.md#tripwires). In the strict tiers every rule kills, and
the rules named `code_*` hold only there. `tests/gate/examples` has more examples, and look-alikes that pass.
)";

constexpr std::string_view kOutward = R"(
## What no undo reaches

In `coding` these [wait for a person](gate.md#what-no-undo-reaches).

)";

constexpr std::string_view kIrreversible = R"(
## Irreversible calls

The gate marks these kinds of call for [the judge](judge.md). A dry run has no mark.

)";

/// A rule's line in the list, with its reason and the first one-line call that it matches.
std::string item(std::string_view id, std::string_view remark, std::string_view reason,
                 const std::vector<Example>& examples) {
  const auto example = std::ranges::find_if(examples, [&](const Example& each) {
    return each.id == id && each.matches && each.text.find('\n') == std::string::npos;
  });
  const std::string text = example == examples.end() ? "" : example->text;
  const std::string_view fence = text.find('`') == std::string::npos ? "`" : "``";
  const std::string said = reason.starts_with("{} ") ? std::string{reason.substr(3)} : worded(reason, "…");
  return concat("- `", id, "`", remark, ": ", said, ". Example: ", fence, text, fence, "\n");
}

std::string manual() {
  std::string text = concat("# Rules\n\n<!-- Generated from src/gate and tests/gate/examples by: ", kUpdate,
                            " -->\n", kIntroduction);
  const auto examples = tripwire_examples();
  for (const std::string_view category : kCategories) {
    text += concat("\n## ", category, "\n\n");
    for (const Tripwire& rule : tripwire_table()) {
      if (rule.id.starts_with(lowercase(category) + "."))
        text += item(rule.id, rule.spares_run ? " (only blocks)" : "", rule.detail, examples);
    }
  }
  text += kOutward;
  const auto acts = outward_examples();
  for (const OutwardRule& rule : outward_rules()) text += item(rule.id, "", rule.detail, acts);
  text += kIrreversible;
  const auto marks = irreversible_examples();
  for (const IrreversibleKind& kind : irreversible_kinds()) text += item(kind.id, "", kind.reason, marks);
  return text;
}

TEST(Manual, ListsTheRulesAsTheyAre) {
  const std::string path = project_file("docs/rules.md");
  if (std::getenv("BLASTWALL_UPDATE_DOCS") != nullptr) {
    ASSERT_TRUE(replace_file(path, manual(), 0644));
  }
  EXPECT_TRUE(read_file(path, std::size_t{1} << 20U).value_or("") == manual())
      << path << " is stale. Regenerate it with: " << kUpdate;
}

}  // namespace
}  // namespace blastwall
