#pragma once

#include <string_view>
#include <vector>

#include "inspect/effects.hpp"

namespace blastwall {

/// A program and its arguments, as a rule asks about them. Tables are as for is_listed.
class Command {
 public:
  explicit Command(const Runs& runs) : runs_{runs} {}

  const Runs& runs() const { return runs_; }
  [[nodiscard]] bool is(std::string_view programs) const;
  [[nodiscard]] bool has_argument(std::string_view table) const;
  /// Whether one of the letters is a short option, alone or in a bundle.
  [[nodiscard]] bool has_flag(std::string_view letters) const;
  /// The arguments that are neither options nor the values of `options_with_values`.
  [[nodiscard]] std::vector<std::string_view> operands(std::string_view options_with_values = {}) const;
  /// Whether it would print its help or its version, and do nothing else.
  [[nodiscard]] bool only_explains() const;

 private:
  const Runs& runs_;
};

}  // namespace blastwall
