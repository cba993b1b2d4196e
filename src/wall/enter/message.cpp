#include "wall/enter/message.hpp"

#include <cerrno>

namespace blastwall::wall {

bool send_message(int socket, const Message& message, std::initializer_list<int> attached) noexcept {
  return send_packet(socket, std::as_bytes(std::span{&message, 1}), attached);
}

std::optional<Message> receive_message(int socket, Attachments* attached) noexcept {
  Message message;
  if (!receive_packet(socket, std::as_writable_bytes(std::span{&message, 1}), attached)) return std::nullopt;
  return message;
}

void require(int channel, Step step, bool done, std::size_t index) noexcept {
  if (done) return;
  send_message(channel, {Message::Kind::failed, errno, static_cast<std::int64_t>(index), step});
  _exit(1);
}

}  // namespace blastwall::wall
