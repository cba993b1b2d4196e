#include "inspect/word_list.hpp"

#include <array>
#include <bit>
#include <cstring>

#include "base/text.hpp"

namespace blastwall {

namespace {

/// Whether `test` holds for an entry that starts with one of two letters. Looks at 16 places in each step.
template <class Test>
[[nodiscard]] bool any_entry_starting(WordList table, char separator, char letter, char other,
                                      const Test& test) {
  using Block = char __attribute__((vector_size(16)));
  static_assert(std::endian::native == std::endian::little);
  const auto holds_at = [&](std::size_t start) {
    return test(table.substr(start, table.find(separator, start) - start));
  };
  const auto fits = [&](char first) { return first == letter || first == other; };
  if (!table.empty() && fits(table.front()) && holds_at(0)) return true;
  std::size_t at = 1;
  for (; at + sizeof(Block) <= table.size(); at += sizeof(Block)) {
    Block before;
    Block here;
    std::memcpy(&before, table.data() + at - 1, sizeof before);
    std::memcpy(&here, table.data() + at, sizeof here);
    const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>((before == separator) &
                                                                    ((here == letter) | (here == other)) & 1);
    for (std::size_t half = 0; half < halves.size(); ++half) {
      for (std::uint64_t found = halves[half]; found != 0; found &= found - 1) {
        if (holds_at(at + 8 * half + std::countr_zero(found) / 8)) return true;
      }
    }
  }
  for (; at < table.size(); ++at) {
    if (table[at - 1] == separator && fits(table[at]) && holds_at(at)) return true;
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
