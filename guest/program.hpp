#pragma once

#include <sys/types.h>

#include <array>

#include "base/error.hpp"
#include "runtime/link/messages.hpp"

namespace blastwall::guest {

/// Starts a program as the leader of a session, with these streams, no privileges and the seccomp filter.
/// A failure's kind is the errno of the step that failed.
[[nodiscard]] Result<pid_t> start_program(const link::Setup& setup, link::CallOrder order,
                                          const std::array<int, 3>& streams);

}  // namespace blastwall::guest
