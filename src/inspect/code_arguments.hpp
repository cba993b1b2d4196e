#pragma once

#include <optional>
#include <string_view>

#include "base/json.hpp"
#include "inspect/budget.hpp"
#include "inspect/tool_kinds.hpp"

namespace blastwall {

/// What a tool takes one of its arguments for.
struct CodeArgument {
  std::optional<Language> language;  ///< Nothing for a language that no inspector reads.
  SqlDialect dialect = SqlDialect::any;
  bool is_guess = false;  ///< The tool runs several languages, and the call names none.
};

[[nodiscard]] bool is_code_kind(ToolKind kind);

/// Whether the argument `name` of `object` is code that the tool runs, and of which language. `name` is in
/// snake case. An unknown tool runs code only if its name says so; to any other, code is data.
[[nodiscard]] std::optional<CodeArgument> as_code(const Tool& tool, const Json& object, std::string_view name,
                                                  const Json& value, Budget& budget);

}  // namespace blastwall
