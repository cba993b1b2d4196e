#pragma once

#include <functional>

#include "process/control_socket.hpp"
#include "runtime/runtime.hpp"
#include "wall/enter/message.hpp"

namespace blastwall {

/// What a daemon says first. The value is the version of what it does for a call: since 1, it keeps history.
inline constexpr wall::Message kGreeting{wall::Message::Kind::go, 1};

/// Where the daemon that keeps a lasting run's sandbox in this runtime listens.
[[nodiscard]] ControlSocket control_socket(const Policy& policy, RuntimeName runtime);

/// A daemon's last word to a call that it can't serve.
bool send_refusal(const Fd& caller, const Failure& why);
[[nodiscard]] tl::unexpected<Failure> read_refusal(const wall::Message& refused, const Attachments& attached);

/// The calling side of a lasting run's daemon. A daemon that is stopped can't keep it waiting.
class DaemonClient {
 public:
  DaemonClient(const LiveRun& run, RuntimeName runtime)
      : run_{run}, socket_{control_socket(run.policy, runtime)} {}

  /// Connects, and first calls `start_daemon` with a listener if there is no daemon. None if the run is over.
  [[nodiscard]] Result<Fd> reach(const std::function<Result<>(Fd)>& start_daemon) const;
  /// A connection that the daemon has greeted, or none. A daemon that is leaving greets nobody.
  [[nodiscard]] Fd connect() const;
  [[nodiscard]] bool has_sandbox() const;
  /// As `Runtime::end_processes`. If the daemon has died and left its socket behind, that is removed, and
  /// `tidy_up` is called.
  void end_processes(const std::function<void()>& tidy_up = {}) const;

 private:
  const LiveRun& run_;
  ControlSocket socket_;
};

/// Waits for a helper's next message, and continues the run's helpers if it takes long. Nothing if it has
/// gone.
[[nodiscard]] std::optional<wall::Message> await_message(const LiveRun& run, const Fd& helper,
                                                         Attachments* attached = nullptr);

}  // namespace blastwall
