#include "runtime/kubernetes/pods.hpp"

#include "base/escaping.hpp"

namespace blastwall::kubernetes {
namespace {

using namespace std::chrono_literals;

constexpr auto kQuietStart = 5s;
/// Long enough for an autoscaler to say that it is adding a node.
constexpr auto kPatienceWhenStuck = 20s;

std::string reason_in(const Json& state) {
  const std::string& message = text_at(state, "message");
  const std::string& reason = text_at(state, "reason");
  return quote(concat(reason, reason.empty() || message.empty() ? "" : ": ", message));
}

Json condition_of(const Json& pod, std::string_view type) {
  for (const Json& condition : member_at(pod, "status", "conditions")) {
    if (text_at(condition, "type") == type) return condition;
  }
  return {};
}

std::string trouble_of_container(const Json& container) {
  const Json& waiting = member_at(container, "state", "waiting");
  const std::string& reason = text_at(waiting, "reason");
  if (reason.find("Image") != kNowhere || reason == "RegistryUnavailable") {
    return concat("the image ", quote(text_at(container, "image")), " can't be pulled (", reason_in(waiting),
                  "); check --image, and the imagePullSecrets of the namespace's service account");
  }
  if (reason.ends_with("Error")) return concat("a container can't start (", reason_in(waiting), ")");
  const Json& ended = member_at(container, "state", "terminated");
  if (!ended.is_object()) return "";
  return concat("its container ", quote(text_at(container, "name")), " ended with ",
                to_line(member_at(ended, "exitCode")), " (", reason_in(ended), ")");
}

/// Why a pod that has not failed is still pending.
struct Delay {
  std::string cause;
  bool is_stuck = false;
  bool is_brief = false;  ///< One of the steps that every pod takes, which are not worth a note.
};

/// Events are a help, so it is no failure if they can't be read.
Delay delay_of(Api& api, const Json& pod) {
  Delay delay;
  const Json scheduled = condition_of(pod, "PodScheduled");
  const bool lacks_node = member_at(scheduled, "status") == "False";
  if (lacks_node) delay = {"it can't be scheduled: " + quote(text_at(scheduled, "message")), true};
  const Json events =
      api.ask({.path = "events?fieldSelector=involvedObject.name%3D" + name_of(pod)}).value_or(Json{});
  for (const Json& event : member_at(events, "items")) {
    const std::string& reason = text_at(event, "reason");
    if (lacks_node) {
      delay.is_stuck &= !is_one_of(reason, {"TriggeredScaleUp", "Nominated"});
    } else if (!is_one_of(reason, {"Scheduled", "FailedScheduling", "TriggeredScaleUp", "Nominated"})) {
      delay = {reason_in(event), member_at(event, "type") == "Warning",
               is_one_of(reason, {"Pulled", "Created", "Started"})};
    }
  }
  delay.is_stuck &= text_at(pod, "status", "nominatedNodeName").empty();
  return delay;
}

}  // namespace

const std::string& name_of(const Json& pod) { return text_at(pod, "metadata", "name"); }

Result<Json> list_pods(Api& api, std::string_view labels, std::string_view fields) {
  const std::string selector = concat(kManagerLabel, "=", kManager, labels.empty() ? "" : ",", labels);
  BW_TRY(const Json list, api.ask({.path = concat("pods?labelSelector=", percent_encoded(selector, "-."),
                                                  "&fieldSelector=", percent_encoded(fields, ".")),
                                   .purpose = "list pods"}));
  return member_at(list, "items");
}

Result<Json> get_pod(Api& api, const std::string& name, std::chrono::seconds patience) {
  return api.ask({.path = "pods/" + name, .purpose = "look at the pod", .patience = patience});
}

Result<Json> create_pod(Cluster& cluster, const Json& pod) {
  Result<Json> made;
  // Requests that meet at one quota can be refused with a conflict.
  for (int attempt = 0; attempt < 5; ++attempt) {
    made = cluster.api.ask({"POST", "pods?fieldValidation=Strict", pod, {}, "create a pod"});
    if (made || made.error().http_status() != kConflict) break;
    // So is a second try of a request whose answer was lost.
    if (Result<Json> found = get_pod(cluster.api, name_of(pod), 10s)) return found;
  }
  return made;
}

Result<> delete_pod(Api& api, const std::string& name, const std::string& version) {
  Json options{{"gracePeriodSeconds", 0}};
  if (!version.empty()) options["preconditions"] = {{"resourceVersion", version}};
  const Result<Json> deleted =
      api.ask({"DELETE", "pods/" + percent_encoded(name, "-."), options, {}, "delete the pod", 3s});
  return deleted || deleted.error().http_status() == kNotFound ? Result<>{} : tl::unexpected(deleted.error());
}

bool is_ready(const Json& pod) {
  const Json& containers = member_at(pod, "status", "containerStatuses");
  return member_at(pod, "metadata", "deletionTimestamp").is_null() && !containers.empty() &&
         std::ranges::all_of(containers,
                             [](const Json& one) { return member_at(one, "state").contains("running"); });
}

std::string trouble_of(const Json& pod) {
  const Json& status = member_at(pod, "status");
  if (member_at(status, "reason") == "Evicted") return "it was evicted: " + quote(text_at(status, "message"));
  if (const Json disruption = condition_of(pod, "DisruptionTarget");
      member_at(disruption, "status") == "True")
    return concat("it was evicted (", reason_in(disruption), ")");
  if (!member_at(pod, "metadata", "deletionTimestamp").is_null()) return "it was deleted";
  if (!text_at(status, "reason").empty()) return concat("its node gave it up (", reason_in(status), ")");
  std::string trouble;
  for (const Json& container : member_at(status, "containerStatuses")) {
    const std::string own = trouble_of_container(container);
    if (!own.empty() && (trouble.empty() || text_at(container, "name") == kSandboxContainer)) trouble = own;
  }
  return trouble;
}

Result<> await_ready(Cluster& cluster, const std::string& name,
                     const std::function<void(std::string_view)>& tell) {
  const auto began = Clock::now();
  auto moved_at = began;
  auto heard_at = began;
  std::string told;
  while (cluster.api.pause(std::clamp<Clock::duration>((Clock::now() - began) / 8, 100ms, 1s))) {
    const Result<Json> pod = get_pod(cluster.api, name, 20s);
    if (!pod && pod.error().http_status() == kNotFound)
      return fail("the pod was deleted before it had started");
    // The pod goes on starting while the API server restarts, which refuses everyone at first.
    if (!pod && Clock::now() - heard_at < std::min(kPatienceWhenStuck, cluster.patience_with_start)) continue;
    if (!pod) return tl::unexpected(pod.error());
    heard_at = Clock::now();
    if (is_ready(*pod)) return {};
    if (const std::string trouble = trouble_of(*pod); !trouble.empty())
      return fail("the pod didn't start: " + trouble);
    const auto waited = Clock::now() - began;
    if (waited < std::min(kQuietStart, cluster.patience_with_start)) continue;
    const Delay delay = delay_of(cluster.api, *pod);
    const std::string cause = delay.cause.empty() ? "the cluster gives no cause" : delay.cause;
    if (!delay.is_stuck) moved_at = Clock::now();
    if (Clock::now() - moved_at > kPatienceWhenStuck) return fail("the pod didn't start: " + cause);
    if (waited >= cluster.patience_with_start) {
      return fail(concat("the pod didn't start in ", std::to_string(cluster.patience_with_start.count()),
                         " s: ", cause, "; BLASTWALL_KUBERNETES_START_SECONDS allows more"));
    }
    if (!delay.is_brief && !delay.cause.empty() && std::exchange(told, delay.cause) != delay.cause)
      tell(concat("waiting for the pod ", name, ": ", cause));
  }
  return fail("the call was cancelled");
}

}  // namespace blastwall::kubernetes
