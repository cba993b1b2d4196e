#include "doors/agents/user_rules.hpp"

#include <set>

#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/path.hpp"
#include "inspect/inspection.hpp"
#include "inspect/names.hpp"
#include "inspect/program.hpp"

namespace blastwall::hook {
namespace {

std::string text_of(const std::string& path) { return read_file(path, kMaxCallBytes).value_or(""); }

std::string texts_in(const std::string& folder) {
  std::string text;
  for (const FolderEntry& entry : list_folder(folder)) text += text_of(join_path(folder, entry.name));
  return text;
}

std::string claudes_rules(const std::string& path) {
  const std::string text = text_of(path);
  if (text.find("Bash(") == std::string::npos) return "";
  const Json settings = parse_json(text).value_or(Json{});
  const auto permissions = settings.find("permissions");
  if (permissions == settings.end() || !permissions->is_object()) return "";
  return to_line(permissions->value("deny", Json{})) + to_line(permissions->value("ask", Json{}));
}

/// Only searched for programs' names. The agent itself says what the rules mean.
std::string rules_of(const Agent& agent, const std::string& workspace) {
  std::string text =
      agent.dialect == Dialect::claude ? claudes_rules("/etc/claude-code/managed-settings.json") : "";
  for (const std::string& folder : {users_folder(agent), join_path(workspace, agent.folder)}) {
    if (agent.dialect == Dialect::claude)
      text += claudes_rules(folder + "/settings.json") + claudes_rules(folder + "/settings.local.json");
    if (agent.dialect == Dialect::codex) text += texts_in(folder + "/rules");
    if (agent.dialect == Dialect::gemini)
      text += texts_in(folder + "/policies") + text_of(folder + "/settings.json");
    if (agent.dialect == Dialect::cursor)
      text += text_of(folder + "/cli-config.json") + text_of(folder + "/cli.json");
  }
  return text;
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
  // An alias could undo the `||`. Quotes prevent that, but Codex and Gemini match only a bare name. Gemini's
  // shell has no aliases, and Codex's is replaced before it gets there.
  const Dialect dialect = event.agent->dialect;
  const std::string_view quote = dialect == Dialect::codex || dialect == Dialect::gemini ? "" : "'";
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
  return dialect == Dialect::codex ? concat("exec ", walled, "; ", unreached)
                                   : concat(unreached, "; ", walled);
}

}  // namespace blastwall::hook
