#include "engine/grants.hpp"

#include "base/clock.hpp"
#include "base/escaping.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "base/timestamp.hpp"
#include "engine/background.hpp"
#include "engine/egress.hpp"
#include "gate/fetches.hpp"
#include "hints/commands.hpp"
#include "inspect/program.hpp"
#include "policy/egress_rules.hpp"
#include "policy/grants.hpp"
#include "policy/host_pattern.hpp"
#include "policy/inside.hpp"
#include "policy/issuer.hpp"
#include "policy/outward_kinds.hpp"
#include "policy/policy_json.hpp"
#include "policy/remotes.hpp"
#include "policy/settings.hpp"
#include "policy/url_rule.hpp"

namespace blastwall::engine {
namespace {

/// A secret without a value would keep the run's next sandbox from starting.
Result<> check_new_secrets(const Run& run, const Policy& before, Policy after) {
  after.secrets.erase(after.secrets.begin(), after.secrets.begin() + std::ssize(before.secrets));
  if (after.secrets.empty()) return {};
  if (after.runtimes.size() != 1 || !run.runtime(after.runtimes[0]).serves_ahead())
    return fail("--secret: this runtime takes none while a run is live; give it to a new run");
  return egress::check_environment(after);
}

Result<Strings> tell_runtimes(Run& run, const Policy& before) {
  Terms& terms = run.terms();
  const Policy& policy = terms.policy;
  if (!run.is_lasting()) {
    return differ_only_in_rules(before, policy, {"max_cost_usd"})
               ? Strings{}
               : Strings{"a run of one call takes only hosts and a higher cost while its program runs"};
  }
  const LiveRun live = run.live(terms);
  BackgroundWatch monitor{terms, *run.file(), run.history(terms)};
  const auto proxy = make_proxy(policy, *run.file());
  const Launch launch{
      .run = live, .monitor = &monitor, .gateway = proxy.get(), .history = run.history(terms)};
  Strings notes;
  for (const RuntimeName name : policy.switches.enabled ? policy.runtimes : std::vector<RuntimeName>{}) {
    BW_TRY(Strings more, run.runtime(name).widen(launch, before));
    std::ranges::move(more, std::back_inserter(notes));
  }
  return notes;
}

bool overlap(const Place& one, const Place& other) {
  return one.length == 0 || other.length == 0 ||
         (one.source == other.source && one.offset < other.offset + other.length &&
          other.offset < one.offset + one.length);
}

std::vector<Endpoint> endpoints_of(const Effect& effect) {
  std::vector<Endpoint> endpoints;
  if (const auto* connects = std::get_if<Connects>(&effect)) {
    if (const Result<Host> host = parse_host(connects->host))
      endpoints.push_back({*host, static_cast<std::uint16_t>(connects->port)});
  } else if (const auto* runs = std::get_if<Runs>(&effect); runs != nullptr && runs->program == "git") {
    for (const Word& word : runs->args) {
      if (const auto remote = remote_at(word.text)) endpoints.push_back(remote->endpoint);
    }
  }
  return endpoints;
}

Strings hosts_to_open(const Run& run, const Call& call, const std::vector<Finding>& findings,
                      const std::function<std::string(const Endpoint&)>& name_for) {
  Strings hosts;
  const Inspection inspection = run.gate().inspect(call).value_or(Inspection{});
  for (const Effect& effect : inspection.effects) {
    const auto asks_for_it = [&](const Finding& finding) {
      // A yes to one fetch doesn't open its host to programs.
      return finding.severity == Severity::ask && finding.rule != kFetchDataRule &&
             overlap(finding.place, place_of(effect));
    };
    if (std::ranges::none_of(findings, asks_for_it)) continue;
    for (const Endpoint& endpoint : endpoints_of(effect)) {
      const auto refusal = refusal_for_tool(run.policy(), endpoint);
      const std::string host = name_for(endpoint);
      if (refusal && refusal->rule == "egress.host" && !is_machines_own(endpoint) && !contains(hosts, host))
        hosts.push_back(host);
    }
  }
  return hosts;
}

Strings hosts_for(const Run& run, const Proposal& proposal) {
  const Json args = Json::parse(proposal.args_json, nullptr, false);
  if (proposal.rule == kHeldFilesRule || !args.is_object()) return {};
  return hosts_asked_for(run, {proposal.tool, args},
                         proposal.is_sandboxed ? Venue::behind_wall : Venue::elsewhere);
}

}  // namespace

Result<> check_is_outside(std::string_view command) {
  if (!is_inside_sandbox()) return {};
  return fail(concat("only a person can use `blastwall ", command,
                     "`, from outside every sandbox; ask the user to run it in their own terminal"));
}

std::string text_of_grant(const Options& grant) {
  Strings words = words_of_grant(grant);
  std::erase(words, "--allow-host");
  for (std::string& word : words) word = hints::as_argument(word);
  return join(words, " ");
}

Result<Options> read_grant(Options grant) {
  for (Strings* paths : {&grant.read, &grant.write}) {
    for (std::string& path : *paths) {
      BW_TRY(const std::string cwd, current_folder());
      const std::string given = join_path(cwd, expand_home(path, home_folder()));
      path = normalize_path(given);
      // After a link, `..` leads elsewhere.
      if (resolve_path(path) != resolve_path(given)) path = resolve_path(given);
    }
  }
  for (const std::string& word : std::exchange(grant.allow_hosts, {})) {
    if (contains(kOutwardKinds, word)) {
      grant.settings[word] = "true";
    } else if (word.starts_with("outward.") && std::ranges::count(word, '.') == 1 && !contains(word, ':')) {
      return fail(concat(word, " is no kind of call; those are ",
                         in_prose(Strings{kOutwardKinds.begin(), kOutwardKinds.end()}, "and"),
                         ". Give a host of that name with its port"));
    } else {
      BW_TRY(grant.allow_hosts.emplace_back(), read_host({word, "HOST"}));
    }
  }
  for (std::string& url : grant.allow_urls) {
    BW_TRY(url, read_url_rule({url, "--allow-url"}));
  }
  if (words_of_grant(grant).empty())
    return fail("name a host or give an option; see `blastwall allow --help`");
  return grant;
}

Result<Granted> allow(Run& run, const Options& grant) {
  BW_CHECK(run.refresh());
  if (run.file() == nullptr || run.status() != Status::running)
    return fail("the run is over; with --save and no --run, the project's next runs get it");
  const Policy& before = run.policy();
  BW_TRY(const bool is_new,
         run.store().widen(*run.file(), text_of_grant(grant), [&](const Json& stored) -> Result<Json> {
           BW_TRY(const Policy present, policy_in(stored, before.state_dir));
           BW_TRY(const Policy widened, widen_policy(present, grant));
           BW_CHECK(check_new_secrets(run, present, widened));
           Json changed = policy_to_json(widened);
           return changed == policy_to_json(present) ? Json() : std::move(changed);
         }));
  BW_CHECK(run.refresh());
  BW_TRY(Strings notes, tell_runtimes(run, before));
  std::ranges::copy_if(run.policy().notices, std::back_inserter(notes),
                       [&](const std::string& notice) { return !contains(before.notices, notice); });
  return Granted{is_new, std::move(notes)};
}

Result<Strings> live_runs_at(const std::string& folder) {
  BW_TRY(const std::string state_dir, state_folder());
  Store store{state_dir};
  std::vector<RunRecord> runs;
  std::size_t nearest = 0;
  for (const FolderEntry& entry : list_folder(RunFile::folder(state_dir, store.reach()))) {
    if (!is_uuid(entry.name) || !RunFile::glance(state_dir, entry.name, store.reach()).is_open) continue;
    const auto file = RunFile::open(state_dir, entry.name, store.reach());
    if (!file) continue;
    const std::string& workspace = text_at((*file)->policy(), "workspace");
    if (!is_within(folder, workspace) || workspace.size() < nearest) continue;
    BW_CHECK(store.sync(**file));
    if ((*file)->counters().status != Status::running) continue;
    if (std::exchange(nearest, workspace.size()) < nearest) runs.clear();
    runs.push_back((*file)->record());
  }
  // An agent may never say that a conversation is over.
  const std::string an_hour_ago = timestamp_of(
      std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()) - std::chrono::hours{1});
  const auto is_idle = [&](const RunRecord& run) { return run.active_at < an_hour_ago; };
  if (!std::ranges::all_of(runs, is_idle)) std::erase_if(runs, is_idle);
  std::ranges::sort(runs, {}, &RunRecord::active_at);
  Strings ids;
  for (const RunRecord& run : runs) ids.push_back(run.id);
  return ids;
}

Strings hosts_asked_for(const Run& run, const Call& call, Venue venue) {
  return hosts_asked_for(run, call, run.examine(call, venue).findings);
}

Strings hosts_asked_for(const Run& run, const Call& call, const std::vector<Finding>& findings) {
  return hosts_to_open(run, call, findings, entry_for);
}

Strings hosts_refused_in(const Run& run, const Call& call, Finding finding) {
  if (!is_one_of(finding.rule, {"egress.host", "exfil.host"})) return {};
  finding.severity = Severity::ask;
  return hosts_to_open(run, call, {std::move(finding)}, &Endpoint::text);
}

Strings hosts_asked_for(const Proposal& proposal) {
  const auto run = Run::open(proposal.run_id);
  return run ? hosts_for(**run, proposal) : Strings{};
}

Result<Strings> open_approved_hosts(const Proposal& proposal) {
  const auto run = Run::open(proposal.run_id);
  if (!run || !(*run)->is_lasting() || (*run)->status() != Status::running) return {};
  Strings hosts = hosts_for(**run, proposal);
  if (!hosts.empty()) BW_CHECK(allow(**run, {.allow_hosts = hosts}));
  return hosts;
}

std::string id_to_name(const Run& run) {
  return run.is_lasting() && run.status() == Status::running ? run.policy().run_id : "";
}

}  // namespace blastwall::engine
