// Picks audit rows, and tells their kinds apart.

#include <array>
#include <optional>

#include "base/text.hpp"
#include "base/timestamp.hpp"
#include "reports/report.hpp"
#include "store/store.hpp"

namespace blastwall {
namespace {

using std::chrono::days;
using std::chrono::hours;
using std::chrono::microseconds;
using std::chrono::minutes;
using std::chrono::seconds;
using std::chrono::sys_seconds;

constexpr std::string_view kDigits = "0123456789";
constexpr std::size_t kFractionDigits = 6;

bool take(std::string_view& text, std::string_view marks) {
  if (text.empty() || marks.find(text[0]) == std::string_view::npos) return false;
  text.remove_prefix(1);
  return true;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of(kDigits));
  text.remove_prefix(digits.size());
  return digits;
}

/// -1 unless there are just so many digits, and they come to no more than `most`.
int take_number(std::string_view& text, std::size_t width, int most) {
  const std::string_view digits = take_digits(text);
  const int number = digits.size() == width ? std::stoi(std::string{digits}) : -1;
  return number <= most ? number : -1;
}

std::optional<minutes> take_hours_and_minutes(std::string_view& text) {
  const int hour = take_number(text, 2, 23);
  const int minute = take(text, ":") ? take_number(text, 2, 59) : -1;
  if (hour < 0 || minute < 0) return std::nullopt;
  return hours{hour} + minutes{minute};
}

microseconds fraction_of_second(std::string_view digits) {
  std::string micros{digits};
  micros.resize(kFractionDigits, '0');
  return microseconds{std::stoi(micros)};
}

std::optional<std::string> read_age(std::string_view text, std::chrono::sys_time<microseconds> now) {
  constexpr std::array<std::int64_t, 5> kSecondsIn{1, 60, 3600, 86'400, 604'800};
  const std::string_view digits = take_digits(text);
  const std::size_t unit = text.size() == 1 ? std::string_view{"SMHDW"}.find(text[0]) : kSecondsIn.size();
  if (digits.empty() || digits.size() > 9 || unit >= kSecondsIn.size()) return std::nullopt;
  return timestamp_of(
      now - std::min(seconds{std::stoll(std::string{digits}) * kSecondsIn.at(unit)}, seconds{days{100'000}}));
}

std::optional<std::string> read_moment(std::string_view text, bool is_end = false) {
  const bool is_shown = text.ends_with(" UTC");
  if (is_shown) text.remove_suffix(4);
  const int year = take_number(text, 4, 9999);
  const int month = take(text, "-") ? take_number(text, 2, 12) : -1;
  const int day = take(text, "-") ? take_number(text, 2, 31) : -1;
  if (year < 0 || month < 0 || day < 0) return std::nullopt;
  const std::chrono::year_month_day date = std::chrono::year{year} / month / day;
  if (!date.ok()) return std::nullopt;
  sys_seconds moment = std::chrono::sys_days{date};
  if (text.empty()) return timestamp_of(moment + days{is_end ? 1 : 0});

  const auto time = take(text, "T ") ? take_hours_and_minutes(text) : std::nullopt;
  const seconds unit{text.starts_with(':') ? 1 : 60};
  const int second = take(text, ":") ? take_number(text, 2, 60) : 0;
  if (!time || second < 0) return std::nullopt;
  moment += *time + seconds{second} + (is_end && is_shown ? unit : seconds{0});
  const std::string_view fraction = take(text, ".") ? take_digits(text) : "";
  const bool is_west = text.starts_with('-');
  if (!take(text, "Z") && take(text, "+-")) {
    const auto offset = take_hours_and_minutes(text);
    if (!offset) return std::nullopt;
    moment += is_west ? *offset : -*offset;
  }
  return text.empty() ? std::optional{timestamp_of(moment + fraction_of_second(fraction))} : std::nullopt;
}

}  // namespace

Result<std::string> read_since(std::string_view text, std::chrono::system_clock::time_point now) {
  const std::string capitals = uppercase(trim(text));
  if (auto since = read_age(capitals, std::chrono::floor<microseconds>(now))) return *since;
  if (auto since = read_moment(capitals)) return *since;
  return fail(concat("since: can't read \"", shorten(text, 80),
                     "\"; expected a date such as 2027-01-31, a time such as 2027-01-31T09:30:00Z, or an age "
                     "such as 30m, 24h or 7d"));
}

Result<std::string> read_until(std::string_view text) {
  if (auto until = read_moment(uppercase(trim(text)), true)) return *until;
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
