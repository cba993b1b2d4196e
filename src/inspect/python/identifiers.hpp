#pragma once

#include <string>
#include <string_view>

namespace blastwall::code::python {

/// Python reads identifiers in NFKC. This does the part of that which gives ASCII, since only that can spell
/// a builtin or a library's name.
[[nodiscard]] std::string normalized_identifier(std::string_view spelling);

}  // namespace blastwall::code::python
