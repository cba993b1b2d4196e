#include "workspace/transaction/disk.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/sysmacros.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <set>

#include "base/files.hpp"
#include "base/path.hpp"
#include "policy/change_keeper.hpp"

namespace blastwall {
namespace {

/// Each holds a descriptor.
constexpr std::size_t kMostUnlocked = 200;
/// Past this, one sync of the whole file system is quicker.
constexpr std::size_t kMostSingleSyncs = 64;

constexpr std::string_view kHandles = "/proc/self/fd/";

bool is_missing(int error) { return error == ENOENT || error == ENOTDIR || error == ELOOP; }

/// Unlike list_folder(), this tells a failure from an empty folder, which would read as a removal.
Result<Strings> names_in(const Fd& folder, const std::string& path) {
  Strings names;
  alignas(dirent64) std::array<char, 8192> buffer;
  while (true) {
    const ssize_t size = getdents64(folder.get(), buffer.data(), buffer.size());
    if (size == 0) return names;
    if (size < 0) return fail(errno, "list", path);
    for (ssize_t offset = 0; offset < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + offset);
      offset += entry->d_reclen;
      if (!is_one_of(entry->d_name, {".", ".."})) names.emplace_back(entry->d_name);
    }
  }
}

}  // namespace

std::string path_of(const Fd& handle) { return concat(kHandles, std::to_string(handle.get())); }

void Disk::unlock(const Fd& handle, mode_t bits) {
  struct stat status{};
  if (fstat(handle.get(), &status) != 0 || (status.st_mode & bits) == bits) return;
  if (status.st_uid != geteuid() || status.st_uid == 0) return;
  Fd kept{fcntl(handle.get(), F_DUPFD_CLOEXEC, 0)};
  if (!kept || chmod(path_of(handle).c_str(), (status.st_mode & ALLPERMS) | bits) != 0) return;
  unlocked_.try_emplace({status.st_dev, status.st_ino}, Unlocked{std::move(kept), status.st_mode});
}

void Disk::relock() {
  for (const auto& [id, file] : unlocked_) chmod(path_of(file.handle).c_str(), file.mode & ALLPERMS);
  unlocked_.clear();
}

Result<> Disk::set_mode(const Fd& handle, mode_t mode, const std::string& path) {
  struct stat status{};
  if (fstat(handle.get(), &status) != 0) return fail(errno, "look at", path);
  if ((status.st_mode & ALLPERMS) != mode && chmod(path_of(handle).c_str(), mode) != 0) {
    return fail(errno, "set the mode of", path);
  }
  unlocked_.erase({status.st_dev, status.st_ino});
  return {};
}

Result<Fd> Disk::folder(std::string_view path) {
  if (unlocked_.size() > kMostUnlocked) relock();
  Fd reached;
  std::string_view rest = path;
  // What path_of() gives is the one link that is followed.
  if (path.starts_with(kHandles)) {
    const std::string handle{path.substr(0, path.find('/', kHandles.size()))};
    BW_TRY(reached, open_file(handle, O_PATH | O_DIRECTORY));
    rest.remove_prefix(std::min(handle.size() + 1, rest.size()));
  }
  for (std::size_t stride = PATH_MAX - 3; !rest.empty();) {
    std::size_t end = rest.size() <= stride ? rest.size() : rest.rfind('/', stride);
    if (stride == 0) end = std::min(rest.find('/', 1), rest.size());
    // The dot makes the kernel check that the last folder can be searched too.
    const std::string piece = concat(rest.substr(0, end), stride == 0 ? "" : "/.");
    Fd next = open_without_links(reached ? reached.get() : AT_FDCWD, piece.c_str(), O_PATH | O_DIRECTORY);
    if (!next && errno == EACCES && stride != 0) {
      stride = 0;  // From here on, a name at a time.
      continue;
    }
    if (!next) return fail(errno, "open the folder", path);
    if (stride == 0) unlock(next, S_IXUSR);
    reached = std::move(next);
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  return reached;
}

Result<Disk::Entry> Disk::entry(const std::string& path) {
  BW_TRY(Fd parent, folder(parent_path(path)));
  return Entry{std::move(parent), std::string{file_name(path)}};
}

Result<Disk::Entry> Disk::writable_entry(const std::string& path) {
  BW_TRY(Entry found, entry(path));
  unlock(found.folder, S_IWUSR);
  return found;
}

Result<Stamp> Disk::stamp_at(int folder, const char* name, const std::string& path) const {
  struct statx status{};
  if (statx(folder, name, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &status) !=
      0) {
    if (errno == ENOENT) return Stamp{};
    return fail(errno, "look at", path);
  }
  const dev_t device = makedev(status.stx_dev_major, status.stx_dev_minor);
  const auto unlocked = unlocked_.find({device, status.stx_ino});
  return Stamp{.mode = unlocked == unlocked_.end() ? status.stx_mode : unlocked->second.mode,
               .owner = status.stx_uid,
               .group = status.stx_gid,
               .links = status.stx_nlink,
               .device = device,
               .inode = status.stx_ino,
               .size = status.stx_size,
               .device_number = makedev(status.stx_rdev_major, status.stx_rdev_minor),
               .accessed = nanos_of(status.stx_atime),
               .modified = nanos_of(status.stx_mtime),
               .changed = nanos_of(status.stx_ctime),
               .is_mount = (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0,
               .born = FileId::of(status).born,
               .bytes_used = status.stx_blocks * 512};
}

Result<Stamp> Disk::stamp(const Fd& file, const std::string& path) const {
  return stamp_at(file.get(), "", path);
}

Result<Stamp> Disk::stamp(const std::string& path) {
  const Result<Entry> found = entry(path);
  if (found) return stamp_at(found->folder.get(), found->name.c_str(), path);
  if (is_missing(found.error().error_number())) return Stamp{};
  return tl::unexpected(found.error());
}

Result<Fd> Disk::handle(const std::string& path) {
  BW_TRY(const Entry found, entry(path));
  Fd file{openat(found.folder.get(), found.name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC)};
  if (!file) return fail(errno, "open", path);
  return file;
}

Result<Fd> Disk::open(const std::string& path) {
  BW_TRY(const Fd found, handle(path));
  BW_TRY(const Stamp status, stamp(found, path));
  if (!status.is_file() && !status.is_folder()) return fail(concat(path, " was replaced while it was read"));
  unlock(found, S_IRUSR);
  Fd file{::open(path_of(found).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
  if (!file) return fail(errno, "read", path);
  return file;
}

Result<std::string> Disk::link_target(const std::string& path) {
  BW_TRY(const Entry found, entry(path));
  std::array<char, PATH_MAX> target;
  const ssize_t size = readlinkat(found.folder.get(), found.name.c_str(), target.data(), target.size());
  if (size < 0) return fail(errno, "read the link", path);
  return std::string{target.data(), static_cast<std::size_t>(size)};
}

Result<Strings> Disk::list(const std::string& path) {
  BW_TRY(const Fd opened, open(path));
  return names_in(opened, path);
}

Result<> Disk::walk(const std::string& top, const Visitor& visit) {
  for (Strings waiting{top}; !waiting.empty();) {
    const std::string path = std::move(waiting.back());
    waiting.pop_back();
    if (path.size() > kLongestPath) {
      return fail(concat(shorten(path, 300), " is longer than the limit of ", std::to_string(kLongestPath),
                         " bytes for a path"));
    }
    BW_TRY(const Stamp found, stamp(path));
    if (!found.exists()) continue;
    BW_TRY(const bool descends, visit(path, found));
    if (!descends || !found.is_folder()) continue;
    Result<Strings> names = list(path);
    if (!names && is_missing(names.error().error_number())) continue;
    if (!names) return tl::unexpected(names.error());
    std::ranges::sort(*names, std::greater{});
    for (const std::string& name : *names) waiting.push_back(concat(path, "/", name));
  }
  return {};
}

Result<> Disk::rename(const std::string& from, const std::string& to, unsigned flags) {
  BW_TRY(const Entry source, entry(from));
  BW_TRY(const Entry target, writable_entry(to));
  unlock(source.folder, S_IWUSR | S_IXUSR);
  const auto attempt = [&](unsigned with) {
    return renameat2(source.folder.get(), source.name.c_str(), target.folder.get(), target.name.c_str(),
                     with) == 0;
  };
  if (attempt(flags)) return {};
  if (errno != EINVAL || flags != RENAME_NOREPLACE) return fail(errno, "put in place", to);
  // NFS and some FUSE file systems know no flags.
  BW_TRY(const Stamp present, stamp(to));
  if (present.exists()) return fail(EEXIST, "put in place", to);
  if (!attempt(0)) return fail(errno, "put in place", to);
  return {};
}

Result<> Disk::remove(const std::string& path) {
  BW_TRY(const Stamp top, stamp(path));
  if (!top.exists()) return {};
  BW_TRY(Entry found, writable_entry(path));
  // Only one folder is open at a time. The way back up is `..`, checked against the way down.
  struct Level {
    Stamp folder;
    Strings names;
  };
  Fd current = std::move(found.folder);
  BW_TRY(const Stamp parent, stamp(current, path));
  for (std::vector<Level> levels{{parent, {found.name}}}; levels.size() > 1 || !levels[0].names.empty();) {
    if (levels.back().names.empty()) {
      levels.pop_back();
      current = Fd{openat(current.get(), "..", O_PATH | O_DIRECTORY | O_CLOEXEC)};
      BW_TRY(const Stamp above, stamp(current, path));
      if (above.inode != levels.back().folder.inode || above.device != levels.back().folder.device) {
        return fail(concat("can't remove ", path, ": a folder in it was moved meanwhile"));
      }
      const char* emptied = levels.back().names.back().c_str();
      if (unlinkat(current.get(), emptied, AT_REMOVEDIR) != 0 && errno != ENOENT)
        return fail(errno, "remove", path);
      levels.back().names.pop_back();
      continue;
    }
    const char* name = levels.back().names.back().c_str();
    if (unlinkat(current.get(), name, 0) == 0 || errno == ENOENT) {
      levels.back().names.pop_back();
      continue;
    }
    if (errno != EISDIR) return fail(errno, "remove", path);
    current = Fd{openat(current.get(), name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
    if (!current) return fail(errno, "remove", path);
    BW_TRY(const Stamp inner, stamp(current, path));
    if (inner.is_mount) return fail(EBUSY, "remove", path);
    if ((inner.mode & S_IRWXU) != S_IRWXU) chmod(path_of(current).c_str(), S_IRWXU);
    const Fd readable{openat(current.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    if (!readable) return fail(errno, "remove", path);
    BW_TRY(Strings names, names_in(readable, path));
    levels.push_back({inner, std::move(names)});
  }
  return {};
}

Result<> Disk::sync(const Strings& paths) {
  const bool is_many = paths.size() > kMostSingleSyncs;
  std::set<std::uint64_t> synced_devices;
  for (const std::string& path : paths) {
    BW_TRY(const Stamp found, stamp(path));
    if (!found.is_file() && !found.is_folder()) continue;
    if (is_many && !synced_devices.insert(found.device).second) continue;
    BW_TRY(const Fd file, open(path));
    if ((is_many ? syncfs(file.get()) : fsync(file.get())) != 0 && errno != EINVAL) {
      return fail(errno, "write", path);
    }
  }
  return {};
}

}  // namespace blastwall
