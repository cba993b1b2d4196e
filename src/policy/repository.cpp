#include "policy/repository.hpp"

#include "base/files.hpp"
#include "base/path.hpp"
#include "policy/git_config.hpp"

namespace blastwall {
namespace {

std::optional<Repository> follow_git_file(const std::string& top) {
  const std::string git_file = join_path(top, ".git");
  const std::string git_dir = read_git_pointer(git_file, "gitdir: ");
  if (git_dir.empty() || !exists(git_dir + "/HEAD")) return std::nullopt;
  if (file_name(parent_path(git_dir)) == "worktrees" && read_git_pointer(git_dir + "/gitdir") == git_file) {
    // The layout decides where the shared data is, not the `commondir` file, which a sandbox can write.
    const std::string common_dir{parent_path(parent_path(git_dir))};
    if (is_folder(common_dir + "/objects")) return Repository{top, git_dir, common_dir};
  }
  const auto config = read_file(git_dir + "/config", kMaxGitConfigBytes);
  for (const GitSetting& setting : parse_git_config(config.value_or(""))) {
    if (setting.key() == "core.worktree" && resolve_path(join_path(git_dir, setting.value)) == top) {
      return Repository{top, git_dir, git_dir};  // A submodule.
    }
  }
  return std::nullopt;
}

}  // namespace

std::string read_git_pointer(const std::string& file, std::string_view prefix) {
  const std::string text = read_file(file, std::size_t{1} << 20).value_or("");
  if (text.size() <= prefix.size() || !text.starts_with(prefix)) return {};
  const std::string line = text.substr(0, text.find_last_not_of("\r\n") + 1).substr(prefix.size());
  return resolve_path(join_path(parent_path(file), line.substr(0, line.find('\0'))));
}

std::optional<Repository> find_repository(const std::string& workspace, const std::string& home) {
  const auto workspace_status = link_status(workspace);
  for (std::string top = workspace; top == workspace || !is_within(home, top); top = parent_path(top)) {
    const std::string dot_git = join_path(top, ".git");
    const auto status = link_status(dot_git);
    if (status && workspace_status) {
      if (status->st_uid != geteuid() && status->st_uid != workspace_status->st_uid) break;
      if (S_ISREG(status->st_mode)) return follow_git_file(top);
      if (S_ISDIR(status->st_mode) && exists(dot_git + "/HEAD")) return Repository{top, dot_git, dot_git};
    }
    if (top == "/") break;
  }
  return std::nullopt;
}

}  // namespace blastwall
