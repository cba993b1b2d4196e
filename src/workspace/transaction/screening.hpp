#pragma once

#include <set>
#include <vector>

#include "policy/change_guard.hpp"
#include "workspace/transaction/change.hpp"
#include "workspace/transaction/ledger.hpp"

namespace blastwall {

/// Has the guard judge a layer's changes before any is made, and returns the paths of those that must not
/// be. What passes is then taken from a private copy in `folder`, because a program may still be writing.
[[nodiscard]] Result<std::set<std::string>> screen(ChangeGuard& guard, std::vector<Change>& changes,
                                                   const std::string& folder);

/// Copies the `held` versions of keys, and what has replaced a cover, into a new `folder`, because they may
/// be the only ones. Returns notes for the user.
[[nodiscard]] Result<Strings> set_aside_secrets(ChangeGuard& guard, const Ledger& ledger,
                                                const std::vector<Change>& changes,
                                                const std::set<std::string>& held, const std::string& folder);

}  // namespace blastwall
