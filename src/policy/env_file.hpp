#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

// Files of NAME=value lines: .env and its kin.
namespace blastwall {

struct Assignment {
  std::string_view name;
  std::string_view value;   ///< As it is written, without its quotes.
  std::string_view secret;  ///< The part of the value that is one. Often all of it, or nothing.
  bool is_comment = false;  ///< People keep old keys in comments.
};

/// They point into `text`. A line that assigns nothing gives one without a name, if it holds a known token.
[[nodiscard]] std::vector<Assignment> assignments_in(std::string_view text);

/// Replaces each secret by what `replacement` gives for it.
[[nodiscard]] std::string with_secrets_replaced(
    std::string_view text, const std::function<std::string(const Assignment&)>& replacement);

/// Those that are no placeholders.
[[nodiscard]] std::vector<std::string_view> secrets_in_text(std::string_view text);

}  // namespace blastwall
