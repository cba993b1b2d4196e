#include "workspace/history/byproducts.hpp"

#include <span>

#include "base/path.hpp"

namespace blastwall::history {

bool is_in_output_folder(std::string_view path, std::string_view workspace) {
  if (is_within(path, workspace)) path.remove_prefix(workspace.size());
  return std::ranges::any_of(split(path, '/'), [](std::string_view name) {
    return is_one_of(name, {"node_modules", "target", "build", "dist", "out", "obj", "__pycache__", ".venv",
                            ".tox", ".gradle", ".next", ".cache", ".mypy_cache", "CMakeFiles"});
  });
}

bool is_log(Disk& disk, const std::string& path) {
  return (path.ends_with(".log") || path.ends_with(".out") || path.ends_with(".err")) &&
         looks_like_text(disk, path);
}

bool looks_like_text(Disk& disk, const std::string& path) {
  std::array<char, 4096> start;
  const Result<Fd> file = disk.open(path);
  const ssize_t size = file ? read(file->get(), start.data(), start.size()) : -1;
  return size >= 0 && !contains(std::span{start}.first(static_cast<std::size_t>(size)), '\0');
}

}  // namespace blastwall::history
