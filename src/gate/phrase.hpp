#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "gate/command.hpp"

namespace blastwall {

/// A pattern for a command, such as "git stash drop|clear". Spaces separate its terms, `|` separates a term's
/// choices, and a choice may hold a `*`.
///
///   first term  the program; after a `/`, only the system's own, not a project's `./name`
///   word        the next subcommand or operand; options and their values may come before it
///   ...         any operands
///   $           no further operand
///   -x, +x      some argument, anywhere: `-f` is also found in `-rf`, and `--all` in `--all=true`
///   !x          no such argument
class Phrase {
 public:
  consteval Phrase(const char* text) : terms_{text}, is_systems_own_{terms_.starts_with('/')} {
    terms_.remove_prefix(is_systems_own_ ? 1 : 0);
    programs_ = terms_.substr(0, terms_.find(' '));
    terms_.remove_prefix(programs_.size());
    for (std::size_t at = 0; at < programs_.size(); ++at) {
      if (at == 0 || programs_[at - 1] == '|')
        initials_ |= programs_[at] == '*' ? ~std::uint64_t{0} : bit_of(programs_[at]);
    }
  }

  [[nodiscard]] bool matches(const Command& command) const {
    const std::string& program = command.runs().program;
    return (initials_ & bit_of(program[0])) != 0 && is_listed(program, programs_, '|') &&
           matches_terms(command);
  }

 private:
  static constexpr std::uint64_t bit_of(char letter) {
    return std::uint64_t{1} << (static_cast<unsigned char>(letter) % 64U);
  }
  bool matches_terms(const Command& command) const;

  std::string_view programs_;
  std::string_view terms_;
  bool is_systems_own_;
  std::uint64_t initials_ = 0;  ///< Those of the programs, which rule out most phrases at once.
};

[[nodiscard]] bool says_any(const Command& command, std::span<const Phrase> phrases);

}  // namespace blastwall
