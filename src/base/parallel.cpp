#include "base/parallel.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <system_error>
#include <thread>
#include <vector>

namespace blastwall {
namespace {

/// A scheduler may queue a new thread behind its parent while other processors idle, for as long as a batch
/// lasts.
void keep_off_this_processor(std::jthread& helper) {
  const int here = sched_getcpu();
  cpu_set_t others;
  if (here < 0 || sched_getaffinity(0, sizeof others, &others) != 0) return;
  CPU_CLR(here, &others);
  if (CPU_COUNT(&others) > 0) pthread_setaffinity_np(helper.native_handle(), sizeof others, &others);
}

}  // namespace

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
    while (helpers.size() + 1 < threads) keep_off_this_processor(helpers.emplace_back(work_on));
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads do the same work.
  }
  work_on();
}

}  // namespace blastwall
