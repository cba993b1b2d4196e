#pragma once

#include <cerrno>
#include <cstdint>
#include <string>

#include "base/json.hpp"

namespace blastwall {

struct Examination;
class Store;

/// What a judged call's row must hold for `report` and `learn`, as members of its metadata.
/// `calls_so_far` is the run's count, with this call if it proceeds.
[[nodiscard]] Json metadata_for_learning(const Examination& examination, double cost_usd, bool enforces,
                                         std::uint64_t calls_so_far);

/// The code of a failure that lies in the run, not in the store.
inline constexpr int kNothingToLearn = ENODATA;

/// The run's own policy, enforced, with just what its calls were seen to need: TOML, with comments that say
/// why, and what was left out.
[[nodiscard]] Result<std::string> learn_policy(Store& store, const std::string& run_id);

}  // namespace blastwall
