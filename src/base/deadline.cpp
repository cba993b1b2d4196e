#include "base/deadline.hpp"

#include <ctime>

namespace blastwall {

bool Deadline::has_had_its_grace() const {
  constexpr std::chrono::milliseconds kMoreWork{100};
  constexpr std::chrono::seconds kLongestWait{20};
  timespec used{};
  if (clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used) != 0) return true;
  const auto worked = std::chrono::seconds{used.tv_sec} + std::chrono::nanoseconds{used.tv_nsec};
  if (!worked_when_due_) worked_when_due_ = worked;
  return worked > *worked_when_due_ + kMoreWork || Clock::now() > due_ + kLongestWait;
}

}  // namespace blastwall
