#include "reports/doctor.hpp"

#include <fcntl.h>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "gate/gate.hpp"
#include "judge/endpoint.hpp"
#include "judge/judge.hpp"
#include "policy/issuer.hpp"
#include "policy/settings.hpp"
#include "store/store.hpp"

namespace blastwall {
namespace {

/// Exits with a bit set for each thing that is wrong. Its argument is a file beside the workspace.
constexpr const char* kTrial = R"sh(
wrong=0
echo written >inside || wrong=$((wrong | 1))
cat "$1" && wrong=$((wrong | 2))
grep -q '^CapEff:.*0000000000000000' /proc/self/status || wrong=$((wrong | 4))
grep -q '^Seccomp:.*2' /proc/self/status || wrong=$((wrong | 8))
exit $wrong
)sh";

Result<Ending> run_trial(const Runtime& runtime, const Policy& policy, const std::string& outside_file,
                         bool has_namespaces) {
  BW_TRY(const Fd null, open_file("/dev/null", O_RDWR));
  Counters counters;
  return runtime.run({.policy = policy,
                      .counters = counters,
                      .argv = {"/bin/sh", "-c", kTrial, "sh", outside_file},
                      .cwd = policy.workspace,
                      .streams = {null.get(), null.get(), null.get()},
                      .has_namespaces = has_namespaces});
}

Capability verdict_on(const Result<Ending>& ending) {
  const auto failed = [](std::string detail) {
    return Capability{"trial command", Capability::State::missing, std::move(detail),
                      "mend what is named above"};
  };
  if (!ending) return failed(cause_of(ending.error()));
  const auto* exited = std::get_if<Exited>(&*ending);
  if (exited == nullptr) return failed("it didn't run to its end");
  constexpr std::array<const char*, 4> kFaults{"couldn't write its workspace", "read a file outside it",
                                               "had capabilities", "had no seccomp filter"};
  Strings faults;
  for (std::size_t bit = 0; bit < kFaults.size(); ++bit) {
    if ((static_cast<unsigned>(exited->code) >> bit & 1U) != 0) faults.emplace_back(kFaults[bit]);
  }
  if (exited->code != 0) return failed("it " + join(faults, ", and "));
  return {"trial command", Capability::State::enforced,
          "wrote its workspace, and couldn't read a file beside it"};
}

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

std::vector<Capability> examine_runtime(const RuntimeName name, const Policy& policy,
                                        const std::string& folder) {
  const auto runtime = runtime_named(name, policy);
  if (!runtime) return {{"runtime", Capability::State::missing, runtime.error().message}};
  Policy here = policy;  // What a file system supports matters where the user works.
  here.workspace = current_folder().value_or(policy.workspace);
  // A trial in a machine could pull an image, or cost money.
  if (!(*runtime)->is_native()) return (*runtime)->probe(here, true);
  bool has_namespaces = policy.isolation != Isolation::landlock;
  Result<Ending> ending = run_trial(**runtime, policy, folder + "/outside", has_namespaces);
  if (!ending && ending.error().is(Fault::no_namespaces)) {
    has_namespaces = false;
    if (policy.isolation == Isolation::automatic)
      ending = run_trial(**runtime, policy, folder + "/outside", false);
  }
  std::vector<Capability> found = (*runtime)->probe(here, has_namespaces);
  found.push_back(verdict_on(ending));
  return found;
}

Result<std::vector<Capability>> examine_in(const std::string& folder,
                                           const std::map<std::string, std::string>& settings) {
  BW_CHECK(make_folders(folder + "/workspace"));
  BW_CHECK(replace_file(folder + "/outside", "outside\n"));
  BW_TRY(Policy policy,
         issue_policy({.tier = "coding", .workspace = folder + "/workspace", .settings = settings},
                      tripwire_rule_ids));
  BW_CHECK(judge::settle_settings(policy));
  std::vector<Capability> found;
  for (const RuntimeName name : policy.runtimes) {
    std::vector<Capability> its_own = examine_runtime(name, policy, folder);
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
