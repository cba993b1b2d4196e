#include "runtime/kubernetes/fleet.hpp"

#include <set>

#include "runtime/kubernetes/agent_maps.hpp"
#include "runtime/machines/pause.hpp"

namespace blastwall::kubernetes {
namespace {

constexpr std::chrono::seconds kBetweenLooks{3};
/// Until then, a server that knows the pod's run may still want to say why that has ended.
constexpr std::time_t kSecondsForOwner = 600;
/// The most that BLASTWALL_KUBERNETES_START_SECONDS allows.
constexpr std::time_t kLongestStart = 3600;
/// Runs whose caps differ need different pods, and must not fill the namespace with warm ones.
constexpr std::uint64_t kMostPools = 3;
constexpr const char* kNotEnded = "status.phase!=Succeeded,status.phase!=Failed";

Result<Json> pods_at_rest(Api& api) { return list_pods(api, "", "status.phase!=Running"); }
bool has_ended(const Json& pod) {
  return is_one_of(text_at(pod, "status", "phase"), {"Succeeded", "Failed"});
}
const std::string& run_of(const Json& pod) { return text_at(pod, "metadata", "labels", kRunLabel); }

bool is_stale(const Json& pod) {
  std::time_t changed = time_in(member_at(pod, "metadata", "creationTimestamp"));
  for (const Json& condition : member_at(pod, "status", "conditions"))
    changed = std::max(changed, time_in(member_at(condition, "lastTransitionTime")));
  const std::time_t age = std::time(nullptr) - changed;
  return has_ended(pod) ? run_of(pod).empty() || age > kSecondsForOwner : age > kLongestStart;
}

class FleetKeeper {
 public:
  FleetKeeper(Cluster cluster, const Tending& tending) : cluster_{std::move(cluster)}, tending_{tending} {
    cluster_.api.cancel_if([stop = tending.stop] { return stop.stop_requested(); });
  }

  Result<> look() {
    BW_TRY(const Json pods, pods_at_rest(cluster_.api));
    const std::set<std::string> seen = std::exchange(ended_, {});
    for (const Json& pod : pods) {
      const bool is_orphan = has_ended(pod) && !run_of(pod).empty();
      if (is_orphan) ended_.insert(name_of(pod));
      // A keeper that lives deletes its pod between two looks.
      BW_TRY(const bool is_settled, is_orphan&& seen.contains(name_of(pod)) ? end_run_of(pod) : false);
      if (is_settled || is_stale(pod)) BW_CHECK(delete_pod(cluster_.api, name_of(pod)));
    }
    if (cluster_.warm_pods == 0) return {};
    BW_TRY(const PodSpec spec, PodSpec::make(cluster_, tending_.policy));
    return fill_pool(cluster_, spec, Pool::servers_own);
  }

  /// In a pod, the keepers end with the server. Their runs can go on elsewhere, unless they are found
  /// orphaned.
  void leave() {
    if (!cluster_.api.context().is_pods_own) return;
    cluster_.api.cancel_if({});
    for (const Json& pod :
         list_pods(cluster_.api, concat(kKeeperLabel, "=", own_host()), "").value_or(Json{})) {
      if (!delete_pod(cluster_.api, name_of(pod))) return;
    }
  }

 private:
  /// A run that has another pod goes on there.
  Result<bool> end_run_of(const Json& pod) {
    BW_TRY(const Json own, list_pods(cluster_.api, concat(kRunLabel, "=", run_of(pod)), ""));
    if (!std::ranges::all_of(own, has_ended)) return true;
    return own.empty() ||
           tending_.end_run(run_of(pod), concat("its pod ", name_of(pod), " lost its link to the replica ",
                                                quote(text_at(pod, "metadata", "labels", kKeeperLabel)),
                                                ", which died or was cut off"));
  }

  Cluster cluster_;
  const Tending& tending_;
  std::set<std::string> ended_;
};

}  // namespace

Result<Json> warm_pods(Api& api, const PodSpec& spec) {
  BW_TRY(const Json listed, list_pods(api, concat(kWarmLabel, "=", spec.kind()), kNotEnded));
  std::vector<Json> pods(listed.begin(), listed.end());
  std::erase_if(pods,
                [](const Json& pod) { return !member_at(pod, "metadata", "deletionTimestamp").is_null(); });
  std::ranges::stable_sort(pods, {},
                           [](const Json& pod) { return text_at(pod, "metadata", "creationTimestamp"); });
  return Json(pods);
}

/// Others fill it at the same time, so this counts again after each step, and all agree on which are too
/// many.
Result<> fill_pool(Cluster& cluster, const PodSpec& spec, Pool pool) {
  for (std::uint64_t made = 0;; ++made) {
    BW_TRY(const Json pods, warm_pods(cluster.api, spec));
    for (std::size_t index = cluster.warm_pods; index < pods.size(); ++index)
      static_cast<void>(
          delete_pod(cluster.api, name_of(pods[index]), text_at(pods[index], "metadata", "resourceVersion")));
    if (pods.size() >= cluster.warm_pods || made == cluster.warm_pods) return {};
    if (pool == Pool::for_a_run) {
      BW_TRY(const Json all, list_pods(cluster.api, kWarmLabel, kNotEnded));
      if (all.size() >= kMostPools * cluster.warm_pods) return {};
    }
    if (made == 0) BW_CHECK(provide_agent(cluster.api));
    const Json sent = spec.pod_for("");
    BW_TRY(const Json pod, create_pod(cluster, sent));
    if (Result<> sound = verify(pod, sent); !sound)
      return delete_pod(cluster.api, name_of(pod)).and_then([&] { return sound; });
  }
}

Result<> sweep(Api& api) {
  BW_TRY(const Json pods, pods_at_rest(api));
  for (const Json& pod : pods) {
    if (is_stale(pod)) BW_CHECK(delete_pod(api, name_of(pod)));
  }
  return {};
}

void tend_fleet(const Tending& tending) {
  std::optional<FleetKeeper> keeper;
  bool was_well = true;
  do {
    const Result<> looked =
        keeper ? keeper->look() : Cluster::from_environment(tending.policy).and_then([&](Cluster cluster) {
          return keeper.emplace(std::move(cluster), tending).look();
        });
    if (std::exchange(was_well, looked.has_value()) && !looked && !tending.stop.stop_requested())
      tending.tell("kubernetes: " + looked.error().message);
  } while (machines::pause_for(kBetweenLooks, tending.stop));
  if (keeper) keeper->leave();
}

}  // namespace blastwall::kubernetes
