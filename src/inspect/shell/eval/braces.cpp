#include "inspect/shell/eval/braces.hpp"

#include <cstdlib>

#include "inspect/shell/words.hpp"

namespace blastwall::shell {
namespace {

constexpr std::size_t kMaxWords = 1024;
constexpr long kMaxSequence = 64;
constexpr Part kUnknown{Part::Kind::text, true, kUnknownText};

class BraceExpander {
 public:
  BraceExpander(const Parts& word, Arena& arena, Budget& budget) : arena_{arena}, budget_{budget} {
    for (const Part& part : word) tokenize(part);
    link_groups();
  }

  std::vector<Parts> expand() { return expand(0, tokens_.size()); }

 private:
  struct Token {
    Part part;
    std::size_t next = 0;   ///< For `{` and `,`: the next `,` or `}` of the group.
    std::size_t close = 0;  ///< For `{`: its `}`.
  };

  bool is(std::size_t index, std::string_view text) const {
    return is_bare_text(tokens_[index].part) && tokens_[index].part.text == text;
  }

  void tokenize(const Part& part) {
    if (!is_bare_text(part)) {
      tokens_.push_back({part});
      return;
    }
    for (std::string_view text = part.text; !text.empty();) {
      const std::string_view token = text.substr(0, std::max<std::size_t>(text.find_first_of("{,}"), 1));
      budget_.allocate(sizeof(Token));
      tokens_.push_back({{Part::Kind::text, false, token}});
      text.remove_prefix(token.size());
    }
  }

  void link_groups() {
    std::vector<std::pair<std::size_t, std::size_t>> open;  // Each group's start and latest separator.
    for (std::size_t i = 0; i < tokens_.size(); ++i) {
      if (is(i, "{")) open.emplace_back(i, i);
      if (open.empty() || (!is(i, ",") && !is(i, "}"))) continue;
      tokens_[open.back().second].next = i;
      open.back().second = i;
      if (is(i, "}")) {
        tokens_[open.back().first].close = i;
        open.pop_back();
      }
    }
  }

  std::vector<Parts> expand(std::size_t from, std::size_t to) {
    std::vector<Parts> words(1);
    for (std::size_t i = from; i < to; ++i) {
      std::vector<Parts> endings = expand_group(i);
      if (endings.empty()) {
        endings = {{tokens_[i].part}};
      } else {
        i = tokens_[i].close;
      }
      if (words.size() * endings.size() > kMaxWords) endings = {{kUnknown}};
      words = combine(std::move(words), endings);
    }
    return words;
  }

  std::vector<Parts> combine(std::vector<Parts> words, const std::vector<Parts>& endings) {
    std::vector<Parts> combined;
    for (Parts& word : words) {
      for (const Parts& ending : endings) {
        const bool is_last = &ending == &endings.back();
        budget_.allocate((ending.size() + (is_last ? 0 : word.size())) * sizeof(Part));
        Parts& longer = combined.emplace_back();
        if (is_last) {
          longer.swap(word);
        } else {
          longer = word;
        }
        longer.insert(longer.end(), ending.begin(), ending.end());
      }
    }
    return combined;
  }

  /// Empty if no group starts here.
  std::vector<Parts> expand_group(std::size_t start) {
    const std::size_t close = tokens_[start].close;
    if (close == 0) return {};
    if (tokens_[start].next == close) {
      const Part& inside = tokens_[start + 1].part;
      return close == start + 2 && is_bare_text(inside) ? expand_sequence(inside.text) : std::vector<Parts>{};
    }
    const Budget::Level level{budget_};
    std::vector<Parts> words;
    for (std::size_t i = start; i != close && words.size() <= kMaxWords; i = tokens_[i].next) {
      for (Parts& word : expand(i + 1, tokens_[i].next)) words.push_back(std::move(word));
    }
    return words;
  }

  std::vector<Parts> expand_sequence(std::string_view text) {
    const auto bounds = split(text, '.');
    if (text.find("..") == kNowhere || bounds.size() < 2 || bounds.size() > 3) return {};
    const auto is_one_letter = [](std::string_view bound) {
      return bound.size() == 1 && is_letter(bound[0]);
    };
    const bool letters = is_one_letter(bounds[0]) && is_one_letter(bounds[1]);
    const auto first = letters ? std::optional<int>{bounds[0][0]} : to_number(bounds[0]);
    const auto last = letters ? std::optional<int>{bounds[1][0]} : to_number(bounds[1]);
    const auto step = bounds.size() == 3 ? to_number(bounds[2]) : 1;
    if (!first || !last || !step) return {};
    const long stride = std::max(std::labs(*step), 1L) * (*first <= *last ? 1 : -1);
    const long count = (long{*last} - *first) / stride + 1;
    if (count > kMaxSequence) return {{kUnknown}};
    const bool padded = bounds[0].size() > 1 && bounds[0][0] == '0';
    const std::size_t width = padded ? std::max(bounds[0].size(), bounds[1].size()) : 0;
    std::vector<Parts> words;
    for (long i = 0; i < count; ++i) {
      const long item = *first + i * stride;
      std::string digits = letters ? std::string{static_cast<char>(item)} : std::to_string(item);
      digits.insert(0, width - std::min(width, digits.size()), '0');
      budget_.allocate(sizeof(std::string) + digits.size());
      words.push_back({{Part::Kind::text, true, arena_.texts.emplace_front(std::move(digits))}});
    }
    return words;
  }

  Arena& arena_;
  Budget& budget_;
  std::vector<Token> tokens_;
};

}  // namespace

bool may_have_braces(const Parts& word) {
  return std::ranges::any_of(word,
                             [](const Part& part) { return is_bare_text(part) && has(part.text, '{'); });
}

std::vector<Parts> expand_braces(const Parts& word, Arena& arena, Budget& budget) {
  return BraceExpander{word, arena, budget}.expand();
}

}  // namespace blastwall::shell
