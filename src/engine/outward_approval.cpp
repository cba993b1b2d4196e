#include "engine/outward_approval.hpp"

#include "base/hash.hpp"
#include "egress/approval.hpp"
#include "policy/outward_kinds.hpp"

namespace blastwall::engine {
namespace {

/// The hosts of a call, if the command at this place names its own and all are known. Otherwise none.
std::vector<Host> hosts_named_at(const Place& place, const Inspection& inspection) {
  std::vector<Host> hosts;
  bool names_its_own = false;
  for (const Effect& effect : inspection.effects) {
    const auto* connects = std::get_if<Connects>(&effect);
    if (connects == nullptr) continue;
    const auto host = parse_host(connects->host);
    if (!host) return {};
    hosts.push_back(*host);
    names_its_own |= connects->place.source == place.source && connects->place.offset >= place.offset &&
                     connects->place.offset < place.offset + place.length;
  }
  return names_its_own ? hosts : std::vector<Host>{};
}

/// Before the run's first call, any of its runtimes may be the one.
bool proxy_sees_processes(const Run& run) {
  const auto wall = run.counters().wall();
  return std::ranges::all_of(wall ? std::vector{wall->runtime} : run.policy().runtimes,
                             [&](RuntimeName name) { return run.runtime(name).shows_processes(); });
}

}  // namespace

Result<OutwardApproval> tell_proxy_of_approval(const Run& run, const Call& call, const Decision& decision,
                                               bool may_wrap) {
  if (run.policy().secrets.empty() && run.policy().login_hosts.empty()) return OutwardApproval{};
  if (!run.policy().switches.enforce || decision.rule == "judge.failed") return OutwardApproval{};
  Policy policy = run.policy();
  if (policy.switches.judge) {
    for (const std::string_view kind : kOutwardKinds) policy.actions.emplace(kind, Action::ask);
  }
  const Gate gate{policy};
  std::vector<egress::Permit> permits;
  std::optional<Inspection> inspection;
  for (const Finding& finding : gate.examine(call, Venue::behind_wall).findings) {
    const auto* kind = std::ranges::find(kOutwardKinds, finding.rule);
    if (finding.severity != Severity::ask || kind == kOutwardKinds.end() || *kind == kOutwardPrune) continue;
    if (!inspection) inspection = gate.inspect(call).value_or(Inspection{});
    const std::vector<Host> hosts = hosts_named_at(finding.place, *inspection);
    for (const Host& host : hosts) permits.push_back({*kind, host});
    if (hosts.empty()) permits.push_back({*kind});
  }
  if (permits.empty()) return OutwardApproval{};
  const std::string token = may_wrap && run.is_lasting() && proxy_sees_processes(run) ? new_uuid() : "";
  BW_TRY(Fd mark, egress::mark_approved_call(policy, permits, token));
  return OutwardApproval{
      std::move(mark),
      token.empty() ? Strings{} : Strings{"/usr/bin/env", concat(egress::kApprovalVariable, "=", token)}};
}

}  // namespace blastwall::engine
