#pragma once

#include <vector>

#include "base/error.hpp"
#include "base/host.hpp"
#include "net/stream.hpp"

// A failure's errno is ETIMEDOUT if the deadline came first.
namespace blastwall::net {

/// Asks the system's resolver, unless the host is an address or a name of the loopback.
[[nodiscard]] Result<std::vector<Address>> addresses_of(const Host& host, Deadline deadline);
/// Connects to the first of them that answers. A silent one holds up the next only for a moment.
[[nodiscard]] Result<Fd> dial(std::span<const Address> addresses, std::uint16_t port, Deadline deadline);

}  // namespace blastwall::net
