#pragma once

#include <map>
#include <string>

#include "base/host.hpp"
#include "policy/policy.hpp"

namespace blastwall {

/// The socket of the user's SSH agent. Empty if there is none.
[[nodiscard]] std::string users_ssh_agent(const Policy& policy);

/// Where ssh connects for this name, which may be an alias in the user's settings.
[[nodiscard]] Endpoint ssh_endpoint_of(const Policy& policy, const Endpoint& named);

/// The files for a folder that a sandbox sees at `folder`: `config` with the harmless parts of the user's,
/// `known_hosts`, and the public keys that the settings name.
[[nodiscard]] std::map<std::string, std::string> ssh_files(const Policy& policy, const std::string& folder);

}  // namespace blastwall
