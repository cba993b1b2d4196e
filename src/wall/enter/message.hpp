#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>

#include "base/packet.hpp"

// Nothing here allocates.
namespace blastwall::wall {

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
  late_mount,
  script,
  proxy_ports,
};

/// What the processes around a sandbox tell each other. A run outlives an upgrade, so a change to the layout
/// or to the numbers of the kinds needs a new name for the control socket.
struct Message {
  enum class Kind {
    go,  ///< Says that the sender is ready, or has done as asked. From a call process, `value` is its
         ///< pid.
    // To init.
    signal_program,  ///< `value` is the signal.
    signal_group,    ///< `value` is the signal.
    resume,          ///< `value` says whether the program has the terminal.
    connect,         ///< `value` is a port on the sandbox's loopback.
    // From init.
    connected,  ///< Carries the socket, if anything listens there.
    listener,   ///< Carries the seccomp filter's listener and, for the file broker, a channel to init. To the
                ///< proxy, it carries the listener of one of its ports.
    terminal,   ///< Carries the terminal's master.
    suspended,  ///< `value` is the signal that stopped the program.
    failed,     ///< `value` is the errno of `step`, and `detail` the index of its node or mount.
    not_started,  ///< `value` is the errno of exec.
    ended,        ///< `value` is the wait status, and `detail` how far the input file was read.
    stopped,      ///< `value` is the Limit.
    // In a run that lasts.
    call,     ///< Carries a file with the request, the streams, and then the caller's socket. `detail` is the
              ///< call's number.
    refused,  ///< Carries two files: the failure's message and its cause. `value` is its Fault.
    call_over,  ///< `value` says whether processes are left, and `detail` how many calls are over.
    adopt,      ///< May carry output that background processes still write to, and the file that takes it.
    ask,        ///< The `value` of the answer says whether the sandbox is standing.
    end_processes,  ///< If the run is over, its daemon ends too.
    note,           ///< Carries a file with a line for the user.
    widen,   ///< A person has widened the policy. To a daemon it carries the values of new secrets; see
             ///< widening.hpp for init.
    caller,  ///< From init: the socket of the caller of call `detail`, which is over. `value` says whether
             ///< processes are left.
  };
  Kind kind = Kind::go;
  int value = 0;
  std::int64_t detail = 0;
  Step step = Step::host_mount;
  bool leaves_processes = false;  ///< Of a call's last message.
  bool met_process_cap = false;   ///< Of `ended`.
};

/// False if the other side has gone. The descriptors end at the first that is negative.
bool send_message(int socket, const Message& message, std::initializer_list<int> attached = {}) noexcept;
/// Nothing if the other side has gone.
[[nodiscard]] std::optional<Message> receive_message(int socket, Attachments* attached = nullptr) noexcept;

/// Unless `done`, reports the step with errno and exits.
void require(int channel, Step step, bool done, std::size_t index = 0) noexcept;

}  // namespace blastwall::wall
