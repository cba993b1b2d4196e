#pragma once

#include <string>
#include <string_view>

#include "base/text.hpp"

namespace blastwall {

/// `path` if it is absolute, else `folder`/`path`.
[[nodiscard]] std::string join_path(std::string_view folder, std::string_view path);
/// Removes `.`, `..` and repeated slashes from an absolute path, without looking at the disk.
[[nodiscard]] std::string normalize_path(std::string_view path);
/// Follows the links in an absolute path as the kernel would, dangling ones too. What doesn't exist is kept.
[[nodiscard]] std::string resolve_path(std::string_view path);
struct Link {
  std::string path;    ///< Where the link itself is, with no other link in it.
  std::string target;  ///< Fully resolved.
};
/// The components of an absolute path that are links.
[[nodiscard]] std::vector<Link> links_in_path(std::string_view path);
/// Replaces a leading `~` or `~/`.
[[nodiscard]] std::string expand_home(std::string_view path, std::string_view home);

// These take normalised paths.
[[nodiscard]] bool is_within(std::string_view path, std::string_view folder);
[[nodiscard]] bool is_within_any(std::string_view path, const Strings& folders);
[[nodiscard]] std::string_view parent_path(std::string_view path);
[[nodiscard]] std::string_view file_name(std::string_view path);

}  // namespace blastwall
