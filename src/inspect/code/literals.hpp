#pragma once

#include "inspect/code/heap.hpp"

namespace blastwall::code {

/// The value of a number as either language spells it. Unknown unless it is an integer.
[[nodiscard]] Value integer_of(std::string_view spelling);
/// The text between a string's quotes, with its backslash escapes replaced.
[[nodiscard]] Value unescaped(Heap& heap, std::string_view spelling, Language language);
/// In UTF-8. What isn't a character becomes kUnknownPart.
void append_character(std::string& text, std::int64_t code_point);
/// Decodes `base64`, `base64url`, `base32`, `hex`, `rot13` or `percent`; leaves text in any other encoding
/// as it is. What can't be decoded becomes kUnknownPart.
[[nodiscard]] std::string decoded(std::string_view text, std::string_view encoding);

}  // namespace blastwall::code
