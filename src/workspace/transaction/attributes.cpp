#include "workspace/transaction/attributes.hpp"

#include <fcntl.h>
#include <sys/xattr.h>

#include <array>
#include <cerrno>

namespace blastwall {
namespace {

bool is_kept(std::string_view name) {
  return name.starts_with("system.posix_acl_") ||
         (name.starts_with("user.") && !name.starts_with("user.overlay."));
}

/// Asks for the size, then for the bytes.
template <class Get>
Result<std::string> fetch(const Get& get, const std::string& path) {
  while (true) {
    ssize_t size = get(nullptr, 0);
    std::string bytes(std::max<ssize_t>(size, 0), '\0');
    if (size > 0) size = get(bytes.data(), bytes.size());
    if (size >= 0) return bytes.substr(0, size);
    if (errno == ENOTSUP || errno == ENODATA) return "";
    if (errno != ERANGE) return fail(errno, "read the attributes of", path);
  }
}

template <class Filter>
Result<Xattrs> read_xattrs(Disk& disk, const Fd& handle, const std::string& path, const Filter& is_wanted) {
  const std::string self = path_of(handle);
  BW_TRY(const std::string names,
         fetch([&](char* to, std::size_t size) { return listxattr(self.c_str(), to, size); }, path));
  Xattrs xattrs;
  for (const std::string_view listed : split(names, '\0')) {
    if (!is_wanted(listed)) continue;
    disk.unlock(handle, S_IRUSR);
    const std::string name{listed};
    const auto get = [&](char* to, std::size_t size) {
      return getxattr(self.c_str(), name.c_str(), to, size);
    };
    BW_TRY(xattrs[name], fetch(get, path));
  }
  return xattrs;
}

Result<> set_xattrs(Disk& disk, const Fd& handle, const std::string& path, const Xattrs& wanted) {
  BW_TRY(const Xattrs present, read_xattrs(disk, handle, path, is_kept));
  if (present == wanted) return {};
  disk.unlock(handle, S_IWUSR);
  const std::string self = path_of(handle);
  for (const auto& [name, value] : present) {
    if (wanted.contains(name) || removexattr(self.c_str(), name.c_str()) == 0) continue;
    return fail(errno, "set the attributes of", path);
  }
  // Backwards, so that an access list, which may take away the right to write, comes last.
  for (auto past = wanted.end(); past != wanted.begin();) {
    const auto& [name, value] = *--past;
    if (setxattr(self.c_str(), name.c_str(), value.data(), value.size(), 0) == 0 || errno == ENOTSUP)
      continue;
    return fail(errno, "set the attributes of", path);
  }
  return {};
}

timespec to_timespec(std::int64_t nanos) {
  const std::int64_t fraction = (nanos % kNanosPerSecond + kNanosPerSecond) % kNanosPerSecond;
  return {(nanos - fraction) / kNanosPerSecond, fraction};
}

}  // namespace

Result<Attributes> read_attributes(Disk& disk, const std::string& path) {
  BW_TRY(const Fd handle, disk.handle(path));
  Attributes attributes;
  BW_TRY(attributes.stamp, disk.stamp(handle, path));
  BW_TRY(attributes.xattrs, read_xattrs(disk, handle, path, is_kept));
  return attributes;
}

Result<> set_attributes(Disk& disk, const std::string& path, const Attributes& wanted) {
  BW_TRY(const Fd handle, disk.handle(path));
  BW_TRY(const Stamp present, disk.stamp(handle, path));
  const Stamp& goal = wanted.stamp;
  if (!present.has_type_of(goal)) return fail(concat(path, " was replaced meanwhile"));
  // Owners come first, because a change of owner clears the set-id bits.
  if (present.owner != goal.owner || present.group != goal.group) {
    const uid_t owner = geteuid() == 0 ? goal.owner : static_cast<uid_t>(-1);
    if (fchownat(handle.get(), "", owner, goal.group, AT_EMPTY_PATH) != 0 && errno != EPERM &&
        errno != EINVAL) {
      return fail(errno, "set the owner of", path);
    }
  }
  if (!present.is_link()) {
    BW_CHECK(set_xattrs(disk, handle, path, wanted.xattrs));
    BW_CHECK(disk.set_mode(handle, goal.permissions(), path));
  }
  if (goal.modified == kLeaveTimes || goal.modified == present.modified) return {};
  const std::array times{to_timespec(goal.accessed), to_timespec(goal.modified)};
  if (utimensat(AT_FDCWD, path_of(handle).c_str(), times.data(), 0) != 0 && errno != EPERM) {
    return fail(errno, "set the times of", path);
  }
  return {};
}

Result<OverlayMarks> read_overlay_marks(Disk& disk, const std::string& path) {
  static constexpr const char* kOpaque = "user.overlay.opaque";
  static constexpr const char* kOrigin = "user.overlay.origin";
  BW_TRY(const Fd handle, disk.handle(path));
  const auto is_mark = [](std::string_view name) { return name == kOpaque || name == kOrigin; };
  BW_TRY(Xattrs marks, read_xattrs(disk, handle, path, is_mark));
  return OverlayMarks{.is_opaque = marks[kOpaque] == "y", .is_copied_up = marks.contains(kOrigin)};
}

bool have_same_xattrs(Disk& disk, const std::string& one, const std::string& other) {
  const auto first = read_attributes(disk, one);
  const auto second = read_attributes(disk, other);
  return first && second && first->xattrs == second->xattrs;
}

}  // namespace blastwall
