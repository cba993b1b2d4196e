#include "gate/phrase.hpp"

#include "inspect/names.hpp"

namespace blastwall {
namespace {

// These take no value in any program that a phrase names, so what follows one is an operand.
constexpr WordList kSwitches =
    "--no-* --quiet --verbose --debug --force --yes --silent --json --bare --paginate -q -y";

template <class Test>
bool any_choice(std::string_view term, const Test& test) {
  while (!term.empty()) {
    const std::size_t end = std::min(term.find('|'), term.size());
    if (test(term.substr(0, end))) return true;
    term.remove_prefix(std::min(end + 1, term.size()));
  }
  return false;
}

bool fits(std::string_view term, std::string_view word) { return term == "*" || is_listed(word, term, '|'); }

bool has_any(const Command& command, std::string_view term) {
  return any_choice(term, [&](std::string_view choice) {
    if (choice.size() == 2 && choice.starts_with('-') && choice != "--") {
      return command.has_flag(choice.substr(1));
    }
    return choice.starts_with("--") ? command.has_option(choice) : command.has_argument(choice);
  });
}

/// Which options take a value differs by program, so a word after an option is tried both ways.
/// Bit N of the state says that the operands so far can match the first N terms.
bool operands_fit(const Command& command, const std::vector<std::string_view>& terms, bool is_closed) {
  const std::uint32_t done = 1U << terms.size();
  const auto past_gaps = [&](std::uint32_t state) {
    for (std::size_t i = 0; i < terms.size(); ++i) {
      if (terms[i] == "..." && (state & 1U << i) != 0) state |= 2U << i;
    }
    return state;
  };
  std::uint32_t state = past_gaps(1);
  bool may_be_value = false;
  for (const Word& word : command.runs().args) {
    const std::string_view text = word.text;
    if (text.size() > 1 && text.starts_with('-')) {
      may_be_value = text != "--" && text.find('=') == std::string_view::npos && !is_listed(text, kSwitches);
      continue;
    }
    std::uint32_t next = may_be_value ? state : state & (is_closed ? 0 : done);
    for (std::size_t i = 0; i < terms.size(); ++i) {
      if ((state & 1U << i) == 0) continue;
      if (terms[i] == "...") next |= 1U << i;
      if (terms[i] != "..." && fits(terms[i], text)) next |= 2U << i;
    }
    state = past_gaps(next);
    if (state == 0) return false;
    may_be_value = false;
  }
  return (state & done) != 0;
}

}  // namespace

bool Phrase::matches_terms(const Command& command) const {
  if (is_systems_own_ && command.runs().is_local) return false;
  std::vector<std::string_view> operands;
  bool is_closed = false;
  for (const std::string_view term : split(terms_, ' ')) {
    if (term == "$") {
      is_closed = true;
    } else if (term.starts_with('!')) {
      if (has_any(command, term.substr(1))) return false;
    } else if (term.starts_with('-') || term.starts_with('+')) {
      if (!has_any(command, term.substr(term.starts_with('+') ? 1 : 0))) return false;
    } else {
      operands.push_back(term);
    }
  }
  return operands_fit(command, operands, is_closed);
}

bool says_any(const Command& command, std::span<const Phrase> phrases) {
  return std::ranges::any_of(phrases, [&](const Phrase& phrase) { return phrase.matches(command); });
}

}  // namespace blastwall
