#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/fd.hpp"

namespace blastwall {

struct FolderEntry {
  std::string name;
  bool is_folder = false;
  bool is_link = false;
};

[[nodiscard]] Result<Fd> open_file(const std::string& path, int flags, mode_t mode = 0600);
/// Opens a path that must contain no link. Sets errno and allocates nothing.
[[nodiscard]] Fd open_without_links(int folder, const char* path, int flags) noexcept;
/// Reads a regular file of at most `limit` bytes. A pipe or a device in its place is an error, not a hang.
[[nodiscard]] Result<std::string> read_file(const std::string& path, std::size_t limit);
[[nodiscard]] Result<std::string> read_all(const Fd& file, std::string_view name, std::size_t limit);
/// Writes everything, or returns false with errno set.
[[nodiscard]] bool write_all(int fd, std::string_view data) noexcept;
/// A file with no name that can't be changed, at its start.
[[nodiscard]] Result<Fd> memory_file(std::string_view content);
/// Replaces a file in one step: readers see the old content or the new.
[[nodiscard]] Result<> replace_file(const std::string& path, std::string_view content, mode_t mode = 0600);
/// Makes a folder and its missing parents, for the user alone.
[[nodiscard]] Result<> make_folders(const std::string& path);
/// Removes a tree without following links, read-only folders included.
[[nodiscard]] Result<> remove_tree(const std::string& path);
/// Empty if the folder can't be read.
[[nodiscard]] std::vector<FolderEntry> list_folder(const std::string& path);
/// Describes the name itself, not what it links to.
[[nodiscard]] std::optional<struct stat> link_status(const std::string& path);
[[nodiscard]] bool exists(const std::string& path);
[[nodiscard]] bool is_folder(const std::string& path);

}  // namespace blastwall
