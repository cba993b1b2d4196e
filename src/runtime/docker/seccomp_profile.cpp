#include "runtime/docker/seccomp_profile.hpp"

#include <sched.h>
#include <sys/socket.h>

#include <cerrno>

#include "base/json.hpp"
#include "base/text.hpp"

namespace blastwall::docker {
namespace {

/// The build takes these from native/syscall_table.hpp. An engine passes over names that it doesn't know.
constexpr std::string_view kListed =
#include "syscall_names.inc"
    ;

/// Those whose arguments the native filter checks, and openat2, which only the agent may use.
constexpr std::string_view kChecked =
    "open openat openat2 creat mknod mknodat chmod fchmod fchmodat chown fchown lchown fchownat ioctl "
    "fallocate "
    "prlimit64 sched_setaffinity sched_setscheduler sched_setparam sched_setattr setpriority ioprio_set";

/// The calls since Linux 5.1 that a C library or a tool may try first. Docker 20.10 drops `defaultErrnoRet`,
/// so they are named. runc itself answers ENOSYS for those that are newer than all it knows.
constexpr std::string_view kRecent =
    "pidfd_send_signal io_uring_setup io_uring_enter io_uring_register open_tree move_mount fsopen fsconfig "
    "fsmount fspick pidfd_open clone3 close_range pidfd_getfd faccessat2 process_madvise epoll_pwait2 "
    "mount_setattr quotactl_fd memfd_secret process_mrelease futex_waitv set_mempolicy_home_node cachestat "
    "fchmodat2 map_shadow_stack futex_wake futex_wait futex_requeue statmount listmount mseal setxattrat "
    "getxattrat listxattrat removexattrat open_tree_attr file_getattr file_setattr";

constexpr unsigned kNamespaceFlags =
    CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET;

Json allow(const Strings& names) { return {{"names", names}, {"action", "SCMP_ACT_ALLOW"}}; }

Json allow_if_first(const Strings& names, unsigned mask, unsigned value) {
  Json rule = allow(names);
  rule["args"].push_back({{"index", 0}, {"op", "SCMP_CMP_MASKED_EQ"}, {"value", mask}, {"valueTwo", value}});
  return rule;
}

}  // namespace

std::string seccomp_profile() {
  Strings names;
  for (const std::string_view list : {kListed, kChecked}) {
    for (const std::string_view name : split(list, ' ')) names.emplace_back(name);
  }
  Json rules = Json::array({allow(names), allow_if_first({"clone", "unshare"}, kNamespaceFlags, 0)});
  for (const unsigned family : {AF_UNIX, AF_INET, AF_INET6, AF_NETLINK})
    rules.push_back(allow_if_first({"socket", "socketpair"}, ~0U, family));
  Strings absent;
  for (const std::string_view name : split(kRecent, ' ')) {
    if (std::ranges::find(names, name) == names.end()) absent.emplace_back(name);
  }
  rules.push_back({{"names", absent}, {"action", "SCMP_ACT_ERRNO"}, {"errnoRet", ENOSYS}});
  // A call that is newer than the engine must look absent, or a new C library doesn't try the older one.
  return to_line({{"defaultAction", "SCMP_ACT_ERRNO"}, {"defaultErrnoRet", ENOSYS}, {"syscalls", rules}});
}

}  // namespace blastwall::docker
