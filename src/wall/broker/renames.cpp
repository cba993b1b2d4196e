// An overlay that an ordinary user mounts refuses to rename a folder of its lower layer. The broker first
// rebuilds such a folder in the upper layer.
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include <cstdio>

#include "wall/broker/broker.hpp"

namespace blastwall::wall {
namespace {

constexpr int kDeepest = 256;

/// One side of a rename.
struct Side {
  Fd parent;
  PathText name;
  struct statx place{};

  bool find(const TrappedCall& call, int folder, std::size_t argument) {
    PathText text;
    if (!call.read_text(argument, text)) return false;
    std::string_view path = text.view();
    while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
    const std::size_t name_start = path.rfind('/') + 1;
    name.add(path.substr(name_start));
    parent = call.find(folder, path.substr(0, name_start), O_DIRECTORY);
    return parent && statx(parent.get(), "", AT_EMPTY_PATH, STATX_MNT_ID, &place) == 0;
  }

  bool is_folder() const {
    struct stat status{};
    return fstatat(parent.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(status.st_mode);
  }
};

void copy_attributes(const Fd& from, const Fd& to) {
  std::array<char, 2048> names;
  std::array<char, 4096> value;
  const ssize_t size = flistxattr(from.get(), names.data(), names.size());
  for (const char* name = names.data(); name < names.data() + std::max<ssize_t>(size, 0);
       name += std::string_view{name}.size() + 1) {
    const ssize_t length = fgetxattr(from.get(), name, value.data(), value.size());
    if (length >= 0) fsetxattr(to.get(), name, value.data(), static_cast<std::size_t>(length), 0);
  }
}

bool set_mode(const Fd& parent, const char* name, mode_t mode) {
  return fchmodat(parent.get(), name, mode, 0) == 0;
}

/// Moving a folder to another parent needs the right to write it, which its owner can take for the moment.
int move_entry(const Fd& from, const Fd& to, const char* name) {
  if (renameat(from.get(), name, to.get(), name) == 0) return 0;
  const int error = errno;
  struct stat status{};
  if (error != EACCES || fstatat(from.get(), name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
      !S_ISDIR(status.st_mode) || !set_mode(from, name, status.st_mode | S_IRWXU)) {
    return error;
  }
  const int second_error = renameat(from.get(), name, to.get(), name) == 0 ? 0 : errno;
  set_mode(second_error == 0 ? to : from, name, status.st_mode & ALLPERMS);
  return second_error;
}

}  // namespace

/// Returns 0 or an errno. After an error, all is where it was.
int Broker::lift(const Fd& parent, const char* name, int depth) noexcept {
  struct statx before{};
  if (statx(parent.get(), name, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS, &before) != 0) return errno;
  if ((before.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0) return EBUSY;
  if (depth > kDeepest) return EXDEV;
  const auto stand_in = ShortText{}.add(".blastwall-moving-").add(static_cast<long>(before.stx_ino));
  if (mkdirat(parent.get(), stand_in.c_str(), S_IRWXU) != 0) return errno;
  const mode_t mode = before.stx_mode & ALLPERMS;
  if ((mode & S_IRWXU) != S_IRWXU) set_mode(parent, name, mode | S_IRWXU);
  const Fd from = open_folder_at(parent, name);
  const Fd to = open_folder_at(parent, stand_in.c_str());
  int error = from && to ? 0 : errno;
  // An overlay lists a folder as it was when the listing began, so moving its entries skips none.
  for_each_entry(from, [&](const char* entry) {
    if (error != 0) return;
    owner_.keep_watch();
    error = move_entry(from, to, entry);
    if (error != EXDEV) return;
    error = lift(from, entry, depth + 1);
    if (error == 0) error = move_entry(from, to, entry);
  });
  if (error == 0) copy_attributes(from, to);
  if (error == 0 && renameat(parent.get(), stand_in.c_str(), parent.get(), name) != 0) error = errno;
  if (error != 0) {
    for_each_entry(to, [&](const char* entry) { move_entry(to, from, entry); });
    unlinkat(parent.get(), stand_in.c_str(), AT_REMOVEDIR);
  }
  const std::array<timespec, 2> times{{{before.stx_atime.tv_sec, before.stx_atime.tv_nsec},
                                       {before.stx_mtime.tv_sec, before.stx_mtime.tv_nsec}}};
  fchmod((error == 0 ? to : from).get(), mode);
  futimens((error == 0 ? to : from).get(), times.data());
  return error;
}

std::optional<Answer> Broker::rename(const TrappedCall& call) noexcept {
  const bool has_folders = call.number() == SYS_renameat || call.number() == SYS_renameat2;
#ifdef __x86_64__
  if (!has_folders && call.number() != SYS_rename) return std::nullopt;
#else
  if (!has_folders) return std::nullopt;
#endif
  const unsigned flags = call.number() == SYS_renameat2 ? static_cast<unsigned>(call.integer(4)) : 0;
  const bool exchanges = (flags & RENAME_EXCHANGE) != 0;
  Side from;
  Side to;
  if (!from.find(call, has_folders ? call.integer(0) : AT_FDCWD, has_folders ? 1 : 0) ||
      !(exchanges || from.is_folder()) ||
      !to.find(call, has_folders ? call.integer(2) : AT_FDCWD, has_folders ? 3 : 1) ||
      from.place.stx_mnt_id != to.place.stx_mnt_id || !call.is_waiting()) {
    return Answer::proceed();
  }
  const auto attempt = [&] {
    return renameat2(from.parent.get(), from.name.c_str(), to.parent.get(), to.name.c_str(), flags) == 0
               ? 0
               : errno;
  };
  int error = attempt();
  if (error != EXDEV) return Answer::failure(error);
  error = from.is_folder() ? lift(from.parent, from.name.c_str(), 0) : 0;
  if (error == 0 && exchanges && to.is_folder()) error = lift(to.parent, to.name.c_str(), 0);
  return Answer::failure(error == 0 ? attempt() : error);
}

/// Linking a lower file gives it a new inode, which a local `git clone` takes for an attack. If it is told
/// that the two repositories are on different devices, it copies instead.
std::optional<Answer> Broker::link_in_overlay(const TrappedCall& call) const noexcept {
  const bool has_folders = call.number() == SYS_linkat;
#ifdef __x86_64__
  if (!plan_.filtering.has_overlay || (!has_folders && call.number() != SYS_link)) return std::nullopt;
#else
  if (!plan_.filtering.has_overlay || !has_folders) return std::nullopt;
#endif
  PathText from;
  PathText to;
  if (!call.read_text(has_folders ? 1 : 0, from) || !call.read_text(has_folders ? 3 : 1, to))
    return Answer::proceed();
  const std::size_t objects = to.view().rfind("/objects/");
  const bool is_cloning =
      objects != std::string_view::npos && from.view().ends_with(to.view().substr(objects));
  return is_cloning ? Answer::failure(EXDEV) : Answer::proceed();
}

}  // namespace blastwall::wall
