#pragma once

#include <vector>

#include "policy/change_guard.hpp"
#include "workspace/transaction/ledger.hpp"

// A copy never holds a project's secrets. Such files are left out, and their covers take their place.
namespace blastwall {

/// Brings a copy up to date, around these covers.
[[nodiscard]] Result<> update_covered_copy(Disk& disk, Ledger& ledger, const std::vector<Cover>& covers,
                                           mode_t cover_mode, const Progress& progress);
/// The covered paths at which the sandbox has put a file with another text.
[[nodiscard]] Strings rewritten_covers(const Ledger& ledger);
/// Offers what the sandbox has made of the covers to the guard.
void offer_changed_covers(const Ledger& ledger, ChangeGuard& guard);

}  // namespace blastwall
