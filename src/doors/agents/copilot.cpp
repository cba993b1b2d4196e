// GitHub Copilot CLI. It starts /bin/bash by that path, so it has no seam.
#include "base/files.hpp"
#include "base/path.hpp"
#include "base/proc_reading.hpp"
#include "doors/agents/event.hpp"
#include "policy/settings.hpp"

namespace blastwall::agents {
namespace copilot {
namespace {

// To a repository's hooks for Claude Code it gives that agent's names of tools, with its own arguments.
constexpr auto kTools = std::to_array<ToolRow>({
    {"bash Bash", Form::shell, "command"},
    {"powershell PowerShell", Form::foreign_shell, ""},
    {"view Read", Form::file, "path|file_path"},
    {"create Write", Form::file, "path|file_path file_text content", "create_file"},
    {"edit Edit", Form::file, "path|file_path new_str"},
    {"apply_patch", Form::patch, "input|patch"},
    {"glob Glob", Form::search, "paths|path pattern"},
    {"grep Grep rg", Form::search, "paths|path pattern", "grep"},
    {"web_fetch WebFetch", Form::fetch, "url"},
    {"web_search WebSearch task Agent Task read_agent read_bash write_bash", Form::report, ""},
    {"list_bash stop_bash list_agents write_agent skill Skill sql session_store_sql ask_user AskUserQuestion "
     "update_todo TodoWrite report_intent task_complete exit_plan_mode store_memory "
     "fetch_copilot_cli_documentation",
     Form::bookkeeping, ""},
});

nlohmann::ordered_json handler(const std::string& command, bool guards_tools) {
  if (!guards_tools) return {{"type", "command"}, {"bash", command}};
  return {{"type", "command"},
          {"bash", concat(kWithinTime, command, kOrElseBlock)},
          {"timeoutSec", kAgentsTimeoutSeconds}};
}

bool is_its_event(const Json& fields, const Agent& named) {
  return named.name == "claude" && fields.contains("timestamp") && !variable("COPILOT_PROJECT_DIR").empty();
}

/// Its own form has other keys, and doesn't name the event.
void open_event(Json& fields) {
  for (const auto& [its, usual] : {std::pair{"sessionId", "session_id"},
                                   {"parentAgentId", "parent_agent_id"},
                                   {"toolName", "tool_name"},
                                   {"toolArgs", "tool_input"},
                                   {"toolResult", "tool_response"},
                                   {"tool_result", "tool_response"}}) {
    if (fields.contains(its)) fields[usual] = Json(std::move(fields[its]));
  }
  if (fields.contains("hook_event_name")) return;
  if (fields.contains("tool_response")) fields["hook_event_name"] = "postToolUse";
  if (!fields.contains("tool_name") && fields.contains("reason")) fields["hook_event_name"] = "sessionEnd";
}

Result<> prepare(Json& fields, Event& event) {
  event.can_ask = true;
  Json& input = fields["tool_input"];
  // Earlier releases give the arguments as text, and a patch is text in all.
  if (const auto parsed = parse_json(text_at(input)); parsed && parsed->is_object()) input = *parsed;
  if (text_at(input).starts_with("*** Begin Patch")) fields["tool_name"] = "apply_patch";
  return {};
}

std::string rules_in(const std::string& folder) { return text_of_file(folder + "/settings.json"); }

/// Its denials are given on its command line. It is one of the processes just above this one.
std::string system_rules() {
  constexpr int kGenerations = 3;
  std::string rules;
  std::array<char, std::size_t{16} << 10U> buffer;
  std::string process = "/proc/self";
  for (int generation = 0; generation < kGenerations; ++generation) {
    const std::string_view status = read_at(Fd{}, (process + "/stat").c_str(), buffer);
    process = concat("/proc/", std::to_string(stat_field(status, kParentField)));
    const std::string_view words = read_at(Fd{}, (process + "/cmdline").c_str(), buffer);
    rules += words.substr(std::min(words.find("--deny-tool"), words.size()));
  }
  return rules;
}

Json in_its_words(Answer answer) {
  Json words;
  if (answer.reply != Reply::pass) {
    words = {{"permissionDecision", answer.reply == Reply::deny ? "deny" : "ask"},
             {"permissionDecisionReason", answer.reason}};
  }
  if (!answer.input.is_null()) words["modifiedArgs"] = std::move(answer.input);
  return words;
}

Json with_output(Event& event) { return {{"modifiedResult", std::move(event.output)}}; }

Strings output_folders() { return {temporary_folder("TMPDIR")}; }

std::optional<std::string> what_disables(const Json& settings, const Json& /*handler*/) {
  return member_at(settings, "disableAllHooks") == true ? std::optional{"disableAllHooks"} : std::nullopt;
}

}  // namespace
}  // namespace copilot

extern const Agent kCopilot;
constinit const Agent kCopilot{
    .name = "copilot",
    .folder = ".copilot",
    .project_folder = ".github",
    .folder_variable = "COPILOT_HOME",
    .project_variable = "COPILOT_PROJECT_DIR",
    .tool_event = "preToolUse",
    .after_tool_event = "postToolUse",
    .end_event = "sessionEnd",
    .tools = copilot::kTools,
    .notes = "session-state/*/plan.md session-state/*/files/*",
    .reference = "session-state/*/checkpoints/* skills skills/* *copilot-tool-output-*",
    .settings = {.file = "hooks/blastwall.json",
                 .needs_version = true,
                 .groups_handlers = false,
                 .handler = copilot::handler},
    .shell = {.asks_about_paths = true, .rules_in = copilot::rules_in, .system_rules = copilot::system_rules},
    .is_its_event = copilot::is_its_event,
    .open_event = copilot::open_event,
    .prepare = copilot::prepare,
    .in_its_words = copilot::in_its_words,
    .with_output = copilot::with_output,
    .output_folders = copilot::output_folders,
    .what_disables = copilot::what_disables,
};

}  // namespace blastwall::agents
