#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/host.hpp"
#include "policy/policy.hpp"
#include "policy/redirections.hpp"

// What a runtime and the proxy agree on.
namespace blastwall {

/// A port on a sandbox's loopback that leads out.
struct ProxyPort {
  Address address;
  std::uint16_t port = 0;
  bool is_forward = false;  ///< It leads to the same port of the host. Otherwise it speaks HTTP and SOCKS5.
};

/// The port that speaks HTTP and SOCKS5 comes first.
[[nodiscard]] std::vector<ProxyPort> proxy_ports_of(const Policy& policy);

/// What a sandbox sees in place of a secret's value.
[[nodiscard]] std::string placeholder_of(const Policy& policy, const std::string& variable);
inline constexpr std::string_view kPlaceholderPrefix = "blastwall-secret-";
[[nodiscard]] std::string placeholder_from(std::string_view seed);
[[nodiscard]] bool is_placeholder(std::string_view text);
/// Whether the proxy opens some TLS connections, to put secrets in or to read usage.
[[nodiscard]] bool opens_tls(const Policy& policy);

/// The certificates that a sandbox should trust, as PEM.
struct Trust {
  std::string all_roots;
  std::string added_roots;  ///< Those beyond the public ones, for programs that bring their own.
};

struct Entrances {
  std::vector<Fd>
      listeners;  ///< One for each proxy port. That of a proxy port which can't be opened is closed.
  /// Where others can reach the listeners too: whether a client is the sandbox.
  std::function<bool(int client)> is_from_sandbox;
  // Behind the native wall. With no namespaces the redirect port is the only entrance.
  Redirections* redirections = nullptr;
  Fd redirect_port;
  Fd name_server;
  int lifeline = -1;  ///< Becomes readable when the sandbox has gone.
};

/// A sandbox's only way out. A runtime calls it in a process of its own: a fork of the caller, with one
/// thread and none of its descriptors.
class Gateway {
 public:
  /// A sandbox that lasts gets an authority in any case, for the logins of hosts that are allowed later.
  /// Where the policy has no proxy this may be left out, and the first client is then a little slower.
  [[nodiscard]] virtual Result<Trust> prepare(bool lasts) = 0;
  /// Returns when the sandbox has gone and all is on record. Threads may be left; the process must then exit.
  virtual void serve(const Entrances& entrances) = 0;

 protected:
  ~Gateway() = default;
};

}  // namespace blastwall
