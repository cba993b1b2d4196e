#pragma once

#include "base/clock.hpp"
#include "workspace/transaction/change.hpp"

namespace blastwall::cli {

/// Shows work that takes over a second on standard error, a line now and then.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  /// Valid while this lives.
  Progress callback();

 private:
  void show(std::string_view activity, std::uint64_t done, std::uint64_t total);

  Clock::time_point last_told_;
  Clock::time_point due_;
};

}  // namespace blastwall::cli
