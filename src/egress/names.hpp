#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/host.hpp"

// The sandbox's name server. It looks nothing up: an allowed name gets an address that only stands for it.
namespace blastwall::egress {

/// A DNS query with one question.
struct NameQuery {
  std::string_view message;    ///< Its header and question.
  std::optional<Host> host;    ///< Nothing if no host can have that name.
  bool wants_address = false;  ///< One of IP version 4.

  [[nodiscard]] static std::optional<NameQuery> read(std::string_view message);
  /// With no address the name doesn't exist. It has no records of other types.
  [[nodiscard]] std::string reply(const std::optional<Address>& address) const;
};

/// The addresses that stand for names, from 198.18.0.0/15, which no real host has. Safe to use from several
/// threads.
class StandInAddresses {
 public:
  /// Nothing once all are taken.
  [[nodiscard]] std::optional<Address> address_of(const Host& host);
  /// The name that the address stands for, or else the address itself.
  [[nodiscard]] Host host_at(const Address& address);

 private:
  std::mutex mutex_;
  std::map<std::string, std::uint32_t> numbers_;
  std::vector<const std::string*> names_;
};

}  // namespace blastwall::egress
