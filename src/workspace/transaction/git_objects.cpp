#include "workspace/transaction/git_objects.hpp"

#include "base/files.hpp"

namespace blastwall {
namespace {

std::string git_dir_of_object(const std::string& path) {
  const std::size_t objects = path.rfind("/objects/");
  return objects != std::string::npos && path.find("/.git/") < objects ? path.substr(0, objects) : "";
}

}  // namespace

bool GitObjects::has_newer_refs(const std::string& git_dir) {
  bool has_newer = false;
  for (const char* name : {"/HEAD", "/index", "/refs", "/logs", "/packed-refs", "/reftable", "/worktrees"}) {
    const Result<> walked = disk_.walk(git_dir + name, [&](const std::string& path, const Stamp& stamp) {
      has_newer |= stamp.is_file() && (outlook_ ? outlook_(path, stamp) : stamp).modified > changed_at_;
      return !has_newer;
    });
    has_newer |= !walked && exists(git_dir + name);
  }
  return has_newer;
}

bool is_git_object(const std::string& path) { return !git_dir_of_object(path).empty(); }

bool GitObjects::may_be_needed(const std::string& path) {
  const std::string git_dir = git_dir_of_object(path);
  if (git_dir.empty()) return false;
  const auto [known, is_first] = has_new_refs_.try_emplace(git_dir);
  if (is_first) known->second = has_newer_refs(git_dir);
  return known->second;
}

}  // namespace blastwall
