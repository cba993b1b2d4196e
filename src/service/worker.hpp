#pragma once

#include <functional>
#include <optional>

#include "blastwall/types.hpp"
#include "inspect/program.hpp"

// A runtime forks, and its children take locks that another thread of a server could be holding at that
// moment. So whatever reaches a runtime's start is done by a worker: a fresh process of this program.
namespace blastwall::service {

/// The service starts its own program with this one word, which must lead to `work`.
inline constexpr std::string_view kWorkerCommand = "serve-worker";
inline constexpr const char* kOperatorTokenVariable = "BLASTWALL_API_TOKEN";
[[nodiscard]] int work();

struct StartedRun {
  std::string id;
  Strings notices;
};
[[nodiscard]] Result<StartedRun> start_run_in_worker(const Options& options);

struct RemoteCall {
  Program program;
  std::string cwd;  ///< Only for a shell command.
  std::string input;
};

struct Audience {
  std::function<void(int stream, std::string_view bytes)> on_output;  ///< The stream is 1 or 2.
  /// Asked many times a second. Once it says no, the program gets SIGTERM, and soon after SIGKILL.
  std::function<bool()> is_waiting;
};
[[nodiscard]] Result<Outcome> exec_in_worker(const std::string& run_id, const RemoteCall& call,
                                             const Audience& audience);

}  // namespace blastwall::service
