#include "runtime/native/seccomp.hpp"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/ioprio.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <initializer_list>

#include "runtime/native/syscall_table.hpp"

namespace blastwall::native {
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
constexpr std::uint32_t kAllow = SECCOMP_RET_ALLOW;

constexpr std::uint32_t refuse(int error) { return SECCOMP_RET_ERRNO | static_cast<std::uint32_t>(error); }
constexpr std::uint32_t kDeny = refuse(EPERM);

sock_filter load(std::size_t offset) { return {BPF_LD | BPF_W | BPF_ABS, 0, 0, static_cast<__u32>(offset)}; }
sock_filter give(std::uint32_t verdict) { return {BPF_RET | BPF_K, 0, 0, verdict}; }
sock_filter jump(int test, std::uint32_t value, std::size_t if_true, std::size_t if_false) {
  return {static_cast<__u16>(BPF_JMP | test | BPF_K), static_cast<__u8>(if_true), static_cast<__u8>(if_false),
          value};
}

/// Tests of a call's arguments, in order. The first that holds gives the verdict.
class Checks {
 public:
  /// Chooses the low half of an argument, which is all that the kernel reads of an int.
  Checks& argument(std::size_t index) { return add({load(offsetof(seccomp_data, args) + 8 * index)}); }
  Checks& high_half(std::size_t index) { return add({load(offsetof(seccomp_data, args) + 8 * index + 4)}); }
  Checks& is(std::initializer_list<std::uint32_t> values, std::uint32_t verdict) {
    std::size_t left = values.size();
    for (const std::uint32_t value : values) {
      --left;
      add({jump(BPF_JEQ, value, left, left == 0 ? 1 : 0)});
    }
    return add({give(verdict)});
  }
  Checks& is_neither(std::uint32_t first, std::uint32_t second, std::uint32_t verdict) {
    return add({jump(BPF_JEQ, first, 2, 0), jump(BPF_JEQ, second, 1, 0), give(verdict)});
  }
  Checks& has_any(std::uint32_t bits, std::uint32_t verdict) {
    return add({jump(BPF_JSET, bits, 0, 1), give(verdict)});
  }
  Checks& has_none(std::uint32_t bits, std::uint32_t verdict) {
    return add({jump(BPF_JSET, bits, 1, 0), give(verdict)});
  }
  Checks& above(std::uint32_t value, std::uint32_t verdict) {
    return add({jump(BPF_JGT, value, 0, 1), give(verdict)});
  }
  Checks& below(std::uint32_t value, std::uint32_t verdict) {
    return add({jump(BPF_JGE, value, 1, 0), give(verdict)});
  }

  /// Applies the checks to `calls`. If none holds, the call is allowed.
  void apply_to(std::initializer_list<int> calls, SyscallFilter& filter) const {
    std::size_t left = calls.size();
    for (const int call : calls) {
      --left;
      filter.push_back(jump(BPF_JEQ, call, left, left == 0 ? code_.size() + 1 : 0));
    }
    filter.insert(filter.end(), code_.begin(), code_.end());
    filter.push_back(give(kAllow));
  }

 private:
  Checks& add(std::initializer_list<sock_filter> instructions) {
    code_.insert(code_.end(), instructions);
    return *this;
  }

  SyscallFilter code_;
};

/// A set-id file in the workspace would hand the user's rights to whoever runs it on the host.
void check_modes(const FilterOptions& options, SyscallFilter& filter) {
  constexpr std::uint32_t kCreates = O_CREAT | (O_TMPFILE & ~O_DIRECTORY);
  const std::uint32_t bits = options.is_root ? S_ISUID | S_ISGID : S_ISUID;
  const auto mode_at = [&](std::size_t index) { return Checks{}.argument(index).has_any(bits, kDeny); };
  const auto flags_at = [&](std::size_t index) {
    return Checks{}.argument(index).has_none(kCreates, kAllow).argument(index + 1).has_any(bits, kDeny);
  };
  flags_at(2).apply_to({SYS_openat}, filter);
  mode_at(2).apply_to({SYS_fchmodat, kFchmodat2, SYS_mknodat}, filter);
  mode_at(1).apply_to({SYS_fchmod}, filter);
#ifdef __x86_64__
  flags_at(1).apply_to({SYS_open}, filter);
  mode_at(1).apply_to({SYS_chmod, SYS_creat, SYS_mknod}, filter);
#endif
}

/// As root, tar and cp -p insist on giving files away. That can't be done here, so it is passed over.
void check_owners(const FilterOptions& options, SyscallFilter& filter) {
  const auto ids_at = [&](std::size_t index) {
    Checks checks;
    if (!options.is_root) return checks;
    return checks.argument(index)
        .is_neither(0, ~0U, refuse(0))
        .argument(index + 1)
        .is_neither(0, ~0U, refuse(0));
  };
  ids_at(2).apply_to({SYS_fchownat}, filter);
#ifdef __x86_64__
  ids_at(1).apply_to({SYS_fchown, SYS_chown, SYS_lchown}, filter);
#else
  ids_at(1).apply_to({SYS_fchown}, filter);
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
      .is({IOPRIO_WHO_USER}, kDeny)
      .argument(1)
      .is({kInit}, kDeny)
      .apply_to({SYS_ioprio_set}, filter);
}

void check_arguments(const FilterOptions& options, SyscallFilter& filter) {
  check_modes(options, filter);
  Checks{}.argument(1).is({TIOCSTI, TIOCLINUX, TIOCSETD}, kDeny).apply_to({SYS_ioctl}, filter);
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

bool load_filter(const SyscallFilter& filter) noexcept {
  const sock_fprog program{static_cast<unsigned short>(filter.size()),
                           const_cast<sock_filter*>(filter.data())};
  return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) == 0;
}

}  // namespace blastwall::native
