#pragma once

#include <optional>

#include "wall/broker/trapped_call.hpp"
#include "wall/plan/plan.hpp"

namespace blastwall::wall {

/// With no namespaces, /dev/shm is the host's and stays closed. The calls by which shm_open and sem_open use
/// it go to a private folder instead. Nothing for another kind of system call. Allocates nothing.
[[nodiscard]] std::optional<Answer> use_shared_memory(const Plan& plan, const TrappedCall& call) noexcept;

}  // namespace blastwall::wall
