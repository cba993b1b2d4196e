#pragma once

#include <mutex>
#include <thread>

#include "runtime/e2b/account.hpp"
#include "runtime/e2b/service.hpp"
#include "runtime/machines/machine.hpp"

namespace blastwall::e2b {

/// A sandbox that is being paid for. E2B ends it soon unless this process renews it, so a machine daemon that
/// is killed leaves little to pay. The cost is charged to the run as it accrues.
class Lease {
 public:
  [[nodiscard]] static Result<std::unique_ptr<Lease>> take(const Account& account,
                                                           const machines::Order& order,
                                                           const std::stop_token& stop);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  /// Deletes the sandbox.
  ~Lease();

  [[nodiscard]] const Service& daemon() const { return daemon_; }
  /// Adds the time since the last charge to the run's cost.
  void charge() { charge_until(Clock::now()); }
  /// Why the last renewal failed, if it did.
  [[nodiscard]] std::string trouble() const;

 private:
  Lease(Service api, std::string_view id, const machines::Order& order, Clock::time_point began);
  void keep_renewing(const std::stop_token& stop);
  void charge_until(Clock::time_point time);

  Service api_;
  Service daemon_{{}, {}, {}};
  std::string path_;
  Counters& counters_;
  Caps caps_;
  std::uint64_t hourly_cost_micros_;
  Clock::time_point began_;
  Clock::time_point expiry_;
  mutable std::mutex mutex_;
  std::uint64_t charged_micros_ = 0;
  std::string trouble_;
  std::jthread renewer_;
};

[[nodiscard]] std::string template_of(const Policy& policy);

}  // namespace blastwall::e2b
