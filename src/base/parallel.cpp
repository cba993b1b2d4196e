#include "base/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <system_error>
#include <thread>
#include <vector>

namespace blastwall {

void for_each_index(std::size_t count, bool may_overlap, const std::function<void(std::size_t)>& work) {
  constexpr std::size_t kLeastPerThread = 8;
  constexpr std::size_t kMostThreads = 4;
  std::atomic<std::size_t> next{0};
  const auto work_on = [&] {
    for (std::size_t index = next++; index < count; index = next++) work(index);
  };
  std::size_t threads = may_overlap ? std::min(count / kLeastPerThread, kMostThreads) : 1;
  if (threads > 1) threads = std::min<std::size_t>(threads, std::thread::hardware_concurrency());
  std::vector<std::jthread> helpers;
  try {
    while (helpers.size() + 1 < threads) helpers.emplace_back(work_on);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads do the same work.
  }
  work_on();
}

}  // namespace blastwall
