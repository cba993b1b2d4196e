#include "workspace/transaction/set_aside.hpp"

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

 private:
  Parent() = default;
  bool is_locked() const { return (status_.st_mode & S_IRWXU) != S_IRWXU; }
  std::string self() const { return "/proc/self/fd/" + std::to_string(fd_.get()); }

  Fd fd_;
  struct stat status_{};
  std::string child_;
};

std::string new_suffix() { return ".set-aside-" + new_uuid().substr(0, 8); }

}  // namespace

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

/// A process that was killed may have used the folder.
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

}  // namespace blastwall
