#include "doors/agents/user_rules.hpp"

#include <set>

#include "base/path.hpp"
#include "inspect/inspection.hpp"
#include "inspect/names.hpp"
#include "inspect/program.hpp"

namespace blastwall::agents {
namespace {

/// Only searched for programs' names. The agent itself says what the rules mean.
std::string rules_of(const Agent& agent, const std::string& workspace) {
  const ShellHabits& shell = agent.shell;
  return concat(shell.system_rules != nullptr ? shell.system_rules() : "",
                shell.rules_in(users_folder(agent)), shell.rules_in(join_path(workspace, agent.folder)));
}

/// As in `Bash(git push:*)`, `["git", "push"]` and `commandPrefix = "git push"`.
bool mentions(std::string_view rules, const std::string& program) {
  for (std::size_t at = rules.find(program, 1); at != std::string_view::npos;
       at = rules.find(program, at + 1)) {
    if (contains(std::string_view{"(\"'^"}, rules[at - 1]) &&
        rules.substr(at + program.size(), 1).find_first_of(" :*)\"'\\") == 0)
      return true;
  }
  return false;
}

/// A keyword, or a name that needs quotes, could change how the shell reads the line.
bool is_plain_name(const std::string& program) {
  return shell_word(program) == program &&
         !is_listed(program,
                    "if then elif else fi case esac for foreach select while until repeat do done end in "
                    "function time coproc");
}

}  // namespace

std::string with_users_rules(std::string walled, const Event& event, const Policy& policy) {
  const std::string rules = rules_of(*event.agent, policy.workspace);
  if (rules.empty()) return walled;
  const auto inspection = inspect_call(event.call, tool_of(event.call, {}), {policy.workspace, policy.home});
  if (!inspection) return walled;
  // An alias could undo the `||`. Quotes prevent that, where the agent's rules still match with them.
  const ShellHabits& shell = event.agent->shell;
  const std::string_view quote = shell.matches_quoted_names ? "'" : "";
  std::set<std::string> lines;
  for (const Effect& effect : inspection->effects) {
    const auto* runs = std::get_if<Runs>(&effect);
    if (runs == nullptr || !is_plain_name(runs->program) || !mentions(rules, runs->program)) continue;
    std::string line = concat("true || ", quote, runs->program, quote);
    for (const Word& word : runs->args) line += " " + shell_word(word.is_known() ? word.text : "...");
    lines.insert(std::move(line));
  }
  if (lines.empty()) return walled;
  const std::string unreached = join(Strings{lines.begin(), lines.end()}, "; ");
  return shell.needs_exec ? concat("exec ", walled, "; ", unreached) : concat(unreached, "; ", walled);
}

}  // namespace blastwall::agents
