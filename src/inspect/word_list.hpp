#pragma once

#include <string_view>

namespace blastwall {

/// A table, with one space between its entries.
using WordList = std::string_view;

/// Whether `word` is an entry, to the letter.
[[nodiscard]] bool has_entry(WordList table, std::string_view word);
/// Whether `name` is in a table whose entries may hold a `*`.
[[nodiscard]] bool is_listed(std::string_view name, WordList table, char separator = ' ');

}  // namespace blastwall
