#pragma once

#include <memory>

#include "egress/exchange.hpp"

namespace blastwall::egress {

/// Serves a client's HTTP requests, each of which names its host in full. A CONNECT ends that: its route,
/// connected, is left in `route`, and the client has been told.
[[nodiscard]] Sequel serve_proxy_requests(const ProxyContext& context, net::Stream& client,
                                          std::unique_ptr<Route>& route);

/// Serves the requests inside a tunnel.
[[nodiscard]] Sequel serve_tunnelled_requests(const ProxyContext& context, net::Stream& client, Route& route);

/// The failure's kind is the status.
void send_failure(net::Stream& client, const Failure& failure);

}  // namespace blastwall::egress
