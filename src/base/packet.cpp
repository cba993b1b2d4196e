#include "base/packet.hpp"

#include <sys/socket.h>

#include <cerrno>
#include <cstring>

namespace blastwall {
namespace {

struct Packet {
  iovec body;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int) * std::tuple_size_v<Attachments>)> control{};
  msghdr header{
      .msg_iov = &body, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

}  // namespace

SocketPair make_channel() noexcept {
  std::array<int, 2> ends{-1, -1};
  socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data());
  return {Fd{ends[0]}, Fd{ends[1]}};
}

bool send_packet(int socket, std::span<const std::byte> body, std::initializer_list<int> attached) noexcept {
  Packet packet{{const_cast<std::byte*>(body.data()), body.size()}};
  cmsghdr* control = CMSG_FIRSTHDR(&packet.header);
  std::size_t size = 0;
  for (const int fd : attached) {
    if (fd < 0) break;
    std::memcpy(CMSG_DATA(control) + size, &fd, sizeof fd);
    size += sizeof fd;
  }
  control->cmsg_len = CMSG_LEN(size);
  control->cmsg_level = SOL_SOCKET;
  control->cmsg_type = SCM_RIGHTS;
  packet.header.msg_controllen = size == 0 ? 0 : CMSG_SPACE(size);
  return sendmsg(socket, &packet.header, MSG_NOSIGNAL | MSG_DONTWAIT) == std::ssize(body);
}

bool receive_packet(int socket, std::span<std::byte> body, Attachments* attached) noexcept {
  Packet packet{{body.data(), body.size()}};
  ssize_t size = 0;
  do {
    // A peer that left with packets unread causes one ECONNRESET; what it had sent is still there.
    size = recvmsg(socket, &packet.header, MSG_CMSG_CLOEXEC);
  } while (size < 0 && (errno == EINTR || errno == ECONNRESET));
  if (size != std::ssize(body)) return false;
  Attachments received;
  if (const cmsghdr* control = CMSG_FIRSTHDR(&packet.header)) {
    for (std::size_t index = 0; index < received.size() && CMSG_LEN(index * sizeof(int)) < control->cmsg_len;
         ++index) {
      int fd = -1;
      std::memcpy(&fd, CMSG_DATA(control) + index * sizeof fd, sizeof fd);
      received[index] = Fd{fd};
    }
  }
  if (attached != nullptr) *attached = std::move(received);
  return true;
}

}  // namespace blastwall
