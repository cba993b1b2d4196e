#pragma once

#include <atomic>
#include <memory>

#include "base/clock.hpp"
#include "workspace/history/catalog.hpp"

namespace blastwall::history {

/// The names of versions that are a build's output start with this.
inline constexpr std::string_view kOutputPrefix = "output-";

/// Holds all history in one state folder to its limits. A run's history goes whole, the oldest run's first.
class Space {
 public:
  [[nodiscard]] static Result<Space> open(const Setup& setup);

  /// Counts the bytes if they fit.
  [[nodiscard]] bool take(std::uint64_t bytes);
  void count(std::uint64_t bytes) { usage_->bytes += bytes; }
  void give_back(std::uint64_t bytes);

  /// Drops what may go until these bytes fit, or if `disk_is_full` until that many are freed. It measures all
  /// history, so it may take long.
  [[nodiscard]] bool make_room(std::uint64_t bytes, bool disk_is_full);
  /// True about once an hour, for one of the callers.
  [[nodiscard]] bool is_due_for_trimming();
  void drop_what_is_too_old();

 private:
  /// All processes map it. It is an estimate, which `make_room` corrects.
  struct Usage {
    std::atomic<std::uint64_t> bytes;
    std::atomic<std::int64_t> trimmed_at;
  };

  Space(const Setup& setup, std::shared_ptr<Usage> usage) : setup_{&setup}, usage_{std::move(usage)} {}

  const Setup* setup_;
  std::shared_ptr<Usage> usage_;
  Clock::time_point next_search_;
};

}  // namespace blastwall::history
