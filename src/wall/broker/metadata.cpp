// Modes, owners, times and attributes, which Landlock doesn't control.
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include <algorithm>

#include "wall/broker/broker.hpp"
#include "wall/plan/syscall_table.hpp"

namespace blastwall::wall {
namespace {

enum class Change { mode, owner, times, set_attribute, remove_attribute };
/// How a call's first arguments name its file.
enum class Naming { path, link, descriptor, folder_and_path };

struct Form {
  long number;
  Change change;
  Naming naming;
  std::size_t flags_at = 0;  ///< 0 if it has none.
};

constexpr auto kForms = std::to_array<Form>({
    {SYS_fchmod, Change::mode, Naming::descriptor},
    {SYS_fchmodat, Change::mode, Naming::folder_and_path},
    {kFchmodat2, Change::mode, Naming::folder_and_path, 3},
    {SYS_fchown, Change::owner, Naming::descriptor},
    {SYS_fchownat, Change::owner, Naming::folder_and_path, 4},
    {SYS_utimensat, Change::times, Naming::folder_and_path, 3},
    {SYS_setxattr, Change::set_attribute, Naming::path},
    {SYS_lsetxattr, Change::set_attribute, Naming::link},
    {SYS_fsetxattr, Change::set_attribute, Naming::descriptor},
    {SYS_removexattr, Change::remove_attribute, Naming::path},
    {SYS_lremovexattr, Change::remove_attribute, Naming::link},
    {SYS_fremovexattr, Change::remove_attribute, Naming::descriptor},
#ifdef __x86_64__
    {SYS_chmod, Change::mode, Naming::path},
    {SYS_chown, Change::owner, Naming::path},
    {SYS_lchown, Change::owner, Naming::link},
#endif
});

Fd file_of(const TrappedCall& call, const Form& form) {
  const bool is_futimens = form.change == Change::times && call.raw(1) == 0;
  if (form.naming == Naming::descriptor || is_futimens)
    return call.find(std::max(call.integer(0), -1), "", 0);
  const bool has_folder = form.naming == Naming::folder_and_path;
  const int flags = form.flags_at == 0 ? 0 : call.integer(form.flags_at);
  PathText path;
  if (!call.read_text(has_folder ? 1 : 0, path)) return {};
  errno = ENOENT;
  if (path.view().empty() && (flags & AT_EMPTY_PATH) == 0) return {};
  const bool follows = form.naming != Naming::link && (flags & AT_SYMLINK_NOFOLLOW) == 0;
  return call.find(has_folder ? call.integer(0) : AT_FDCWD, path.view(), follows ? 0 : O_NOFOLLOW);
}

Answer change_mode(const Fd& file, mode_t mode, bool is_root) {
  struct stat status{};
  if (fstat(file.get(), &status) != 0) return Answer::failure(errno);
  if (S_ISLNK(status.st_mode)) return Answer::failure(EOPNOTSUPP);
  if (is_root && (mode & S_ISGID) != 0 && !S_ISDIR(status.st_mode)) return Answer::failure(EPERM);
  return Answer::of(chmod(path_through_proc(file).c_str(), mode));
}

Answer change_attribute(const TrappedCall& call, const Fd& file, bool removes) {
  PathText name;
  if (!call.read_text(1, name)) return Answer::failure(errno);
  if (removes) return Answer::of(removexattr(path_through_proc(file).c_str(), name.c_str()));
  std::array<char, XATTR_SIZE_MAX> value;
  const std::size_t size = call.raw(3);
  if (size > value.size()) return Answer::failure(E2BIG);
  if (!call.read(2, value.data(), size)) return Answer::failure(errno);
  return Answer::of(
      setxattr(path_through_proc(file).c_str(), name.c_str(), value.data(), size, call.integer(4)));
}

}  // namespace

std::optional<Answer> Broker::change_metadata(const TrappedCall& call) const noexcept {
  const auto* form = std::ranges::find(kForms, call.number(), &Form::number);
  if (form == kForms.end()) return std::nullopt;
  const Fd file = file_of(call, *form);
  if (!file || !call.is_waiting()) return Answer::failure(errno);
  if (!is_changeable(file)) return Answer::failure(EPERM);
  const std::size_t value_at = form->naming == Naming::folder_and_path ? 2 : 1;
  if (form->change == Change::mode) return change_mode(file, call.integer(value_at), plan_.filtering.is_root);
  if (form->change == Change::owner)
    return Answer::of(
        fchownat(file.get(), "", call.integer(value_at), call.integer(value_at + 1), AT_EMPTY_PATH));
  if (form->change != Change::times)
    return change_attribute(call, file, form->change == Change::remove_attribute);
  std::array<timespec, 2> times{{{0, UTIME_NOW}, {0, UTIME_NOW}}};
  if (call.raw(value_at) != 0 && !call.read(value_at, times.data(), sizeof times))
    return Answer::failure(errno);
  return Answer::of(utimensat(AT_FDCWD, path_through_proc(file).c_str(), times.data(), 0));
}

}  // namespace blastwall::wall
