// With no namespaces, a sandbox shares the host's network. Its servers listen on the loopback only, and its
// clients reach only those servers, and the proxy.
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/un.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "base/clock.hpp"
#include "base/socket_address.hpp"
#include "wall/broker/broker.hpp"
#include "wall/broker/metadata.hpp"
#include "wall/enter/landlock.hpp"

namespace blastwall::wall {
namespace {

union AnyAddress {
  sockaddr any;
  sockaddr_in version4;
  sockaddr_in6 version6;
  sockaddr_un local;
  sockaddr_storage room;
};

constexpr socklen_t kNameStart = offsetof(sockaddr_un, sun_path);
constexpr int kLoopbackDevice = 1;

/// While it lives, a system call that waits is interrupted within a few milliseconds.
class Interruption {
 public:
  Interruption() noexcept {
    struct sigaction action{};
    action.sa_handler = [](int) {};
    sigaction(SIGALRM, &action, &callers_);
    set(5000, SIG_UNBLOCK);
  }
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption() {
    set(0, SIG_BLOCK);
    sigaction(SIGALRM, &callers_, nullptr);
  }

 private:
  static void set(suseconds_t micros, int masking) {
    const itimerval timer{{0, micros}, {0, micros}};
    setitimer(ITIMER_REAL, &timer, nullptr);
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigprocmask(masking, &alarm, nullptr);
  }

  struct sigaction callers_{};
};

int option_of(const Fd& socket, int name) {
  int value = -1;
  socklen_t size = sizeof value;
  getsockopt(socket.get(), SOL_SOCKET, name, &value, &size);
  return value;
}

std::string_view name_of(const AnyAddress& address, socklen_t size) {
  return {address.local.sun_path,
          std::min<std::size_t>(std::max(size, kNameStart) - kNameStart, sizeof address.local.sun_path)};
}

std::uint64_t mark_of(std::string_view abstract_name) { return std::hash<std::string_view>{}(abstract_name); }

bool is_this_host(const AnyAddress& address) {
  const auto is_local = [](in_addr_t in_network_order) {
    return in_network_order == INADDR_ANY || ntohl(in_network_order) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  };
  if (address.any.sa_family == AF_INET) return is_local(address.version4.sin_addr.s_addr);
  const in6_addr& host = address.version6.sin6_addr;
  return address.any.sa_family == AF_INET6 &&
         (IN6_IS_ADDR_LOOPBACK(&host) || IN6_IS_ADDR_UNSPECIFIED(&host) ||
          (IN6_IS_ADDR_V4MAPPED(&host) && is_local(host.s6_addr32[3])));
}

std::string_view field_of(std::string_view line, int index) {
  for (int passed = 0;; ++passed) {
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    const std::size_t end = std::min(line.find(' '), line.size());
    if (passed == index) return line.substr(0, end);
    line.remove_prefix(end);
  }
}

/// Visits the inode of each socket that listens on the port. They come first in the table.
template <class Visit>
void for_each_listener(const char* table, unsigned port, const Visit& visit) {
  const Fd file{open(table, O_RDONLY | O_CLOEXEC)};
  std::array<char, 2048> buffer;
  std::size_t held = 0;
  for (ssize_t size = 0; (size = read(file.get(), buffer.data() + held, buffer.size() - held)) > 0;) {
    std::string_view text{buffer.data(), held + static_cast<std::size_t>(size)};
    for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos;
         text.remove_prefix(end + 1)) {
      const std::string_view line = text.substr(0, end);
      if (field_of(line, 0) == "sl") continue;
      if (field_of(line, 3) != "0A") return;
      const std::string_view local = field_of(line, 1);
      unsigned its_port = 0;
      std::from_chars(local.data() + local.find(':') + 1, local.data() + local.size(), its_port, 16);
      if (its_port == port) visit(number_after(field_of(line, 9), ""));
    }
    held = text.size();
    std::memmove(buffer.data(), text.data(), held);
  }
}

}  // namespace

bool Broker::is_own_listener(std::uint64_t mark) const noexcept {
  return contains(std::span{listeners_}.first(std::min(listeners_made_, listeners_.size())), mark);
}

/// One listener of the host's on the port is enough to refuse it: it could be the one that answers.
bool Broker::is_own_port(unsigned port) const noexcept {
  bool has_own = false;
  bool has_other = false;
  for (const char* table : {"/proc/self/net/tcp", "/proc/self/net/tcp6"})
    for_each_listener(table, port,
                      [&](std::uint64_t inode) { (is_own_listener(inode) ? has_own : has_other) = true; });
  return has_own && !has_other;
}

Answer Broker::listen(const Fd& socket, int family, int backlog) noexcept {
  if (family != AF_UNIX) {
    // Only root could undo this, so even a server on 0.0.0.0 hears nothing from other hosts.
    setsockopt(socket.get(), SOL_SOCKET, SO_BINDTOIFINDEX, &kLoopbackDevice, sizeof kLoopbackDevice);
    if (option_of(socket, SO_BINDTOIFINDEX) != kLoopbackDevice) return Answer::failure(EACCES);
  }
  AnyAddress address{};
  socklen_t size = sizeof address;
  struct stat status{};
  if (::listen(socket.get(), backlog) != 0 || getsockname(socket.get(), &address.any, &size) != 0 ||
      fstat(socket.get(), &status) != 0)
    return Answer::failure(errno);
  listeners_[listeners_made_++ % listeners_.size()] =
      family == AF_UNIX ? mark_of(name_of(address, size)) : status.st_ino;
  return {};
}

/// Connects in short steps, so that a server whose queue is full doesn't hold up the watchdog.
Answer Broker::connect_patiently(const TrappedCall& call, const Fd& socket, const void* address,
                                 unsigned size) noexcept {
  const auto deadline = Clock::now() + std::chrono::seconds{5};
  do {
    owner_.keep_watch();
    const Interruption interruption;
    if (::connect(socket.get(), static_cast<const sockaddr*>(address), size) == 0) return {};
    if (const int error = errno; error != EINTR) return Answer::failure(error);
  } while (call.is_waiting() && Clock::now() < deadline);
  return Answer::failure(ETIMEDOUT);
}

/// The program connects to the proxy's usual port. The real listener is on another, so the broker redirects
/// it.
Answer Broker::connect_to_proxy_port(const TrappedCall& call, const Fd& socket, int family,
                                     const PlannedProxyPort& proxy_port) noexcept {
  bool has_proxy = false;
  for_each_listener("/proc/self/net/tcp", proxy_port.host_port,
                    [&](std::uint64_t inode) { has_proxy |= inode == proxy_port.inode; });
  if (!has_proxy) return Answer::failure(ECONNREFUSED);
  SocketAddress listener{kLoopback4, proxy_port.host_port};
  if (family == AF_INET6) {
    listener.version6 = {.sin6_family = AF_INET6, .sin6_port = htons(proxy_port.host_port)};
    std::memcpy(&listener.version6.sin6_addr, kLoopback4.bytes.data(), kLoopback4.bytes.size());
  }
  Answer answer = connect_patiently(call, socket, &listener, listener.size());
  if (answer.error == 0 || answer.error == EINPROGRESS)
    plan_.proxy_ports.clients->announce(socket.get(), &proxy_port - plan_.proxy_ports.all.data());
  return answer;
}

Answer Broker::connect(const TrappedCall& call, const Fd& socket, int family) noexcept {
  AnyAddress address{};
  const auto size = static_cast<socklen_t>(call.integer(2));
  if (size > sizeof address) return Answer::failure(EINVAL);
  if (!call.read(1, &address, size)) return Answer::failure(errno);
  if (family == AF_NETLINK || address.any.sa_family == AF_UNSPEC)
    return connect_patiently(call, socket, &address, size);
  if (family != AF_UNIX) {
    if (!is_this_host(address)) return Answer::failure(ENETUNREACH);
    SocketAddress wanted;
    wanted.version6 = address.version6;
    const PlannedProxyPort* proxy_port = nullptr;
    for (const PlannedProxyPort& planned : plan_.proxy_ports.all) {
      if (planned.proxy_port.port == wanted.port() &&
          (proxy_port == nullptr || planned.proxy_port.address == wanted.address()))
        proxy_port = &planned;
    }
    if (proxy_port != nullptr) return connect_to_proxy_port(call, socket, family, *proxy_port);
    if (!is_own_port(ntohs(address.version4.sin_port))) return Answer::failure(ECONNREFUSED);
    return connect_patiently(call, socket, &address, size);
  }
  const std::string_view name = name_of(address, size);
  if (name.empty() || name.front() == '\0')
    return is_own_listener(mark_of(name)) ? connect_patiently(call, socket, &address, size)
                                          : Answer::failure(ECONNREFUSED);
  const Fd file = call.find(AT_FDCWD, name.substr(0, name.find('\0')), 0);
  if (!file) return Answer::failure(errno);
  if (!is_changeable(plan_, file)) return Answer::failure(EACCES);
  sockaddr_un found{.sun_family = AF_UNIX};
  path_through_proc(file).view().copy(found.sun_path, sizeof found.sun_path - 1);
  return connect_patiently(call, socket, &found, sizeof found);
}

std::optional<Answer> Broker::use_socket(const TrappedCall& call) noexcept {
  if (call.number() != SYS_connect && call.number() != SYS_listen) return std::nullopt;
  const Fd socket = call.borrow(call.integer(0));
  if (!socket) return Answer::failure(errno);
  const int family = option_of(socket, SO_DOMAIN);
  if (family < 0) return Answer::failure(ENOTSOCK);
  if (call.number() == SYS_listen) return listen(socket, family, call.integer(1));
  // Such a Landlock confines Unix sockets itself, and refuses TCP if the descriptor is swapped for that.
  if (family == AF_UNIX && plan_.filtering.landlock_version >= kLandlockForSockets) return Answer::proceed();
  return connect(call, socket, family);
}

}  // namespace blastwall::wall
