#pragma once

#include <string>
#include <string_view>

#include "base/text.hpp"
#include "inspect/word_list.hpp"

namespace blastwall {

/// Whether `test` holds for an entry of a table whose entries have spaces between them.
template <class Test>
[[nodiscard]] bool any_entry(std::string_view table, const Test& test) {
  while (!table.empty()) {
    const std::size_t end = std::min(table.find(' '), table.size());
    if (test(table.substr(0, end))) return true;
    table.remove_prefix(std::min(end + 1, table.size()));
  }
  return false;
}

/// The letters of a name in one spelling: `filePath`, `FILE-PATH` and `file_path2` all give `file_path`.
[[nodiscard]] std::string snake_case(std::string_view name);

/// Whether one of the words of a name in snake case is in the table.
[[nodiscard]] bool has_listed_word(std::string_view name, WordList table);

}  // namespace blastwall
