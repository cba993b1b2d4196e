#include "egress/names.hpp"

#include <arpa/nameser.h>
#include <resolv.h>

#include <array>

#include "base/socket_address.hpp"

namespace blastwall::egress {
namespace {

constexpr std::uint32_t kFirstStandIn = 198U << 24U | 18U << 16U | 1U;
constexpr std::uint32_t kMostStandIns = (1U << 17U) - 2;

}  // namespace

std::optional<NameQuery> NameQuery::read(std::string_view message) {
  using namespace std::string_view_literals;
  constexpr unsigned kIsReplyOrOtherOperation = 0xf8;
  const auto* start = reinterpret_cast<const unsigned char*>(message.data());
  if (message.size() <= NS_HFIXEDSZ || (start[2] & kIsReplyOrOtherOperation) != 0 ||
      message.substr(4, 2) != "\0\1"sv)
    return std::nullopt;
  std::array<char, NS_MAXDNAME> name{};
  const int size = dn_expand(start, start + message.size(), start + NS_HFIXEDSZ, name.data(), name.size());
  const std::size_t name_end = NS_HFIXEDSZ + static_cast<std::size_t>(size);
  if (size < 0 || name_end + NS_QFIXEDSZ > message.size()) return std::nullopt;
  NameQuery query{.message = message.substr(0, name_end + NS_QFIXEDSZ),
                  .wants_address = message.substr(name_end, NS_QFIXEDSZ) == "\0\1\0\1"sv};
  if (auto host = parse_host(name.data()); host && !host->address) query.host = std::move(*host);
  return query;
}

std::string NameQuery::reply(const std::optional<Address>& address) const {
  using namespace std::string_view_literals;
  const bool has_record = address && wants_address;
  std::string text{message};
  // A reply from a server that has the authority, and recurses. Resolvers pass over other servers.
  text[2] = static_cast<char>(0x84U | (static_cast<unsigned char>(text[2]) & 1U));
  text[3] = static_cast<char>(0x80U | (address ? ns_r_noerror : ns_r_nxdomain));
  text.replace(6, 6, has_record ? "\0\1\0\0\0\0"sv : "\0\0\0\0\0\0"sv);
  if (!has_record) return text;
  // The question's name, type and class, then a lifetime of a minute and the length.
  text += "\xc0\x0c\0\1\0\1\0\0\0\x3c\0\4"sv;
  return text.append(address->bytes.end() - NS_INADDRSZ, address->bytes.end());
}

std::optional<Address> StandInAddresses::address_of(const Host& host) {
  const std::scoped_lock lock{mutex_};
  if (names_.size() == kMostStandIns && !numbers_.contains(host.name)) return std::nullopt;
  const auto [entry, is_new] = numbers_.emplace(host.name, names_.size());
  if (is_new) names_.push_back(&entry->first);
  return Address::version4(kFirstStandIn + entry->second);
}

Host StandInAddresses::host_at(const Address& address) {
  if (!address.is_version4()) return Host::of(address);
  const SocketAddress place{address, 0};
  const std::uint32_t number = ntohl(place.version4.sin_addr.s_addr) - kFirstStandIn;
  const std::scoped_lock lock{mutex_};
  return number < names_.size() ? Host{*names_[number]} : Host::of(address);
}

}  // namespace blastwall::egress
