#pragma once

#include "egress/route.hpp"
#include "net/http.hpp"

namespace blastwall::egress {

/// Whether the branch that a request to GitHub's API would delete still ends where a closed pull request
/// does. GitHub keeps those commits, and can restore the branch. False also if that can't be shown.
[[nodiscard]] bool is_branch_of_closed_pull(const Route& route, const net::Head& deletion);

}  // namespace blastwall::egress
