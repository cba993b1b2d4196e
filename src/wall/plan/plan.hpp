#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/shared_memory.hpp"
#include "base/terminal_setup.hpp"
#include "wall/caps/write_account.hpp"
#include "wall/plan/file_view.hpp"
#include "wall/plan/identity.hpp"
#include "wall/plan/proxy_ports.hpp"
#include "wall/plan/seccomp.hpp"

namespace blastwall::wall {

/// Where one of the program's standard streams comes from.
struct StreamSource {
  int fd = -1;       ///< Passed on as it is.
  std::string path;  ///< Or else opened inside the sandbox.
  int flags = 0;
  off_t offset = 0;
  bool is_terminal = false;  ///< Or else the sandbox's own terminal.
};

/// One program to start behind a wall.
struct Task {
  Strings argv;
  Strings environment;
  std::string cwd;
  std::array<StreamSource, 3> streams;
  std::optional<TerminalSetup> terminal;
};

/// A task with the arrays that exec takes, which point into it.
struct ReadyTask {
  explicit ReadyTask(const Task& of)
      : task{of}, argv{exec_array(of.argv)}, environment{exec_array(of.environment)} {}

  const Task& task;
  std::vector<char*> argv;
  std::vector<char*> environment;
};

/// What a rule of Landlock allows beneath its path, beyond listing folders.
struct Grant {
  bool reads_files = false;
  bool writes = false;
};

/// All that init needs to raise a wall and keep it, worked out beforehand because init can't allocate.
struct Plan {
  Counters& counters;
  bool has_namespaces = true;
  bool lasts = false;
  bool is_strict = true;        ///< Every write and every second of a call count against the caps.
  bool lacks_landlock = false;  ///< The wall is namespaces and seccomp alone.
  Identity identity;
  uid_t uid = 0;
  gid_t gid = 0;
  FileView view;
  std::string root_size;
  std::string root_inodes;
  /// With no namespaces, root can't stand for the owner of another's workspace, so it keeps its rights over
  /// files.
  bool overrides_owners = false;
  Caps caps;  ///< The policy's, or none if they are switched off.
  std::shared_ptr<WriteAccount> writes = shared_with_children<WriteAccount>();
  FilterOptions filtering;
  SyscallFilter filter;
  ProxyPorts proxy_ports;
  Strings blank_files;          ///< With no namespaces: hidden files that the file broker shows as empty.
  Strings folders_to_hand_out;  ///< At most two, which the init of one call attaches to its last message.
  Fd landlock;  ///< The rules, where there are no namespaces. Otherwise init makes them inside the view.
  std::map<std::string, Grant, std::less<>> grants;  ///< Those rules, for the file broker.
};

/// All but the identity and the view, which `start_init` fills in.
[[nodiscard]] Result<Plan> make_plan(const Spec& spec);

}  // namespace blastwall::wall
