#include "runtime/native/publisher.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cerrno>
#include <functional>

#include "base/loopback.hpp"
#include "runtime/published_port.hpp"
#include "wall/enter/message.hpp"

namespace blastwall::native {
namespace {

// Past these, clients wait in the kernel's queue. Init's channel and the table of descriptors stay clear.
constexpr std::size_t kMostWaiting = 16;
constexpr std::size_t kMostConduits = 400;

void switch_on(const Fd& socket, int level, int option) {
  const int on = 1;
  setsockopt(socket.get(), level, option, &on, sizeof on);
}

Fd copy_of(const Fd& socket) { return Fd{fcntl(socket.get(), F_DUPFD_CLOEXEC, 0)}; }

}  // namespace

Result<Publisher> Publisher::open(const Policy& policy, bool has_namespaces) {
  Publisher publisher;
  BW_CHECK(publisher.add(policy, has_namespaces));
  return publisher;
}

Result<> Publisher::add(const Policy& policy, bool has_namespaces) {
  for (const auto& [outer, inner] : policy.published_ports) {
    if ((!has_namespaces && outer == inner) ||
        std::ranges::count(listeners_, outer, &Listener::wanted_port) > 0)
      continue;
    BW_TRY(PublishedPort port, listen_to_publish(outer, inner));
    listeners_.push_back({std::move(port.listener), outer, inner});
    if (!port.notice.empty()) notices_.push_back(std::move(port.notice));
  }
  return {};
}

std::vector<int> Publisher::descriptors() const {
  std::vector<int> numbers;
  numbers.reserve(listeners_.size());
  for (const Listener& listener : listeners_) numbers.push_back(listener.socket.get());
  return numbers;
}

bool Publisher::has_room() const {
  return waiting_.size() < kMostWaiting && conduits_.size() < kMostConduits;
}

void Publisher::add_events(std::vector<pollfd>& events) const {
  for (const Listener& listener : listeners_) {
    if (has_room()) events.push_back({listener.socket.get(), POLLIN, 0});
  }
  for (const Conduit& conduit : conduits_) conduit.add_events(events);
}

void Publisher::pump(int channel) {
  for (const Listener& listener : listeners_) {
    Fd client{has_room() ? accept4(listener.socket.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)
                         : -1};
    if (client && wall::send_message(channel, {wall::Message::Kind::connect, listener.inner_port}))
      waiting_.push_back(std::move(client));
  }
  for (Conduit& conduit : conduits_) conduit.pump();
  std::erase_if(conduits_, std::mem_fn(&Conduit::is_done));
}

void Publisher::on_connected(Fd inner) {
  if (waiting_.empty()) return;
  Fd outer = std::move(waiting_.front());
  waiting_.pop_front();
  if (!inner) return;
  switch_on(outer, IPPROTO_TCP, TCP_NODELAY);
  switch_on(inner, IPPROTO_TCP, TCP_NODELAY);
  conduits_.emplace_back(copy_of(outer), copy_of(inner));
  conduits_.emplace_back(std::move(inner), std::move(outer));
}

}  // namespace blastwall::native
