#pragma once

#include "runtime/kubernetes/pods.hpp"

// The pods that no run is using: warm ones, and those that were left behind.
namespace blastwall::kubernetes {

/// Those of this kind that are ready or starting, the oldest first.
[[nodiscard]] Result<Json> warm_pods(Api& api, const PodSpec& spec);
enum class Pool { servers_own, for_a_run };
/// Makes or deletes warm pods until there are as many as the cluster's setting says. A run makes none in a
/// namespace that has three times as many of all kinds.
[[nodiscard]] Result<> fill_pool(Cluster& cluster, const PodSpec& spec, Pool pool);
/// Deletes the pods that have ended, or never started, and whose keeper has had long enough to do so.
[[nodiscard]] Result<> sweep(Api& api);
/// As `Runtime::tend`.
void tend_fleet(const Tending& tending);

}  // namespace blastwall::kubernetes
