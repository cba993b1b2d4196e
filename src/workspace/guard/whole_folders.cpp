#include "workspace/guard/whole_folders.hpp"

#include <fcntl.h>

#include "base/files.hpp"
#include "base/path.hpp"
#include "base/writers.hpp"
#include "workspace/guard/harmless.hpp"
#include "workspace/transaction/disk.hpp"

namespace blastwall::guard {
namespace {

/// Whether it is in the `.git` of a folder above the pointer, where no link can be put on the way.
bool is_beside_or_above(const std::string& target, const std::string& pointer) {
  const std::size_t name = target.find("/.git/");
  return name != kNowhere && is_within(pointer, target.substr(0, name));
}

}  // namespace

bool is_safe_to_move(HostFiles& files, const std::string& path, const std::string& moved,
                     const std::string& top, const Stamp& stamp) {
  const HostUse use = files.use_by_names(moved);
  if (use == HostUse::none || (use == HostUse::way && !stamp.is_link())) return true;
  if (files.use_of(path) != use) return false;
  if (!stamp.is_link() && use != HostUse::git_pointer && use != HostUse::git_settings) return true;
  // What it names by a relative path outside the folder would be another place.
  const FileVersion version = FileVersion::at(path).value_or(FileVersion{});
  const auto stays = [&](std::string_view folder, const std::string& named) {
    return named.starts_with('/') || named.starts_with('~') ||
           is_within(normalize_path(join_path(folder, named)), top);
  };
  if (stamp.is_link()) return stays(parent_path(path), version.content);
  if (use == HostUse::git_settings) {
    return std::ranges::all_of(parse_git_config(version.content), [&](const GitSetting& setting) {
      if (setting.key() == "core.hookspath") return stays(parent_path(parent_path(path)), setting.value);
      return !setting.section.starts_with("include") || stays(parent_path(path), setting.value);
    });
  }
  const std::string target = pointer_target(moved, version.content);
  return target == pointer_target(path, version.content) ||
         is_within(pointer_target(path, version.content), top) ||
         (file_name(path) == ".git" && is_beside_or_above(target, moved));
}

std::string unjudged_in(const Policy& policy, const std::string& folder) {
  std::string obstacle;
  const Result<> walked = Disk{}.walk(folder, [&](const std::string& path, const Stamp& stamp) {
    const HostUse use =
        path == folder ? HostUse::way : use_in_git_data(folded(path.substr(folder.size() + 1)));
    if (use == HostUse::none || stamp.is_folder() || !obstacle.empty()) return use != HostUse::none;
    const Fd file = open_without_links(AT_FDCWD, path.c_str(), O_RDONLY | O_NONBLOCK);
    const bool is_closed = stamp.is_file() && stamp.links == 1 && !has_writers(file).value_or(false);
    const FileVersion version = FileVersion::of(file).value_or(FileVersion{});
    if (!is_closed || harmless_form(policy, {path, use, {}, version}) != version) obstacle = path;
    return false;
  });
  return walked ? obstacle : folder;
}

}  // namespace blastwall::guard
