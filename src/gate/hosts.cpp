#include "gate/hosts.hpp"

#include <arpa/inet.h>
#include <netinet/in.h>

#include <array>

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

bool is_foreign(std::string_view address, const Strings& allowed_hosts) {
  const auto connects = connection_to(address, "");
  return connects && reach_of(*connects, allowed_hosts) == Reach::foreign;
}

bool names_foreign_repository(std::span<const std::string_view> words, const Strings& allowed_hosts) {
  return std::ranges::any_of(words, [&](std::string_view word) {
    if (word.find("://") != kNone) return is_foreign(word, allowed_hosts);
    // A refspec such as `main:release` has a colon too.
    return is_listed(word, "*@*.*:*") && is_foreign(word.substr(0, word.find(':')), allowed_hosts);
  });
}

bool is_metadata_service(const std::string& host) {
  if (is_listed(host, "metadata.google.internal metadata.goog instance-data.ec2.internal")) return true;
  std::array<char, INET6_ADDRSTRLEN> usual{};
  if (in_addr address{}; inet_aton(host.c_str(), &address) != 0) {
    inet_ntop(AF_INET, &address, usual.data(), usual.size());
  } else if (in6_addr long_address{}; inet_pton(AF_INET6, host.c_str(), &long_address) == 1) {
    inet_ntop(AF_INET6, &long_address, usual.data(), usual.size());
  }
  return is_listed(usual.data(),
                   "169.254.169.254 ::ffff:169.254.169.254 169.254.170.2 169.254.170.23 100.100.100.200 "
                   "fd00:ec2::254 fd00:ec2::23");
}

}  // namespace blastwall
