#pragma once

#include <cstddef>
#include <functional>

namespace blastwall {

/// Calls `work` once for each index below `count`. If they `may_overlap` and are many, up to four threads
/// share them; otherwise they come in order. `work` must not throw.
void for_each_index(std::size_t count, bool may_overlap, const std::function<void(std::size_t)>& work);

}  // namespace blastwall
