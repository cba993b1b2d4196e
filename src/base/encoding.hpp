#pragma once

#include <memory>
#include <string>
#include <string_view>

// The one place where bytes become text, and characters become bytes.
namespace blastwall {

/// What to say of a text that holds a NUL byte.
inline constexpr const char* kHoldsNul =
    "it contains a NUL byte; if it is UTF-16 or UTF-32, save it as UTF-8";

/// Turns a file's bytes into UTF-8 as they arrive: UTF-16 if they start with its byte order mark. All else
/// passes unchanged, for the parser to refuse.
class TextDecoder {
 public:
  void append(std::string_view bytes, bool is_last, std::string& text);

 private:
  bool has_begun_ = false;
  std::shared_ptr<void> converter_;
  std::string undecoded_;
};

/// The same for a whole file, without a byte order mark.
[[nodiscard]] std::string decoded(std::string_view bytes);

inline constexpr char32_t kReplacement = 0xFFFD;

[[nodiscard]] bool is_utf8(std::string_view text);
/// Whether this byte of UTF-8 is not the first of its character.
[[nodiscard]] constexpr bool is_continuation(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
}
/// Removes the first character from a text that isn't empty. A byte that isn't UTF-8 gives kReplacement.
char32_t take_character(std::string_view& text);
/// A surrogate gives bytes that aren't UTF-8.
void append_utf8(std::string& text, char32_t character);

}  // namespace blastwall
