#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
#include <span>

#include "base/fd.hpp"

// Packets of a fixed size on a Unix socket, with descriptors attached. Nothing here allocates.
namespace blastwall {

using Attachments = std::array<Fd, 5>;

struct SocketPair {
  Fd ours;
  Fd theirs;
};
/// Both are closed, with errno set, if it can't be made.
[[nodiscard]] SocketPair make_channel() noexcept;

/// Never waits, so that a peer that is stopped can't hold up the sender. False if the peer has gone. The
/// descriptors end at the first that is negative.
bool send_packet(int socket, std::span<const std::byte> body, std::initializer_list<int> attached) noexcept;
/// Waits for a packet that fills `body`. False if the peer has gone.
[[nodiscard]] bool receive_packet(int socket, std::span<std::byte> body, Attachments* attached) noexcept;

}  // namespace blastwall
