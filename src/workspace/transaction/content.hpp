#pragma once

#include <string>

#include "workspace/transaction/disk.hpp"

namespace blastwall {

/// Whether two names have the same type and content. Never for folders, or what can't be read.
[[nodiscard]] bool have_same_content(Disk& disk, const std::string& one, const std::string& other);
/// The same, and the same permissions.
[[nodiscard]] bool are_alike(Disk& disk, const std::string& one, const std::string& other);

/// Stands for what a git index has staged, without the file times that every `git status` refreshes. Empty
/// for any other file.
[[nodiscard]] std::string index_digest(Disk& disk, const std::string& path);
[[nodiscard]] std::string index_digest(const Fd& file);

/// Whether `path` is that of a git index, and these two versions of it have the same things staged.
[[nodiscard]] bool stage_the_same(Disk& disk, const std::string& path, const std::string& one,
                                  const std::string& other);

/// Stands for the content of a link, a git index or a file of at most 16 MiB. Empty for anything else.
[[nodiscard]] std::string content_digest(Disk& disk, const std::string& path, const Stamp& stamp);

}  // namespace blastwall
