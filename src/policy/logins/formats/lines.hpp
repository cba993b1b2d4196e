#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/json.hpp"

// Readers for the settings files that are made of lines. Each passes over a line that it can't read.
namespace blastwall::logins {

using Pairs = std::vector<std::pair<std::string, std::string>>;

/// Without the one pair of quotes that is around all of it.
[[nodiscard]] std::string unquoted(std::string_view text);
/// NAME=value, as in .npmrc and Go's env file. Comments and sections are left out.
[[nodiscard]] Pairs read_assignments(std::string_view text);
/// A Java properties file.
[[nodiscard]] Pairs read_properties(std::string_view text);
/// As Python's configparser reads it: section -> name -> value, but without comments after a value.
[[nodiscard]] Json read_sections(std::string_view text);
/// The mappings of a YAML file in block style, with their values as text. A list's items have spaces between
/// them.
[[nodiscard]] Json read_mappings(std::string_view text);
/// The words of a text, in which double quotes keep spaces and # starts a comment.
[[nodiscard]] std::vector<std::string> read_words(std::string_view text);

}  // namespace blastwall::logins
