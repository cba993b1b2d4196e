#pragma once

#include <string>
#include <string_view>

namespace blastwall {

[[nodiscard]] std::string sha256_hex(std::string_view data);
/// Only to tell how git names a file.
[[nodiscard]] std::string sha1_hex(std::string_view data);
/// A random (version 4) UUID.
[[nodiscard]] std::string new_uuid();
[[nodiscard]] bool is_uuid(std::string_view text);

}  // namespace blastwall
