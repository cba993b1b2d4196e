#pragma once

#include <cerrno>
#include <cstdint>
#include <utility>

#include "base/error.hpp"
#include "base/loopback.hpp"
#include "base/text.hpp"

namespace blastwall {

struct PublishedPort {
  Fd listener;
  std::string notice;  ///< Names the host's port, if that is not the one that was asked for.
};

/// Listens at the host's side of a published port. If that is taken, the next free one serves.
[[nodiscard]] inline Result<PublishedPort> listen_to_publish(std::uint16_t outer, std::uint16_t inner) {
  constexpr int kMostTries = 1000;
  for (int port = outer; port < std::min(outer + kMostTries, UINT16_MAX + 1); ++port) {
    Fd listener = listen_at(kLoopback4, static_cast<std::uint16_t>(port));
    if (!listener && errno == EADDRINUSE) continue;
    if (!listener) break;
    return PublishedPort{
        std::move(listener),
        std::cmp_equal(port, outer)
            ? ""
            : concat("the host's port ", std::to_string(outer), " is taken, so the sandbox's port ",
                     std::to_string(inner), " is published at 127.0.0.1:", std::to_string(port))};
  }
  return fail(concat(fail(errno, "publish", "port " + std::to_string(outer)).value().message,
                     "; choose another with --publish HOST_PORT:", std::to_string(inner)));
}

}  // namespace blastwall
