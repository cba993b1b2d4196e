#pragma once

#include <string>
#include <string_view>

#include "base/error.hpp"
#include "base/text.hpp"

// Places in the text of a policy file, so that an edit keeps the rest as a person wrote it.
namespace blastwall {

/// Where a policy's text has the value of a key of its top level, in bytes.
struct KeyPlace {
  bool is_there = false;
  std::size_t begin = 0;  ///< If it isn't there, where a line for it can go.
  std::size_t end = 0;
  Strings entries;  ///< Of a list.
  std::size_t end_of_last = 0;
};
/// The text must have passed `parse_policy_file`.
[[nodiscard]] Result<KeyPlace> place_of_key(std::string_view text, std::string_view key);
/// The same text, in which the action of this rule is `log`.
[[nodiscard]] Result<std::string> with_rule_logged(std::string text, std::string_view id,
                                                   std::string_view line_end);

}  // namespace blastwall
