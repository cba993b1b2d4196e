#pragma once

#include <sys/stat.h>

#include <string>

#include "base/error.hpp"
#include "base/fd.hpp"

namespace blastwall {

inline constexpr std::size_t kLargestVersion = std::size_t{16} << 20;
/// A file has such a name while blastwall puts it in place. No sandbox may touch one.
inline constexpr std::string_view kDraftPrefix = ".blastwall-draft-";

/// What stands at a path: a small file, a link, something else, or nothing.
struct FileVersion {
  mode_t mode = 0;      ///< With its type. 0 for nothing.
  std::string content;  ///< A file's bytes, or a link's target.

  [[nodiscard]] static Result<FileVersion> at(const std::string& path, std::size_t limit = kLargestVersion);
  /// The descriptor may have been opened with O_PATH.
  [[nodiscard]] static Result<FileVersion> of(const Fd& file, std::size_t limit = kLargestVersion);

  bool exists() const { return mode != 0; }
  bool is_file() const { return S_ISREG(mode); }
  bool is_link() const { return S_ISLNK(mode); }
  bool is_executable() const { return is_file() && (mode & (S_IXUSR | S_IXGRP | S_IXOTH)) != 0; }
  bool operator==(const FileVersion&) const = default;
};

[[nodiscard]] std::string new_draft_name();
/// Replaces or removes what is at a path, which must lead through no link, in one step. The new file is a
/// fresh one, so no descriptor or other name leads to it. It is made under `draft`, which must be free.
[[nodiscard]] Result<> put_version(const std::string& path, const FileVersion& version,
                                   const std::string& draft = new_draft_name());
/// Makes a folder that belongs to the owner of the one above it.
[[nodiscard]] Result<> put_folder(const std::string& path, mode_t mode);

}  // namespace blastwall
