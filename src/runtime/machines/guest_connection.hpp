#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "base/clock.hpp"
#include "runtime/link/multiplexer.hpp"
#include "runtime/machines/machine.hpp"

namespace blastwall::machines {

/// Why a machine can't go on: a cap or the end of the run, or else a fault.
struct Breach {
  std::optional<Limit> limit;
  std::string cause;
};

/// The host's end of the link. Its own thread carries the connections and keeps the caps, so neither a guest
/// that stalls nor a caller that is stopped can hold them up. After a breach all connections are closed.
class GuestConnection {
 public:
  struct Ports {
    std::function<Fd(std::size_t proxy_port)> connect_to_proxy_port;
    std::vector<std::pair<int, std::uint16_t>> published;  ///< A listener, and the guest's port.
  };

  /// Greets the agent.
  [[nodiscard]] static Result<std::unique_ptr<GuestConnection>> make(Machine& machine, const Order& order,
                                                                     const link::Setup& setup, Ports ports);
  GuestConnection(const GuestConnection&) = delete;
  GuestConnection& operator=(const GuestConnection&) = delete;
  ~GuestConnection();

  [[nodiscard]] Fd open(link::Service service);
  /// Time is charged once for each open call.
  void set_open_calls(std::size_t count);
  /// Returns once the guest has reported what has been written. False after a breach.
  bool await_report(bool ends_processes);
  /// What the guest has reported since this was last asked.
  [[nodiscard]] std::uint64_t take_reported_bytes();
  [[nodiscard]] bool has_processes() const;
  [[nodiscard]] std::optional<Breach> breach() const;
  /// The thread asks this, a few times a second, until it is replaced.
  void watch(std::function<std::optional<Breach>()> check);
  /// Only the first breach is kept.
  void declare(Breach breach);
  /// Readable after a breach.
  [[nodiscard]] int alarm() const { return alarm_.get(); }

 private:
  GuestConnection(Machine& machine, const Order& order, link::Inbox inbox, Ports ports);
  void run();
  bool on_frame(const link::Frame& frame);
  void charge_time();
  void keep_caps();
  void wake() const;

  Machine& machine_;
  Counters& counters_;
  Caps caps_;
  Ports ports_;
  Fd wake_;
  Fd alarm_;
  mutable std::mutex mutex_;
  std::condition_variable has_news_;
  std::optional<link::Multiplexer> link_;
  std::optional<Breach> breach_;
  std::function<std::optional<Breach>()> check_;
  Clock::time_point charged_until_ = Clock::now();
  std::size_t open_calls_ = 0;
  std::uint64_t reported_bytes_ = 0;
  bool has_answer_ = false;
  bool has_processes_ = false;
  std::thread thread_;
};

}  // namespace blastwall::machines
