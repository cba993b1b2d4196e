#include "workspace/set_aside.hpp"

#include <fcntl.h>

#include <cerrno>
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

}  // namespace

Result<std::string> SetAside::place_for(const std::string& path) {
  BW_CHECK(make_folders(folder_));
  return concat(folder_, "/", std::to_string(++count_), "-", file_name(path).substr(0, 200));
}

Result<std::string> SetAside::move(const std::string& path) {
  BW_TRY(const Parent parent, Parent::of(path));
  // Renaming it in place needs no room and no other file system, so it is harmless before anything can fail.
  const std::string suffix = ".set-aside-" + new_uuid().substr(0, 8);
  const std::string renamed = parent.child() + suffix;
  if (rename(parent.child().c_str(), renamed.c_str()) != 0) return fail(errno, "set aside", path);
  auto place = place_for(path);
  if (!place) return path + suffix;
  if (rename(renamed.c_str(), place->c_str()) == 0) return place;
  using std::filesystem::copy_options;
  std::error_code error;
  std::filesystem::copy(renamed, *place, copy_options::recursive | copy_options::copy_symlinks, error);
  return !error && remove_tree(renamed) ? *place : path + suffix;
}

Result<std::string> SetAside::rewrite(const std::string& path, std::string_view content,
                                      std::string_view removed) {
  BW_TRY(const Parent parent, Parent::of(path));
  BW_TRY(std::string place, place_for(path));
  const auto before = link_status(parent.child());
  if (!before) return fail(errno, "read", path);
  BW_CHECK(replace_file(place, removed));
  BW_CHECK(replace_file(parent.child(), content, before->st_mode & ACCESSPERMS));
  if (geteuid() == 0 && lchown(parent.child().c_str(), before->st_uid, before->st_gid) != 0) {
    return fail(errno, "keep the owner of", path);
  }
  return place;
}

Result<> SetAside::put_back(const std::string& path, const SavedFile& file) {
  BW_TRY(const Parent parent, Parent::of(path));
  if (S_ISDIR(file.mode)) {
    if (mkdir(parent.child().c_str(), file.mode & ACCESSPERMS) != 0) return fail(errno, "put back", path);
  } else if (!S_ISLNK(file.mode)) {
    BW_CHECK(replace_file(parent.child(), file.content, file.mode & ACCESSPERMS));
  } else if (symlink(file.content.c_str(), parent.child().c_str()) != 0) {
    return fail(errno, "put back", path);
  }
  return parent.give_child_its_owner() ? Result<>{} : fail(errno, "keep the owner of", path);
}

}  // namespace blastwall
