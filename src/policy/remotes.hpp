#pragma once

#include <optional>
#include <set>
#include <vector>

#include "base/host.hpp"
#include "base/text.hpp"
#include "policy/policy.hpp"

// Where the URLs of a project's remotes and registries lead.
namespace blastwall {

struct Remote {
  Endpoint endpoint;  ///< With the port that the scheme implies.
  bool is_ssh = false;
  std::string name;  ///< In git's settings.
};

/// For an http, https, git or ssh URL, also with a prefix such as `git+`, and for git's USER@HOST:PATH.
[[nodiscard]] std::optional<Remote> remote_at(std::string_view url);
/// Those of the repository that holds `folder`, after the user's and its own `insteadOf`.
[[nodiscard]] std::vector<Remote> remotes_of(const std::string& folder, const std::string& home);

/// A sandbox can add a remote, so those that the project has before its first call are noted.
void note_first_remotes(const Policy& policy);
/// Each is HOST:PORT.
[[nodiscard]] std::set<std::string, std::less<>> first_remotes(const Policy& policy);

/// The entry of `allow_hosts` for it. It has the port, unless that is the web's and the host is public.
[[nodiscard]] std::string entry_for(const Endpoint& endpoint);
/// Whether it is all of the loopback, or where a cloud's machine gets its credentials. Only a person who
/// names such a place opens it.
[[nodiscard]] bool is_machines_own(const Endpoint& endpoint);

}  // namespace blastwall
