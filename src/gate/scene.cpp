#include "gate/scene.hpp"

#include "gate/hosts.hpp"

namespace blastwall {
namespace {

bool opens_raw_socket(const Command& command) {
  if (command.is("openssl")) return command.has_argument("s_client s_server");
  return command.is("nc nc.* ncat netcat telnet socat cryptcat") && !command.has_argument("-z -zv -vz");
}

bool prints_environment(const Command& command) {
  if (command.is("set")) return command.runs().args.empty();
  return command.is("env printenv export declare typeset") && command.operands().empty();
}

bool could_find_credentials(const Command& command) {
  return command.is("find") &&
         (!command.has_argument("-name -iname -path -ipath -regex -iregex d") ||
          command.has_argument("id_* *_rsa* *credentials* *.ssh* *.aws* *netrc shadow"));
}

}  // namespace

Scene::Scene(const Scope& call_scope, const Effects& effects) : scope{call_scope}, policy{call_scope.policy} {
  for (const Effect& effect : effects) {
    if (const auto* connects = std::get_if<Connects>(&effect);
        connects != nullptr && is_redirection(*connects)) {
      redirects_to_network = true;
      redirects_beyond_loopback |= reach_of(*connects, {}) != Reach::loopback;
    }
    const auto* runs = std::get_if<Runs>(&effect);
    if (runs == nullptr) continue;
    const Command command{*runs};
    const bool opens_socket = opens_raw_socket(command);
    runs_socket_program |= opens_socket;
    changes_ownership |= command.is("chmod chown chgrp setfacl");
    moves |= command.is("mv");
    finds |= command.is("find");
    finds_credentials |= could_find_credentials(command);
    makes_program |= command.is("cp install cc gcc g++ clang clang++");
    makes_fifo |= command.is("mkfifo mknod");
    makes_folder |= command.is("mkdir") || (command.is("find") && command.has_argument("d"));
    if (runs->pipeline == 0) continue;
    if (opens_socket) pipelines_with_socket.insert(runs->pipeline);
    if (prints_environment(command)) pipelines_with_environment.insert(runs->pipeline);
  }
}

}  // namespace blastwall
