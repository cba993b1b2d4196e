#include "workspace/guard/saved_file.hpp"

#include <climits>

#include "base/files.hpp"

namespace blastwall {

std::optional<SavedFile> SavedFile::of(const std::string& path) {
  constexpr std::size_t kLargest = std::size_t{1} << 20;
  const auto status = link_status(path);
  if (!status) return std::nullopt;
  if (S_ISLNK(status->st_mode)) {
    std::string target(PATH_MAX, '\0');
    target.resize(std::max<ssize_t>(readlink(path.c_str(), target.data(), target.size()), 0));
    return SavedFile{status->st_mode, std::move(target)};
  }
  auto content = read_file(path, kLargest);
  if (!content) return std::nullopt;
  return SavedFile{status->st_mode, std::move(*content)};
}

bool SavedFile::is_at(const std::string& path) const {
  const auto now = of(path);
  return now && ((now->mode ^ mode) & (S_IFMT | S_IXUSR)) == 0 && now->content == content;
}

}  // namespace blastwall
