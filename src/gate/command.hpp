#pragma once

#include <string_view>
#include <vector>

#include "inspect/effects.hpp"
#include "inspect/word_list.hpp"

namespace blastwall {

/// A program and its arguments, as a rule asks about them. Tables are as for is_listed.
class Command {
 public:
  explicit Command(const Runs& runs) : runs_{runs} {}

  const Runs& runs() const { return runs_; }
  [[nodiscard]] bool is(WordList programs) const { return is_listed(runs_.program, programs); }
  /// As `is`, for where a name is all the evidence: a project's `./reboot` is not the system's.
  [[nodiscard]] bool is_installed(WordList programs) const { return !runs_.is_local && is(programs); }
  [[nodiscard]] bool has_argument(WordList table) const;
  /// Whether one of the letters is a short option, alone or in a bundle.
  [[nodiscard]] bool has_flag(std::string_view letters) const;
  /// Whether a long option is there, with or without a value, and not switched off as in `--all=false`.
  [[nodiscard]] bool has_option(WordList table) const;
  /// The values of these options, given as `-x value` or `-x=value`.
  [[nodiscard]] std::vector<std::string_view> values(WordList options) const;
  /// The arguments that are neither options nor the values of `options_with_values`.
  [[nodiscard]] std::vector<std::string_view> operands(WordList options_with_values = {}) const;
  /// Whether it would print its help or its version, and do nothing else.
  [[nodiscard]] bool only_explains() const;
  /// Whether it would say what it does, and not do it.
  [[nodiscard]] bool is_dry_run() const;

 private:
  const Runs& runs_;
};

}  // namespace blastwall
