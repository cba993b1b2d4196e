#pragma once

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
    has_one_program_ = programs_.find_first_of("|*") == std::string_view::npos;
  }

  [[nodiscard]] bool matches(const Command& command) const {
    const std::string& program = command.runs().program;
    return (has_one_program_ ? program == programs_ : is_listed(program, programs_, '|')) &&
           matches_terms(command);
  }

 private:
  bool matches_terms(const Command& command) const;

  std::string_view programs_;
  std::string_view terms_;
  bool is_systems_own_;
  bool has_one_program_ = false;
};

[[nodiscard]] bool says_any(const Command& command, std::span<const Phrase> phrases);

}  // namespace blastwall
