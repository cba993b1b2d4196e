#include "engine/egress.hpp"

#include "egress/signing.hpp"
#include "engine/decisions.hpp"
#include "engine/grants.hpp"
#include "gate/egress.hpp"
#include "policy/lodging.hpp"
#include "store/call_log.hpp"

namespace blastwall {
namespace {

constexpr const char* kToolProxy = "ToolProxy";
constexpr const char* kLlmProxy = "LlmProxy";

bool is_unasked(const Policy& policy, const egress::Incident& incident) {
  const auto endpoint = parse_authority(incident.destination);
  return policy.lodging && endpoint && any_covers(policy.lodging->unasked_hosts, *endpoint);
}

void audit(const Policy& policy, const RunFile& run, Store& store, const egress::Incident& incident) {
  Finding finding = finding_of(incident.refusal);
  const bool is_cost = finding.rule == egress::kCostRule;
  if (is_cost) finding.violation_type = "cap_exceeded";
  const auto endpoint = parse_authority(incident.destination);
  const bool is_to_model = policy.switches.llm && endpoint && is_model_host(endpoint->host);
  const Json args{{"host", incident.destination}};
  Json metadata{{"host", incident.destination}, {"calls_so_far", run.counters().tool_calls.load()}};
  if (incident.is_last) metadata["more_in_this_minute"] = "not recorded";
  // The refusal stands whether or not its row can be written.
  [[maybe_unused]] const auto written = store.add(
      run.record(),
      {decision_from(finding, incident.is_enforced), is_to_model ? kLlmProxy : kToolProxy, args, metadata});
}

}  // namespace

std::unique_ptr<egress::Proxy> make_proxy(const Policy& policy, const RunFile& run) {
  // SQLite is slow to open, so it stays open. A connection to PostgreSQL is not worth holding for every
  // sandbox.
  const auto kept = run.reach() == Reach::local ? std::make_shared<Store>(policy.state_dir) : nullptr;
  const auto hosts = std::make_shared<HostLog>(CallLog{policy.state_dir, policy.run_id}, policy.secrets);
  return std::make_unique<egress::Proxy>(
      policy, run.counters(),
      [&policy, &run, kept, hosts](const egress::Incident& incident) {
        if (is_unasked(policy, incident)) return;
        if (incident.is_enforced) hosts->add(incident.destination, true);
        audit(policy, run, *(kept ? kept : std::make_shared<Store>(policy.state_dir)), incident);
      },
      [hosts, lodging = policy.lodging](const Endpoint& endpoint, const std::string& failure) {
        if (lodging && (lodging->names(endpoint) || is_model_host(endpoint.host))) return;
        if (failure.empty()) return hosts->add(endpoint.text(), false);
        // Both of the loopback's addresses are tried, and programs poll there for a server that starts.
        if (!endpoint.host.is_loopback()) hosts->add_unreached(failure);
      },
      [watch = engine::GrantWatch{policy, run}]() mutable { return watch.latest(); });
}

Strings notes_from_proxy(engine::Run& run, const std::string& since, off_t logged_before, bool has_failed) {
  constexpr std::size_t kMostNotes = 5;
  const ProxyNews news = run.log().proxy_news(logged_before);
  Strings notes;
  for (const std::string& cause : news.unreached) {
    if (has_failed && notes.size() < kMostNotes)
      notes.push_back(
          concat(cause, ". The sandbox allows it, so check its name and this machine's network."));
  }
  if (!news.may_have_refusals) return notes;
  const std::size_t most_notes = notes.size() + kMostNotes;
  [[maybe_unused]] const auto read =
      run.store().each_violation_where({.run = run.policy().run_id, .since = since}, [&](const Json& row) {
        if (row.at("enforced") != true || notes.size() == most_notes ||
            (row.at("tool_name") != kToolProxy && row.at("tool_name") != kLlmProxy))
          return;
        // A commit that goes unsigned succeeds.
        const bool is_signing = text_at(row, "metadata_json", "rule") == egress::kSigningRule;
        if (!has_failed && !is_signing) return;
        const std::string note =
            concat(is_signing ? "" : "the proxy refused a connection: ", row.value("violation_detail", ""),
                   ". ", hints::with_command(engine::id_to_name(run), text_at(row, "metadata_json", "hint")));
        if (!contains(notes, note)) notes.push_back(note);
      });
  return notes;
}

}  // namespace blastwall
