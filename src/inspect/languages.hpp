#pragma once

#include <optional>
#include <string>

#include "base/error.hpp"
#include "inspect/budget.hpp"
#include "inspect/effects.hpp"

namespace blastwall {

/// All that the rest of the product knows of a language. Its inspector is in a folder of its own.
struct LanguageRow {
  Language language;
  std::string_view names;  ///< Separated by spaces. The first is the one that is shown.
  // The call by which the gate judges a program in it.
  std::string_view tool;
  std::string_view argument;
  std::string_view interpreter;  ///< Empty if `exec --code` can't run it.
  /// Adds the code's effects, and returns its syntax error.
  std::optional<std::string> (*inspect)(const RunsCode&, const Surroundings&, Budget&, Effects&);
};

/// The tool by whose name a command is judged and audited.
inline constexpr const char* kCommandTool = "bash";

[[nodiscard]] const LanguageRow& row_of(Language language);
[[nodiscard]] std::string_view name_of(Language language);
/// Takes the usual short names too, in any letter case.
[[nodiscard]] Result<Language> language_named(std::string_view name);
/// The names of those that have an interpreter, as in "a and b".
[[nodiscard]] std::string runnable_languages(std::string_view conjunction);

}  // namespace blastwall
