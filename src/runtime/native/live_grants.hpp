#pragma once

#include "runtime/native/sandbox.hpp"

namespace blastwall::native {

/// Gives a standing sandbox what the spec's policy has beyond `before`. Its file broker must be paused. False
/// if only a new sandbox can have all of it.
[[nodiscard]] bool widen_sandbox(Sandbox& sandbox, const wall::Spec& spec, const Policy& before,
                                 bool has_layers);

void pause_during(std::span<const wall::FileBroker* const> brokers, const std::function<void()>& work);

/// The values that this process has for the secrets that `before` lacks, for a daemon.
[[nodiscard]] Fd secrets_to_hand_over(const Policy& policy, const Policy& before);
/// In the daemon, whose file brokers must be paused. True if it had other values, which its proxy still has.
[[nodiscard]] bool keep_secrets(const Fd& handed_over);
/// Whether a daemon that this process starts would have the value of each secret.
[[nodiscard]] bool has_all_secrets(const Policy& policy);

/// What becomes of the programs of a sandbox that can't have a grant.
[[nodiscard]] const char* note_on_renewal(bool has_calls, bool has_overlay);

}  // namespace blastwall::native
