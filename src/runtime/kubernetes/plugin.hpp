#pragma once

#include <ctime>
#include <functional>

#include "runtime/kubernetes/kubeconfig.hpp"

namespace blastwall::kubernetes {

struct PluginAnswer {
  Credentials credentials;
  std::time_t expiry = 0;  ///< 0 for never.
};

/// Runs the context's exec plugin, on the host, in / and without a terminal.
[[nodiscard]] Result<PluginAnswer> ask_plugin(const Context& context,
                                              const std::function<bool()>& is_cancelled);

/// Reads a time as Kubernetes writes it, such as 2027-01-31T09:30:00Z. 0 if it can't.
[[nodiscard]] std::time_t time_in(const Json& value);

}  // namespace blastwall::kubernetes
