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
  consteval Phrase(const char* text) : text_{text} {
    std::string_view rest{text};
    if (rest.starts_with('/')) rest.remove_prefix(1);
    programs_ = Initials::of_patterns(rest.substr(0, rest.find(' ')), '|');
    rest.remove_prefix(std::min(rest.find(' '), rest.size() - 1) + 1);
    has_subcommand_ = !rest.empty() && rest.front() >= 'a' && rest.front() <= 'z';
    subcommands_ = Initials::of_patterns(rest.substr(0, rest.find(' ')), '|');
  }

  [[nodiscard]] bool matches(const Command& command) const {
    return programs_.may_meet(command.program_initials()) &&
           (!has_subcommand_ || subcommands_.may_meet(command.argument_initials())) && matches_terms(command);
  }

 private:
  bool matches_terms(const Command& command) const;

  const char* text_;
  // Every command meets hundreds of phrases; these skip nearly all of them.
  Initials programs_;
  Initials subcommands_;
  bool has_subcommand_ = false;
};

[[nodiscard]] bool says_any(const Command& command, std::span<const Phrase> phrases);

}  // namespace blastwall
