#include "wall/broker/socket_copies.hpp"

#include <sys/socket.h>
#include <sys/stat.h>

#include "base/socket_address.hpp"

namespace blastwall::wall {
namespace {

bool has_name(const Fd& socket) {
  SocketAddress address;
  socklen_t size = sizeof address;
  if (getsockname(socket.get(), &address.any, &size) != 0) return true;
  return address.any.sa_family == AF_UNIX ? size > sizeof(sa_family_t) : address.port() != 0;
}

/// A datagram names its peer where no filter can read it. So a UDP socket is shut for sending, which can't be
/// undone, and is tied to a device that doesn't exist. Java still needs one to list the network's devices.
bool silence(const Fd& socket) {
  constexpr int kNoDevice = INT_MAX;
  shutdown(socket.get(), SHUT_WR);
  setsockopt(socket.get(), SOL_SOCKET, SO_BINDTOIFINDEX, &kNoDevice, sizeof kNoDevice);
  return option_of(socket, SO_BINDTOIFINDEX) == kNoDevice;
}

}  // namespace

int option_of(const Fd& socket, int name) noexcept {
  int value = -1;
  socklen_t size = sizeof value;
  getsockopt(socket.get(), SOL_SOCKET, name, &value, &size);
  return value;
}

bool tie_to_loopback(const Fd& socket) noexcept {
  constexpr int kLoopbackDevice = 1;
  setsockopt(socket.get(), SOL_SOCKET, SO_BINDTOIFINDEX, &kLoopbackDevice, sizeof kLoopbackDevice);
  return option_of(socket, SO_BINDTOIFINDEX) == kLoopbackDevice;
}

std::uint64_t inode_of_socket(const Fd& socket) noexcept {
  struct stat status{};
  return fstat(socket.get(), &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

Answer SocketCopies::make(const TrappedCall& call) noexcept {
  // A program finds a free port by binding a socket and closing it. A copy would keep that port taken.
  for (Copy& copy : copies_) {
    if (copy.socket && has_name(copy.socket)) copy = {};
  }
  const int family = call.integer(0);
  Fd made{socket(family, call.integer(1) | SOCK_CLOEXEC, call.integer(2))};
  if (!made) return Answer::failure(errno);
  if (family != AF_UNIX && !(option_of(made, SO_TYPE) == SOCK_STREAM ? tie_to_loopback(made) : silence(made)))
    return Answer::failure(EACCES);
  copies_[made_++ % copies_.size()] = {Fd{fcntl(made.get(), F_DUPFD_CLOEXEC, 0)}, inode_of_socket(made)};
  return Answer::handing(std::move(made), (call.integer(1) & SOCK_CLOEXEC) != 0);
}

Fd SocketCopies::take(std::uint64_t inode) noexcept {
  auto* const found = std::ranges::find(copies_, inode, &Copy::inode);
  return found == copies_.end() ? Fd{} : std::exchange(*found, {}).socket;
}

}  // namespace blastwall::wall
