#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "base/clock.hpp"
#include "policy/counters.hpp"
#include "policy/egress_rules.hpp"

namespace blastwall::egress {

/// A refusal, as it goes on record.
struct Incident {
  Refusal refusal;
  std::string destination;
  bool is_enforced = true;
  bool is_last = false;  ///< More of its kind in this minute get no row.
};
using Audit = std::function<void(const Incident&)>;
/// Hears of each connection that is tried for the sandbox, on that connection's thread. The text is empty, or
/// says why it failed.
using Witness = std::function<void(const Endpoint&, const std::string& failure)>;

inline constexpr std::string_view kCostRule = "cap.cost_usd";

/// Turns the rules' objections into audit rows and answers. A failure's kind is an HTTP status.
/// Safe to use from several threads.
class Checkpoint {
 public:
  Checkpoint(const Policy& policy, Counters& counters, Audit audit, Witness witness)
      : policy_{&policy}, counters_{counters}, audit_{std::move(audit)}, witness_{std::move(witness)} {}

  /// Takes a wider policy, which must outlive it.
  void go_by(const Policy& policy) { policy_ = &policy; }
  /// Shadow mode gives no network to a sandbox that has none.
  bool enforces() const { return policy().switches.enforce || !policy().has_proxy(); }
  /// Succeeds if there is no objection, or in shadow mode.
  [[nodiscard]] Result<> heed(const std::optional<Refusal>& objection, const Endpoint& endpoint);
  /// For what can't go on even in shadow mode.
  [[nodiscard]] tl::unexpected<Failure> refuse(const Refusal& refusal, const Endpoint& endpoint);
  /// Whether the run can pay for another request to a model. It waits while those under way might use up what
  /// is left. The request counts as under way for as long as the result is held.
  [[nodiscard]] Result<std::shared_ptr<void>> reserve_funds(const Endpoint& endpoint);
  /// Replaces what a request has been charged so far.
  void recharge(std::uint64_t before, std::uint64_t now) const { counters_.cost_micros += now - before; }
  void note_connection(const Endpoint& endpoint, const std::string& failure = {}) const {
    if (witness_) witness_(endpoint, failure);
  }
  /// Waits for the row that is being written. There will be no more.
  void close();

 private:
  const Policy& policy() const { return *policy_; }
  void record(Incident incident);

  std::atomic<const Policy*> policy_;
  Counters& counters_;
  Audit audit_;
  Witness witness_;
  std::mutex mutex_;
  Clock::time_point minute_ends_;
  std::map<std::string, int> rows_by_destination_;
  int rows_ = 0;
  std::mutex funds_mutex_;
  std::condition_variable funds_settled_;
  std::uint64_t requests_under_way_ = 0;
};

}  // namespace blastwall::egress
