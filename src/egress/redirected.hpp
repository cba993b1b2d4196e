#pragma once

#include <functional>

#include "base/fd.hpp"
#include "egress/proxy_context.hpp"
#include "policy/redirections.hpp"

// The proxy's side of programs that know of no proxy.
namespace blastwall::egress {

/// Gives the context with the policy as it stands now.
using CurrentContext = std::function<ProxyContext()>;

/// Serves a client of the redirect port until it ends.
void serve_redirected(const CurrentContext& current, Fd client, const NetworkDestination& destination);
/// Answers the queries that wait at the name server's UDP socket, until `lifeline` becomes readable.
void serve_names(const CurrentContext& current, const Fd& socket, int lifeline);

}  // namespace blastwall::egress
