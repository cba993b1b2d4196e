#pragma once

#include <string_view>
#include <vector>

#include "inspect/sql/tokens.hpp"

namespace blastwall::sql {

/// The statements in a run of tokens that has no `;`, in the order in which they start. One may lie in the
/// brackets of another, as a CTE does. They are known by their shape, as T-SQL needs nothing between them.
[[nodiscard]] std::vector<Tokens> statements_in(Tokens tokens, Budget& budget);

/// What a CREATE, an ALTER or a DROP is about.
struct Subject {
  std::string_view kind;  ///< Empty if it is none that we know.
  Tokens rest;            ///< From its name on.
  bool is_temporary = false;
};
[[nodiscard]] Subject subject_of(Tokens statement);

}  // namespace blastwall::sql
