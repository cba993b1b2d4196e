#pragma once

#include <chrono>
#include <functional>

#include "service/helper.hpp"

// What the HTTP service has a helper do.
namespace blastwall::service {

/// For a task that runs no program.
[[nodiscard]] Result<HelperReport> do_in_helper(const HelperTask& task);

struct RemoteCall {
  Program program;
  std::string cwd;  ///< Only for a shell command.
  std::string input;
  /// Past it the program gets SIGTERM, and soon after SIGKILL, and the outcome is `timed_out`.
  std::optional<std::chrono::duration<double>> timeout;
};

struct Audience {
  std::function<void(int stream, std::string_view bytes)> on_output;  ///< The stream is 1 or 2.
  /// Asked many times a second. Once it says no, the program is ended as for a time-out.
  std::function<bool()> is_waiting;
};
[[nodiscard]] Result<Outcome> exec_in_helper(const std::string& run_id, const RemoteCall& call,
                                             const Audience& audience);

}  // namespace blastwall::service
