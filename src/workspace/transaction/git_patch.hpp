#pragma once

#include <string>
#include <string_view>

#include "workspace/transaction/stamp.hpp"

// The parts of git's patch format that aren't lines of text.
namespace blastwall {

/// In double quotes with C's escapes, if it holds anything but plain visible characters and spaces.
[[nodiscard]] std::string quote_name(std::string_view name);
/// 100644, 100755 or 120000.
[[nodiscard]] std::string_view git_mode(const Stamp& stamp);
/// The SHA-1 that git gives a file with this content.
[[nodiscard]] std::string blob_id(std::string_view content);
/// The "literal" hunk of a binary patch, with the empty line that ends it.
[[nodiscard]] std::string binary_hunk(std::string_view content);

}  // namespace blastwall
