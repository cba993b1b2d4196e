// Gemini CLI.
#include "base/environment.hpp"
#include "base/path.hpp"
#include "doors/agents/gemini_paths.hpp"
#include "inspect/names.hpp"
#include "policy/settings.hpp"

namespace blastwall::agents {
namespace gemini {
namespace {

constexpr auto kTools = std::to_array<ToolRow>({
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

nlohmann::ordered_json handler(const std::string& command, bool guards_tools) {
  nlohmann::ordered_json entry{{"type", "command"}, {"command", command}};
  if (guards_tools)
    entry.update(
        {{"command", concat(kWithinTime, command, kOrElseBlock)}, {"timeout", kAgentsTimeoutSeconds * 1000}});
  return entry;
}

std::string rules_in(const std::string& folder) {
  return texts_in_folder(folder + "/policies") + text_of_file(folder + "/settings.json");
}

/// Gemini CLI puts a project's .env into the environment of its hooks and commands.
Result<> check_environment() {
  Strings names;
  for (const OwnVariable& own : own_variables()) {
    if (is_listed(own.name,
                  "BLASTWALL_* ATOM_* XDG_STATE_HOME XDG_CONFIG_HOME LD_PRELOAD LD_AUDIT GCONV_PATH"))
      names.emplace_back(own.name);
  }
  if (names.empty()) return {};
  BW_TRY(std::string folder, current_folder());
  for (const std::string home = resolve_path(home_folder());; folder = std::string{parent_path(folder)}) {
    for (const char* file : {".env", ".gemini/.env"}) {
      const std::string path = join_path(folder, file);
      const std::string text = folder == home ? "" : text_of_file(resolve_path(path));
      const auto named =
          std::ranges::find_if(names, [&](const std::string& name) { return text.find(name) != kNowhere; });
      if (named != names.end())
        return fail(concat(path, " names ", *named,
                           ", which could lift the wall; take it out, and start Gemini CLI again"));
    }
    if (folder == "/") return {};
  }
}

/// Every door gives the tools of MCP servers one form of name. `can_ask` stays off, because a hook's question
/// would override the user's own denials.
Result<> prepare(Json& fields, Event& /*event*/) {
  if (const std::string tool = text_at(fields, "mcp_context", "tool_name"); !tool.empty()) {
    const std::string name = concat("mcp__", text_at(fields, "mcp_context", "server_name"), "__", tool);
    fields["tool_name"] = name;
  }
  return {};
}

Json in_its_words(Answer answer) {
  Json words;
  if (answer.reply == Reply::deny) words = {{"decision", "deny"}, {"reason", answer.reason}};
  if (!answer.for_person.empty()) words["systemMessage"] = answer.for_person;
  if (!answer.input.is_null())
    words["hookSpecificOutput"] = {{"hookEventName", "BeforeTool"}, {"tool_input", std::move(answer.input)}};
  return words;
}

std::optional<std::string> what_disables(const Json& settings, const Json& handler) {
  const Json& listed = member_at(settings, "hooksConfig", "disabled");
  if (listed.is_array() && contains(listed, member_at(handler, "command"))) return "hooksConfig.disabled";
  const Json& value = member_at(settings, "hooksConfig", "enabled");
  if (!value.is_boolean()) return std::nullopt;
  return value == true ? "" : "hooksConfig.enabled";
}

}  // namespace
}  // namespace gemini

extern const Seam kGeminiSeam;
extern const Agent kGemini;
constinit const Agent kGemini{
    .name = "gemini",
    .folder = ".gemini",
    .folder_variable = "GEMINI_CLI_HOME",
    .variable_names_home = true,
    .tool_event = "BeforeTool",
    .after_tool_event = "AfterTool",
    .end_event = "SessionEnd",
    .tools = gemini::kTools,
    .notes = "GEMINI.md tmp/*/plans/*.md tmp/*/memory/*.md",
    .reference = "tmp/*/plans tmp/*/memory tmp/*/tool-outputs/* tmp/background-processes/* skills skills/*",
    .settings = {.file = "settings.json",
                 .allows_comments = true,
                 .handler = gemini::handler,
                 .after_matcher = "^(?!run_shell_command$)",
                 .next_step =
                     "It holds from the agent's next start. `blastwall doctor` checks it.\nGemini CLI no "
                     "longer loads a project's .env; keep its own variables in .gemini/.env.\n"},
    .seam = &kGeminiSeam,
    .shell = {.rules_in = gemini::rules_in},
    .check_environment = gemini::check_environment,
    .prepare = gemini::prepare,
    .other_readings = gemini::other_readings,
    .in_its_words = gemini::in_its_words,
    .what_disables = gemini::what_disables,
};

}  // namespace blastwall::agents
