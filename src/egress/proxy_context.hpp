#pragma once

#include <chrono>
#include <memory>

#include "egress/checkpoint.hpp"
#include "egress/names.hpp"
#include "egress/secrets.hpp"
#include "egress/upstream.hpp"
#include "net/tls.hpp"

namespace blastwall::egress {

/// For a client to say what it wants, and for a server to be reached.
inline constexpr std::chrono::seconds kPatience{10};
/// For the next byte of a request or a reply. A model may think for many minutes.
inline constexpr std::chrono::minutes kLongestSilence{30};

/// What all of a proxy's connections share.
struct ProxyContext {
  const Policy& policy;
  Checkpoint& checkpoint;
  const std::vector<HeldSecret>& secrets;
  const Upstreams& upstreams;
  const net::TlsClient& tls;
  const net::Authority* authority;  ///< Null unless the policy opens TLS.
  StandInAddresses& stand_ins;
  int client = -1;  ///< The socket, in the copy that serves one connection.
};

}  // namespace blastwall::egress
