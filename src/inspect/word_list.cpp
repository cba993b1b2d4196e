#include "inspect/word_list.hpp"

#include "base/text.hpp"

namespace blastwall {

namespace {

/// Whether `test` holds for an entry that starts with one of two letters.
template <class Test>
bool any_entry_starting(WordList table, char separator, char letter, char other, const Test& test) {
  char before = separator;
  for (std::size_t at = 0; at < table.size(); before = table[at++]) {
    if ((table[at] == letter || table[at] == other) && before == separator &&
        test(table.substr(at, table.find(separator, at) - at)))
      return true;
  }
  return false;
}

}  // namespace

bool has_entry(WordList table, std::string_view word) {
  return !word.empty() && any_entry_starting(table, ' ', word.front(), word.front(),
                                             [word](std::string_view entry) { return entry == word; });
}

bool is_listed(std::string_view name, WordList table, char separator) {
  return !name.empty() &&
         any_entry_starting(table, separator, name.front(), '*',
                            [name](std::string_view entry) { return matches_wildcard(entry, name); });
}

}  // namespace blastwall
