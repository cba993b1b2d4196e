#pragma once

#include <string>
#include <string_view>

namespace blastwall {

/// The value is how many bits a digit holds.
enum class Digits : unsigned { hex = 4, base32 = 5, base64 = 6 };

/// Decodes as leniently as any program does, passing over blanks and padding. From the first character that
/// is no digit, the rest is kUnknownPart. A decoded NUL looks the same, so only this can drop those alone.
[[nodiscard]] std::string from_digits(std::string_view text, Digits digits, bool drops_nuls = false);

}  // namespace blastwall
