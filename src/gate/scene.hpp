#pragma once

#include <set>

#include "gate/command.hpp"
#include "gate/scope.hpp"
#include "inspect/effects.hpp"

namespace blastwall {

/// What a rule may know of the rest of the call. It is gathered once, so that rules stay linear.
struct Scene {
  Scene(const Scope& call_scope, const Effects& effects);

  const Scope& scope;
  const Policy& policy;
  std::set<int> pipelines_with_socket;       ///< Those with nc or its like in them.
  std::set<int> pipelines_with_environment;  ///< Those in which a command prints all variables.
  bool runs_socket_program = false;
  bool moves = false;
  bool finds = false;
  bool finds_credentials = false;  ///< A `find` asks for them by name, or for files of any name.
  bool makes_fifo = false;
  bool makes_folder = false;
  bool makes_program = false;
  bool changes_ownership = false;     ///< Or modes.
  bool redirects_to_network = false;  ///< Through /dev/tcp or /dev/udp.
  bool redirects_beyond_loopback = false;
};

[[nodiscard]] inline bool is_redirection(const Connects& connects) {
  return connects.via.starts_with("/dev/");
}

}  // namespace blastwall
