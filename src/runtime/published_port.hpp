#pragma once

#include <cerrno>
#include <cstdint>

#include "base/error.hpp"
#include "base/loopback.hpp"
#include "base/text.hpp"

namespace blastwall {

/// Listens at the host's side of a published port.
[[nodiscard]] inline Result<Fd> listen_to_publish(std::uint16_t outer, std::uint16_t inner) {
  if (Fd socket = listen_at(kLoopback4, outer)) return socket;
  return fail(concat(fail(errno, "publish", "port " + std::to_string(outer)).value().message,
                     "; free it, or choose another with --publish HOST_PORT:", std::to_string(inner)));
}

}  // namespace blastwall
