#include "egress/checkpoint.hpp"

#include "egress/statuses.hpp"

namespace blastwall::egress {
namespace {

// A program that retries in a loop must not fill the disk.
constexpr int kMostRowsForDestination = 100;
constexpr int kMostRows = 1000;
/// What a request to a model is feared to cost until it is over.
constexpr std::uint64_t kReserveMicros = kMillion;

}  // namespace

Result<> Checkpoint::heed(const std::optional<Refusal>& objection, const Endpoint& endpoint) {
  if (!objection) return {};
  if (enforces()) return refuse(*objection, endpoint);
  record({*objection, endpoint.text(), false});
  return {};
}

tl::unexpected<Failure> Checkpoint::refuse(const Refusal& refusal, const Endpoint& endpoint) {
  record({refusal, endpoint.text()});
  return fail(concat(refusal.detail, ". ", refusal.hint), HttpStatus{kForbidden});
}

Result<std::shared_ptr<void>> Checkpoint::reserve_funds(const Endpoint& endpoint) {
  if (!policy().switches.caps) return nullptr;
  const auto left = [&] { return left_of(policy().caps.cost_micros, counters_.cost_micros); };
  std::unique_lock lock{funds_mutex_};
  funds_settled_.wait(lock, [&] {
    return requests_under_way_ == 0 || requests_under_way_ * kReserveMicros < left() ||
           !policy().switches.enforce;
  });
  if (left() == 0) {
    BW_CHECK(heed(Refusal{std::string{kCostRule},
                          concat("the run has reached its cost cap, so ", endpoint.host.text(), " is closed"),
                          "A person can allow it with `--max-cost-usd N`, for a higher N."},
                  endpoint));
  }
  ++requests_under_way_;
  return std::shared_ptr<void>{nullptr, [this](void*) {
                                 const std::scoped_lock held{funds_mutex_};
                                 --requests_under_way_;
                                 funds_settled_.notify_all();
                               }};
}

void Checkpoint::record(Incident incident) {
  const std::scoped_lock lock{mutex_};
  if (Clock::now() >= minute_ends_) {
    minute_ends_ = Clock::now() + std::chrono::minutes{1};
    rows_by_destination_.clear();
    rows_ = 0;
  }
  if (!audit_ || rows_ == kMostRows) return;
  int& its_rows = rows_by_destination_[incident.destination];
  if (its_rows == kMostRowsForDestination) return;
  ++its_rows;
  ++rows_;
  incident.is_last = its_rows == kMostRowsForDestination || rows_ == kMostRows;
  audit_(incident);
}

void Checkpoint::close() {
  const std::scoped_lock lock{mutex_};
  audit_ = nullptr;
}

}  // namespace blastwall::egress
