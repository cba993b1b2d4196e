#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/encoding.hpp"
#include "base/error.hpp"

namespace blastwall::cli {

/// Reads lines as they arrive, in bounded memory. Input that starts with UTF-16's byte order mark is decoded.
class LineReader {
 public:
  struct Line {
    std::string_view text;     ///< Without its line end. Valid until `next` is called.
    bool is_too_long = false;  ///< Told as soon as it is known, and without the text.
  };

  LineReader(int fd, std::size_t longest) : fd_{fd}, longest_{longest} {}

  /// Nothing at the end of the input.
  [[nodiscard]] Result<std::optional<Line>> next();

 private:
  static constexpr std::size_t kMarkAndReturn = 4;

  [[nodiscard]] Result<> fill();
  [[nodiscard]] Result<> skip_line();

  int fd_;
  std::size_t longest_;
  TextDecoder decoder_;
  std::string buffer_;
  std::size_t start_ = 0;
  bool has_ended_ = false;
  bool is_in_long_line_ = false;
};

}  // namespace blastwall::cli
