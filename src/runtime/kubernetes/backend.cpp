#include "runtime/kubernetes/fleet.hpp"
#include "runtime/kubernetes/pod.hpp"
#include "runtime/machines/machine_runtime.hpp"
#include "runtime/registry.hpp"

namespace blastwall::kubernetes {
namespace {

using enum Capability::State;

struct Right {
  const char* verb;
  const char* resource;
  const char* part = "";
};

Capability probe_rights(Cluster& cluster) {
  std::vector<Right> needed{{"create", "pods"},       {"get", "pods"},         {"list", "pods"},
                            {"delete", "pods"},       {"get", "pods", "exec"}, {"create", "pods", "exec"},
                            {"create", "configmaps"}, {"get", "configmaps"}};
  if (cluster.warm_pods > 0) needed.push_back({"patch", "pods"});
  const std::string& space = cluster.api.context().space;
  Strings lacking;
  for (const auto& [verb, resource, part] : needed) {
    const Json wish{{"namespace", space}, {"verb", verb}, {"resource", resource}, {"subresource", part}};
    const Result<Json> review =
        cluster.api.ask({.method = "POST",
                         .path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
                         .body = {{"spec", {{"resourceAttributes", wish}}}},
                         .purpose = "ask for the user's rights"});
    if (!review) return machines::lack("rights", review.error());
    if (member_at(*review, "status", "allowed") != true)
      lacking.push_back(concat(verb, " ", resource, *part == '\0' ? "" : "/", part));
  }
  if (lacking.empty()) return {"rights", enforced, "all that are needed, in the namespace " + space};
  return {"rights", missing,
          concat("the user may not ", in_prose(lacking, "or"), " in the namespace ", space),
          "ask for the Role of packaging/kubernetes/rights.yaml, or set BLASTWALL_KUBERNETES_NAMESPACE"};
}

/// A dry run meets the quota, the Pod Security level and the webhooks, and makes nothing.
Capability probe_pod(Cluster& cluster, const Policy& policy) {
  const Result<> admitted = PodSpec::make(cluster, policy).and_then([&](const PodSpec& spec) {
    const Json sent = spec.pod_for("");
    return cluster.api.ask({"POST", "pods?dryRun=All&fieldValidation=Strict", sent, {}, "create a pod"})
        .and_then([&](const Json& pod) { return verify(pod, sent); });
  });
  if (!admitted) return machines::lack("pod", admitted.error());
  return {"pod", enforced,
          concat("the cluster admits a restricted pod of ", quote(image_of(policy)), ", with no token")};
}

class Kubernetes final : public machines::Backend {
 public:
  machines::Traits traits(const Policy& /*policy*/) const override {
    return {.runtime = RuntimeName::kubernetes, .copies_files = true};
  }

  Result<std::unique_ptr<machines::Machine>> start(const machines::Order& order) const override {
    BW_TRY(Cluster cluster, Cluster::from_environment(order.policy));
    BW_CHECK(cluster.check_apart_from(order.shares));
    return start_pod(std::move(cluster), order);
  }

  std::vector<Capability> probe(const Policy& policy) const override {
    Result<Cluster> cluster = Cluster::from_environment(policy);
    if (!cluster) return {machines::lack("cluster", cluster.error())};
    const Result<Json> version = cluster->api.ask({.path = "/version", .purpose = "ask for its version"});
    if (!version) return {machines::lack("cluster", version.error())};
    const Context& context = cluster->api.context();
    std::vector<Capability> found{
        {"cluster", context.has_tls && !context.trusts_anyone ? enforced : weakened,
         concat("Kubernetes ", quote(text_at(*version, "gitVersion")), " at ", context.server, ", of ",
                context.name,
                context.has_tls && !context.trusts_anyone ? "" : "; nothing proves that it is that server")},
        probe_rights(*cluster)};
    if (found.back().state == missing) return found;
    found.push_back(probe_pod(*cluster, policy));
    found.push_back({"network", enforced, "the agent closes it, with or without a network policy"});
    found.push_back(cluster->runtime_class.empty()
                        ? Capability{"kernel", weakened, "pods share their node's",
                                     "name gVisor or Kata in BLASTWALL_KUBERNETES_RUNTIME_CLASS"}
                        : Capability{"kernel", enforced,
                                     "as the RuntimeClass " + quote(cluster->runtime_class) + " has it"});
    return found;
  }

  void tend(const Tending& tending) const override { tend_fleet(tending); }
};

}  // namespace

const Runtime& runtime() {
  static const Kubernetes backend;
  static const machines::MachineRuntime instance{backend};
  return instance;
}

}  // namespace blastwall::kubernetes
