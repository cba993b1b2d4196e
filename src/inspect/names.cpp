#include "inspect/names.hpp"

namespace blastwall {
namespace {

bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_lower(char c) { return c >= 'a' && c <= 'z'; }

}  // namespace

std::string snake_case(std::string_view name) {
  std::string snake;
  char previous = '_';
  for (std::size_t i = 0; i < name.size(); previous = name[i++]) {
    const char c = name[i];
    if (!is_upper(c) && !is_lower(c)) continue;
    const bool ends_capitals = is_upper(c) && i + 2 < name.size() && is_lower(name[i + 1]);
    const bool continues = is_lower(previous) ? is_lower(c) : is_upper(previous) && !ends_capitals;
    if (!continues && !snake.empty()) snake += '_';
    snake += c;
  }
  return lowercase(snake);
}

bool has_listed_word(std::string_view name, WordList table) {
  return std::ranges::any_of(split(name, '_'), [&](std::string_view word) { return is_listed(word, table); });
}

}  // namespace blastwall
