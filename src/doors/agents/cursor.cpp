// Cursor.
#include "doors/agents/agents.hpp"

namespace blastwall::agents {
namespace cursor {
namespace {

// The arguments of its file tools are not documented, so the gate reads them by their names.
constexpr auto kTools = std::to_array<ToolRow>({
    {"Shell", Form::shell, "command working_directory|cwd"},
    {"WebSearch TodoWrite Task CreatePlan AskQuestion SwitchMode", Form::bookkeeping, ""},
});

nlohmann::ordered_json handler(const std::string& command, bool guards_tools) {
  nlohmann::ordered_json entry{{"command", command}};
  if (guards_tools) entry.update({{"timeout", kAgentsTimeoutSeconds}, {"failClosed", true}});
  return entry;
}

std::string rules_in(const std::string& folder) {
  return text_of_file(folder + "/cli-config.json") + text_of_file(folder + "/cli.json");
}

Result<> prepare(Json& fields, Event& /*event*/) {
  const std::string tool = text_at(fields, "tool_name");
  // Every door gives the tools of MCP servers one form of name.
  if (tool.starts_with("MCP:")) fields["tool_name"] = concat("mcp__cursor__", tool.substr(4));
  if (tool == "Delete") fields["tool_name"] = "delete_file";
  if (Json& input = fields["tool_input"]; input.is_string()) {
    BW_TRY(input, parse_json(text_at(input)));
  }
  return {};
}

Json in_its_words(Answer answer) {
  const bool denies = answer.reply == Reply::deny;
  Json words{{"permission", denies ? "deny" : "allow"}};
  if (denies) words["user_message"] = words["agent_message"] = answer.reason;
  if (!answer.input.is_null()) words["updated_input"] = std::move(answer.input);
  return words;
}

}  // namespace
}  // namespace cursor

extern const Agent kCursor;
constinit const Agent kCursor{
    .name = "cursor",
    .folder = ".cursor",
    .tool_event = "preToolUse",
    .after_tool_event = "postToolUse",
    .end_event = "sessionEnd",
    .signature = "cursor_version",  // Cursor runs Claude Code's hooks too, with its own events.
    .tools = cursor::kTools,
    .notes = "plans/*.md",
    .reference = "projects/*/terminals projects/*/terminals/* projects/*/agent-tools/* skills/*",
    .settings = {.file = "hooks.json",
                 .allows_comments = true,
                 .needs_version = true,
                 .groups_handlers = false,
                 .handler = cursor::handler},
    .shell = {.keeps_folder = true, .matches_quoted_names = true, .rules_in = cursor::rules_in},
    .prepare = cursor::prepare,
    .in_its_words = cursor::in_its_words,
};

}  // namespace blastwall::agents
