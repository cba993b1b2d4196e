#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "base/error.hpp"
#include "blastwall/types.hpp"
#include "policy/counters.hpp"
#include "policy/gateway.hpp"
#include "policy/layer.hpp"
#include "policy/policy.hpp"

namespace blastwall {

enum class Limit { time, bytes, memory, processes, run_ended, cost };

/// Looks after what a lasting run leaves in the background. It is called in another process: a fork of the
/// caller, with one thread and none of its descriptors.
class Minder {
 public:
  /// Called when processes are left, every few seconds from then on, and once more when they have gone.
  virtual void look(bool has_processes) = 0;
  /// They were killed for passing a cap.
  virtual void on_limit(Limit limit) = 0;

 protected:
  ~Minder() = default;
};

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
  bool has_namespaces = true;  ///< Otherwise the wall is Landlock and seccomp alone.
  std::vector<Layer> layers;
  Minder* minder = nullptr;  ///< If there is one, the program runs in the sandbox that the run's calls share.
  Gateway* gateway = nullptr;  ///< If there is none, the sandbox has no network.
  Strings* notes = nullptr;    ///< Takes what the user should know of the call.
  /// A runtime may call this once nothing of the call can write any more, while it takes the wall down.
  std::function<void()> when_over;
};

[[nodiscard]] tl::unexpected<Failure> nothing_run(std::string_view cause, std::string_view remedy,
                                                  Fault fault = Fault::no_wall);
[[nodiscard]] bool ran_nothing(const Failure& failure);
/// The message less the remedy that nothing_run() added.
[[nodiscard]] std::string cause_of(const Failure& failure);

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

  /// Returns when the program has ended and, unless its sandbox is shared, nothing of it is left. A failure
  /// means that the runtime itself failed.
  [[nodiscard]] virtual Result<Ending> run(const Launch& launch) const = 0;
  [[nodiscard]] virtual std::vector<Capability> probe(const Policy& policy, bool has_namespaces) const = 0;
  /// Starts now, with this process's environment, what will later make a lasting run's sandbox and proxy.
  [[nodiscard]] virtual Result<> stand_by(const Launch& /*launch*/) const { return {}; }
  /// Whether a lasting run's sandbox is standing.
  [[nodiscard]] virtual bool has_sandbox(const Policy& policy) const = 0;
  /// Returns when a lasting run has no processes. If the run is over, its private folders have gone too.
  virtual void end_processes(const Policy& policy, const Counters& counters) const = 0;
  /// Only a native one has levels of isolation, and overlays. The others note theirs in the run's counters.
  [[nodiscard]] virtual bool is_native() const { return true; }
  /// Of one that isn't native: whether every call's `read_only` holds, not only that of a run's first.
  [[nodiscard]] virtual bool keeps_read_only(const Policy& /*policy*/) const { return false; }
};

/// With the master switch off, every name gives the runtime that has no wall.
[[nodiscard]] Result<const Runtime*> runtime_named(RuntimeName name, const Policy& policy);

}  // namespace blastwall
