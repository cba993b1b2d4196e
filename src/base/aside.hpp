#pragma once

#include <functional>
#include <future>
#include <optional>
#include <thread>

namespace blastwall {

/// Starts a thread that takes no signals, on another processor. If none is idle, it does the work at once.
[[nodiscard]] std::jthread start_aside(const std::function<void()>& work);

/// A value that another thread works out meanwhile.
template <typename Value>
class Aside {
 public:
  explicit Aside(std::function<Value()> work) : task_{std::move(work)} {}

  /// The thread has gone when this returns, so the process may fork.
  [[nodiscard]] Value& get() {
    thread_ = {};
    if (!value_) value_ = future_.get();
    return *value_;
  }

 private:
  std::packaged_task<Value()> task_;
  std::future<Value> future_ = task_.get_future();
  std::optional<Value> value_;
  std::jthread thread_ = start_aside([this] { task_(); });
};

}  // namespace blastwall
