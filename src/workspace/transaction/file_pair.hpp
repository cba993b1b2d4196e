#pragma once

#include <string>
#include <string_view>

#include "workspace/transaction/change.hpp"
#include "workspace/transaction/disk.hpp"

namespace blastwall {

/// The content on both sides of a change: a file's bytes or a link's target. Anything else is empty.
struct FilePair {
  enum class Form {
    text,
    binary,  ///< It holds a NUL, or more than a million lines.
    unread,  ///< It is larger than 32 MiB, may not be read, or is gone. Both sides are left empty.
  };
  Form form = Form::text;
  std::string before;
  std::string after;
  bool differs = false;
};

[[nodiscard]] Result<FilePair> read_pair(const Change& change);

[[nodiscard]] inline bool has_content(const Stamp& stamp) { return stamp.is_file() || stamp.is_link(); }
/// Relative to the workspace, with `..` for another root.
[[nodiscard]] std::string shown_path(std::string_view path, std::string_view workspace);
/// Beneath a folder named .git.
[[nodiscard]] bool is_git_data(std::string_view shown);
/// "file", "folder", "link", "fifo", "socket" or "device".
[[nodiscard]] std::string_view type_name(const Stamp& stamp);
/// Such as "0644".
[[nodiscard]] std::string octal_permissions(const Stamp& stamp);
/// "added", "removed" or "modified".
[[nodiscard]] std::string_view kind_of(const Change& change);

}  // namespace blastwall
