#pragma once

#include <cstdint>
#include <optional>

#include "base/json.hpp"
#include "gate/gate.hpp"

// What an audit row records so that a policy can be learned from it.
namespace blastwall {

[[nodiscard]] std::string_view name_of(Need::Kind kind);

/// What a judged call's row must hold for `report` and `learn`, as members of its metadata.
/// `calls_so_far` is the run's count, with this call if it proceeds.
[[nodiscard]] Json metadata_for_learning(const Examination& examination, double cost_usd, bool enforces,
                                         std::uint64_t calls_so_far);

/// A call's needs, and what it would add to the run's usage.
struct RecordedNeeds {
  Needs needs;
  std::uint64_t bytes = 0;
  double cost_usd = 0;
};
/// Nothing for a row that another release wrote.
[[nodiscard]] std::optional<RecordedNeeds> needs_in(const Json& metadata);

}  // namespace blastwall
