#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/host.hpp"
#include "net/http.hpp"
#include "policy/policy.hpp"

namespace blastwall::egress {

struct HeldSecret {
  Secret secret;
  std::string placeholder;
  std::string value;
};

/// Takes the values from this process's environment, or the project's files. Fails if one is missing, or
/// could not be in a header.
[[nodiscard]] Result<std::vector<HeldSecret>> read_secrets(const Policy& policy);

/// The secrets of one endpoint. `all` must outlive it.
class HostSecrets {
 public:
  HostSecrets(const std::vector<HeldSecret>& all, const Endpoint& endpoint);

  [[nodiscard]] bool empty() const { return secrets_.empty(); }
  /// Puts the values into a request's target and fields, Basic credentials included. Returns those that it
  /// has put in. Bodies are left alone: what a host is told, it may repeat in ways that no mask finds.
  std::vector<const Secret*> put_into(net::Head& request) const;
  /// The values as a reply might spell them, for a Masker.
  [[nodiscard]] const Strings& spellings() const { return spellings_; }

 private:
  std::vector<const HeldSecret*> secrets_;
  Strings spellings_;
};

}  // namespace blastwall::egress
