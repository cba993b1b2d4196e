#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/address.hpp"
#include "base/error.hpp"

// The one parser for hosts. It gives every host one spelling, and refuses what two programs could read
// differently. A failure gives the cause alone: the text may hold a password.
namespace blastwall {

struct Host {
  /// A name in lower-case ASCII with no trailing dot, or an address in its usual spelling with no brackets.
  std::string name;
  std::optional<Address> address;

  [[nodiscard]] static Host of(const Address& address) { return {address.text(), address}; }

  bool operator==(const Host&) const = default;
  /// By its address, or as `localhost` or a name beneath that.
  [[nodiscard]] bool is_loopback() const;
  /// As in a URL.
  [[nodiscard]] std::string text() const;
};

struct Endpoint {
  Host host;
  std::uint16_t port = 0;  ///< 0 if none was given.

  bool operator==(const Endpoint&) const = default;
  [[nodiscard]] std::string text() const;
};

/// A name, international ones too; an IPv4 address in any numeric spelling; or IPv6, in brackets or not.
[[nodiscard]] Result<Host> parse_host(std::string_view text);
/// HOST or HOST:PORT, with IPv6 in brackets. User info is refused.
[[nodiscard]] Result<Endpoint> parse_authority(std::string_view text);

/// 0 unless all of the text is a number from 1 to 65535.
[[nodiscard]] std::uint16_t port_in(std::string_view text);

}  // namespace blastwall
