#include "wall/plan/cache_folders.hpp"

#include <sys/xattr.h>

#include <cstdio>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/proc_reading.hpp"

namespace blastwall::wall {
namespace {

constexpr int kDeepestMerged = 128;
constexpr const char* kOpaqueMark = "user.overlay.opaque";

/// Such a folder has replaced the one in the layers beneath.
bool is_opaque(const Fd& folder) {
  char value = 0;
  return fgetxattr(folder.get(), kOpaqueMark, &value, 1) == 1 && value == 'y';
}

bool has_entry(const Fd& folder, const std::string& name) {
  return faccessat(folder.get(), name.c_str(), F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

bool is_whiteout(const Fd& folder, const std::string& name) {
  struct stat status{};
  return fstatat(folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISCHR(status.st_mode);
}

bool name_if_free(const Fd& parent, const std::string& from, const std::string& to) {
  if (renameat2(parent.get(), from.c_str(), parent.get(), to.c_str(), RENAME_NOREPLACE) == 0) return true;
  // NFS lacks that flag.
  return errno == EINVAL && renameat(parent.get(), from.c_str(), parent.get(), to.c_str()) == 0;
}

/// It has its owner before it has its name, because another sandbox that is starting may mount it at once.
/// In a set-gid state folder it would also have a group that the sandbox doesn't know.
void make_folder_for(const Identity& owner, const Fd& parent, const std::string& name) {
  const std::string draft = new_uuid();
  if (mkdirat(parent.get(), draft.c_str(), S_IRWXU) != 0) return;
  if (fchownat(parent.get(), draft.c_str(), owner.host_uid, owner.host_gid, AT_SYMLINK_NOFOLLOW) != 0 ||
      !name_if_free(parent, draft, name))
    unlinkat(parent.get(), draft.c_str(), AT_REMOVEDIR);
}

}  // namespace

Fd provide_folder(const Fd& parent, std::string_view path, const Identity& owner) {
  const std::string relative = concat("./", path);
  Fd folder = open_without_links(parent.get(), relative.c_str(), O_RDONLY | O_DIRECTORY);
  if (folder || errno != ENOENT) return folder;
  folder = open_folder_at(parent, ".");
  for (const std::string_view piece : split(path, '/')) {
    const std::string name{piece};
    if (!has_entry(folder, name)) make_folder_for(owner, folder, name);
    folder = open_folder_at(folder, name.c_str());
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

void merge_layer(const Fd& from, const Fd& into, const Fd& users, const Fd& emptied, int depth) {
  for (const std::string& name : names_in(from)) {
    const auto move = [&] { return renameat(from.get(), name.c_str(), into.get(), name.c_str()) == 0; };
    const OpenedUp ours{from, name};
    if (ours.folder && !is_opaque(ours.folder) && depth < kDeepestMerged) {
      if (OpenedUp theirs{into, name}; theirs.folder) {
        const Fd beneath = is_opaque(theirs.folder) ? Fd{} : open_folder_at(users, name.c_str());
        merge_layer(ours.folder, theirs.folder, beneath, emptied, depth + 1);
        if (theirs.mode != ours.mode) fchmod(theirs.folder.get(), theirs.mode = ours.mode);
        if (!emptied || renameat(from.get(), name.c_str(), emptied.get(), new_uuid().c_str()) != 0)
          unlinkat(from.get(), name.c_str(), AT_REMOVEDIR);
        continue;
      }
      // It takes the place of a whiteout or a file, and must go on hiding the user's folder.
      if (has_entry(into, name)) fsetxattr(ours.folder.get(), kOpaqueMark, "y", 1, 0);
    }
    // In a folder that only one layer has, an overlay would list a whiteout as a file that can't be opened.
    const bool is_needless = !ours.folder && is_whiteout(from, name) && !has_entry(users, name);
    if (!is_needless && move()) continue;
    remove_in(into, name);
    if (is_needless || !move()) remove_in(from, name);
  }
}

}  // namespace blastwall::wall
