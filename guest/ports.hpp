#pragma once

#include <vector>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "runtime/link/messages.hpp"

namespace blastwall::guest {

/// A listener for each proxy port. That of an IPv6 proxy port is closed if the guest has no IPv6.
[[nodiscard]] Result<std::vector<Fd>> open_proxy_ports(const link::Setup& setup);

}  // namespace blastwall::guest
