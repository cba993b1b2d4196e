#pragma once

#include <string>
#include <variant>
#include <vector>

#include "base/error.hpp"
#include "blastwall/types.hpp"
#include "policy/counters.hpp"
#include "policy/policy.hpp"

namespace blastwall {

/// A read-only file that a sandbox sees, whatever the host has at its path.
struct Script {
  std::string path;  ///< Empty: there is none.
  std::string_view text;
};

/// One program to run under a policy.
struct Launch {
  const Policy& policy;
  Counters& counters;  ///< The run's. Time and bytes are added while the program runs.
  Strings argv;
  std::string cwd;
  Strings read_only;  ///< Existing paths that stay unchangeable though they lie in a write root.
  Streams streams;
  /// This process stands in for the program: it passes on its signals, and stops when the program stops.
  bool stands_in = false;
  Script script;
};

enum class Limit { time, bytes, memory, processes, run_ended };

struct Exited {
  int code;
};
struct Signalled {
  int signal;
  bool is_from_keyboard = false;
};
struct NotStarted {
  int error;
};
struct Stopped {
  Limit limit;
};
using Ending = std::variant<Exited, Signalled, NotStarted, Stopped>;

/// One thing that a runtime does or doesn't enforce on this host.
struct Capability {
  enum class State { enforced, weakened, missing };  ///< With one missing, nothing runs.
  std::string name;
  State state = State::enforced;
  std::string detail;
  std::string remedy;
};

class Runtime {
 public:
  virtual ~Runtime() = default;

  /// Returns when nothing of the program is left. A failure means that the runtime itself failed.
  [[nodiscard]] virtual Result<Ending> run(const Launch& launch) const = 0;
  [[nodiscard]] virtual std::vector<Capability> probe(const Policy& policy) const = 0;
};

/// The first of the policy's runtimes that exists.
[[nodiscard]] Result<const Runtime*> runtime_for(const Policy& policy);

}  // namespace blastwall
