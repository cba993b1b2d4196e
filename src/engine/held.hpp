#pragma once

#include "store/store.hpp"
#include "workspace/guard/guard.hpp"

// The proposals that stand for files which the guard has held.
namespace blastwall {

/// It may be called in a fork of the caller, and on any thread.
[[nodiscard]] guard::Proposer proposer_for(const Policy& policy);
/// Puts the whole diff in place of the stored one, which is redacted, if the files are on this machine.
void add_true_diff(const std::string& state_dir, Proposal& proposal);
[[nodiscard]] bool has_held_files(const std::string& state_dir, const Proposal& proposal);
/// Answers any proposal, and applies the files of one that is approved.
[[nodiscard]] Result<std::optional<Ruling>> rule_on(Store& store, const std::string& id, bool approves);

}  // namespace blastwall
