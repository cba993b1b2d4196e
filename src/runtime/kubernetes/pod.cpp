#include "runtime/kubernetes/pod.hpp"

#include <random>

#include "base/daemon.hpp"
#include "runtime/kubernetes/agent_maps.hpp"
#include "runtime/kubernetes/fleet.hpp"
#include "runtime/kubernetes/tunnel.hpp"
#include "runtime/machines/pause.hpp"

namespace blastwall::kubernetes {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMostWarmTries = 3;
constexpr auto kPatienceWithStatus = 4s;
constexpr auto kLongestOutage = 5min;

/// So that a pod whose keeper has vanished doesn't outlast the run's time limit.
std::chrono::seconds longest_silence_for(const Caps& caps) {
  return std::chrono::seconds{std::clamp<std::uint64_t>(caps.exec_micros / kMillion, 10, 60)};
}

/// The call's answer doesn't wait for an API server that is away.
void delete_later(const Context& context, const std::string& name) {
  static_cast<void>(start_detached([&] {
    detach_from_caller("blastwall-keeper", {});
    Api api{context};
    for (const auto deadline = Clock::now() + kLongestOutage;
         !delete_pod(api, name) && Clock::now() < deadline;)
      sleep(1);
  }));
}

class Pod final : public machines::Machine {
 public:
  Pod(Cluster cluster, PodSpec spec) : cluster_{std::move(cluster)}, spec_{std::move(spec)} {}
  Pod(const Pod&) = delete;
  Pod& operator=(const Pod&) = delete;
  ~Pod() override {
    tunnel_.reset();
    housekeeper_ = {};
    cluster_.api.cancel_if({});
    if (name_.empty()) return;
    const Result<> deleted = delete_pod(cluster_.api, name_);
    if (!deleted && deleted.error().http_status() != kForbidden) delete_later(cluster_.api.context(), name_);
  }

  Result<> start(const machines::Order& order) {
    cluster_.api.cancel_if(order.is_cancelled);
    if (cluster_.warm_pods > 0) BW_CHECK(take_warm(order));
    if (!tunnel_) BW_CHECK(start_cold(order));
    cluster_.api.cancel_if({});
    housekeeper_ = std::jthread{[this](const std::stop_token& stop) { keep_house(stop); }};
    return {};
  }

  int link() const override { return tunnel_->link(); }
  bool ran_out_of_memory() override { return inquest().is_out_of_memory; }
  std::string last_words() override { return inquest().words; }

 private:
  struct Inquest {
    std::string words;
    bool is_out_of_memory = false;
  };

  /// A pod's agent takes one link in its life, so of two runs that try the same pod, one gets it.
  Result<> take_warm(const machines::Order& order) {
    BW_TRY(const Json listed, warm_pods(cluster_.api, spec_));
    const Json sent = spec_.pod_for("");
    Strings names;
    for (const Json& pod : listed) {
      if (is_ready(pod) && verify(pod, sent)) names.push_back(name_of(pod));
    }
    std::ranges::shuffle(names, std::random_device{});
    names.resize(std::min(names.size(), kMostWarmTries));
    for (const std::string& name : names) {
      auto tunnel = Tunnel::open(cluster_.api, name, longest_silence_for(order.caps));
      if (!tunnel) continue;
      name_ = name;
      const Result<Json> marked = cluster_.api.ask(
          {"PATCH", "pods/" + name, marks_of_run(order.policy.run_id), {}, "take a warm pod"});
      if (!marked && marked.error().http_status() == kNotFound) continue;
      if (marked) tunnel_ = std::move(*tunnel);
      return marked.map([](const Json&) {});
    }
    return {};
  }

  Result<> start_cold(const machines::Order& order) {
    BW_CHECK(provide_agent(cluster_.api));
    const Json wanted = spec_.pod_for(order.policy.run_id);
    // Never cancelled, since the pod could then appear after its deletion.
    cluster_.api.cancel_if({});
    const Result<Json> pod = create_pod(cluster_, wanted);
    cluster_.api.cancel_if(order.is_cancelled);
    if (pod || pod.error().http_status() / 100 != 4) name_ = name_of(wanted);
    if (!pod) return tl::unexpected(pod.error());
    BW_CHECK(verify(*pod, wanted));
    BW_CHECK(await_ready(cluster_, name_, order.tell));
    BW_TRY(tunnel_, Tunnel::open(cluster_.api, name_, longest_silence_for(order.caps)));
    return {};
  }

  /// After the first call has had its moment. What fails here, the next start reports.
  void keep_house(const std::stop_token& stop) {
    machines::pause_for(300ms, stop);
    if (cluster_.warm_pods > 0) static_cast<void>(fill_pool(cluster_, spec_, Pool::for_a_run));
    // A busy fleet need not list its pods at every start.
    if (std::random_device{}() % 8 == 0) static_cast<void>(sweep(cluster_.api));
  }

  const Inquest& inquest() {
    if (!inquest_) inquest_ = tunnel_->cause().empty() ? Inquest{} : ask_why(tunnel_->cause());
    return *inquest_;
  }

  /// The kubelet reports a moment after the containers have ended.
  Inquest ask_why(const std::string& cause) {
    housekeeper_ = {};
    const std::string pod_name = concat("pod ", name_, ": ");
    for (const auto deadline = Clock::now() + kPatienceWithStatus;; std::this_thread::sleep_for(200ms)) {
      const Result<Json> pod = get_pod(cluster_.api, name_, 3s);
      if (!pod && pod.error().http_status() == kNotFound) return {pod_name + "it was deleted or evicted"};
      if (!pod) return {concat(pod_name, cause, "; ", pod.error().message)};
      const Json& containers = member_at(*pod, "status", "containerStatuses");
      const bool is_out_of_memory = std::ranges::any_of(containers, [](const Json& one) {
        return text_at(one, "name") == kSandboxContainer &&
               text_at(one, "state", "terminated", "reason") == "OOMKilled";
      });
      // An agent that has ended well has only noticed that its link was gone.
      const bool has_ended_well = member_at(*pod, "status", "phase") == "Succeeded" &&
                                  member_at(*pod, "metadata", "deletionTimestamp").is_null();
      const std::string trouble = has_ended_well ? "" : trouble_of(*pod);
      // A pod that the kubelet evicts is marked so only once it has ended.
      const bool is_final = member_at(*pod, "status", "phase") != "Running" ||
                            !member_at(*pod, "metadata", "deletionTimestamp").is_null();
      if (is_final || is_out_of_memory || Clock::now() > deadline)
        return {pod_name + (trouble.empty() ? cause : trouble), is_out_of_memory};
    }
  }

  Cluster cluster_;
  PodSpec spec_;
  std::string name_;  ///< Once it may exist.
  std::unique_ptr<Tunnel> tunnel_;
  std::optional<Inquest> inquest_;
  std::jthread housekeeper_;  ///< It has the API to itself while it runs.
};

}  // namespace

Result<std::unique_ptr<machines::Machine>> start_pod(Cluster cluster, const machines::Order& order) {
  BW_TRY(PodSpec spec, PodSpec::make(cluster, order.policy));
  auto pod = std::make_unique<Pod>(std::move(cluster), std::move(spec));
  BW_CHECK(pod->start(order));
  return std::unique_ptr<machines::Machine>{std::move(pod)};
}

}  // namespace blastwall::kubernetes
