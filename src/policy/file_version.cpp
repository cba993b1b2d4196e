#include "policy/file_version.hpp"

#include <fcntl.h>

#include <cerrno>
#include <climits>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "base/proc_reading.hpp"

namespace blastwall {
namespace {

bool make_draft(const Fd& folder, const char* draft, const FileVersion& version, bool& is_made) {
  if (version.is_link()) return is_made = symlinkat(version.content.c_str(), folder.get(), draft) == 0;
  const Fd file{openat(folder.get(), draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR)};
  is_made = static_cast<bool>(file);
  return file && write_all(file.get(), version.content) &&
         fchmod(file.get(), version.mode & ACCESSPERMS) == 0;
}

}  // namespace

Result<FileVersion> FileVersion::at(const std::string& path, std::size_t limit) {
  const Fd file{open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC)};
  if (!file && (errno == ENOENT || errno == ENOTDIR)) return FileVersion{};
  Result<FileVersion> version = file ? of(file, limit) : fail(errno, "read", path);
  return version ? version : fail(version.error().error_number(), "read", path);
}

Result<FileVersion> FileVersion::of(const Fd& file, std::size_t limit) {
  constexpr std::string_view kName = "the file";
  struct stat status{};
  if (fstat(file.get(), &status) != 0) return fail(errno, "read", kName);
  FileVersion version{status.st_mode & (S_IFMT | ACCESSPERMS)};
  if (version.is_link()) {
    version.content.resize(PATH_MAX);
    const ssize_t size = readlinkat(file.get(), "", version.content.data(), version.content.size());
    if (size < 0) return fail(errno, "read", kName);
    version.content.resize(static_cast<std::size_t>(size));
  } else if (version.is_file()) {
    if (std::cmp_greater(status.st_size, limit)) return fail(EFBIG, "read", kName);
    // One that is open already may have a mode that forbids opening it again.
    const bool is_open = lseek(file.get(), 0, SEEK_SET) == 0;
    BW_TRY(const Fd opened, is_open ? Fd{} : open_file(path_through_proc(file).c_str(), O_RDONLY));
    BW_TRY(version.content, read_all(is_open ? file : opened, kName, limit));
  }
  return version;
}

std::string new_draft_name() { return concat(kDraftPrefix, new_uuid()); }

Result<> put_version(const std::string& path, const FileVersion& version, const std::string& draft) {
  const std::string name{file_name(path)};
  const Fd folder =
      open_without_links(AT_FDCWD, std::string{parent_path(path)}.c_str(), O_PATH | O_DIRECTORY);
  if (!version.exists()) {
    if ((folder && unlinkat(folder.get(), name.c_str(), 0) == 0) || errno == ENOENT) return {};
    return fail(errno, "remove", path);
  }
  struct stat owner{};
  if (!folder || (fstatat(folder.get(), name.c_str(), &owner, AT_SYMLINK_NOFOLLOW) != 0 &&
                  fstat(folder.get(), &owner) != 0))
    return fail(errno, "write", path);
  bool is_made = false;
  if (make_draft(folder, draft.c_str(), version, is_made) &&
      (geteuid() != 0 ||
       fchownat(folder.get(), draft.c_str(), owner.st_uid, owner.st_gid, AT_SYMLINK_NOFOLLOW) == 0) &&
      renameat(folder.get(), draft.c_str(), folder.get(), name.c_str()) == 0)
    return {};
  const int cause = errno;
  if (is_made) unlinkat(folder.get(), draft.c_str(), 0);
  return fail(cause, "write", path);
}

Result<> put_folder(const std::string& path, mode_t mode) {
  const std::string name{file_name(path)};
  const Fd above = open_without_links(AT_FDCWD, std::string{parent_path(path)}.c_str(), O_PATH | O_DIRECTORY);
  struct stat owner{};
  if (!above || fstat(above.get(), &owner) != 0 ||
      mkdirat(above.get(), name.c_str(), mode & ACCESSPERMS) != 0 ||
      (geteuid() == 0 &&
       fchownat(above.get(), name.c_str(), owner.st_uid, owner.st_gid, AT_SYMLINK_NOFOLLOW) != 0))
    return fail(errno, "make the folder", path);
  return {};
}

}  // namespace blastwall
