#pragma once

#include <string>
#include <string_view>

namespace blastwall {

/// What to say of a text that holds a NUL byte.
inline constexpr const char* kHoldsNul =
    "it contains a NUL byte; if it is UTF-16 or UTF-32, save it as UTF-8";

/// Turns a file's bytes into UTF-8 as they arrive. UTF-16 is known by its byte order mark, which is kept. All
/// else passes unchanged.
class TextDecoder {
 public:
  void append(std::string_view bytes, bool is_last, std::string& text);

 private:
  enum class Encoding { unknown, utf8, utf16_little, utf16_big };

  void decode_utf16(std::string& text);

  Encoding encoding_ = Encoding::unknown;
  std::string undecoded_;
};

/// The same for a whole file, without the mark.
[[nodiscard]] std::string decoded(std::string_view bytes);

}  // namespace blastwall
