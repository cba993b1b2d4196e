#include "inspect/word_list.hpp"

#include "base/text.hpp"

namespace blastwall {

bool has_entry(WordList table, std::string_view word) {
  if (word.empty() || word.size() > table.size() || word.find(' ') != kNowhere) return false;
  for (std::size_t at = table.find(word); at != kNowhere; at = table.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || table[at - 1] == ' ') && (end == table.size() || table[end] == ' ')) return true;
  }
  return false;
}

bool is_listed(std::string_view name, WordList table) {
  if (has_entry(table, name)) return true;
  for (std::size_t star = table.find('*'); !name.empty() && star != kNowhere;) {
    const std::size_t start = table.rfind(' ', star) + 1;
    const std::size_t end = table.find(' ', star);
    if (matches_wildcard(table.substr(start, end - start), name)) return true;
    star = table.find('*', end);
  }
  return false;
}

}  // namespace blastwall
