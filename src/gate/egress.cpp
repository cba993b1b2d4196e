#include "gate/egress.hpp"

#include "gate/hosts.hpp"

namespace blastwall {

std::optional<Finding> check_egress(const Connects& connects, const Scope& scope) {
  constexpr std::uint16_t kAssumedPort = 443;
  const Policy& policy = scope.policy;
  const bool is_argument = connects.via.empty();
  if (!policy.switches.egress) return std::nullopt;
  // What a command does on its own machine, or can't be known to do, is left to the tripwires.
  if (!is_argument &&
      (scope.behind_wall || connects.port == 0 || connects.host.find(kUnknownPart) != std::string::npos ||
       reach_of(connects, policy) == HostReach::loopback))
    return std::nullopt;
  if (connects.host.starts_with('('))
    return finding_of(
        unreadable_host("programs disagree on its host " + printable(shorten(connects.host, 200))));
  const Result<Host> host = parse_host(connects.host);
  if (!host) return finding_of(unreadable_host(host.error().message));
  const Endpoint endpoint{*host,
                          connects.port == 0 ? kAssumedPort : static_cast<std::uint16_t>(connects.port)};
  auto refusal = is_argument ? refusal_for_tool(policy, endpoint) : refusal_for_program(policy, endpoint);
  if (!refusal) return std::nullopt;
  Finding finding = finding_of(std::move(*refusal));
  if (finding.rule == "egress.host") finding.need = {Need::Kind::host, endpoint.text()};
  return finding;
}

Finding finding_of(Refusal refusal) {
  return {.phase = "D",
          .violation_type = "egress_host",
          .rule = std::move(refusal.rule),
          .detail = std::move(refusal.detail),
          .hint = std::move(refusal.hint)};
}

}  // namespace blastwall
