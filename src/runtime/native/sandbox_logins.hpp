#pragma once

#include <optional>

#include "policy/logins/tool_settings.hpp"
#include "runtime/native/agent_relay.hpp"
#include "wall/plan/private_folder.hpp"

// How a native sandbox gets the user's settings, and the way to the user's SSH agent.
namespace blastwall::native {

/// What a sandbox holds of the user's logins.
struct SandboxLogins {
  std::optional<wall::PrivateFolder> folder;  ///< For the relay, if the sandbox has none of its own.
  /// A lasting run has one from the start, because a person may grant the agent later.
  std::unique_ptr<AgentRelay> relay;
  std::optional<Policy> view;  ///< The policy with more roots, if the sandbox must see more.
};

[[nodiscard]] ToolSettings settings_for(const wall::Spec& spec);
/// Adds the tools' files to the options.
[[nodiscard]] Result<SandboxLogins> provide_logins(const wall::Spec& spec, const ToolSettings& settings,
                                                   bool has_private_folder, wall::ViewOptions& options);
/// For each call. With `--ssh-agent` it also renews ssh's files, and tells the relay where the agent is.
void add_settings_variables(const wall::Spec& spec, const ToolSettings& settings, Strings& environment);

}  // namespace blastwall::native
