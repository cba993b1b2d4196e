#include "wall/broker/metadata.hpp"

#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include <algorithm>

#include "wall/plan/syscall_table.hpp"

namespace blastwall::wall {
namespace {

enum class Change { mode, owner, times, set_attribute, remove_attribute };
/// How a call's first arguments name its file.
enum class Naming { path, link, descriptor, folder_and_path };

}  // namespace

struct MetadataChange::Form {
  long number;
  Change change;
  Naming naming;
  std::size_t flags_at = 0;  ///< 0 if it has none.
};

namespace {

constexpr auto kForms = std::to_array<MetadataChange::Form>({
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

Answer change_owner(const Plan& plan, const Fd& file, uid_t owner, gid_t group) {
  // The file broker is outside the user namespace, where the sandbox's ids may be others.
  const bool is_outside = plan.filtering.traps_changes;
  return Answer::of(fchownat(file.get(), "", is_outside && owner == plan.uid ? plan.identity.host_uid : owner,
                             is_outside && group == plan.gid ? plan.identity.host_gid : group,
                             AT_EMPTY_PATH));
}

Answer change_mode(const Fd& file, mode_t mode, bool is_root) {
  struct stat status{};
  if (fstat(file.get(), &status) != 0) return Answer::failure(errno);
  if (S_ISLNK(status.st_mode)) return Answer::failure(EOPNOTSUPP);
  if (is_root && (mode & S_ISGID) != 0 && !S_ISDIR(status.st_mode)) return Answer::failure(EPERM);
  // The quick way doesn't take a descriptor that was opened with O_PATH.
  const int result = fchmod(file.get(), mode);
  return Answer::of(result != 0 && errno == EBADF ? chmod(path_through_proc(file).c_str(), mode) : result);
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

bool is_changeable(const Plan& plan, const Fd& file) noexcept {
  if (plan.has_namespaces) return true;  // Read-only mounts refuse the change.
  std::array<char, PATH_MAX> buffer;
  const ssize_t size = readlink(path_through_proc(file).c_str(), buffer.data(), buffer.size());
  struct stat status{};
  if (size <= 0 || size == PATH_MAX || fstat(file.get(), &status) != 0) return false;
  const std::string_view path{buffer.data(), static_cast<std::size_t>(size)};
  if (!path.starts_with('/') || status.st_nlink == 0) return true;  // A pipe, or a file with no name.
  const Mount* mount = plan.view.mount_at(path);
  return mount != nullptr && mount->is_writable && !mount->is_device;
}

std::optional<MetadataChange> MetadataChange::of(const TrappedCall& call) noexcept {
  const auto* form = std::ranges::find(kForms, call.number(), &Form::number);
  if (form == kForms.end()) return std::nullopt;
  return MetadataChange{call, *form};
}

bool MetadataChange::read(Subject& subject) const noexcept {
  const int flags = form_.flags_at == 0 ? 0 : call_.integer(form_.flags_at);
  errno = EINVAL;
  if ((flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)) != 0) return false;
  const bool is_futimens = form_.change == Change::times && call_.raw(1) == 0;
  if (form_.naming == Naming::descriptor || is_futimens) {
    subject.folder = std::max(call_.integer(0), -1);
    return true;
  }
  const bool has_folder = form_.naming == Naming::folder_and_path;
  if (!call_.read_text(has_folder ? 1 : 0, subject.path)) return false;
  if (has_folder) subject.folder = call_.integer(0);
  subject.follows = form_.naming != Naming::link && (flags & AT_SYMLINK_NOFOLLOW) == 0;
  errno = ENOENT;
  return !subject.path.view().empty() || (flags & AT_EMPTY_PATH) != 0;
}

bool MetadataChange::is_of_attributes() const noexcept {
  return form_.change == Change::set_attribute || form_.change == Change::remove_attribute;
}

std::optional<mode_t> MetadataChange::mode() const noexcept {
  if (form_.change != Change::mode) return std::nullopt;
  return call_.integer(form_.naming == Naming::folder_and_path ? 2 : 1);
}

Answer MetadataChange::make(const Plan& plan, const Fd& file) const noexcept {
  if (!is_changeable(plan, file)) return Answer::failure(EPERM);
  if (is_of_attributes()) return change_attribute(call_, file, form_.change == Change::remove_attribute);
  const std::size_t value_at = form_.naming == Naming::folder_and_path ? 2 : 1;
  if (form_.change == Change::mode) return change_mode(file, call_.integer(value_at), plan.filtering.is_root);
  if (form_.change == Change::owner)
    return change_owner(plan, file, call_.integer(value_at), call_.integer(value_at + 1));
  std::array<timespec, 2> times{{{0, UTIME_NOW}, {0, UTIME_NOW}}};
  if (call_.raw(value_at) != 0 && !call_.read(value_at, times.data(), sizeof times))
    return Answer::failure(errno);
  return Answer::of(utimensat(file.get(), "", times.data(), AT_EMPTY_PATH));
}

}  // namespace blastwall::wall
