#pragma once

#include <string>
#include <string_view>

namespace blastwall {

/// An empty `from` is found nowhere.
[[nodiscard]] std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
/// Leaves ASCII's letters and digits, and the characters of `also_plain`.
[[nodiscard]] std::string percent_encoded(std::string_view text, std::string_view also_plain);
/// Leaves %00, and a % that starts no escape.
[[nodiscard]] std::string percent_decoded(std::string_view text);

}  // namespace blastwall
