#pragma once

#include "runtime/docker/container_spec.hpp"

namespace blastwall::docker {

/// Returns when the agent has connected.
[[nodiscard]] Result<std::unique_ptr<machines::Machine>> start_container(const Api& api, const Facts& facts,
                                                                         const machines::Order& order);

}  // namespace blastwall::docker
