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
    std::string_view programs{text};
    programs = programs.substr(0, programs.find(' '));
    if (programs.starts_with('/')) programs.remove_prefix(1);
    while (!programs.empty()) {
      const std::string_view name = programs.substr(0, programs.find('|'));
      program_bits_ |= Command::bit_of(name);
      programs.remove_prefix(std::min(name.size() + 1, programs.size()));
    }
  }

  [[nodiscard]] bool matches(const Command& command) const {
    return (program_bits_ & command.program_bit()) != 0 && matches_terms(command);
  }

 private:
  bool matches_terms(const Command& command) const;

  const char* text_;
  std::uint64_t program_bits_ = 0;  ///< Every command meets hundreds of phrases; this skips most of them.
};

[[nodiscard]] bool says_any(const Command& command, std::span<const Phrase> phrases);

}  // namespace blastwall
