#include "policy/redirections.hpp"

#include <sys/mman.h>

#include <cerrno>
#include <thread>

#include "base/clock.hpp"
#include "base/socket_address.hpp"

namespace blastwall {
namespace {

std::uint64_t with_present_time(std::uint16_t port) {
  constexpr std::chrono::milliseconds kLifetime{100};
  return static_cast<std::uint64_t>(Clock::now().time_since_epoch() / kLifetime) << 16U | port;
}

}  // namespace

Result<std::shared_ptr<Redirections>> Redirections::make() {
  void* memory =
      mmap(nullptr, sizeof(Redirections), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return fail(errno, "map", "memory for the proxy");
  // It is all zeros already, and a constructor would touch every page.
  return std::shared_ptr<Redirections>{static_cast<Redirections*>(memory),
                                       [](Redirections* table) { munmap(table, sizeof *table); }};
}

void Redirections::announce(int socket, const NetworkDestination& destination) noexcept {
  SocketAddress source;
  socklen_t size = sizeof source;
  if (getsockname(socket, &source.any, &size) != 0 || source.address() != kLoopback4) return;
  by_source_port_[source.port()].destination = destination;
  by_source_port_[source.port()].is_made = true;
}

std::optional<NetworkDestination> Redirections::admit(int client) noexcept {
  SocketAddress source;
  // Unlike getpeername, this still answers after a reset, so that no announcement is left behind.
  socklen_t size = sizeof source.version4;
  if (getsockopt(client, SOL_SOCKET, SO_PEERNAME, &source.any, &size) != 0 || source.address() != kLoopback4)
    return std::nullopt;
  Announcement& announcement = by_source_port_[source.port()];
  for (std::chrono::microseconds pause{20}; pause < std::chrono::seconds{2}; pause *= 2) {
    if (announcement.is_made.exchange(false)) return announcement.destination;
    std::this_thread::sleep_for(pause);
  }
  return std::nullopt;
}

void Redirections::note_own_port(std::uint16_t port) noexcept {
  own_ports_[port % own_ports_.size()] = with_present_time(port);
}

bool Redirections::is_own_port(std::uint16_t port) const noexcept {
  return own_ports_[port % own_ports_.size()] == with_present_time(port);
}

}  // namespace blastwall
