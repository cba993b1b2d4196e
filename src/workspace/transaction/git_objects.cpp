#include "workspace/transaction/git_objects.hpp"

#include "base/files.hpp"

namespace blastwall {
namespace {

std::string git_dir_of_object(const std::string& path) {
  const std::size_t objects = path.rfind("/objects/");
  return objects != std::string::npos && path.find("/.git/") < objects ? path.substr(0, objects) : "";
}

bool has_refs_newer_than(Disk& disk, const std::string& git_dir, std::int64_t time) {
  bool has_newer = false;
  for (const char* name : {"/refs", "/packed-refs", "/worktrees"}) {
    const Result<> walked = disk.walk(git_dir + name, [&](const std::string&, const Stamp& stamp) {
      has_newer |= stamp.is_file() && stamp.modified > time;
      return !has_newer;
    });
    has_newer |= !walked && exists(git_dir + name);
  }
  return has_newer;
}

}  // namespace

bool is_git_object(const std::string& path) { return !git_dir_of_object(path).empty(); }

bool GitObjects::may_be_needed(const std::string& path) {
  const std::string git_dir = git_dir_of_object(path);
  if (git_dir.empty()) return false;
  const auto [known, is_first] = has_new_refs_.try_emplace(git_dir);
  if (is_first) known->second = has_refs_newer_than(disk_, git_dir, changed_at_);
  return known->second;
}

}  // namespace blastwall
