#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/error.hpp"

namespace blastwall::cli {

/// Reads lines as they arrive, in bounded memory. Input that starts with UTF-16's byte order mark is decoded.
class LineReader {
 public:
  struct Line {
    std::string_view text;  ///< Without its line end. Valid until `next` is called while there is no line.
    bool is_too_long = false;
  };

  LineReader(int fd, std::size_t longest) : fd_{fd}, longest_{longest} {}

  /// Nothing at the end of the input.
  [[nodiscard]] Result<std::optional<Line>> next();
  /// Whether `next` has a line without waiting for input.
  [[nodiscard]] bool has_line() const { return buffer_.find('\n', start_) != std::string::npos; }

 private:
  enum class Encoding { unknown, utf8, utf16_little, utf16_big };

  [[nodiscard]] Result<> fill();
  void decode_utf16();

  int fd_;
  std::size_t longest_;
  Encoding encoding_ = Encoding::unknown;
  std::string undecoded_;
  std::string buffer_;
  std::size_t start_ = 0;
  bool has_ended_ = false;
};

}  // namespace blastwall::cli
