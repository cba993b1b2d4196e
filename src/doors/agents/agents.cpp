#include "doors/agents/agents.hpp"

#include <array>

#include "base/path.hpp"
#include "policy/settings.hpp"

namespace blastwall::hook {
namespace {

constexpr auto kClaudeTools = std::to_array<ToolRow>({
    {"Bash Monitor", Form::shell, "command"},
    {"PowerShell", Form::foreign_shell, ""},
    {"Read", Form::file, "file_path"},
    {"Write", Form::file, "file_path content"},
    {"Edit MultiEdit", Form::file, "file_path new_string edits"},
    {"NotebookRead NotebookEdit", Form::file, "notebook_path new_source"},
    {"Glob Grep LS", Form::search, "path pattern"},
    {"WebFetch", Form::fetch, "url"},
    {"WebSearch ToolSearch TodoWrite TodoRead Task Agent TaskCreate TaskGet TaskUpdate TaskList TaskOutput "
     "TaskStop BashOutput KillShell KillBash EnterPlanMode ExitPlanMode AskUserQuestion Skill SlashCommand "
     "SendMessage ListMcpResourcesTool ReportFindings ScheduleWakeup CronCreate CronDelete CronList "
     "ReadNotifications StructuredOutput Workflow",
     Form::bookkeeping, ""},
});

constexpr auto kCodexTools = std::to_array<ToolRow>({
    {"Bash shell shell_command local_shell exec_command", Form::shell, "command|cmd workdir"},
    {"apply_patch", Form::patch, "command|input|patch"},
    {"view_image", Form::file, "path"},
    {"web_search tool_search update_plan request_user_input spawn_agent send_input send_message wait_agent "
     "resume_agent close_agent list_agents followup_task get_goal create_goal update_goal list_mcp_resources "
     "list_mcp_resource_templates",
     Form::bookkeeping, ""},
});

constexpr auto kGeminiTools = std::to_array<ToolRow>({
    {"run_shell_command", Form::shell, "command dir_path|directory"},
    {"read_file", Form::file, "file_path|absolute_path"},
    {"write_file", Form::file, "file_path content"},
    {"replace", Form::file, "file_path new_string"},
    {"glob grep_search search_file_content list_directory", Form::search, "dir_path|path pattern"},
    {"read_many_files", Form::many_files, "include|paths"},
    {"web_fetch", Form::fetch, "prompt url"},
    {"google_web_search write_todos save_memory activate_skill invoke_agent ask_user complete_task "
     "enter_plan_mode exit_plan_mode get_internal_docs list_mcp_resources update_topic tracker_* "
     "list_background_processes read_background_output",
     Form::bookkeeping, ""},
});

// The arguments of its file tools are not documented, so the gate reads them by their names.
constexpr auto kCursorTools = std::to_array<ToolRow>({
    {"Shell", Form::shell, "command working_directory|cwd"},
    {"WebSearch TodoWrite Task CreatePlan AskQuestion SwitchMode", Form::bookkeeping, ""},
});

constexpr auto kAgents = std::to_array<Agent>({
    {Dialect::claude, "claude", ".claude", "CLAUDE_CONFIG_DIR", "settings.json", "PreToolUse", "SessionEnd",
     kClaudeTools, "plans/*.md projects/*/memory/*.md agent-memory/*.md",
     "plans projects/*/memory projects/*/tool-results projects/*/tool-results/* skills skills/* "
     "plugins/cache/* commands/* rules/* CLAUDE.md"},
    {Dialect::codex, "codex", ".codex", "CODEX_HOME", "hooks.json", "PreToolUse", "SessionEnd", kCodexTools,
     "memories/*.md", "skills/*"},
    {Dialect::gemini, "gemini", ".gemini", "GEMINI_CLI_HOME", "settings.json", "BeforeTool", "SessionEnd",
     kGeminiTools, "GEMINI.md tmp/*/plans/*.md tmp/*/memory/*.md",
     "tmp/*/plans tmp/*/memory tmp/*/tool-outputs/* tmp/background-processes/* skills skills/*"},
    {Dialect::cursor, "cursor", ".cursor", "", "hooks.json", "preToolUse", "sessionEnd", kCursorTools,
     "plans/*.md", "projects/*/terminals projects/*/terminals/* projects/*/agent-tools/* skills/*"},
});

}  // namespace

std::span<const Agent> all_agents() { return kAgents; }

Result<const Agent*> agent_named(std::string_view name) {
  const auto* found = std::ranges::find(kAgents, lowercase(name), &Agent::name);
  if (found != kAgents.end()) return found;
  return fail(
      concat("there is no agent \"", shorten(name, 80), "\"; expected claude, codex, gemini or cursor"));
}

std::string users_folder(const Agent& agent) {
  const std::string moved = variable(std::string{agent.folder_variable});
  if (moved.empty()) return join_path(home_folder(), agent.folder);
  const std::string folder = join_path(current_folder().value_or("/"), moved);
  // Gemini's variable stands for the home folder.
  return agent.dialect == Dialect::gemini ? join_path(folder, agent.folder) : folder;
}

}  // namespace blastwall::hook
