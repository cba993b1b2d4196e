#pragma once

#include <optional>

#include "base/clock.hpp"
#include "runtime/native/disk_growth.hpp"
#include "runtime/native/plan.hpp"

namespace blastwall::native {

/// Measures a sandbox from inside, adds its time and bytes to the run's counters, and says when a cap is
/// passed. It samples, so a cap can be overshot by what a program does in a few milliseconds.
/// Allocates nothing.
class Watchdog {
 public:
  explicit Watchdog(const Plan& plan) noexcept;

  bool is_ready() const noexcept { return static_cast<bool>(proc_); }
  int millis_until_due() const noexcept;
  [[nodiscard]] std::optional<Limit> check_if_due() noexcept;
  /// The last account, once every process has been reaped.
  [[nodiscard]] std::optional<Limit> settle() noexcept;

 private:
  struct Sample {
    std::uint64_t tasks = 0;
    std::uint64_t resident = 0;
    std::uint64_t written = 0;
  };

  template <class Visit>
  void for_each_process(const Visit& visit) const noexcept;
  Sample sample_processes() const noexcept;
  std::uint64_t memory_files_bytes() const noexcept;
  std::uint64_t exact_memory() const noexcept;
  void charge(std::uint64_t written_by_living, bool is_final) noexcept;

  const Caps& caps_;
  Counters& counters_;
  bool counts_processes_;  ///< The kernel doesn't limit the host's root.
  Fd proc_;
  DiskGrowth disk_growth_;
  std::uint64_t own_files_at_start_;
  std::uint64_t host_shared_at_start_;
  Clock::time_point charged_until_;
  Clock::time_point due_;
  std::uint64_t most_own_files_ = 0;
  std::uint64_t charged_bytes_ = 0;
  bool was_over_memory_ = false;
};

}  // namespace blastwall::native
