#include "store/run_follower.hpp"

#include <condition_variable>
#include <latch>

#include "base/blocked_signals.hpp"
#include "base/clock.hpp"
#include "store/shared_log.hpp"

namespace blastwall {
namespace {

constexpr std::chrono::milliseconds kPause{200};
/// Long enough for a restart of the server.
constexpr std::chrono::seconds kLongestOutage{10};

void keep_in_step(Store& store, RunFile& run, const std::stop_token& stop, std::latch& started) {
  std::mutex mutex;
  std::condition_variable_any alarm;
  std::unique_lock lock{mutex};
  auto last_heard = Clock::now();
  bool is_in_touch = true;
  SharedLog log{store.state_dir(), run.id()};
  started.count_down();
  // The round that a stop cuts short reports what was spent last.
  while (!stop.stop_requested()) {
    alarm.wait_for(lock, stop, kPause, [] { return false; });
    if (stop.stop_requested() && !is_in_touch) return;
    is_in_touch = store.sync(run).has_value();
    if (is_in_touch) last_heard = Clock::now();
    if (is_in_touch) log.send();
    if (Clock::now() - last_heard > kLongestOutage) run.suspend(true);
  }
  if (is_in_touch && run.unsent() != Spending{}) [[maybe_unused]]
    const auto sent = store.sync(run);
}

}  // namespace

RunFollower::RunFollower(Store& store, RunFile& run) {
  if (run.reach() == Reach::local) return;
  const BlockedSignals blocked;  // They are for the program.
  // The caller is about to fork, and a thread that is starting may hold the allocator's locks.
  const auto started = std::make_shared<std::latch>(1);
  thread_ = std::jthread{
      [&store, &run, started](const std::stop_token& stop) { keep_in_step(store, run, stop, *started); }};
  started->wait();
}

}  // namespace blastwall
