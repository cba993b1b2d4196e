#pragma once

#include <string>

#include "base/error.hpp"
#include "net/stream.hpp"

namespace blastwall::firecracker {

/// One request to Firecracker's API. A refusal comes in Firecracker's own words. The failure's errno is EPIPE
/// if the connection was cut, and what `wait` returns if that fails; it is called while there is no reply.
[[nodiscard]] Result<> put(net::Stream& api, const std::string& path, const std::string& body,
                           const std::function<Result<>()>& wait);

}  // namespace blastwall::firecracker
