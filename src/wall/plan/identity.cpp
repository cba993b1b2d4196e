#include "wall/plan/identity.hpp"

#include <fcntl.h>
#include <sched.h>

#include <cerrno>

#include "base/child.hpp"
#include "base/files.hpp"
#include "wall/enter/mounting.hpp"

namespace blastwall::wall {
namespace {

/// In a range that neither login accounts, subordinate ids nor systemd's containers use.
constexpr uid_t kSpareId = 2'000'000'000;

std::string map_line(uid_t inside, uid_t outside, uid_t count) {
  if (count == 0) return {};
  return concat(std::to_string(inside), " ", std::to_string(outside), " ", std::to_string(count), "\n");
}

/// Makes `owner` the spare id. The rest stay mapped, because a file with an unmapped group can't be written.
std::string spare_map(uid_t owner) {
  std::string map = map_line(owner, kSpareId, 1);
  if (owner >= kSpareId) return map;
  if (owner != 0) map += map_line(0, owner, 1) + map_line(1, 1, owner - 1);
  return map + map_line(owner + 1, owner + 1, kSpareId - owner - 1);
}

std::string proc_file(pid_t process, std::string_view name) {
  return concat("/proc/", std::to_string(process), "/", name);
}

Result<> write_proc_file(pid_t process, std::string_view name, std::string_view content) {
  const Fd file{open(proc_file(process, name).c_str(), O_WRONLY | O_CLOEXEC)};
  if (!file || !write_all(file.get(), content)) return fail(errno, "write the sandbox's", name);
  return {};
}

Result<Fd> map_to_spare(pid_t process, uid_t uid, gid_t gid) {
  BW_CHECK(write_proc_file(process, "uid_map", spare_map(uid)));
  BW_CHECK(write_proc_file(process, "gid_map", spare_map(gid)));
  return open_file(proc_file(process, "ns/user"), O_RDONLY);
}

/// Making a user namespace takes a process. The descriptor then keeps the namespace alive.
Result<Fd> new_mapping(uid_t uid, gid_t gid) {
  const pid_t parent = getpid();
  BW_TRY(const Child holder, Child::clone(CLONE_NEWUSER, [parent] {
           if (die_with_parent() && getppid() == parent) pause();
         }));
  return map_to_spare(holder.pid(), uid, gid);
}

}  // namespace

std::vector<Identity> identities_for(const Policy& policy) {
  const Identity caller{geteuid(), getegid()};
  if (caller.host_uid != 0) return {caller};
  std::vector<Identity> identities{{kSpareId, kSpareId, true}};
  for (const std::string& path : policy.devices) {
    const auto node = link_status(path);
    if (node && node->st_gid != 0 && node->st_gid != caller.host_gid)
      identities[0].groups.push_back(node->st_gid);
  }
  if (const auto workspace = link_status(policy.workspace); workspace && workspace->st_uid != 0) {
    identities.push_back({workspace->st_uid, workspace->st_gid});
  }
  identities.push_back(caller);
  return identities;
}

Result<> prepare_identity(const Identity& identity, FileView& view) {
  if (!identity.is_spare) return {};
  for (Mount& mount : view.mounts) {
    if (mount.is_users && !copy_host_tree(mount)) return fail(errno, "copy the mount of", mount.source);
  }
  return {};
}

Result<> assign_identity(const Identity& identity, pid_t init, const FileView& view) {
  if (!identity.is_spare) {
    if (identity.host_uid == geteuid()) BW_CHECK(write_proc_file(init, "setgroups", "deny"));
    BW_CHECK(write_proc_file(init, "uid_map", map_line(geteuid(), identity.host_uid, 1)));
    return write_proc_file(init, "gid_map", map_line(getegid(), identity.host_gid, 1));
  }
  BW_TRY(const Fd own_mapping, map_to_spare(init, geteuid(), getegid()));
  for (const Mount& mount : view.mounts) {
    struct stat top{};
    if (!mount.is_users || fstat(mount.tree.get(), &top) != 0) continue;
    // Root may work in anyone's folder. The sandbox then stands for that folder's owner.
    Fd other_mapping;
    if (top.st_uid != geteuid() || top.st_gid != getegid()) {
      BW_TRY(other_mapping, new_mapping(top.st_uid, top.st_gid));
    }
    const bool needs_owner = mount.is_writable || mount.is_scaffold || (top.st_mode & S_IROTH) == 0;
    if (!map_owners(mount, other_mapping ? other_mapping : own_mapping) && needs_owner) {
      return fail(errno, "map the owner of", mount.source);
    }
  }
  return {};
}

}  // namespace blastwall::wall
