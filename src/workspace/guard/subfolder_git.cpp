#include "workspace/guard/subfolder_git.hpp"

#include <cerrno>
#include <ranges>

#include "base/files.hpp"
#include "base/path.hpp"

namespace blastwall::guard {
namespace {

constexpr std::size_t kMostKeptBytes = std::size_t{512} << 20;

}  // namespace

SubfolderGit::SubfolderGit(const Policy& policy, ChangeKeeper& keeper) : policy_{policy}, keeper_{keeper} {
  for (const std::string& root : policy.git_dirs.empty() ? Strings{} : policy.read_roots) {
    if (root != policy.workspace && is_within(policy.workspace, root) && root.size() > top_.size())
      top_ = root;
  }
}

Result<> SubfolderGit::before(pid_t thread, const std::string& path) {
  const bool is_gits = is_within_any(path, policy_.git_dirs);
  if (is_gits && file_name(path) == "index.lock" && contains(policy_.git_dirs, parent_path(path))) {
    const bool begins = !link_status(path);
    if (!begins && (thread != git_ || has_failed_)) return {};
    git_ = begins ? thread : 0;
    has_failed_ = false;
    earlier_.clear();
    bytes_ = 0;
  }
  if (thread != git_ || path.ends_with(".lock") || is_within(policy_.workspace, path)) return {};
  if (has_failed_) return is_gits || is_within(path, top_) ? fail(EROFS, "change", path) : Result<>{};
  if (is_gits || !is_within(path, top_)) return {};
  Result<FileVersion> version = fail("it lies above the workspace");
  if (is_within_any(path, policy_.write_roots)) version = FileVersion::at(path, kMostKeptBytes - bytes_);
  if (version) {
    bytes_ += std::min(version->content.size(), kMostKeptBytes - bytes_);
    earlier_.emplace_back(path, std::move(*version));
    return {};
  }
  has_failed_ = true;
  take_back();
  return fail(
      concat(version.error().message, ", so git's other changes were taken back; use --workspace ", top_));
}

void SubfolderGit::take_back() {
  for (const auto& [path, version] : std::views::reverse(earlier_)) {
    const auto present = link_status(path);
    const bool is_folder_now = present && S_ISDIR(present->st_mode);
    if ((is_folder_now && S_ISDIR(version.mode)) || (!present && !version.exists()) ||
        FileVersion::at(path, kMostKeptBytes) == version ||
        !keeper_.before({path}, present ? Intent::remove : Intent::make))
      continue;
    if (is_folder_now) rmdir(path.c_str());
    if (put_version(path, S_ISDIR(version.mode) ? FileVersion{} : version) && S_ISDIR(version.mode))
      static_cast<void>(put_folder(path, version.mode));
  }
  earlier_.clear();
}

}  // namespace blastwall::guard
