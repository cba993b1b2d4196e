#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/error.hpp"

// What differs between the coding agents. Lists are words with spaces between them.
namespace blastwall::hook {

enum class Form {
  shell,          ///< It is rewritten to run behind the wall.
  foreign_shell,  ///< It can't be rewritten, and so is blocked.
  file,           ///< Its first field is a path, and must be there.
  search,         ///< Its first field is a folder, by default the current one.
  many_files,     ///< Its first field lists paths or patterns.
  patch,          ///< Its first field is the patch.
  fetch,          ///< Its fields are URLs, or text with URLs in it.
  bookkeeping,    ///< It touches only the agent's own state, so its arguments are data.
};

/// A tool with no row, such as an MCP server's, reaches the gate as it is.
struct ToolRow {
  std::string_view names;
  Form form;
  std::string_view fields;  ///< Those that matter. A shell's are the command and its folder. `a|b` is either.
};

enum class Dialect { claude, codex, gemini, cursor };

struct Agent {
  Dialect dialect;
  std::string_view name;
  std::string_view folder;           ///< Of its settings, in the home folder or a project.
  std::string_view folder_variable;  ///< Moves the user's.
  std::string_view settings_file;
  std::string_view tool_event;
  std::string_view end_event;
  std::span<const ToolRow> tools;
  // Patterns beneath the user's folder.
  std::string_view notes;      ///< Its plans and memories, which its file tools may change.
  std::string_view reference;  ///< Its saved output and its skills, which they may read.
};

[[nodiscard]] std::span<const Agent> all_agents();
[[nodiscard]] Result<const Agent*> agent_named(std::string_view name);
/// Where the agent keeps the user's settings.
[[nodiscard]] std::string users_folder(const Agent& agent);

}  // namespace blastwall::hook
