#include "doors/agents/health.hpp"
#include "doors/cli/commands.hpp"
#include "doors/cli/output.hpp"
#include "engine/run.hpp"
#include "policy/issuer.hpp"
#include "policy/policy_json.hpp"
#include "reports/doctor.hpp"

namespace blastwall::cli {

Result<int> policy_show_command(const Arguments& arguments) {
  BW_TRY(const auto run,
         arguments.run ? engine::Run::open(*arguments.run) : engine::Run::unrecorded(arguments.options));
  const Json policy = policy_to_json(run->policy());
  BW_CHECK(print(arguments.json ? to_line(policy) + "\n" : as_table(policy)));
  return 0;
}

Result<int> trust_command(const Arguments& arguments) {
  BW_TRY(const std::string path, trust_workspace(arguments.options.workspace, tripwire_rule_ids));
  BW_CHECK(print(concat("Trusted ", printable(path), " until it changes.\n")));
  return 0;
}

Result<int> doctor_command(const Arguments& arguments) {
  constexpr std::array<std::string_view, 3> kStates{"ok", "weakened", "missing"};
  BW_TRY(std::vector<Capability> found, examine_host(arguments.options.settings));
  std::ranges::move(agents::examine_hooks(), std::back_inserter(found));
  std::string report;
  for (const Capability& capability : found) {
    const std::string_view state = kStates[static_cast<std::size_t>(capability.state)];
    if (arguments.json) {
      report += to_line({{"name", capability.name},
                         {"state", state},
                         {"detail", capability.detail},
                         {"remedy", or_null(capability.remedy)}});
    } else {
      report += concat(padded(state, 10), padded(capability.name, 15), printable(capability.detail));
      if (!capability.remedy.empty()) report += concat("\n", padded("", 25), "remedy: ", capability.remedy);
    }
    report += "\n";
  }
  BW_CHECK(print(report));
  return std::ranges::count(found, Capability::State::missing, &Capability::state) > 0 ? 1 : 0;
}

}  // namespace blastwall::cli
