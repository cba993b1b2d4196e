#pragma once

#include <string>

// JSON as editors allow it in files of settings.
namespace blastwall {

/// The place after the string that starts at `at`.
[[nodiscard]] std::size_t after_string(const std::string& text, std::size_t at);
/// The place after the comment that starts at `at`, or `at` itself if no whole comment starts there.
[[nodiscard]] std::size_t after_comment(const std::string& text, std::size_t at);
/// Blanks replace the comments, so lines and columns stay true.
[[nodiscard]] std::string without_comments(std::string text, bool also_trailing_commas = false);

}  // namespace blastwall
