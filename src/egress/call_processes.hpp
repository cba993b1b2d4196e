#pragma once

#include <functional>
#include <string_view>

namespace blastwall::egress {

/// Whether the other end of a connection belongs to a call whose first process has an accepted value in this
/// variable. A call's processes are those of its session, and their descendants.
[[nodiscard]] bool comes_from_call(int client, std::string_view variable,
                                   const std::function<bool(std::string_view)>& accepts);

}  // namespace blastwall::egress
