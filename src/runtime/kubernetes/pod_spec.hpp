#pragma once

#include "runtime/kubernetes/cluster.hpp"

// What a pod is made with, and the check that the cluster has kept to it.
namespace blastwall::kubernetes {

inline constexpr const char* kManagerLabel = "app.kubernetes.io/managed-by";
inline constexpr const char* kManager = "blastwall";
inline constexpr const char* kRunLabel = "blastwall/run";
/// A warm pod has this label in place of its run's. Pods with the same value are alike.
inline constexpr const char* kWarmLabel = "blastwall/warm";
/// The host that keeps its link.
inline constexpr const char* kKeeperLabel = "blastwall/keeper";
inline constexpr const char* kSandboxContainer = "sandbox";
inline constexpr const char* kLinkContainer = "link";

[[nodiscard]] std::string image_of(const Policy& policy);
/// Starts the agent in either container.
[[nodiscard]] Strings agent_command(const Strings& arguments);
/// The value of kKeeperLabel for this host.
[[nodiscard]] std::string own_host();
/// The labels that make a pod this run's.
[[nodiscard]] Json marks_of_run(const std::string& run_id);

class PodSpec {
 public:
  [[nodiscard]] static Result<PodSpec> make(const Cluster& cluster, const Policy& policy);

  /// The value of its warm pods' label.
  [[nodiscard]] const std::string& kind() const { return kind_; }
  /// With a new name. Without a run it is a warm one.
  [[nodiscard]] Json pod_for(const std::string& run_id) const;

 private:
  Json pod_;
  std::string kind_;
};

/// Fails if a patch or the cluster's admission has given the pod a way around the agent.
[[nodiscard]] Result<> verify(const Json& pod, const Json& sent);

}  // namespace blastwall::kubernetes
