#pragma once

#include "inspect/code/heap.hpp"

namespace blastwall::code {

/// The result of a binary operator of either language, such as `+`, `/`, `%`, `|` or `or`.
[[nodiscard]] Value operate(Heap& heap, std::string_view symbol, const Value& left, const Value& right);
/// Python's `sequence[from:to:step]`. A bound that isn't given is none.
[[nodiscard]] Value slice_of(Heap& heap, const Value& sequence, const Value& from, const Value& to,
                             const Value& step);
/// Python's `pattern % arguments`.
[[nodiscard]] Value percent_format(Heap& heap, const Value& pattern, const Value& arguments);
/// `name` beneath `folder`; or `name` alone, if it is absolute and `may_restart`.
[[nodiscard]] std::string joined_path(std::string_view folder, std::string_view name, bool may_restart);

}  // namespace blastwall::code
