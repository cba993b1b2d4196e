#include "workspace/guard/set_aside.hpp"

#include <fcntl.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <filesystem>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"

namespace blastwall {
namespace {

/// A file's folder, held open so that another sandbox can't swap it for a link, and writable for the moment,
/// whatever mode the call left it in.
class Parent {
 public:
  static Result<Parent> of(const std::string& path) {
    const std::string folder{parent_path(path)};
    Parent parent;
    parent.fd_ = open_without_links(AT_FDCWD, folder.c_str(), O_PATH | O_DIRECTORY);
    if (!parent.fd_ || fstat(parent.fd_.get(), &parent.status_) != 0) return fail(errno, "open", folder);
    parent.child_ = join_path(parent.self(), file_name(path));
    if (parent.is_locked()) chmod(parent.self().c_str(), parent.status_.st_mode | S_IRWXU);
    return parent;
  }
  Parent(Parent&&) = default;
  Parent& operator=(Parent&&) = delete;
  ~Parent() {
    if (fd_ && is_locked()) chmod(self().c_str(), status_.st_mode & ALLPERMS);
  }

  const std::string& child() const { return child_; }
  const struct stat& status() const { return status_; }
  bool give_child_its_owner() const {
    return geteuid() != 0 || lchown(child_.c_str(), status_.st_uid, status_.st_gid) == 0;
  }

 private:
  Parent() = default;
  bool is_locked() const { return (status_.st_mode & S_IRWXU) != S_IRWXU; }
  std::string self() const { return "/proc/self/fd/" + std::to_string(fd_.get()); }

  Fd fd_;
  struct stat status_{};
  std::string child_;
};

std::string new_suffix() { return ".set-aside-" + new_uuid().substr(0, 8); }

/// Shorter content fits where the old is, even on a full disk. The file is whole after each step.
Result<> shorten_in_place(const std::string& path, std::string content, const Parent& parent) {
  const Fd file{open(parent.child().c_str(), O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)};
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) return fail(errno, "write", path);
  const off_t size = std::ssize(content);
  // A second name may be that of a file which is not the sandbox's to change.
  if (!S_ISREG(status.st_mode) || status.st_nlink != 1 || status.st_size < size)
    return fail(ENOSPC, "write", path);
  content.resize(status.st_size, '\n');
  if (!write_all(file.get(), content) || ftruncate(file.get(), size) != 0) return fail(errno, "write", path);
  return {};
}

}  // namespace

bool is_lack_of_room(const Failure& failure) {
  return failure.error_number() == ENOSPC || failure.error_number() == EDQUOT;
}

SetAside::~SetAside() {
  if (!has_noted_) return;
  unlink(note().c_str());
  rmdir(folder_.c_str());
}

void SetAside::resume() {
  std::string path(PATH_MAX, '\0');
  path.resize(std::max<ssize_t>(readlink(note().c_str(), path.data(), path.size()), 0));
  if (path.empty()) return;
  has_noted_ = true;
  if (const auto parent = Parent::of(path); parent && link_status(parent->child()))
    static_cast<void>(store(parent->child(), path));
}

std::string SetAside::temporary_suffix(const std::string& path) {
  std::string suffix = new_suffix();
  unlink(note().c_str());
  has_noted_ = true;
  if (make_folders(folder_)) [[maybe_unused]]
    const int noted = symlink((path + suffix).c_str(), note().c_str());
  return suffix;
}

/// An earlier sweep, or one that was killed, may have used the folder.
Result<std::string> SetAside::place_for(const std::string& path) {
  BW_CHECK(make_folders(folder_));
  while (true) {
    std::string place = concat(folder_, "/", std::to_string(++count_), "-", file_name(path).substr(0, 200));
    if (!link_status(place)) return place;
  }
}

Result<std::string> SetAside::store(const std::string& source, const std::string& path) {
  BW_TRY(std::string place, place_for(path));
  if (rename(source.c_str(), place.c_str()) == 0) return place;
  using std::filesystem::copy_options;
  std::error_code error;
  std::filesystem::copy(source, place, copy_options::recursive | copy_options::copy_symlinks, error);
  if (error) {
    static_cast<void>(remove_tree(place));
    return fail(error.value(), "copy", path);
  }
  BW_CHECK(remove_tree(source));
  return place;
}

Result<std::string> SetAside::move(const std::string& path) {
  BW_TRY(const Parent parent, Parent::of(path));
  // Renaming it in place needs no room and no other file system, so it is harmless before anything can fail.
  const std::string suffix = temporary_suffix(path);
  const std::string renamed = parent.child() + suffix;
  if (rename(parent.child().c_str(), renamed.c_str()) != 0) return fail(errno, "set aside", path);
  return store(renamed, path).value_or(path + suffix);
}

Result<> SetAside::replace(const std::string& path, const SavedFile& file, const struct stat& owner) {
  BW_TRY(const Parent parent, Parent::of(path));
  const std::string draft = parent.child() + temporary_suffix(path);
  const Fd made{open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR)};
  if (made && write_all(made.get(), file.content) && fchmod(made.get(), file.mode & ACCESSPERMS) == 0 &&
      (geteuid() != 0 || fchown(made.get(), owner.st_uid, owner.st_gid) == 0) && fsync(made.get()) == 0 &&
      rename(draft.c_str(), parent.child().c_str()) == 0)
    return {};
  const int cause = errno;
  if (made) unlink(draft.c_str());
  return fail(cause, "write", path);
}

Result<std::string> SetAside::rewrite(const std::string& path, std::string_view content,
                                      std::string_view removed) {
  BW_TRY(const Parent parent, Parent::of(path));
  const auto before = link_status(parent.child());
  if (!before) return fail(errno, "read", path);
  Result<std::string> place = place_for(path);
  Result<> kept = place.and_then([&](const std::string& name) { return replace_file(name, removed); });
  if (!kept) {
    place = path + new_suffix();
    kept = replace(*place, {S_IRUSR | S_IWUSR, std::string{removed}}, *before);
  }
  if (!kept && !is_lack_of_room(kept.error())) return tl::unexpected(kept.error());
  Result<> written = replace(path, {before->st_mode, std::string{content}}, *before);
  if (!written && is_lack_of_room(written.error()))
    written = shorten_in_place(path, std::string{content}, parent);
  return written.map([&] { return kept ? *place : ""; });
}

Result<> SetAside::put_back(const std::string& path, const SavedFile& file) {
  BW_TRY(const Parent parent, Parent::of(path));
  if (S_ISDIR(file.mode)) {
    if (mkdir(parent.child().c_str(), file.mode & ACCESSPERMS) != 0) return fail(errno, "put back", path);
  } else if (!S_ISLNK(file.mode)) {
    return replace(path, file, parent.status());
  } else if (symlink(file.content.c_str(), parent.child().c_str()) != 0) {
    return fail(errno, "put back", path);
  }
  return parent.give_child_its_owner() ? Result<>{} : fail(errno, "keep the owner of", path);
}

}  // namespace blastwall
