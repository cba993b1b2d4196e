#include "runtime/native/network.hpp"

#include <fcntl.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

#include "base/loopback.hpp"
#include "runtime/native/channel.hpp"

#ifdef __SANITIZE_THREAD__
// ThreadSanitizer wraps `clone` as if the child had memory of its own. It leaves glibc's other name alone.
extern "C" int __clone(int (*)(void*), void*, int, void*, ...);
#define clone __clone
#endif

namespace blastwall::native {

// It runs on a stack that a sanitizer doesn't know.
[[gnu::no_sanitize("address", "thread")]] int PrivateNetwork::make(void* self) noexcept {
  auto& network = *static_cast<PrivateNetwork*>(self);
  ifreq loopback{.ifr_ifrn = {"lo"}, .ifr_ifru = {.ifru_flags = IFF_UP}};
  const long any_socket =
      unshare(CLONE_NEWNET) == 0 ? syscall(SYS_socket, AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;
  if (any_socket >= 0 && syscall(SYS_ioctl, any_socket, SIOCSIFFLAGS, &loopback) == 0) {
    network.namespace_ = static_cast<int>(syscall(SYS_ioctl, any_socket, SIOCGSKNS));
  }
  network.error_ = errno;
  if (network.namespace_ >= 0 && network.opens_low_ports_) {
    const long setting =
        syscall(SYS_openat, AT_FDCWD, "/proc/sys/net/ipv4/ip_unprivileged_port_start", O_WRONLY | O_CLOEXEC);
    syscall(SYS_write, setting, "0", 1);
    syscall(SYS_close, setting);
  }
  syscall(SYS_close, any_socket);
  return 0;
}

bool PrivateNetwork::begin(bool opens_low_ports) noexcept {
  opens_low_ports_ = opens_low_ports;
  helper_ = clone(make, stack_.data() + stack_.size(), CLONE_VM | CLONE_FILES, this);
  return helper_ > 0;
}

bool PrivateNetwork::enter() noexcept {
  if (waitpid(helper_, nullptr, __WALL) != helper_) return false;
  const Fd made{std::exchange(namespace_, -1)};
  errno = error_;
  return made && setns(made.get(), CLONE_NEWNET) == 0;
}

void answer_connect(int channel, int port) noexcept {
  const Fd socket = connect_to_port(static_cast<std::uint16_t>(port));
  send_message(channel, {Message::Kind::connected}, {socket.get()});
}

}  // namespace blastwall::native
