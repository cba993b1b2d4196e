#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "inspect/effects.hpp"

namespace blastwall {

/// Where a URL, or a bare `[user@]host[:port]`, leads. Nothing if it names no host, as a file: URL doesn't.
/// The text may hold kUnknownPart. If clients would disagree about the host, it comes out in parentheses,
/// which no allowed host matches.
[[nodiscard]] std::optional<Connects> connection_to(std::string_view url_or_authority, std::string_view via);

/// The decoded path of a file: URL. Nothing for any other text.
[[nodiscard]] std::optional<std::string> path_of_file_url(std::string_view url);

[[nodiscard]] std::string file_url_of(std::string_view path);

}  // namespace blastwall
