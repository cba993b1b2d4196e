#include "doors/agents/local_settings.hpp"

#include "base/files.hpp"
#include "base/path.hpp"
#include "inspect/shell/syntax/tree.hpp"
#include "workspace/guard/sealed_folder.hpp"

namespace blastwall::hook {
namespace {

bool has_background_job(const shell::List& list);

bool has_background_job(const shell::Command& command) {
  const auto starts_one = [](const shell::List& body) { return has_background_job(body); };
  // As in `sh -c 'serve &'`.
  const auto ends_as_one = [](const shell::Parts& word) {
    return !word.empty() && trim(word.back().text).ends_with(" &");
  };
  return std::ranges::any_of(command.bodies, starts_one) || std::ranges::any_of(command.words, ends_as_one);
}

bool has_background_job(const shell::List& list) {
  return std::ranges::any_of(list, [](const shell::Pipeline& pipeline) {
    return pipeline.in_background ||
           std::ranges::any_of(pipeline.commands,
                               [](const shell::Command& command) { return has_background_job(command); });
  });
}

bool may_stay_in_background(const Event& event) {
  if (event.input.value("run_in_background", Json{}) == true || event.input.contains("timeout_ms"))
    return true;
  const auto& command = event.call.args["command"].get_ref<const std::string&>();
  if (command.find('&') == std::string::npos) return false;
  shell::List commands;
  shell::Arena arena;
  Budget budget;
  try {
    shell::parse(command, commands, arena, budget);
  } catch (const std::exception&) {
    return true;  // Shadow mode runs what can't be read.
  }
  return has_background_job(commands);
}

}  // namespace

Result<> spare_local_settings(const Event& event, const Policy& policy) {
  if (event.agent->dialect != Dialect::claude || policy.is_strict() ||
      policy.isolation == Isolation::landlock || policy.switches.transaction ||
      policy.workspace == policy.home)
    return {};
  const std::string folder = join_path(policy.workspace, event.agent->folder);
  // Claude Code keeps its worktrees there, and commands must be able to work in them.
  if (link_status(folder + "/settings.local.json") || !list_folder(folder + "/worktrees").empty()) return {};
  return may_stay_in_background(event) ? seal_folder(policy, folder) : Result<>{};
}

}  // namespace blastwall::hook
