#include "base/deadline.hpp"

#include <gtest/gtest.h>

#include <thread>

namespace blastwall {
namespace {

TEST(Deadline, WaitingDoesNotPassItButWorkingDoes) {
  const Deadline deadline{Clock::duration::zero()};
  for (int nap = 0; nap < 3; ++nap) {
    std::this_thread::sleep_for(std::chrono::milliseconds{100});
    EXPECT_FALSE(deadline.has_passed());
  }
  while (!deadline.has_passed()) {
  }
  EXPECT_TRUE(deadline.has_passed());
}

}  // namespace
}  // namespace blastwall
