#pragma once

#include <string_view>

#include "inspect/budget.hpp"
#include "inspect/shell/words.hpp"

namespace blastwall::shell {

/// The result of `${value<operation><operand>/<replacement>}`, or an unknown word.
[[nodiscard]] Word apply_operation(const Word& value, std::string_view operation, const Word& operand,
                                   std::string_view replacement, Budget& budget);

struct Range {
  std::size_t from;
  std::size_t length;
};

/// What `offset:length` selects from `size` characters or items, if both are plain numbers.
[[nodiscard]] std::optional<Range> to_range(std::string_view operand, std::size_t size);

}  // namespace blastwall::shell
