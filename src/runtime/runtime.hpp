#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <variant>
#include <vector>

#include "base/error.hpp"
#include "blastwall/types.hpp"
#include "policy/change_keeper.hpp"
#include "policy/counters.hpp"
#include "policy/gateway.hpp"
#include "policy/layer.hpp"
#include "policy/policy.hpp"
#include "process/marks.hpp"
#include "wall/caps/limit.hpp"
#include "wall/plan/spec.hpp"

namespace blastwall {

/// What a runtime knows of a run.
struct LiveRun {
  const Policy& policy;
  /// A runtime adds time and bytes while programs run, and notes the wall that it has raised.
  Counters& counters;
  ProcessMarks marks;
};

/// Looks after what a lasting run leaves in the background. It is called in another process: a fork of the
/// caller, with one thread and none of its descriptors.
class BackgroundMonitor {
 public:
  /// Called when processes are left, every few seconds from then on, and once more when they have gone.
  virtual void look(bool has_processes) = 0;
  /// They were killed for passing a cap.
  virtual void on_limit(Limit limit) = 0;
  /// The run's policy, if a person has widened it since the last `adopt`. Otherwise null.
  [[nodiscard]] virtual const Policy* widened() = 0;
  /// Makes that the launch's own policy, in this process. No other thread may use that or its history
  /// meanwhile.
  virtual void adopt() = 0;

 protected:
  ~BackgroundMonitor() = default;
};

inline constexpr const char* kNoteOnNewSandbox =
    "that needs a new sandbox, which the run's next call gets; its background processes end then";

/// One program to run.
struct Launch {
  const LiveRun& run;
  Strings argv;
  std::string cwd;
  Streams streams;
  /// This process stands in for the program: it passes on its signals, and stops when the program stops.
  bool stands_in = false;
  wall::Script script;
  /// If there is one, the program runs in the sandbox that the run's calls share.
  BackgroundMonitor* monitor = nullptr;
  Gateway* gateway = nullptr;              ///< If there is none, the sandbox has no network.
  const ChangeKeepers* history = nullptr;  ///< If there is none, no earlier versions are kept.
  std::uint64_t call = 0;                  ///< Its number in the run's log.
  bool is_background = false;  ///< Nobody waits for it, so a lasting run in `coding` doesn't charge its time.
};

/// What a wall that is about to be raised can do for the workspace.
struct WallAbilities {
  bool has_overlays = false;
  std::string note_on_copy;  ///< What to tell the user if a transaction gets a copy for want of an overlay.
  /// The runtime announces each change to the launch's history before it is made.
  bool announces_changes = true;
};

/// How a sandbox is to show the workspace.
struct WorkspaceView {
  std::vector<Cover> covers;
  std::vector<Layer> layers;
};

/// The engine's side of one call, which a runtime calls back.
class CallContext {
 public:
  /// Must come before a sandbox sees the workspace. If nothing has run, it may be called again for a lesser
  /// wall.
  [[nodiscard]] virtual Result<WorkspaceView> open_workspace(const WallAbilities& abilities) = 0;
  /// Takes what the user should know of the call.
  virtual void note(std::string text) = 0;

 protected:
  ~CallContext() = default;
};

struct Exited {
  int code;
  bool met_process_cap = false;  ///< A fork may have failed because of that.
};
struct Signalled {
  int signal;
  bool is_from_keyboard = false;
};
struct NotStarted {
  int error;
  std::string_view remedy;  ///< For a program that is missing.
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

/// Scratch files on which a runtime may try its wall.
struct Trial {
  const Policy& policy;  ///< Its workspace is an empty folder.
  std::string outside_file;
};

/// What a runtime that tends its sandboxes tells a server.
struct Tending {
  const Policy& policy;  ///< The server's own.
  std::stop_token stop;
  /// A run's sandbox has lost the process that kept it. False if the run is not this server's, or can't be
  /// ended now.
  std::function<bool(const std::string& run_id, const std::string& cause)> end_run;
  std::function<void(const std::string&)> tell;
};

class Runtime {
 public:
  virtual ~Runtime() = default;

  /// Returns when the program has ended and, unless its sandbox is shared, nothing of it is left. A failure
  /// means that the runtime itself failed. If `ran_nothing` holds for it, the next runtime may be tried.
  [[nodiscard]] virtual Result<Ending> run(const Launch& launch, CallContext& context) const = 0;
  [[nodiscard]] virtual std::vector<Capability> probe(const Policy& policy, const Trial& trial) const = 0;

  /// For a server, on a thread of its own until it is stopped: keeps sandboxes ready, and clears away those
  /// of replicas that have died. Most runtimes return at once.
  virtual void tend(const Tending& /*tending*/) const {}

  // The rest is for a run that lasts.

  /// Whether a program that writes nothing can run once the cap on bytes is spent.
  [[nodiscard]] virtual bool starts_past_byte_cap() const { return false; }
  /// Whether it can take secrets and publish ports at any time, and not only as a sandbox starts.
  [[nodiscard]] virtual bool serves_ahead() const { return false; }
  /// Whether the proxy can tell which process a connection comes from.
  [[nodiscard]] virtual bool shows_processes() const { return false; }
  /// Called when the run starts, with no program, and returns notices for the user. A launch with a gateway
  /// means that only this process's environment has the run's secrets, so what will hold them must start now.
  [[nodiscard]] virtual Result<Strings> begin_run(const Launch& /*launch*/) const { return {}; }
  /// Called with no program after a person has widened the policy. Returns notes for that person. Only this
  /// process's environment has the values of new secrets.
  [[nodiscard]] virtual Result<Strings> widen(const Launch& /*launch*/, const Policy& /*before*/) const {
    return {};
  }
  /// Whether the shared sandbox is standing.
  [[nodiscard]] virtual bool has_sandbox(const LiveRun& /*run*/) const { return false; }
  /// Has the run's live sandboxes close their records of changes, and returns notes for the user. What they
  /// change from now on is `next_call`'s, if that is given. `only_agents` asks just a launched agent's own.
  [[nodiscard]] virtual Strings cut_history(const LiveRun& /*run*/,
                                            std::optional<std::uint64_t> /*next_call*/,
                                            bool /*only_agents*/) const {
    return {};
  }
  /// Returns when the shared sandbox has no processes. If the run is over, its private folders have gone too.
  virtual void end_processes(const LiveRun& /*run*/) const {}
};

}  // namespace blastwall
