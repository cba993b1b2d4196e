#pragma once

#include "base/text.hpp"
#include "inspect/effects.hpp"
#include "policy/policy.hpp"

namespace blastwall {

enum class HostReach {
  loopback,
  allowed,
  unknown,  ///< Too little of the name is known to tell.
  foreign,
};

[[nodiscard]] HostReach reach_of(const Connects& connects, const Policy& policy);

/// Whether an address, as connection_to takes it, leads to a host that isn't allowed.
[[nodiscard]] bool is_foreign(std::string_view address, const Policy& policy);

/// Whether one of the words is the URL or the `user@host:path` of a repository on such a host.
[[nodiscard]] bool names_foreign_repository(std::span<const std::string_view> words, const Policy& policy);

/// Whether a cloud's machines get their credentials from this host, however its address is spelt.
[[nodiscard]] bool is_metadata_service(const std::string& host);

}  // namespace blastwall
