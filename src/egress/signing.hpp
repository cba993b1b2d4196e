#pragma once

#include "egress/exchange.hpp"

namespace blastwall::egress {

inline constexpr const char* kSigningRule = "egress.signing";

/// Whether it comes from git's signing program in the sandbox.
[[nodiscard]] bool asks_for_signature(const net::Head& request);
/// Answers with the signature of the request's body. Without `--sign` it fails as forbidden.
[[nodiscard]] Result<Sequel> serve_signature(const ProxyContext& context, net::Stream& client,
                                             net::HttpParser& request);

}  // namespace blastwall::egress
