#pragma once

#include "policy/host_files.hpp"
#include "workspace/transaction/stamp.hpp"

// Changes that give many files a new meaning at once, without writing any.
namespace blastwall::guard {

/// Whether a file in the folder `top` was judged at its old place as it would be at the new.
[[nodiscard]] bool is_safe_to_move(HostFiles& files, const std::string& path, const std::string& moved,
                                   const std::string& top, const Stamp& stamp);
/// The first file that git would obey in this folder, and that could do harm or can still be changed.
[[nodiscard]] std::string unjudged_in(const Policy& policy, const std::string& folder);

}  // namespace blastwall::guard
