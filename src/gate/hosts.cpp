#include "gate/hosts.hpp"

#include <arpa/inet.h>
#include <netinet/in.h>

#include "inspect/names.hpp"
#include "inspect/url.hpp"

namespace blastwall {
namespace {

constexpr auto kNone = std::string_view::npos;

/// The unspecified address counts: a connection to it stays on this machine.
bool is_loopback(const std::string& host) {
  if (is_listed(host, "localhost *.localhost localhost.localdomain ip6-localhost")) return true;
  if (host.find_first_not_of("0123456789abcdefx.:") != kNone) return false;
  if (in_addr address{}; inet_aton(host.c_str(), &address) != 0) {
    return address.s_addr == 0 || ntohl(address.s_addr) >> 24U == IN_LOOPBACKNET;
  }
  in6_addr address{};
  if (inet_pton(AF_INET6, host.c_str(), &address) != 1) return false;
  return IN6_IS_ADDR_LOOPBACK(&address) || IN6_IS_ADDR_UNSPECIFIED(&address) ||
         (IN6_IS_ADDR_V4MAPPED(&address) && address.s6_addr[12] == IN_LOOPBACKNET);
}

/// In `${base}index.html`, what is known may be no part of the host at all.
bool is_unknown(std::string_view host) {
  if (!host.starts_with(kUnknownPart)) return false;
  std::string known{host};
  std::erase(known, kUnknownPart);
  if (known.find_first_not_of(".-_") == kNone) return true;
  return !known.starts_with('.') && std::ranges::count(known, '.') < 2;
}

}  // namespace

Reach reach_of(const Connects& connects, const Strings& allowed_hosts) {
  const std::string& host = connects.host;
  if (host.empty() || is_unknown(host)) return Reach::unknown;
  if (host.starts_with('(')) return Reach::foreign;
  const bool is_partial = host.find(kUnknownPart) != kNone;
  std::string pattern = host;
  std::ranges::replace(pattern, kUnknownPart, '*');
  const auto could_be = [&](std::string_view name) { return is_partial && matches_wildcard(pattern, name); };
  const std::string start = host.substr(0, host.find_last_not_of(kUnknownPart) + 1);
  if (is_loopback(start) || could_be("127.0.0.1")) return Reach::loopback;
  for (const std::string& entry : allowed_hosts) {
    const auto allowed = connection_to(entry, "");
    if (!allowed || (allowed->port != 0 && connects.port != 0 && allowed->port != connects.port)) continue;
    if (matches_wildcard(allowed->host, start) || could_be(allowed->host)) return Reach::allowed;
  }
  return Reach::foreign;
}

}  // namespace blastwall
