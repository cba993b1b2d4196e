#pragma once

#include "egress/route.hpp"
#include "net/http.hpp"

namespace blastwall::egress {

/// What becomes of the client's connection.
enum class Sequel { next_request, close, abort };

/// Passes on one request, whose head has been read, and its reply. Both are framed anew, so that the server
/// and the client read the messages that the proxy has read. The request's target must be a path, and its
/// Host must have been checked. It fails, with an HTTP status, only while the client can still be told.
[[nodiscard]] Result<Sequel> exchange(const ProxyContext& context, net::Stream& client,
                                      net::HttpParser& request, Route& route);

}  // namespace blastwall::egress
