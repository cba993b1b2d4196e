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
  constexpr Phrase(const char* text) : text_{text} {}

  [[nodiscard]] bool matches(const Command& command) const;

 private:
  std::string_view text_;
};

[[nodiscard]] bool says_any(const Command& command, std::span<const Phrase> phrases);

}  // namespace blastwall
