#pragma once

#include <optional>

#include "runtime/native/agent_relay.hpp"
#include "wall/plan/private_folder.hpp"

// How a native sandbox gets the user's settings, and the way to the user's SSH agent.
namespace blastwall::native {

/// What a sandbox needs for SSH. A lasting run has it from the start, because a person may grant the agent
/// later.
struct SshAccess {
  std::optional<wall::PrivateFolder> folder;  ///< If the sandbox has none of its own.
  std::unique_ptr<AgentRelay> relay;
  Policy view;  ///< The policy, with the relay's folder and socket among its roots.
};

void add_settings_files(const wall::Spec& spec, wall::ViewOptions& options);
/// Null if the sandbox can't have the agent.
[[nodiscard]] Result<std::unique_ptr<SshAccess>> open_ssh_access(const wall::Spec& spec,
                                                                 bool has_private_folder,
                                                                 wall::ViewOptions& options);
/// For each call. With `--ssh-agent` it also renews ssh's files, and tells the relay where the agent is.
void add_settings_variables(const wall::Spec& spec, Strings& environment);

}  // namespace blastwall::native
