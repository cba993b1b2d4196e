#include <fcntl.h>

#include <array>
#include <cerrno>
#include <cstdio>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "runtime/link/mirror.hpp"

namespace blastwall::link {
namespace {

/// The folder that holds an entry, reached through no link. A read-only one is writable while this lives.
class Parent {
 public:
  Parent(const std::string& path, bool may_open_up)
      : folder_{open_without_links(AT_FDCWD, path.c_str(), O_RDONLY | O_DIRECTORY)} {
    if (folder_ && fstat(folder_.get(), &status_) == 0 && may_open_up && (status_.st_mode & S_IWUSR) == 0)
      is_opened_up_ = fchmod(folder_.get(), status_.st_mode | S_IWUSR) == 0;
  }
  Parent(const Parent&) = delete;
  Parent& operator=(const Parent&) = delete;
  ~Parent() {
    if (is_opened_up_) fchmod(folder_.get(), status_.st_mode);
  }

  int fd() const { return folder_.get(); }
  const struct stat& status() const { return status_; }

 private:
  Fd folder_;
  struct stat status_{};
  bool is_opened_up_ = false;
};

/// A folder goes only when it is empty: what is left in it, the other side never knew.
bool remove_at(int parent, const char* name) {
  return unlinkat(parent, name, 0) == 0 || errno == ENOENT || unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

/// A file is made under the temporary name, so that nothing is written through a hard link, and no reader
/// sees half. With none it is written in place.
Fd begin_entry(const Entry& entry, int parent, const std::string& name, const std::string& temporary) {
  if (entry.type == Entry::Type::folder) {
    mkdirat(parent, name.c_str(), S_IRWXU);
    return open_without_links(parent, name.c_str(), O_RDONLY | O_DIRECTORY);
  }
  if (entry.type == Entry::Type::link) {
    if (!remove_at(parent, name.c_str()) || symlinkat(entry.target.c_str(), parent, name.c_str()) != 0)
      return {};
    return open_without_links(parent, name.c_str(), O_PATH | O_NOFOLLOW);
  }
  if (temporary.empty()) return open_without_links(parent, name.c_str(), O_WRONLY | O_TRUNC | O_NONBLOCK);
  unlinkat(parent, temporary.c_str(), 0);
  return Fd{openat(parent, temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR)};
}

Result<> skip_content(const Entry& entry, Inbox& inbox, int stream) {
  return read_content(entry, inbox, stream, [](std::string_view) { return Result<>{}; });
}

/// Something is in the way of one entry, and the others can still arrive.
bool is_obstacle(int error) {
  return contains(std::array{ELOOP, ENOTDIR, ENOENT, EISDIR, ENOTEMPTY, EEXIST, EACCES, EPERM, EROFS, EBUSY,
                             EINVAL, EILSEQ, ENAMETOOLONG, ETXTBSY},
                  error);
}

}  // namespace

/// Gives a new file or folder its owner, mode and time. `model` is what it replaces, or else its parent.
bool Mirror::finish(const Entry& entry, const Share& share, const Fd& made, const struct stat& model) const {
  const bool is_folder = entry.type == Entry::Type::folder;
  mode_t mode = (entry.mode & 0777U) | (is_folder ? S_IRUSR | S_IXUSR : 0);
  Owner owner{model.st_uid, model.st_gid};
  if (programs_) owner = share.access == Share::Access::write ? *programs_ : Owner{0, 0};
  if (programs_ && share.access != Share::Access::write) mode = (mode & S_IXUSR) != 0 ? 0755 : 0644;
  if (geteuid() == 0) [[maybe_unused]]
    const int given = fchownat(made.get(), "", owner.uid, owner.gid, AT_EMPTY_PATH);
  if (entry.type == Entry::Type::link) return true;
  if (is_folder) return fchmod(made.get(), mode | (model.st_mode & S_ISGID)) == 0;
  const std::int64_t nanos = std::max<std::int64_t>(entry.modified_nanos, 0);
  const std::array<timespec, 2> times{{{0, UTIME_NOW}, {nanos / kNanosPerSecond, nanos % kNanosPerSecond}}};
  return fchmod(made.get(), mode) == 0 && futimens(made.get(), times.data()) == 0;
}

bool Mirror::has_own_change(const std::string& path, const struct stat& status) const {
  // Editors refresh git's index all the time.
  if (S_ISDIR(status.st_mode) || (path.ends_with("/index") && path.find("/.git/") != std::string::npos))
    return false;
  const auto known = known_.find(path);
  const Stamp now = Stamp::of(status);
  return known == known_.end() || known->second.inode != now.inode || known->second.size != now.size ||
         known->second.modified != now.modified;
}

Result<> Mirror::keep_beside(int parent, const std::string& path) {
  constexpr int kMostVersions = 1000;
  constexpr std::size_t kLongestStem = 240;
  const std::string name{file_name(path)};
  for (int count = 1; count <= kMostVersions; ++count) {
    const std::string beside =
        concat(name.substr(0, kLongestStem), ".yours", count > 1 ? "-" + std::to_string(count) : "");
    if (struct stat taken{}; fstatat(parent, beside.c_str(), &taken, AT_SYMLINK_NOFOLLOW) == 0) continue;
    if (renameat(parent, name.c_str(), parent, beside.c_str()) != 0) return fail(errno, "keep", path);
    kept_.push_back(join_path(parent_path(path), beside));
    return {};
  }
  return fail(EEXIST, "keep", path);
}

Result<> Mirror::apply(const Entry& entry, const Share& share, Inbox& inbox, int stream) {
  const std::string local = local_path(share, entry.path);
  const std::string name{file_name(local)};
  // A root stays what and where it is: its parent is not the guest's.
  const bool is_root = side_ == Side::host && share.is_root && share.path == entry.path;
  const Parent parent{std::string{parent_path(local)}, !is_root};
  struct stat model = parent.status();
  const bool exists = fstatat(parent.fd(), name.c_str(), &model, AT_SYMLINK_NOFOLLOW) == 0;
  const std::string temporary = ".blastwall-arriving-" + std::to_string(getpid());
  if (side_ == Side::host && exists && !is_root && has_own_change(entry.path, model)) {
    Result<> kept = keep_beside(parent.fd(), entry.path);
    if (!kept) return skip_content(entry, inbox, stream).and_then([&] { return kept; });
  }
  if (entry.type == Entry::Type::removed) {
    known_.erase(entry.path);
    remove_at(parent.fd(), name.c_str());
    return {};
  }
  if (entry.type == Entry::Type::folder && exists && !S_ISDIR(model.st_mode))
    unlinkat(parent.fd(), name.c_str(), 0);
  const Fd made = begin_entry(entry, parent.fd(), name, is_root ? "" : temporary);
  int error = made ? 0 : errno;
  if (parent.fd() < 0) error = ENOTDIR;
  Result<> read = read_content(entry, inbox, stream, [&](std::string_view piece) {
    if (error == 0 && !write_all(made.get(), piece)) error = errno;
    return Result<>{};
  });
  if (read && error == 0 && !finish(entry, share, made, model)) error = errno;
  if (entry.type == Entry::Type::file && !is_root) {
    if (read && error == 0 && renameat(parent.fd(), temporary.c_str(), parent.fd(), name.c_str()) != 0)
      error = errno;
    if (!read || error != 0) unlinkat(parent.fd(), temporary.c_str(), 0);
  }
  if (!read) return read;
  if (error != 0 || fstat(made.get(), &model) != 0) return fail(error, "write", entry.path);
  known_[entry.path] = Stamp::of(model);
  return {};
}

Result<Strings> Mirror::receive(Inbox& inbox, int stream) {
  Strings left_alone;
  while (true) {
    BW_TRY(const std::optional<Entry> entry, read_entry(inbox, stream));
    if (!entry) return left_alone;
    const Share* share = share_of(entry->path);
    bool is_allowed = share != nullptr && (side_ == Side::guest || share->access == Share::Access::write);
    if (is_allowed && side_ == Side::host && share->path == entry->path)
      is_allowed = entry->type == (share->is_folder ? Entry::Type::folder : Entry::Type::file);
    const Result<> applied =
        is_allowed ? apply(*entry, *share, inbox, stream) : skip_content(*entry, inbox, stream);
    if (!applied && !is_obstacle(applied.error().error_number())) return tl::unexpected(applied.error());
    if (applied && is_allowed) continue;
    left_alone.push_back(entry->path);
    // No file is like this, so the guest loses its own version and gets the host's, if there is one.
    if (side_ == Side::host) {
      known_[entry->path] = {};
    } else {
      known_.erase(entry->path);
    }
  }
}

}  // namespace blastwall::link
