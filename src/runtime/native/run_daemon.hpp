#pragma once

#include "runtime/runtime.hpp"

namespace blastwall::native {

/// Starts the process that keeps a lasting run's sandbox between calls. It is a fork of this one, outside the
/// wall. It makes the sandbox when a call needs one, serves the published ports, and takes over the output of
/// background processes. It leaves, with the private folders, when the run is over or has been idle too long.
/// The notices name the published ports that had to move.
[[nodiscard]] Result<> start_run_daemon(const Launch& launch, bool has_namespaces, Fd listener,
                                        Strings& notices);

/// A sentence for each published port that the run's daemon serves at another than was asked for.
[[nodiscard]] Strings moved_ports(const Policy& policy);

}  // namespace blastwall::native
