#pragma once

#include <optional>

#include "base/clock.hpp"

namespace blastwall {

/// A limit on one thread's work. On a crowded machine even a small job can wait out the clock's time, so it
/// is passed only once the thread has also done a little work after that, or has waited very long.
class Deadline {
 public:
  explicit Deadline(Clock::duration allowed) : due_{Clock::now() + allowed} {}

  [[nodiscard]] bool has_passed() const { return Clock::now() > due_ && has_had_its_grace(); }

 private:
  bool has_had_its_grace() const;

  Clock::time_point due_;
  mutable std::optional<std::chrono::nanoseconds> worked_when_due_;
};

}  // namespace blastwall
