#include "wall/plan/cache_folders.hpp"

#include <sys/xattr.h>

#include <cstdio>

#include "base/files.hpp"
#include "base/proc_reading.hpp"

namespace blastwall::wall {
namespace {

constexpr int kDeepestMerged = 128;

/// Such a folder has replaced the one in the layers beneath.
bool is_opaque(const Fd& folder) {
  char value = 0;
  return fgetxattr(folder.get(), "user.overlay.opaque", &value, 1) == 1 && value == 'y';
}

}  // namespace

Fd provide_folder(const Fd& parent, std::string_view path, const Identity& owner) {
  const std::string relative = concat("./", path);
  Fd folder = open_without_links(parent.get(), relative.c_str(), O_RDONLY | O_DIRECTORY);
  if (folder || errno != ENOENT) return folder;
  folder = open_folder_at(parent, ".");
  for (const std::string_view piece : split(path, '/')) {
    const std::string name{piece};
    const bool is_new = mkdirat(folder.get(), name.c_str(), S_IRWXU) == 0;
    folder = open_folder_at(folder, name.c_str());
    if (is_new && owner.host_uid != geteuid() && fchown(folder.get(), owner.host_uid, owner.host_gid) != 0)
      return {};
    // In a set-gid state folder it would have a group that the sandbox doesn't know.
    if (is_new && owner.host_uid == geteuid() && fchown(folder.get(), -1, owner.host_gid) != 0) return {};
  }
  return folder;
}

Strings names_in(const Fd& folder) {
  Strings names;
  for_each_entry(folder, [&](const char* name) { names.emplace_back(name); });
  return names;
}

std::string path_in(const Fd& folder, std::string_view name) {
  return concat(path_through_proc(folder).view(), "/", name);
}

void remove_in(const Fd& folder, std::string_view name) {
  [[maybe_unused]] const auto removed = remove_tree(path_in(folder, name));
}

OpenedUp::OpenedUp(const Fd& parent, const std::string& name) {
  const Fd place{openat(parent.get(), name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
  struct stat status{};
  if (fstat(place.get(), &status) != 0) return;
  mode = status.st_mode & ALLPERMS;
  was_closed_ = (mode & S_IRWXU) != S_IRWXU;
  if (was_closed_) chmod(path_through_proc(place).c_str(), mode | S_IRWXU);
  folder = open_folder_at(place, ".");
}

OpenedUp::~OpenedUp() {
  if (was_closed_) fchmod(folder.get(), mode);
}

void merge_layer(const Fd& from, const Fd& into, int depth) {
  for (const std::string& name : names_in(from)) {
    const auto move = [&] { return renameat(from.get(), name.c_str(), into.get(), name.c_str()) == 0; };
    const OpenedUp ours{from, name};
    if (ours.folder && !is_opaque(ours.folder) && depth < kDeepestMerged) {
      if (OpenedUp theirs{into, name}; theirs.folder) {
        merge_layer(ours.folder, theirs.folder, depth + 1);
        if (theirs.mode != ours.mode) fchmod(theirs.folder.get(), theirs.mode = ours.mode);
        unlinkat(from.get(), name.c_str(), AT_REMOVEDIR);
        continue;
      }
    }
    if (move()) continue;
    remove_in(into, name);
    if (!move()) remove_in(from, name);
  }
}

}  // namespace blastwall::wall
