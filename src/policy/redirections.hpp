#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

#include "base/address.hpp"
#include "base/error.hpp"

// How a program that knows of no proxy reaches one. The broker stops its `connect`, and asks the proxy about
// the destination. If that is allowed, the broker connects the program's socket to the proxy's redirect port.
namespace blastwall {

/// In a sandbox's own network, the proxy answers for names here, and has its redirect port.
inline constexpr Address kNameServer{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 127, 0, 0, 53}};
inline constexpr std::uint16_t kNamePort = 53;
/// Stands for the name server as a program sees it that thinks it speaks UDP: messages come without lengths.
inline constexpr Address kDatagramNameServer{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 127, 0, 0, 54}};

/// Where a program has asked to connect. Port 0 stands for the broker's own line, on which it sends
/// destinations and gets one byte for each: 1 to redirect it, or 0.
struct NetworkDestination {
  Address address;
  std::uint16_t port = 0;
};

/// Memory that the brokers and the proxy share. Only `make` allocates.
class Redirections {
 public:
  [[nodiscard]] static Result<std::shared_ptr<Redirections>> make();

  /// Says what a socket that has just been connected to the redirect port is for.
  void announce(int socket, const NetworkDestination& destination) noexcept;
  /// An announcement follows its connection, so this waits a moment for it. Each admits one client. With no
  /// namespaces, that keeps the host's other programs out.
  [[nodiscard]] std::optional<NetworkDestination> admit(int client) noexcept;

  /// For a moment, connections to this port of the sandbox's own network then need no look.
  void note_own_port(std::uint16_t port) noexcept;
  [[nodiscard]] bool is_own_port(std::uint16_t port) const noexcept;

 private:
  struct Announcement {
    NetworkDestination destination;
    std::atomic<bool> is_made;
  };

  std::array<std::atomic<std::uint64_t>, 64> own_ports_;  ///< A port, and above it the time of the note.
  std::array<Announcement, 65536> by_source_port_;
};

}  // namespace blastwall
