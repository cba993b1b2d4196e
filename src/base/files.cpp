#include "base/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <array>
#include <cerrno>
#include <cstdio>

#include "base/hash.hpp"
#include "base/oversize.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace blastwall {
namespace {

std::vector<FolderEntry> list_at(int parent, const char* path) {
  std::vector<FolderEntry> entries;
  Fd folder{openat(parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  if (!folder) return entries;
  alignas(dirent64) std::array<char, 8192> buffer;
  for (ssize_t size = 0; (size = getdents64(folder.get(), buffer.data(), buffer.size())) > 0;) {
    for (ssize_t offset = 0; offset < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + offset);
      offset += entry->d_reclen;
      if (is_one_of(entry->d_name, {".", ".."})) continue;
      struct stat status{.st_mode = static_cast<mode_t>(DTTOIF(entry->d_type))};
      if (entry->d_type == DT_UNKNOWN) fstatat(folder.get(), entry->d_name, &status, AT_SYMLINK_NOFOLLOW);
      entries.push_back({entry->d_name, S_ISDIR(status.st_mode), S_ISLNK(status.st_mode)});
    }
  }
  return entries;
}

bool remove_at(int parent, const std::string& name) {
  if (unlinkat(parent, name.c_str(), 0) == 0 || errno == ENOENT) return true;
  const Fd folder{openat(parent, name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
  if (!folder) return false;
  chmod(concat("/proc/self/fd/", std::to_string(folder.get())).c_str(), S_IRWXU);
  for (const FolderEntry& entry : list_at(folder.get(), ".")) {
    if (!remove_at(folder.get(), entry.name)) return false;
  }
  return unlinkat(parent, name.c_str(), AT_REMOVEDIR) == 0;
}

}  // namespace

Result<Fd> open_file(const std::string& path, int flags, mode_t mode) {
  Fd file{open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, mode)};
  if (!file) return fail(errno, (flags & O_CREAT) != 0 ? "write" : "open", path);
  return file;
}

Fd open_without_links(int folder, const char* path, int flags) noexcept {
  open_how how{.flags = static_cast<__u64>(flags | O_CLOEXEC), .mode = 0, .resolve = RESOLVE_NO_SYMLINKS};
  return Fd{syscall(SYS_openat2, folder, path, &how, sizeof how)};
}

Result<std::string> read_file(const std::string& path, std::size_t limit) {
  BW_TRY(const Fd file, open_file(path, O_RDONLY | O_NONBLOCK));
  struct stat status{};
  if (fstat(file.get(), &status) != 0) return fail(errno, "read", path);
  if (!S_ISREG(status.st_mode)) return fail(concat("can't read ", path, ": it is not a regular file"));
  return read_all(file, path, limit);
}

Result<std::string> read_all(const Fd& file, std::string_view name, std::size_t limit) {
  std::string content;
  std::array<char, 16384> buffer;
  while (content.size() <= limit) {
    const ssize_t size = read(file.get(), buffer.data(), buffer.size());
    if (size == 0) return content;
    if (size < 0 && errno != EINTR) return fail(errno, "read", name);
    if (size > 0) content.append(buffer.data(), static_cast<std::size_t>(size));
  }
  return fail(concat("can't read ", name, ": it is ", larger_than(limit)));
}

bool write_all(int fd, std::string_view data) noexcept {
  while (!data.empty()) {
    const ssize_t size = write(fd, data.data(), data.size());
    if (size >= 0) {
      data.remove_prefix(static_cast<std::size_t>(size));
    } else if (errno == EAGAIN) {
      pollfd room{fd, POLLOUT, 0};
      poll(&room, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

Result<Fd> memory_file(std::string_view content) {
  Fd file{memfd_create("blastwall", MFD_CLOEXEC | MFD_ALLOW_SEALING)};
  if (!file || !write_all(file.get(), content) || lseek(file.get(), 0, SEEK_SET) != 0 ||
      fcntl(file.get(), F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK) != 0) {
    return fail(errno, "make", "a file in memory");
  }
  return file;
}

Result<> replace_file(const std::string& path, std::string_view content, mode_t mode) {
  const std::string draft = concat(path, ".", new_uuid());
  BW_TRY(const Fd file, open_file(draft, O_WRONLY | O_CREAT | O_EXCL));
  if (write_all(file.get(), content) && fchmod(file.get(), mode) == 0 && fsync(file.get()) == 0 &&
      rename(draft.c_str(), path.c_str()) == 0) {
    return {};
  }
  const int cause = errno;
  unlink(draft.c_str());
  return fail(cause, "write", path);
}

Result<> make_folders(const std::string& path) {
  if (mkdir(path.c_str(), S_IRWXU) == 0 || errno == EEXIST) return {};
  if (errno == ENOENT) {
    BW_CHECK(make_folders(std::string{parent_path(path)}));
    if (mkdir(path.c_str(), S_IRWXU) == 0 || errno == EEXIST) return {};
  }
  return fail(errno, "make the folder", path);
}

Result<> remove_tree(const std::string& path) {
  if (!remove_at(AT_FDCWD, path)) return fail(errno, "remove", path);
  return {};
}

std::vector<FolderEntry> list_folder(const std::string& path) { return list_at(AT_FDCWD, path.c_str()); }

std::optional<struct stat> link_status(const std::string& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) return std::nullopt;
  return status;
}

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

bool is_folder(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

}  // namespace blastwall
