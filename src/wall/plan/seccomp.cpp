#include "wall/plan/seccomp.hpp"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/fs.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <initializer_list>
#include <thread>

#include "base/proc_reading.hpp"
#include "wall/enter/landlock.hpp"
#include "wall/plan/filter_checks.hpp"
#include "wall/plan/syscall_table.hpp"

namespace blastwall::wall {
namespace {

#ifdef __x86_64__
constexpr std::uint32_t kArchitecture = AUDIT_ARCH_X86_64;
#elif defined(__aarch64__)
constexpr std::uint32_t kArchitecture = AUDIT_ARCH_AARCH64;
#else
#error "blastwall supports x86-64 and arm64"
#endif

/// From here on a denied call is reported as absent, so that libraries fall back to an older one.
/// That is how clone3 and openat2, whose arguments a filter can't read, become clone and openat.
constexpr int kFirstRecentCall = 424;
constexpr std::uint32_t kNamespaceFlags =
    CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET;
constexpr std::uint32_t kNewTimeNamespace = 0x80;
constexpr std::uint32_t kInit = 1;

/// Landlock doesn't control modes, owners, times or attributes. Read-only mounts do.
std::uint32_t metadata_verdict(const FilterOptions& options) {
  return options.has_namespaces && !options.traps_changes ? kAllow : kAskBroker;
}

void check_times_and_attributes(const FilterOptions& options, SyscallFilter& filter) {
  if (metadata_verdict(options) == kAllow) return;
  if (options.has_namespaces) {
    // History takes nothing back for a time alone, and archivers set one through each file's descriptor.
    SyscallFilter by_descriptor;
    Checks{}.high_half(1).is({0}, kAllow).append_to(by_descriptor, kAskBroker);
    Checks{}.argument(1).branch(0, by_descriptor).apply_to({SYS_utimensat}, filter, kAskBroker);
  }
  Checks{}.apply_to({SYS_utimensat, SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, SYS_removexattr,
                     SYS_lremovexattr, SYS_fremovexattr},
                    filter, kAskBroker);
#ifdef __x86_64__
  Checks{}.apply_to({SYS_utime, SYS_utimes, SYS_futimesat}, filter, refuse(ENOSYS));
#endif
}

void trap_changes(SyscallFilter& filter) {
  Checks{}.apply_to({SYS_mkdirat, SYS_unlinkat, SYS_renameat, SYS_renameat2, SYS_linkat, SYS_symlinkat,
                     SYS_truncate, SYS_bind},
                    filter, kAskBroker);
#ifdef __x86_64__
  Checks{}.apply_to({SYS_mkdir, SYS_rmdir, SYS_unlink, SYS_rename, SYS_link, SYS_symlink}, filter,
                    kAskBroker);
#endif
  // The broker can't read the arguments of a process that is not dumpable.
  Checks{}.argument(0).is({PR_SET_DUMPABLE}, refuse(0)).apply_to({SYS_prctl}, filter);
}

/// A set-id file in the workspace would hand the user's rights to whoever runs it on the host.
void check_modes(const FilterOptions& options, SyscallFilter& filter) {
  constexpr std::uint32_t kCreates = O_CREAT | (O_TMPFILE & ~O_DIRECTORY);
  const std::uint32_t bits = options.is_root ? S_ISUID | S_ISGID : S_ISUID;
  const auto mode_at = [&](std::size_t index) { return Checks{}.argument(index).has_any(bits, kDeny); };
  const auto flags_at = [&](std::size_t index) {
    Checks checks;
    if (options.traps_changes) {
      SyscallFilter opens_only;
      Checks{}
          .argument(index)
          .has_none(O_ACCMODE | O_TRUNC, options.traps_reads ? kAskBroker : kAllow)
          .append_to(opens_only, kAskBroker);
      checks.argument(index).masked(kCreates).branch(0, opens_only);
      return checks.argument(index + 1).has_any(bits, kDeny);
    }
    checks.argument(index).has_none(kCreates | (options.has_namespaces ? 0 : O_RDWR), kAllow);
    // Without O_CREAT or O_TMPFILE, the mode is whatever the register held.
    if (!options.has_namespaces)
      checks.masked(kCreates | O_NOFOLLOW).is({0}, kAllow).is({O_NOFOLLOW}, kAskBroker);
    checks.argument(index + 1).has_any(bits, kDeny);
    // These are the ways in which shm_open and sem_open open what is in /dev/shm.
    if (!options.has_namespaces)
      checks.argument(index).has_none(O_RDWR, kAllow).has_any(O_EXCL | O_NOFOLLOW, kAskBroker);
    return checks;
  };
  const std::uint32_t verdict = options.traps_changes ? kAskBroker : kAllow;
  flags_at(2).apply_to({SYS_openat}, filter, verdict);
  // On a folder the set-gid bit is harmless and common, and only the broker can tell a folder.
  const auto change_at = [&](std::size_t index) {
    return Checks{}.argument(index).has_any(S_ISUID, kDeny).has_any(bits, kAskBroker);
  };
  mode_at(2).apply_to({SYS_mknodat}, filter, verdict);
  change_at(2).apply_to({SYS_fchmodat, kFchmodat2}, filter, metadata_verdict(options));
  change_at(1).apply_to({SYS_fchmod}, filter, metadata_verdict(options));
#ifdef __x86_64__
  flags_at(1).apply_to({SYS_open}, filter, verdict);
  mode_at(1).apply_to({SYS_creat, SYS_mknod}, filter, verdict);
  change_at(1).apply_to({SYS_chmod}, filter, metadata_verdict(options));
#endif
}

/// As root, tar and cp -p insist on giving files away. That can't be done here, so chown succeeds and does
/// nothing.
void check_owners(const FilterOptions& options, SyscallFilter& filter) {
  const auto ids_at = [&](std::size_t index) {
    Checks checks;
    if (!options.is_root) return checks;
    return checks.argument(index)
        .is_neither(0, ~0U, refuse(0))
        .argument(index + 1)
        .is_neither(0, ~0U, refuse(0));
  };
  ids_at(2).apply_to({SYS_fchownat}, filter, metadata_verdict(options));
  // They also give each file that they have made to root, who has it already.
  Checks by_descriptor = ids_at(1);
  if (options.is_root) by_descriptor.argument(1).is({0}, refuse(0));
  by_descriptor.apply_to({SYS_fchown}, filter, metadata_verdict(options));
#ifdef __x86_64__
  ids_at(1).apply_to({SYS_chown, SYS_lchown}, filter, metadata_verdict(options));
#endif
}

/// Init enforces the caps under the same user id, so nothing may starve or limit it.
void protect_init(SyscallFilter& filter) {
  Checks{}
      .argument(0)
      .is({kInit}, kDeny)
      .apply_to({SYS_prlimit64, SYS_sched_setaffinity, SYS_sched_setscheduler, SYS_sched_setparam,
                 SYS_sched_setattr},
                filter);
  Checks{}
      .argument(0)
      .is({PRIO_USER}, kDeny)
      .argument(1)
      .is({kInit}, kDeny)
      .apply_to({SYS_setpriority}, filter);
  Checks{}
      .argument(0)
      .is({kIoPriorityOfUser}, kDeny)
      .argument(1)
      .is({kInit}, kDeny)
      .apply_to({SYS_ioprio_set}, filter);
}

void check_arguments(const FilterOptions& options, SyscallFilter& filter) {
  if (options.traps_changes) trap_changes(filter);
  check_times_and_attributes(options, filter);
  if (!options.has_namespaces) check_shared_host(options, filter);
  if (options.traps_connections) Checks{}.apply_to({SYS_connect}, filter, kAskBroker);
  if (options.has_overlay) Checks{}.apply_to({SYS_renameat, SYS_renameat2, SYS_linkat}, filter, kAskBroker);
#ifdef __x86_64__
  if (options.has_overlay) Checks{}.apply_to({SYS_rename, SYS_link}, filter, kAskBroker);
#endif
  check_modes(options, filter);
  // Btrfs can make and destroy subvolumes through a folder that is open only for reading.
  Checks{}
      .argument(1)
      .is({TIOCSTI, TIOCLINUX, TIOCSETD}, kDeny)
      .is({FICLONE, FICLONERANGE}, kAllow)
      .masked(kIoctlType)
      .is({FICLONE & kIoctlType}, refuse(ENOTTY))
      .apply_to({SYS_ioctl}, filter);
  Checks{}.argument(0).has_any(kNamespaceFlags, kDeny).apply_to({SYS_clone}, filter);
  Checks{}.argument(0).has_any(kNamespaceFlags | kNewTimeNamespace, kDeny).apply_to({SYS_unshare}, filter);
  // Other families, such as vsock, aren't confined by a network namespace.
  Checks{}
      .argument(0)
      .is({AF_UNIX, AF_INET, AF_INET6}, kAllow)
      .is_neither(AF_NETLINK, AF_NETLINK, refuse(EAFNOSUPPORT))
      .argument(2)
      .is_neither(NETLINK_ROUTE, NETLINK_SOCK_DIAG, refuse(EPROTONOSUPPORT))
      .apply_to({SYS_socket, SYS_socketpair}, filter);
  const auto high = static_cast<std::uint32_t>(options.largest_allocation >> 32U);
  Checks{}
      .high_half(3)
      .above(high, refuse(EDQUOT))
      .below(high, kAllow)
      .argument(3)
      .above(static_cast<std::uint32_t>(options.largest_allocation), refuse(EDQUOT))
      .apply_to({SYS_fallocate}, filter);
  check_owners(options, filter);
  protect_init(filter);
}

/// Tests runs of consecutive numbers, two instructions a run, which keeps the filter short and quick to load.
void allow_calls(std::vector<int> calls, SyscallFilter& filter) {
  std::ranges::sort(calls);
  std::vector<std::pair<int, int>> runs;
  for (const int call : calls) {
    if (runs.empty() || runs.back().second + 1 != call) runs.emplace_back(call, call);
    runs.back().second = call;
  }
  std::size_t to_end = 2 * runs.size();
  for (const auto& [first, last] : runs) {
    to_end -= 2;
    filter.push_back(jump(BPF_JGT, last, 1, 0));
    filter.push_back(jump(BPF_JGE, first, to_end + 2, first >= kFirstRecentCall ? to_end : to_end + 1));
  }
  filter.insert(filter.end(), {give(refuse(ENOSYS)), give(kDeny), give(kAllow)});
}

long load_with(const SyscallFilter& filter, unsigned long flags) {
  const sock_fprog program{static_cast<unsigned short>(filter.size()),
                           const_cast<sock_filter*>(filter.data())};
  return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

}  // namespace

SyscallFilter build_filter(const FilterOptions& options) {
  SyscallFilter filter{load(offsetof(seccomp_data, arch)), jump(BPF_JEQ, kArchitecture, 1, 0),
                       give(SECCOMP_RET_KILL_PROCESS), load(offsetof(seccomp_data, nr))};
  check_arguments(options, filter);
  std::vector<int> calls{kAllowedCalls.begin(), kAllowedCalls.end()};
  if (options.allows_debugging) calls.insert(calls.end(), kDebuggingCalls.begin(), kDebuggingCalls.end());
  allow_calls(std::move(calls), filter);
  return filter;
}

bool load_filter(const SyscallFilter& filter) noexcept { return load_with(filter, 0) == 0; }

Fd load_filter_with_listener(const SyscallFilter& filter) noexcept {
  return Fd{load_with(filter, SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)};
}

bool can_trap_changes(bool has_namespaces) {
  return (!has_namespaces || has_landlock()) && can_have_broker(has_namespaces);
}

bool can_have_broker(bool has_namespaces) {
  std::array<char, 8> buffer;
  const std::uint64_t scope = number_after(read_at(Fd{}, "/proc/sys/kernel/yama/ptrace_scope", buffer), "");
  if (scope > (has_namespaces ? 2U : 1U)) return false;
  if (prctl(PR_GET_SECCOMP) == 0) return true;
  // An outer filter may hold the one listener that a process can have. A filter ends with its thread.
  bool is_possible = false;
  std::jthread{[&] {
    const iovec here{buffer.data(), 1};
    is_possible = prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && load_filter_with_listener({give(kAllow)}) &&
                  process_vm_readv(gettid(), &here, 1, &here, 1, 0) == 1;
  }}.join();
  return is_possible;
}

}  // namespace blastwall::wall
