#include "base/aside.hpp"

#include <pthread.h>
#include <sched.h>

#include <system_error>
#include <utility>

#include "base/blocked_signals.hpp"
#include "base/proc_reading.hpp"

namespace blastwall {
namespace {

/// Those of the whole host, the caller among them.
std::uint64_t count_running_tasks() {
  constexpr int kAveragesBeforeTasks = 3;
  std::array<char, 128> buffer;
  std::string_view load = read_at(Fd{}, "/proc/loadavg", buffer);
  for (int field = 0; field < kAveragesBeforeTasks; ++field) load.remove_prefix(load.find(' ') + 1);
  return number_after(load, "");
}

/// A scheduler often queues a short thread behind the one that made it.
std::jthread start_on_another_processor(const std::function<void()>& work, const cpu_set_t& all) {
  cpu_set_t others = all;
  CPU_CLR(sched_getcpu(), &others);
  // Narrowing a thread's processors moves it at once, and widening them again leaves it there.
  const auto move = [all, others](pthread_t thread) {
    pthread_setaffinity_np(thread, sizeof others, &others);
    pthread_setaffinity_np(thread, sizeof all, &all);
  };
  // Either thread may run first, so both move the new one.
  std::jthread thread{[move, work] {
    move(pthread_self());
    work();
  }};
  move(thread.native_handle());
  return thread;
}

}  // namespace

std::jthread start_aside(const std::function<void()>& work) {
  cpu_set_t processors{};
  sched_getaffinity(0, sizeof processors, &processors);
  std::jthread thread;
  // On a busy processor the work would wait for longer than it takes.
  if (CPU_COUNT(&processors) > 1 && std::cmp_greater(CPU_COUNT(&processors), count_running_tasks())) {
    const BlockedSignals blocked;
    try {
      thread = start_on_another_processor(work, processors);
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the work is done below.
    }
  }
  if (!thread.joinable()) work();
  return thread;
}

}  // namespace blastwall
