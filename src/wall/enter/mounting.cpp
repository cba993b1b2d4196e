#include "wall/enter/mounting.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include <cerrno>
#include <initializer_list>

#include "base/files.hpp"

namespace blastwall::wall {
namespace {

// <sys/mount.h> has these, but clashes with <linux/mount.h> in some releases of glibc.
constexpr int kDetach = 2;
constexpr unsigned kRecursive = 0x8000;

bool set_attributes(const Fd& tree, mount_attr attributes, unsigned flags) {
  return syscall(SYS_mount_setattr, tree.get(), "", AT_EMPTY_PATH | flags, &attributes, sizeof attributes) ==
         0;
}

unsigned restrictions(const Mount& mount) {
  // A device on a read-only mount can still be written, but its mode and owner can't be changed.
  const bool is_read_only = !mount.is_writable || (mount.is_device && mount.kind == Mount::Kind::host);
  return MOUNT_ATTR_NOSUID | (mount.is_device ? 0 : MOUNT_ATTR_NODEV) |
         (is_read_only ? MOUNT_ATTR_RDONLY : 0);
}

Fd copy_tree(const Fd& source, const Mount& mount) {
  if (!source) return {};
  Fd tree{syscall(SYS_open_tree, source.get(), "", OPEN_TREE_CLONE | O_CLOEXEC | AT_EMPTY_PATH | kRecursive)};
  const mount_attr attributes{.attr_set = restrictions(mount), .propagation = MS_PRIVATE};
  return tree && set_attributes(tree, attributes, kRecursive) ? std::move(tree) : Fd{};
}

Fd new_file_system(const char* type, std::initializer_list<std::pair<const char*, const char*>> options,
                   unsigned attributes) {
  const Fd context{syscall(SYS_fsopen, type, FSOPEN_CLOEXEC)};
  if (!context) return {};
  for (const auto& [key, value] : options) {
    const int command = value == nullptr ? FSCONFIG_SET_FLAG : FSCONFIG_SET_STRING;
    if (syscall(SYS_fsconfig, context.get(), command, key, value, 0) != 0) return {};
  }
  if (syscall(SYS_fsconfig, context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) != 0) return {};
  return Fd{syscall(SYS_fsmount, context.get(), FSMOUNT_CLOEXEC, attributes)};
}

const char* relative(const std::string& path) { return path.c_str() + 1; }

/// A copy has its scaffold's restrictions already.
Fd cache_tree(const Fd& root, const Mount& mount) {
  Fd source = open_without_links(root.get(), relative(mount.source), O_PATH | O_DIRECTORY);
  if (!source && !mount.fallback.empty())
    source = open_without_links(root.get(), relative(mount.fallback), O_PATH | O_DIRECTORY);
  if (!mount.is_writable) return copy_tree(source, mount);
  return Fd{syscall(SYS_open_tree, source.get(), "", OPEN_TREE_CLONE | O_CLOEXEC | AT_EMPTY_PATH)};
}

/// Whether the sandbox can start although this has not been mounted.
bool do_without(const Fd& root, Mount& mount) {
  const bool is_cache_overlay = mount.kind == Mount::Kind::overlay && !mount.fallback.empty();
  if (!is_cache_overlay && mount.kind != Mount::Kind::cache) return false;
  if (is_cache_overlay) mknodat(root.get(), relative(mount.fallback), S_IFREG | S_IRUSR, 0);
  mount.is_writable = mount.is_scaffold = false;
  return true;
}

Fd tree_for(const Fd& root, const Fd& target, Mount& mount) {
  switch (mount.kind) {
    case Mount::Kind::host:
    case Mount::Kind::on_disk:
      return std::move(mount.tree);
    case Mount::Kind::overlay:
      if (mount.upper.empty()) {
        return new_file_system(
            "overlay", {{"lowerdir", relative(mount.source)}, {"userxattr", nullptr}, {"xino", "off"}},
            restrictions(mount));
      }
      // Unless it is volatile, unmounting it syncs the whole disk. A commit syncs what it applies.
      return new_file_system("overlay",
                             {{"lowerdir", relative(mount.source)},
                              {"upperdir", relative(mount.upper)},
                              {"workdir", relative(mount.work)},
                              {"userxattr", nullptr},
                              {"index", "off"},
                              {"xino", "off"},
                              {"volatile", nullptr}},
                             restrictions(mount));
    case Mount::Kind::tmpfs:
    case Mount::Kind::mask:
    case Mount::Kind::cover:
      return copy_tree(open_without_links(root.get(), relative(mount.source), O_PATH), mount);
    case Mount::Kind::cache:
      return cache_tree(root, mount);
    case Mount::Kind::bind:
      return copy_tree(target, mount);
    case Mount::Kind::proc:
      return new_file_system("proc", {}, restrictions(mount) | MOUNT_ATTR_NOEXEC);
    case Mount::Kind::devpts:
      return new_file_system("devpts", {{"ptmxmode", "0666"}, {"mode", "0620"}, {"max", "256"}},
                             restrictions(mount) | MOUNT_ATTR_NOEXEC);
  }
  return {};
}

}  // namespace

bool copy_host_tree(Mount& mount) noexcept {
  // The policy's paths had no links. One that has now was changed to lead somewhere else.
  mount.tree = copy_tree(open_without_links(AT_FDCWD, mount.source.c_str(), O_PATH), mount);
  return static_cast<bool>(mount.tree);
}

bool map_owners(const Mount& mount, const Fd& user_namespace) noexcept {
  const mount_attr attributes{.attr_set = MOUNT_ATTR_IDMAP,
                              .userns_fd = static_cast<__u64>(user_namespace.get())};
  return set_attributes(mount.tree, attributes, kRecursive);
}

Fd make_root(const char* size, const char* inodes) noexcept {
  if (syscall(SYS_mount, nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0) return {};
  Fd root = new_file_system("tmpfs", {{"mode", "0755"}, {"size", size}, {"nr_inodes", inodes}},
                            MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV);
  const bool is_laid =
      root && syscall(SYS_move_mount, root.get(), "", AT_FDCWD, "/", MOVE_MOUNT_F_EMPTY_PATH) == 0;
  return is_laid && fchdir(root.get()) == 0 ? std::move(root) : Fd{};
}

bool create_node(const Fd& root, const Node& node) noexcept {
  const char* path = relative(node.path);
  if (node.kind == Node::Kind::folder) return mkdirat(root.get(), path, node.mode) == 0;
  if (node.kind == Node::Kind::link) return symlinkat(node.content.c_str(), root.get(), path) == 0;
  if (node.content.empty()) return mknodat(root.get(), path, S_IFREG | node.mode, 0) == 0;
  const Fd file{openat(root.get(), path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, node.mode)};
  return file && write_all(file.get(), node.content);
}

bool attach(const Fd& root, Mount& mount) noexcept {
  if (mount.is_fixed) {
    mount_attr attributes{.attr_set = restrictions(mount)};
    return syscall(SYS_mount, mount.source.c_str(), relative(mount.target), nullptr, MS_BIND | MS_REC,
                   nullptr) == 0 &&
           syscall(SYS_mount_setattr, root.get(), relative(mount.target), kRecursive, &attributes,
                   sizeof attributes) == 0;
  }
  const Fd target = open_without_links(root.get(), relative(mount.target), O_PATH | O_NOFOLLOW);
  if (!target) {
    // What has gone since it was planned needs no protection.
    return do_without(root, mount) ||
           (errno == ENOENT &&
            contains(std::array{Mount::Kind::mask, Mount::Kind::bind, Mount::Kind::cover}, mount.kind));
  }
  const Fd tree = tree_for(root, target, mount);
  return (tree && syscall(SYS_move_mount, tree.get(), "", target.get(), "",
                          MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) == 0) ||
         do_without(root, mount);
}

bool detach(const Mount& mount) noexcept {
  // Each unmounting waits for all processors. In the host's tree, it goes when enter_root lets go of that.
  return syscall(SYS_move_mount, AT_FDCWD, relative(mount.target), AT_FDCWD, "/proc", 0) == 0 ||
         syscall(SYS_umount2, relative(mount.target), kDetach) == 0;
}

void refresh_caches(const FileView& view) noexcept {
  std::string_view overlay;
  // An overlay holds on to what it has looked up in the one beneath it, which comes earlier in the list.
  for (const Mount& mount : std::views::reverse(view.mounts)) {
    if (mount.kind != Mount::Kind::cache || mount.upper.empty() || mount.upper == overlay) continue;
    overlay = mount.upper;
    const Fd context{syscall(SYS_fspick, open_without_links(AT_FDCWD, mount.target.c_str(), O_PATH).get(), "",
                             FSPICK_CLOEXEC | FSPICK_EMPTY_PATH)};
    syscall(SYS_fsconfig, context.get(), FSCONFIG_CMD_RECONFIGURE, nullptr, nullptr, 0);
  }
}

bool is_attached(const Mount& mount) noexcept {
  const Fd target = open_without_links(AT_FDCWD, mount.target.c_str(), O_PATH | O_NOFOLLOW);
  struct statx status{};
  struct statfs file_system{};
  if (statx(target.get(), "", AT_EMPTY_PATH, 0, &status) != 0 || fstatfs(target.get(), &file_system) != 0)
    return errno == EACCES || !target;  // It has gone, or lies beneath a mask.
  return (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0 &&
         (mount.kind == Mount::Kind::bind || file_system.f_type == TMPFS_MAGIC);
}

bool lay_cover(const Cover& cover, bool is_writable) noexcept {
  const Fd target = open_without_links(AT_FDCWD, cover.path.c_str(), O_PATH | O_NOFOLLOW);
  struct stat status{};
  if (fstat(target.get(), &status) != 0) return false;
  const unsigned attributes = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC;
  Fd tree = new_file_system("tmpfs", {{"mode", S_ISDIR(status.st_mode) ? "0" : "0700"}, {"size", "17m"}},
                            attributes);
  const auto put_at = [&](const Fd& place) {
    return syscall(SYS_move_mount, tree.get(), "", place.get(), "",
                   MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) == 0;
  };
  if (!S_ISDIR(status.st_mode)) {
    const Fd file{openat(tree.get(), "cover", O_WRONLY | O_CREAT | O_CLOEXEC, cover.text ? 0600 : 0)};
    if (!file || (cover.text && !write_all(file.get(), *cover.text))) return false;
    // Older kernels copy a part only of a mount that is attached.
    if (!put_at(Fd{open(kCoverBench, O_PATH | O_CLOEXEC)})) return false;
    tree = Fd{syscall(SYS_open_tree, tree.get(), "cover", OPEN_TREE_CLONE | O_CLOEXEC)};
    syscall(SYS_umount2, kCoverBench, kDetach);
  }
  return (is_writable || set_attributes(tree, {.attr_set = MOUNT_ATTR_RDONLY}, 0)) && put_at(target);
}

bool enter_root(const Fd& root) noexcept {
  return set_attributes(root, {.attr_set = MOUNT_ATTR_RDONLY}, 0) && syscall(SYS_pivot_root, ".", ".") == 0 &&
         syscall(SYS_umount2, ".", kDetach) == 0 && chdir("/") == 0;
}

}  // namespace blastwall::wall
