// Picks audit rows, and tells their kinds apart.

#include <array>
#include <optional>

#include "base/moment.hpp"
#include "base/text.hpp"
#include "base/timestamp.hpp"
#include "reports/report.hpp"
#include "store/store.hpp"

namespace blastwall {
namespace {

using std::chrono::days;
using std::chrono::microseconds;
using std::chrono::seconds;

std::optional<std::string> read_age(std::string_view text, std::chrono::sys_time<microseconds> now) {
  constexpr std::array<std::int64_t, 5> kSecondsIn{1, 60, 3600, 86'400, 604'800};
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  const std::size_t unit = text.size() == 1 ? std::string_view{"SMHDW"}.find(text[0]) : kSecondsIn.size();
  if (digits.empty() || digits.size() > 9 || unit >= kSecondsIn.size()) return std::nullopt;
  return timestamp_of(
      now - std::min(seconds{std::stoll(std::string{digits}) * kSecondsIn.at(unit)}, seconds{days{100'000}}));
}

}  // namespace

Result<std::string> read_since(std::string_view text, std::chrono::system_clock::time_point now) {
  const std::string capitals = uppercase(trim(text));
  if (auto since = read_age(capitals, std::chrono::floor<microseconds>(now))) return *since;
  if (const auto since = read_moment(capitals)) return timestamp_of(*since);
  return fail(concat("since: can't read \"", shorten(text, 80),
                     "\"; expected a date such as 2027-01-31, a time such as 2027-01-31T09:30:00Z, or an age "
                     "such as 30m, 24h or 7d"));
}

Result<std::string> read_until(std::string_view text) {
  if (const auto until = read_moment(uppercase(trim(text)), true)) return timestamp_of(*until);
  return read_since(text);
}

Result<std::string> start_of_whole_records(Store& store, const std::string& since) {
  BW_TRY(const std::string pruned_before, store.pruned_before());
  return std::max(since, pruned_before);
}

Filter filter_for(const AuditSelection& selection, bool is_brief) {
  Filter filter{.run = selection.run, .since = selection.since, .limit = kLargestPage, .is_brief = is_brief};
  if (!selection.tenant.empty()) filter.tenant = selection.tenant;
  return filter;
}

Result<> each_selected_row(Store& store, const AuditSelection& selection,
                           const std::function<void(const Json&)>& visit, bool is_brief) {
  if (!selection.run.empty()) BW_CHECK(store.find_run(selection.run));
  return store.each_violation_where(filter_for(selection, is_brief), visit);
}

// Never by the tool's name, which an agent chose.
RowKind kind_of_row(const Json& row) {
  const Json& metadata = row.at("metadata_json");
  if (metadata.contains("host")) return RowKind::connection;
  const std::string rule = text_at(metadata, "rule");
  const bool is_of_listing = rule.starts_with("mcp.") && rule != "mcp.unlisted";
  // Stored rows may have the last two.
  const bool is_of_guard = is_one_of(rule, {kHeldFilesRule, "path.set_aside", "path.unsealed"});
  if (metadata.contains("background") || is_of_guard || is_of_listing) return RowKind::other;
  const bool is_from_wall =
      text_at(row, "violation_type") == "cap_exceeded" && !metadata.contains("other_findings");
  if (is_from_wall || metadata.contains("was_running")) return RowKind::stopped_call;
  return row.at("enforced") == true && !metadata.contains("asked_by_agent") ? RowKind::denied_call
                                                                            : RowKind::counted_call;
}

}  // namespace blastwall
