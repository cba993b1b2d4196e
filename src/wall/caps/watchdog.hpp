#pragma once

#include <optional>

#include "base/clock.hpp"
#include "wall/caps/disk_growth.hpp"
#include "wall/caps/limit.hpp"
#include "wall/caps/process_list.hpp"
#include "wall/plan/plan.hpp"

namespace blastwall::wall {

/// Measures a sandbox from inside, adds its time and bytes to the run's counters, and says when a cap is
/// passed. It samples, so a cap can be overshot by what a program does in a few milliseconds.
/// Allocates nothing.
class Watchdog {
 public:
  Watchdog(const Plan& plan, ProcessList& processes) noexcept;

  /// Time is charged once for each of these calls, and not for what runs in the background.
  void set_open_calls(std::size_t count) noexcept;
  /// Whether a call that is still open when a later one starts counts as a background job.
  bool times_only_latest_call() const noexcept { return spares_servers_; }
  int millis_until_due() const noexcept;
  [[nodiscard]] std::optional<Limit> check_if_due() noexcept;
  /// Charges what is left at the end of a call. Without `written_by_living`, it reads that from /proc.
  [[nodiscard]] std::optional<Limit> final_account(
      std::optional<std::uint64_t> written_by_living = {}) noexcept;
  /// Whether the kernel may have refused a fork since the last time that this was asked. A shell that dies
  /// of that is gone before the next sample, so it also counts the processes that a program `has_left`.
  [[nodiscard]] bool has_met_process_cap(bool has_left) noexcept;

 private:
  struct Sample {
    std::uint64_t tasks = 0;
    std::uint64_t resident = 0;
    std::uint64_t written = 0;
    std::uint64_t cpu_ticks = 0;
  };

  struct Doze {
    Clock::time_point until;
    std::chrono::microseconds nap;
    std::uint16_t tasks_on_host;
    std::uint64_t most_new_tasks;
  };

  template <class Visit>
  void for_each_process(const Visit& visit) const noexcept;
  Sample sample_processes() const noexcept;
  std::uint64_t own_files_bytes() const noexcept;
  template <class Accept>
  std::uint64_t open_files_bytes(const Accept& accept) const noexcept;
  std::uint64_t memory_files_bytes() const noexcept;
  std::uint64_t exact_memory() const noexcept;
  std::uint64_t memory_in_use(std::uint64_t resident) noexcept;
  void recount_if_due() noexcept;
  bool is_past_bytes() const noexcept;
  void note_work(std::uint64_t cpu_ticks) noexcept;
  void doze(std::uint64_t spare_bytes, std::uint64_t spare_tasks) noexcept;
  bool dozes_on() noexcept;
  void charge_time() noexcept;
  void charge(std::uint64_t written_by_living, bool is_final) noexcept;

  const Caps& caps_;
  Counters& counters_;
  WriteAccount& writes_;
  ProcessList& processes_;
  bool has_namespaces_;
  bool is_strict_;
  bool spares_servers_;
  bool counts_processes_;  ///< RLIMIT_NPROC doesn't hold for root, or without a user namespace.
  std::uint64_t most_tasks_;
  std::uint64_t reaped_bytes_at_start_;
  DiskGrowth disk_growth_;
  std::uint64_t own_files_at_start_;
  std::uint64_t host_shared_at_start_;
  Clock::time_point charged_until_;
  Clock::time_point due_;
  Clock::time_point trusts_estimate_until_;
  std::uint64_t charged_at_start_;
  std::uint64_t
      bytes_for_tidying_;  ///< The count up to which programs go on if the cap was spent before them.
  Clock::time_point timed_since_;
  Clock::time_point worked_at_;
  std::optional<Doze> doze_;
  std::uint64_t cpu_ticks_ = 0;
  std::chrono::microseconds uncharged_work_{0};
  std::size_t open_calls_ = 0;
  std::uint64_t most_own_files_ = 0;
  bool was_over_memory_ = false;
  bool was_at_process_cap_ = false;
};

}  // namespace blastwall::wall
