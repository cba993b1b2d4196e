#pragma once

#include <string>
#include <string_view>

namespace blastwall::shell {

enum class Escapes {
  ansi_c,  ///< $'..': a NUL ends the text.
  format,  ///< printf's format: a NUL, which separates names for `xargs -0`, becomes a newline.
  echo,    ///< echo -e and %b: the same, and an octal number may have a 0 before its three digits.
};

/// Replaces backslash escapes by the bytes that they stand for.
[[nodiscard]] std::string decode_escapes(std::string_view text, Escapes style);
/// The value of a hexadecimal digit, or 16.
[[nodiscard]] unsigned digit_value(char c);

}  // namespace blastwall::shell
