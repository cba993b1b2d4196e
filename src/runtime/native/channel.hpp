#pragma once

#include <cstdint>
#include <optional>

#include "base/fd.hpp"

// Nothing here allocates.
namespace blastwall::native {

/// The steps of raising the wall, in order.
enum class Step {
  host_mount,
  identity,
  network,
  root,
  node,
  mount,
  enter,
  working_folder,
  streams,
  limits,
  privileges,
  landlock,
  watchdog,
  spawn,
  seccomp,
};

/// What the supervisor and init tell each other.
struct Message {
  enum class Kind {
    // To init.
    go,
    signal_program,  ///< `value` is the signal.
    signal_group,    ///< `value` is the signal.
    resume,          ///< `value` says whether the program has the terminal.
    // To the supervisor.
    terminal,     ///< Carries the terminal's master.
    suspended,    ///< `value` is the signal that stopped the program.
    failed,       ///< `value` is the errno of `step`, and `detail` the index of its node or mount.
    not_started,  ///< `value` is the errno of exec.
    ended,        ///< `value` is the wait status, and `detail` how far the input file was read.
    stopped,      ///< `value` is the Limit.
  };
  Kind kind = Kind::go;
  int value = 0;
  std::int64_t detail = 0;
  Step step = Step::host_mount;
};

/// False if the other side has gone.
bool send_message(int socket, const Message& message, int attached = -1) noexcept;
/// Nothing if the other side has gone.
[[nodiscard]] std::optional<Message> receive_message(int socket, Fd* attached = nullptr) noexcept;

}  // namespace blastwall::native
