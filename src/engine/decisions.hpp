#pragma once

#include "blastwall/types.hpp"
#include "gate/gate.hpp"
#include "store/records.hpp"
#include "store/run_file.hpp"
#include "wall/caps/limit.hpp"

// The findings that the engine makes itself, and how findings become a decision.
namespace blastwall {

/// Behind the wall it was a program, and elsewhere a line of JSON.
[[nodiscard]] Finding invalid_call(std::string_view cause, Venue venue);
[[nodiscard]] Finding run_is_over(Status status, std::string_view run_id);
[[nodiscard]] Finding cap_exceeded(Cap cap, const Caps& caps);
/// Why a call is denied when it can't be counted.
[[nodiscard]] Finding store_is_away(std::string_view cause);
/// Why a sandbox stopped its programs.
[[nodiscard]] Finding reason_for(Limit limit, const Policy& policy, const RunFile& run);

/// With `enforces` off, as in shadow mode, it keeps its verdict and stops nothing.
[[nodiscard]] Decision decision_from(const Finding& gravest, bool enforces);
[[nodiscard]] Decision decision_from(const Examination& examination, bool enforces);
void mark_unrecorded(Decision& decision, std::string_view cause);
[[nodiscard]] Json to_json(const Finding& finding);
/// The fields of the command-line contract.
[[nodiscard]] Json to_json(const Decision& decision);
[[nodiscard]] Json to_json(const Outcome& outcome);
[[nodiscard]] Json to_json(const RunRecord& run);
[[nodiscard]] std::string_view name_of(Outcome::Kind kind);

}  // namespace blastwall
