#include "inspect/shell/eval/places.hpp"

#include <functional>

namespace blastwall::shell {
namespace {

// Programs take their arguments in order, so a search near the last find is enough, and its cost is fixed.
constexpr std::size_t kWordsSearched = 32;
constexpr std::size_t kBytesSearched = 256;

}  // namespace

Places::At::At(Places& places, std::string_view text, Words words,
               std::span<const std::string_view> spellings)
    : places_{places}, outer_{places.current_} {
  const std::less_equal<> is_ordered;
  const std::string_view source = places.source_;
  if (!text.empty() && is_ordered(source.begin(), text.begin()) && is_ordered(text.end(), source.end())) {
    places.current_ = {text, words.first(std::min(words.size(), spellings.size())), spellings};
    places.last_found_ = 0;
  }
}

Place Places::of(std::string_view text) {
  const std::size_t count = text.empty() ? 0 : current_.words.size();
  for (const bool must_equal : {true, false}) {
    for (std::size_t step = 0; step < std::min(count, kWordsSearched); ++step) {
      const std::size_t index = (last_found_ + step) % count;
      const std::string_view word = current_.words[index].text;
      const bool is_found = must_equal ? word == text
                                       : index > 0 && (word.ends_with(text) ||
                                                       word.substr(0, kBytesSearched).find(text) != kNowhere);
      if (!is_found) continue;
      last_found_ = index;
      return to_place(current_.spellings[index]);
    }
  }
  return to_place(current_.text);
}

Place Places::to_place(std::string_view text) const {
  return {0, static_cast<std::uint32_t>(text.data() - source_.data()),
          static_cast<std::uint32_t>(text.size())};
}

}  // namespace blastwall::shell
