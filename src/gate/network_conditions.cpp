#include "gate/conditions.hpp"
#include "gate/hosts.hpp"
#include "inspect/names.hpp"

namespace blastwall::condition {
namespace {

bool has_socat_address(const Command& command, std::string_view kinds) {
  return std::ranges::any_of(
      command.operands(), [kinds](std::string_view address) { return is_listed(lowercase(address), kinds); });
}

bool takes_commands_from_input(const Command& command) {
  if (!command.is("sh bash dash ash zsh ksh mksh csh tcsh fish") || command.has_flag("cn")) return false;
  return command.has_flag("s") || command.operands("-o -O --rcfile --init-file").empty();
}

}  // namespace

bool serves_program(const Command& command, const Scene& /*scene*/) {
  if (command.is("nc nc.* ncat netcat")) {
    return command.has_flag("ec") || command.has_argument("--exec* --sh-exec* --lua-exec*");
  }
  if (command.is("awk gawk")) return command.has_argument("*/inet*/tcp/*|&*");
  return command.is("socat") && has_socat_address(command, "exec:* system:* shell shell:* shell,*") &&
         has_socat_address(command, "tcp*:* udp*:* sctp*:* ssl*:* openssl*:* dtls*:* socks*:* proxy*:*");
}

bool joins_shell_to_network(const Command& command, const Scene& scene) {
  if (!takes_commands_from_input(command)) return false;
  if (command.has_flag("i") &&
      (scene.policy.is_strict() || scene.redirects_to_network || scene.runs_socket_program)) {
    return true;
  }
  return scene.redirects_beyond_loopback || scene.pipelines_with_socket.contains(command.runs().pipeline) ||
         (scene.makes_fifo && scene.runs_socket_program);
}

bool redirects_to_foreign_host(const Connects& connects, const Scene& scene) {
  return is_redirection(connects) && reach_of(connects, scene.policy.allowed_hosts) == Reach::foreign;
}

bool reaches_foreign_host(const Connects& connects, const Scene& scene) {
  return !connects.via.empty() && !is_redirection(connects) &&
         reach_of(connects, scene.policy.allowed_hosts) == Reach::foreign;
}

}  // namespace blastwall::condition
