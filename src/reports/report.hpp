#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <string_view>

#include "base/json.hpp"
#include "store/listing.hpp"

namespace blastwall {

class Statistics;
class Store;
struct Filter;

/// Which audit rows are meant. What is empty leaves nothing out.
struct AuditSelection {
  std::string run;
  std::string tenant;
  std::string since;  ///< As `read_since` gives it.
};

/// A date, a time as in RFC 3339, or an age such as 30m, 24h or 7d, as a timestamp like the store's.
[[nodiscard]] Result<std::string> read_since(
    std::string_view text, std::chrono::system_clock::time_point now = std::chrono::system_clock::now());
/// The same for the end of a span. A date, and a time that ends in UTC as the dashboard shows it, count
/// whole.
[[nodiscard]] Result<std::string> read_until(std::string_view text);

/// `since`, or a prune's cut-off if that is later. An older run has kept its count of calls and lost its
/// rows, so it would look harmless.
[[nodiscard]] Result<std::string> start_of_whole_records(Store& store, const std::string& since);

[[nodiscard]] Filter filter_for(const AuditSelection& selection, bool is_brief);
/// The oldest first. A run that doesn't exist is a failure.
[[nodiscard]] Result<> each_selected_row(Store& store, const AuditSelection& selection,
                                         const std::function<void(const Json&)>& visit,
                                         bool is_brief = false);

/// What an audit row is about.
enum class RowKind {
  denied_call,   ///< It didn't proceed, so its run's `tool_calls` leaves it out.
  counted_call,  ///< It proceeded: in shadow mode, under a `log` rule, or by the leave of the agent's user.
  stopped_call,  ///< It was counted, and then stopped while it ran.
  connection,    ///< A proxy's row.
  other,         ///< A file or an MCP tool was held, or a background process was stopped.
};
[[nodiscard]] RowKind kind_of_row(const Json& row);

/// Past this many rules, tools, tenants or days, the rest share one group, whose name is null.
inline constexpr std::size_t kMostReportGroups = 10'000;

/// Counts and rates, in total and in the lists `by_rule`, `by_tool`, `by_tenant` (the most violations first)
/// and `by_day` (the oldest first). docs/rollout.md has the fields.
[[nodiscard]] Result<Json> violation_report(Store& store, AuditSelection selection);

/// The report's totals and `by_rule`, and `periods` of one `step`: minute, hour or day. It reads no row, so
/// it is quick enough to poll.
[[nodiscard]] Result<Json> violation_rates(Statistics& statistics, const Filter& filter,
                                           std::string_view step);

}  // namespace blastwall
