#pragma once

#include <map>
#include <optional>

#include "base/fd.hpp"
#include "blastwall/types.hpp"
#include "inspect/program.hpp"

// A runtime forks, and its children take locks that another thread could be holding at that moment. So a
// process with threads, as the HTTP service and the MCP proxy are, leaves that work to a helper: a fresh
// process of this program.
namespace blastwall::service {

/// The program is started with this one word, which must lead to `run_helper`.
inline constexpr std::string_view kHelperCommand = "helper";
inline constexpr const char* kOperatorTokenVariable = "BLASTWALL_API_TOKEN";
[[nodiscard]] int run_helper();

/// What a helper is to do. It travels in a file in memory, so it is in no argument list.
struct HelperTask {
  enum class Kind { start_run, call, server, allow, resume };
  Kind kind = Kind::start_run;
  Options options;  ///< Of the run to start, or the grant.
  std::string run_id;
  Program program;
  std::string cwd;
  // For a server.
  std::map<std::string, std::string> variables;
  std::string config;
  bool ends_run = false;  ///< The run ends too, if the process that has started the helper dies.
};

struct HelperReport {
  std::string failure;  ///< If this is not empty, the rest is.
  std::string run_id;
  Strings notices;
  Outcome outcome;
  bool is_new = false;  ///< The run didn't have all of the grant already.
};

class Helper {
 public:
  /// The streams become those of the task's program.
  [[nodiscard]] static Result<Helper> start(const HelperTask& task, Streams streams);

  pid_t pid() const { return pid_; }
  /// Gives a server a moment to see the end of its input, then SIGTERM, then SIGKILL. The death of this
  /// process does the same.
  void dismiss_server() const;
  /// Waits for the helper's end. Nothing if it died before it had finished.
  [[nodiscard]] std::optional<HelperReport> finish() const;

 private:
  pid_t pid_ = 0;
  Fd report_;
  Fd lifeline_;
};

}  // namespace blastwall::service
