#include "runtime/native/channel.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace blastwall::native {
namespace {

struct Packet {
  Message message;
  iovec body{&message, sizeof message};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{
      .msg_iov = &body, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

}  // namespace

bool send_message(int socket, const Message& message, int attached) noexcept {
  Packet packet{message};
  cmsghdr* control = CMSG_FIRSTHDR(&packet.header);
  control->cmsg_len = CMSG_LEN(sizeof attached);
  control->cmsg_level = SOL_SOCKET;
  control->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(control), &attached, sizeof attached);
  if (attached < 0) packet.header.msg_controllen = 0;
  // Never waits: a supervisor that is stopped must not hold up the caps.
  return sendmsg(socket, &packet.header, MSG_NOSIGNAL | MSG_DONTWAIT) == sizeof message;
}

std::optional<Message> receive_message(int socket, Fd* attached) noexcept {
  Packet packet;
  ssize_t size = 0;
  do {
    // A peer that left with mail unread causes one ECONNRESET; what it had sent is still there.
    size = recvmsg(socket, &packet.header, MSG_CMSG_CLOEXEC);
  } while (size < 0 && (errno == EINTR || errno == ECONNRESET));
  if (size != sizeof packet.message) return std::nullopt;
  if (const cmsghdr* control = CMSG_FIRSTHDR(&packet.header); control != nullptr && attached != nullptr) {
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(control), sizeof fd);
    *attached = Fd{fd};
  }
  return packet.message;
}

}  // namespace blastwall::native
