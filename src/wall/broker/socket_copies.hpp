#pragma once

#include "base/text.hpp"
#include "wall/broker/trapped_call.hpp"

// Nothing here allocates.
namespace blastwall::wall {

/// Where pidfd_getfd is forbidden, as in a container, the broker can't borrow a program's socket. So it makes
/// each socket for the program, and keeps a copy until that is used.
class SocketCopies {
 public:
  /// Answers `socket`. One for TCP is tied to the loopback from the start, and one for UDP carries nothing.
  [[nodiscard]] Answer make(const TrappedCall& call) noexcept;
  /// The copy of the socket with this inode, if it is still kept.
  [[nodiscard]] Fd take(std::uint64_t inode) noexcept;

  /// A copy would keep a connection open after the program has closed it, so only the inode is remembered.
  void note_connected(std::uint64_t inode) noexcept {
    connected_[connections_++ % connected_.size()] = inode;
  }
  [[nodiscard]] bool is_connected(std::uint64_t inode) const noexcept { return contains(connected_, inode); }

 private:
  struct Copy {
    Fd socket;
    std::uint64_t inode = 0;
  };

  std::array<Copy, 64> copies_;
  std::size_t made_ = 0;
  std::array<std::uint64_t, 256> connected_{};
  std::size_t connections_ = 0;
};

/// Only root could undo this, so even a server on 0.0.0.0 hears nothing from other hosts.
[[nodiscard]] bool tie_to_loopback(const Fd& socket) noexcept;
/// An option of the socket level, or -1.
[[nodiscard]] int option_of(const Fd& socket, int name) noexcept;
/// 0 unless the descriptor, which may be opened with O_PATH, is a socket's.
[[nodiscard]] std::uint64_t inode_of_socket(const Fd& socket) noexcept;

}  // namespace blastwall::wall
