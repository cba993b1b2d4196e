#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/text.hpp"

namespace blastwall {

[[nodiscard]] std::string to_base64(std::string_view data);
/// Padding is optional. Nothing if the text has any other character than base64's.
[[nodiscard]] std::optional<std::string> from_base64(std::string_view text);
/// The bytes of each block, such as a certificate. One that isn't base64 is passed over.
[[nodiscard]] Strings blocks_in_pem(std::string_view text);

}  // namespace blastwall
