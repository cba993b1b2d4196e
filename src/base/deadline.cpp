#include "base/deadline.hpp"

namespace blastwall {

bool Deadline::has_had_its_grace() const {
  constexpr std::chrono::milliseconds kMoreWork{100};
  constexpr std::chrono::seconds kLongestWait{20};
  const auto worked = thread_time();
  if (!worked_when_due_) worked_when_due_ = worked;
  return worked > *worked_when_due_ + kMoreWork || Clock::now() > due_ + kLongestWait;
}

}  // namespace blastwall
