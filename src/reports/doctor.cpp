#include "reports/doctor.hpp"

#include "base/files.hpp"
#include "base/hash.hpp"
#include "gate/gate.hpp"
#include "judge/endpoint.hpp"
#include "judge/judge.hpp"
#include "policy/issuer.hpp"
#include "policy/settings.hpp"
#include "runtime/registry.hpp"
#include "store/store.hpp"

namespace blastwall {
namespace {

void add_switches(const Policy& policy, std::vector<Capability>& found) {
  const Policy defaults;
  for (const Setting& setting : all_settings()) {
    const auto* field = std::get_if<SwitchField>(&setting.field);
    const auto given = from_environment(setting);
    if (field != nullptr && given && defaults.switches.*field->member && !(policy.switches.*field->member)) {
      found.push_back({"setting", Capability::State::weakened, given->origin + " is off", "unset it"});
    }
  }
  for (const std::string& notice : policy.notices)
    found.push_back({"setting", Capability::State::weakened, notice});
}

/// From what is remembered. A judge that can't be asked at all has a notice instead.
void add_judge(const Policy& policy, std::vector<Capability>& found) {
  const auto health = judge::health_of(policy);
  if (!health) return;
  Capability state{
      "judge", Capability::State::enforced,
      concat(policy.judge.provider, " ", policy.judge.model, ": ", std::to_string(health->verdicts),
             " verdicts, ", std::to_string(health->failures), " failures")};
  if (health->failures_in_a_row > 0) {
    state.state = Capability::State::weakened;
    state.detail += "; the last request failed: " + health->last_failure;
    state.remedy = "check its URL, model and key, or raise BLASTWALL_JUDGE_TIMEOUT_SECONDS";
  }
  found.push_back(std::move(state));
}

Result<std::vector<Capability>> examine_in(const std::string& folder,
                                           const std::map<std::string, std::string>& settings) {
  BW_CHECK(make_folders(folder + "/workspace"));
  BW_CHECK(replace_file(folder + "/outside", "outside\n"));
  BW_TRY(Policy policy,
         issue_policy({.tier = "coding", .workspace = folder + "/workspace", .settings = settings},
                      tripwire_rule_ids));
  BW_CHECK(judge::resolve_settings(policy));
  Policy here = policy;  // What a file system supports matters where the user works.
  here.workspace = current_folder().value_or(policy.workspace);
  std::vector<Capability> found;
  for (const RuntimeName name : policy.runtimes) {
    std::vector<Capability> its_own = find_runtime(name, policy).probe(here, {policy, folder + "/outside"});
    if (policy.runtimes.size() > 1) {
      for (Capability& capability : its_own) capability.name.insert(0, concat(name_of(name), ": "));
    }
    std::ranges::move(its_own, std::back_inserter(found));
  }
  Store store{policy.state_dir};
  const Result<> stored = store.each_violation("none", {});
  found.push_back(stored ? Capability{"audit store", Capability::State::enforced,
                                      store.is_shared() ? "PostgreSQL" : policy.state_dir}
                         : Capability{"audit store", Capability::State::missing, stored.error().message,
                                      store.is_shared()
                                          ? "start the server, or correct the URL"
                                          : "set BLASTWALL_STATE_DIR to a folder that you can write"});
  if (policy.switches.judge) add_judge(policy, found);
  add_switches(policy, found);
  return found;
}

}  // namespace

Result<std::vector<Capability>> examine_host(const std::map<std::string, std::string>& settings) {
  const std::string folder = "/tmp/blastwall-doctor-" + new_uuid();
  auto found = examine_in(folder, settings);
  BW_CHECK(remove_tree(folder));
  return found;
}

}  // namespace blastwall
