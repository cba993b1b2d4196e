#pragma once

#include "runtime/machines/machine.hpp"

// The process that owns a machine. It outlives a caller that is killed, and then destroys the machine.
//
// A caller sends `call` with a file of its shares, and gets `note`s and then `connected` with the stream of
// its call. When that has ended it sends `call_over` (or `failed`), and gets `ended` with a file of notes. In
// place of either answer may come `stopped` or `refused`, once the machine has gone. `resume` asks it to try
// again. `end_processes` is answered by hanging up. `ask` is answered by `go`, after a round trip to
// the agent.
namespace blastwall::machines {

/// These are called in a fork, and don't return.
[[noreturn]] void serve_one_call(const Backend& backend, const Launch& launch, Fd caller) noexcept;
[[noreturn]] void serve_lasting_run(const Backend& backend, const Launch& launch, Fd listener) noexcept;

/// Whether a machine that was made for one policy can go on under the widened one.
[[nodiscard]] bool machine_serves_both(const Policy& before, const Policy& after);

/// The current folder. In a machine daemon, it is the one that the daemon was started in.
[[nodiscard]] std::string callers_folder();

}  // namespace blastwall::machines
