#pragma once

#include "net/http_server.hpp"

namespace blastwall::service {
class Service;
}

namespace blastwall::http {

/// Whether only this machine can reach a server there. To a client 0.0.0.0 is the loopback, but not to a
/// server.
[[nodiscard]] bool is_private(const Address& listened_at);

/// Serves the API that openapi.json describes. The service must outlive the server.
[[nodiscard]] Result<std::unique_ptr<net::HttpServer>> start_server(net::HttpServerOptions options,
                                                                    service::Service& service);

}  // namespace blastwall::http
