#pragma once

#include <string>

#include "workspace/transaction/disk.hpp"

// Files that tools make as they go.
namespace blastwall::history {

/// Whether it is, or lies in, a folder to which builds write. The workspace's own path doesn't count.
[[nodiscard]] bool is_in_output_folder(std::string_view path, std::string_view workspace);
/// By its name and its start. Databases give that name to binary files of theirs.
[[nodiscard]] bool is_log(Disk& disk, const std::string& path);
[[nodiscard]] bool looks_like_text(Disk& disk, const std::string& path);

}  // namespace blastwall::history
