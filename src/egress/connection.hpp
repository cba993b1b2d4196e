#pragma once

#include "egress/proxy_context.hpp"
#include "policy/gateway.hpp"

namespace blastwall::egress {

/// Serves one client of a proxy port to its end.
void serve_connection(const ProxyContext& context, Fd socket, const ProxyPort& proxy_port);
/// For a client that believes itself connected to the endpoint.
void serve_direct_connection(const ProxyContext& context, Fd socket, const Endpoint& endpoint);

}  // namespace blastwall::egress
