#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "inspect/effects.hpp"

namespace blastwall {

/// A program and its arguments, as a rule asks about them. Tables are as for is_listed.
class Command {
 public:
  explicit Command(const Runs& runs) : runs_{runs}, program_bit_{bit_of(runs.program)} {}

  const Runs& runs() const { return runs_; }
  [[nodiscard]] bool is(std::string_view programs) const;
  /// As `is`, for where a name is all the evidence: a project's `./reboot` is not the system's.
  [[nodiscard]] bool is_installed(std::string_view programs) const { return !runs_.is_local && is(programs); }
  [[nodiscard]] bool has_argument(std::string_view table) const;
  /// Whether one of the letters is a short option, alone or in a bundle.
  [[nodiscard]] bool has_flag(std::string_view letters) const;
  /// Whether a long option is there, with or without a value, and not switched off as in `--all=false`.
  [[nodiscard]] bool has_option(std::string_view table) const;
  /// The values of these options, given as `-x value` or `-x=value`.
  [[nodiscard]] std::vector<std::string_view> values(std::string_view options) const;
  /// The arguments that are neither options nor the values of `options_with_values`.
  [[nodiscard]] std::vector<std::string_view> operands(std::string_view options_with_values = {}) const;
  /// Whether it would print its help or its version, and do nothing else.
  [[nodiscard]] bool only_explains() const;
  /// Whether it would say what it does, and not do it.
  [[nodiscard]] bool is_dry_run() const;

  /// One of 64 bits, chosen by a name's first three letters. A pattern needs three before its `*`.
  static constexpr std::uint64_t bit_of(std::string_view program) {
    unsigned hash = 0;
    for (const char c : program.substr(0, 3)) hash = hash * 31 + static_cast<unsigned char>(c);
    return std::uint64_t{1} << hash % 64;
  }
  std::uint64_t program_bit() const { return program_bit_; }

 private:
  const Runs& runs_;
  std::uint64_t program_bit_;
};

}  // namespace blastwall
