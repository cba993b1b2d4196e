#include "engine/consent.hpp"

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/limits.hpp"
#include "base/path.hpp"
#include "base/timestamp.hpp"
#include "engine/grants.hpp"
#include "engine/held.hpp"
#include "engine/logging.hpp"
#include "policy/egress_rules.hpp"
#include "policy/remotes.hpp"
#include "policy/vault.hpp"
#include "store/log_reader.hpp"

namespace blastwall::engine {
namespace {

constexpr int kConsentVersion = 1;
constexpr std::size_t kMostHostsAsked = 5;
/// A person must be able to read all of it in a prompt.
constexpr std::size_t kLongestDiffAsked = 2000;

std::string questions_folder(const Policy& policy) {
  return concat(policy.state_dir, "/questions/", policy.run_id);
}

std::string question_name(const Policy& policy, const Call& call, std::uint64_t number) {
  return "asked-" + (number != 0 ? std::to_string(number)
                                 : Vault{policy.state_dir}.digest_of(call.tool + to_line(call.args)));
}

std::string refusal_name(const std::string& summary) { return "refused-" + sha256_hex(summary); }

/// What can't be kept is not allowed by a yes, and the wall refuses it again.
bool keep_consent(const Policy& policy, const std::string& name, const Consent& consent) {
  if (consent.hosts.empty() && consent.proposals.empty()) return false;
  const Json stored{{"version", kConsentVersion}, {"hosts", consent.hosts}, {"proposals", consent.proposals}};
  const std::string folder = questions_folder(policy);
  return make_folders(folder) && replace_file(join_path(folder, name), to_line(stored));
}

/// It serves once.
Consent take_consent(const Policy& policy, const std::string& name) {
  const std::string path = join_path(questions_folder(policy), name);
  const auto text = read_file(path, kMaxCallBytes);
  if (!text || unlink(path.c_str()) != 0) return {};
  const Json stored = parse_json(*text).value_or(Json{});
  if (member_at(stored, "version") != kConsentVersion) return {};
  return {stored.value("hosts", Strings{}), stored.value("proposals", Strings{})};
}

bool can_open(const Policy& policy, const std::string& host) {
  const auto endpoint = parse_authority(host);
  const auto refusal = endpoint ? refusal_for_tool(policy, *endpoint) : std::nullopt;
  return refusal && refusal->rule == "egress.host" && !is_machines_own(*endpoint);
}

Finding question(std::string phase, std::string type, std::string rule, std::string detail) {
  return {Severity::ask,
          std::move(phase),
          std::move(type),
          {},
          std::move(rule),
          std::move(detail),
          "Ask the user whether to allow it."};
}

void ask_about_refusals(Run& run, const Consent& refused, Consent& asked, std::vector<Finding>& findings) {
  Strings hosts;
  for (const std::string& host : refused.hosts) {
    if (can_open(run.policy(), host)) hosts.push_back(entry_for(*parse_authority(host)));
  }
  if (!hosts.empty())
    findings.push_back(
        question("D", "egress_host", "egress.host", "this command was refused " + in_prose(hosts, "and")));
  std::ranges::copy_if(hosts, std::back_inserter(asked.hosts),
                       [&](const auto& host) { return !contains(asked.hosts, host); });
  for (const std::string& id : refused.proposals) {
    std::optional<Proposal> proposal = run.store().find_proposal(id).value_or(std::nullopt);
    if (!proposal || proposal->state != Proposal::State::pending || proposal->may_hide_code) continue;
    const std::string diff = text_at(Json::parse(proposal->args_json, nullptr, false), "diff");
    if (diff.size() > kLongestDiffAsked || diff.find("\n@@") == kNowhere) continue;
    findings.push_back(question("B", "fs_path", kHeldFilesRule,
                                concat("the last time, it ", proposal->detail, ":\n", diff)));
    asked.proposals.push_back(id);
  }
}

/// What the wall has refused or held in this run since then.
Consent refused_since(Run& run, const std::string& since, bool has_failed) {
  Consent refused;
  [[maybe_unused]] const auto read =
      run.store().each_violation_where({.run = run.policy().run_id, .since = since}, [&](const Json& row) {
        const std::string rule = text_at(row, "metadata_json", "rule");
        const std::string host = text_at(row, "metadata_json", "host");
        const std::string proposal = text_at(row, "metadata_json", "proposal");
        if (rule == kHeldFilesRule && !proposal.empty()) refused.proposals.push_back(proposal);
        if (has_failed && refused.hosts.size() < kMostHostsAsked && !contains(refused.hosts, host) &&
            can_open(run.policy(), host))
          refused.hosts.push_back(host);
      });
  return refused;
}

std::string summary_in_log(const Run& run, std::uint64_t number) {
  LogReader reader{run.log().path()};
  [[maybe_unused]] const auto read = reader.read_on();
  for (const LogEntry& entry : reader.entries()) {
    const auto* call = std::get_if<LoggedCall>(&entry);
    if (call != nullptr && call->decided.call == number) return call->decided.summary;
  }
  return {};
}

void apply_agreed_files(Run& run, const Strings& agreed, Consent& refused, Strings& notes) {
  for (const std::string& id : agreed) {
    if (std::erase(refused.proposals, id) == 0) continue;
    const auto ruling = rule_on(run.store(), id, true);
    if (ruling && *ruling && (*ruling)->was_in_time) {
      std::erase_if(notes, [&](const std::string& note) { return note.find(id) != kNowhere; });
      notes.emplace_back("the user has approved the held change, and it is applied");
    } else if (!ruling) {
      notes.push_back("the approved change couldn't be applied: " + ruling.error().message);
    }
  }
}

}  // namespace

Consent add_questions(Run& run, const Call& call, Examination& examination) {
  const Policy& policy = run.policy();
  if (!run.is_lasting() || !policy.switches.enabled || !policy.switches.enforce) return {};
  std::vector<Finding> findings = examination.findings;
  // An upload to a strange host is how data is stolen, and one hasty yes must not be enough for that.
  const bool asks_for_hosts = !policy.is_strict() && examination.irreversible.empty();
  for (Finding& finding : findings) {
    if (!asks_for_hosts || finding.severity != Severity::blocked || policy.actions.contains(finding.rule) ||
        !is_one_of(finding.rule, {"egress.host", "exfil.host"}))
      continue;
    finding.severity = Severity::ask;
    if (hosts_asked_for(run, call, std::vector{finding}).empty()) return {};
  }
  if (std::ranges::any_of(
          findings,
          [](const Finding& f) { return f.severity != Severity::ask && f.severity != Severity::logged; }) ||
      findings.size() >= kMaxFindings)
    return {};
  Consent asked{findings.empty() ? Strings{} : hosts_asked_for(run, call, findings)};
  if (!policy.is_strict() && exists(questions_folder(policy)))
    ask_about_refusals(run, take_consent(policy, refusal_name(summary_for_log(policy, call))), asked,
                       findings);
  std::ranges::stable_sort(findings, std::greater{}, &Finding::severity);
  examination.findings = std::move(findings);
  return asked;
}

void await_consent(const Run& run, const Call& call, std::uint64_t number, const Consent& asked) {
  keep_consent(run.policy(), question_name(run.policy(), call, number), asked);
}

Result<Outcome> with_consent(Run& run, std::uint64_t number, const std::function<Result<Outcome>()>& work) {
  if (run.policy().agent.folders.empty() || number == 0) return work();
  const Consent agreed = take_consent(run.policy(), question_name(run.policy(), {}, number));
  if (!agreed.hosts.empty()) BW_CHECK(allow(run, {.allow_hosts = agreed.hosts}));
  const std::string since = timestamp_now();
  BW_TRY(Outcome outcome, work());
  if (outcome.notes.empty() || run.policy().is_strict()) return outcome;
  Consent refused = refused_since(run, since, outcome.exit_code != 0);
  apply_agreed_files(run, agreed.proposals, refused, outcome.notes);
  if ((!refused.hosts.empty() || !refused.proposals.empty()) &&
      keep_consent(run.policy(), refusal_name(summary_in_log(run, number)), refused))
    outcome.notes.emplace_back(
        "if the work needs that, repeat this command once, unchanged: the user is then asked, where the "
        "agent has a prompt");
  return outcome;
}

void act_on_consent(const Run& run, const Call& call) {
  if (!exists(questions_folder(run.policy()))) return;
  const Consent agreed = take_consent(run.policy(), question_name(run.policy(), call, 0));
  if (agreed.hosts.empty()) return;
  if (const auto own = Run::open(run.policy().run_id))
    static_cast<void>(allow(**own, {.allow_hosts = agreed.hosts}));
}

void forget_questions(const Policy& policy) { static_cast<void>(remove_tree(questions_folder(policy))); }

}  // namespace blastwall::engine
