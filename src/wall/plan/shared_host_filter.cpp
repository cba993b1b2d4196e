#include <fcntl.h>
#include <linux/fs.h>
#include <linux/netlink.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "wall/enter/landlock.hpp"
#include "wall/plan/filter_checks.hpp"

namespace blastwall::wall {
namespace {

constexpr std::uint32_t kSocketType = 0xf;

void check_files(const FilterOptions& options, SyscallFilter& filter) {
  if (options.traps_reads) {
    Checks{}
        .argument(0)
        .masked(~std::uint32_t{kCopyNumbers - 1})
        .is({kFirstCopyNumber}, kAskBroker)
        .apply_to({SYS_fstat, SYS_newfstatat}, filter);
  }
#ifdef __x86_64__
  Checks{}.apply_to({SYS_link, SYS_unlink}, filter, kAskBroker);  // For sem_open and sem_unlink.
#else
  Checks{}.apply_to({SYS_linkat, SYS_unlinkat}, filter, kAskBroker);
#endif
}

/// A file system's own requests can change a file that is open only for reading, so requests are listed too.
void check_ioctls(const FilterOptions& options, SyscallFilter& filter) {
  Checks requests;
  requests.argument(1)
      .is({TIOCSTI, TIOCLINUX, TIOCSETD, FIOSETOWN, SIOCSPGRP}, kDeny)
      .is({TIOCGPTPEER}, kAskBroker)
      .is({FICLONE, FICLONERANGE, FIGETBSZ, FS_IOC_GETFLAGS, FS_IOC_FSGETXATTR}, kAllow)
      .masked(kIoctlType)
      .is({TCGETS & kIoctlType, SIOCGIFNAME & kIoctlType}, kAllow);
  // Those of NVIDIA's memory manager, NVIDIA, DRM, AMD, WSL, video and sound.
  if (options.has_devices)
    requests.is({0, 'F' << 8, 'd' << 8, 'K' << 8, 'G' << 8, 'V' << 8, 'A' << 8, 'U' << 8}, kAllow);
  requests.apply_to({SYS_ioctl}, filter, refuse(ENOTTY));
}

/// Only stream sockets carry anything: they name their peer once, in connect, where the broker can judge it.
void check_sockets(const FilterOptions& options, SyscallFilter& filter) {
  const bool guards_local_sockets = options.landlock_version >= kLandlockForSockets;
  const std::uint32_t unsupported = refuse(EPROTONOSUPPORT);
  SyscallFilter netlink;
  Checks{}.argument(2).is({NETLINK_ROUTE}, kAllow).append_to(netlink, unsupported);
  for (const int call : {SYS_socket, SYS_socketpair}) {
    // The broker makes the sockets that it will have to connect, if it can't borrow them then.
    const std::uint32_t made = call == SYS_socket && !options.can_borrow_sockets ? kAskBroker : kAllow;
    SyscallFilter datagrams;
    Checks{}
        .argument(2)
        .is({0, IPPROTO_UDP}, call == SYS_socket ? kAskBroker : unsupported)
        .append_to(datagrams, unsupported);
    SyscallFilter local;
    Checks{}
        .argument(1)
        .masked(kSocketType)
        .is({SOCK_STREAM, SOCK_SEQPACKET}, guards_local_sockets ? kAllow : made)
        .append_to(local, guards_local_sockets ? kAllow : unsupported);
    Checks{}
        .argument(0)
        .branch(AF_UNIX, local)
        .branch(AF_NETLINK, netlink)
        .is_neither(AF_INET, AF_INET6, refuse(EAFNOSUPPORT))
        .argument(1)
        .masked(kSocketType)
        .branch(SOCK_DGRAM, datagrams)
        .is_neither(SOCK_STREAM, SOCK_STREAM, unsupported)
        .argument(2)
        .is({0, IPPROTO_TCP}, made)
        .apply_to({call}, filter, unsupported);
  }
  Checks{}.apply_to({SYS_connect, SYS_listen}, filter, kAskBroker);
  // TCP Fast Open connects by sending.
  Checks{}.argument(3).has_any(MSG_FASTOPEN, refuse(EOPNOTSUPP)).apply_to({SYS_sendto, SYS_sendmmsg}, filter);
  Checks{}.argument(2).has_any(MSG_FASTOPEN, refuse(EOPNOTSUPP)).apply_to({SYS_sendmsg}, filter);
}

void check_other_processes(const FilterOptions& options, SyscallFilter& filter) {
  Checks{}
      .argument(0)
      .is({0}, kAllow)
      .apply_to({SYS_prlimit64, SYS_sched_setaffinity, SYS_sched_setscheduler, SYS_sched_setparam,
                 SYS_sched_setattr},
                filter, kAskBroker);
  const auto one_process = [](std::uint32_t which) {
    return Checks{}.argument(0).is_neither(which, which, kDeny).argument(1).is({0}, kAllow);
  };
  one_process(PRIO_PROCESS).apply_to({SYS_setpriority}, filter, kAskBroker);
  one_process(kIoPriorityOfProcess).apply_to({SYS_ioprio_set}, filter, kAskBroker);
  Checks{}.apply_to({SYS_shmget, SYS_shmat, SYS_shmctl, SYS_semget, SYS_semop, SYS_semtimedop, SYS_semctl,
                     SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl, SYS_mq_open, SYS_mq_unlink},
                    filter, refuse(ENOSYS));
  // With a seccomp listener of its own, a program could answer in place of a broker that has died.
  Checks{}
      .argument(1)
      .has_any(SECCOMP_FILTER_FLAG_NEW_LISTENER, refuse(EBUSY))
      .apply_to({SYS_seccomp}, filter);
  if (options.landlock_version >= kLandlockForSignals) return;
  Checks{}.apply_to({SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo}, filter,
                    kAskBroker);
  Checks{}.argument(1).is({0}, kAllow).apply_to({SYS_setpgid}, filter, kAskBroker);
  Checks{}.apply_to({SYS_pidfd_send_signal}, filter, refuse(ENOSYS));
  Checks{}.argument(1).is({F_SETOWN}, kAskBroker).is({F_SETOWN_EX}, kDeny).apply_to({SYS_fcntl}, filter);
}

}  // namespace

void check_shared_host(const FilterOptions& options, SyscallFilter& filter) {
  check_files(options, filter);
  check_ioctls(options, filter);
  check_sockets(options, filter);
  check_other_processes(options, filter);
}

}  // namespace blastwall::wall
