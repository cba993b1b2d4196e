#pragma once

#include <string>

#include "doors/agents/conversation.hpp"

// A shell command as the agent's own shell gets it: `blastwall walled COMMAND CONVERSATION`. Nothing in that
// text is a secret or a permission. The pass is in the conversation's folder, and without one the command is
// judged and counted like any other.
namespace blastwall::agents {

/// The absolute path of this program.
[[nodiscard]] const std::string& own_program();

/// With `keeps_folder`, the shell that runs the text ends up in the folder where the command did.
[[nodiscard]] std::string walled_form(const Conversation& conversation, const std::string& command,
                                      bool keeps_folder);

/// Does what that text says.
[[nodiscard]] Result<Outcome> run_walled(const std::string& command, const std::string& conversation_folder);

}  // namespace blastwall::agents
