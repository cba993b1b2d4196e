#include "doors/cli/audit_text.hpp"

#include <array>
#include <cstdio>

#include "base/text.hpp"
#include "doors/cli/output.hpp"
#include "reports/report.hpp"
#include "store/records.hpp"

namespace blastwall::cli {
namespace {

constexpr std::string_view kCsvColumns =
    "id,timestamp,run_id,tenant_id,agent_id,workspace_id,user_id,session_id,policy_id,phase,decision,tool_"
    "name,"
    "violation_type,violation_detail,args_hash,enforced,killrun_triggered,created_at,rule,category,metadata_"
    "json";

/// Some spreadsheets skip leading spaces, and some take the full-width signs too.
bool starts_formula(std::string_view text) {
  constexpr auto kStarts = std::to_array<std::string_view>({"=", "+", "-", "@", "＝", "＋", "－", "＠"});
  text.remove_prefix(std::min(text.find_first_not_of(" \""), text.size()));
  return std::ranges::any_of(kStarts, [&](std::string_view start) { return text.starts_with(start); });
}

std::string csv_quoted(std::string_view text) {
  std::string field = "\"";
  for (const char c : text) field.append(c == '"' ? 2 : 1, c);
  return field + '"';
}

/// Line feeds stay; what else could steer a terminal is escaped. Where a spreadsheet expects semicolons, it
/// doesn't see our quotes, and starts a cell after each semicolon and line feed.
std::string csv_text(std::string_view text) {
  std::string shown = text.starts_with('\n') ? "'" : "";
  while (!text.empty()) {
    const std::string_view cell = text.substr(0, text.find_first_of(";\n"));
    shown += concat(starts_formula(cell) ? "'" : "", printable(cell), text.substr(cell.size(), 1));
    text.remove_prefix(std::min(cell.size() + 1, text.size()));
  }
  return csv_quoted(shown);
}

std::string in_ascii(const Json& value) { return value.dump(-1, ' ', true, Json::error_handler_t::replace); }

std::string csv_field(const Json& value) {
  if (value.is_null()) return "";
  if (value.is_string()) return csv_text(value.get_ref<const std::string&>());
  if (!value.is_structured()) return value.dump();
  // In ASCII it is safe to show, and still JSON.
  std::string text;
  for (const char c : in_ascii(value))
    text += c == ';' ? std::string_view{"\\u003b"} : std::string_view{&c, 1};
  return csv_quoted(text);
}

std::string percent(const Json& rate) {
  if (rate.is_null()) return "-";
  const double share = rate.get<double>() * 100;
  if (share > 0 && share < 0.01) return "<0.01%";
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.2f%%", share);
  return text.data();
}

/// The name comes last, so that no name can push a figure out of its column.
std::string table_of(const Json& report, const std::string& key) {
  constexpr std::size_t kMostLines = 31;
  Strings columns{"violations", "rate", "stopped", "killed", "would_stop", "would_kill"};
  if (key != "tool") columns.emplace_back(key == "rule" ? "also_found" : "calls");
  const auto line = [&](const auto& cell, std::string_view name) {
    std::string text;
    for (const std::string& column : columns) {
      const std::string figure = cell(column);
      text += padded("", 12 - std::min<std::size_t>(figure.size(), 11)) + figure;
    }
    return concat(text, "  ", name, "\n");
  };
  const auto heading = [](std::string column) {
    std::ranges::replace(column, '_', ' ');
    return column;
  };
  const Json& groups = report.at("by_" + key);
  if (groups.empty()) return "";
  const std::size_t shown = std::min(groups.size(), kMostLines);
  const std::size_t first = key == "day" ? groups.size() - shown : 0;
  std::string table = "\n" + line(heading, key);
  for (std::size_t i = first; i < first + shown; ++i) {
    const Json& group = groups[i];
    const auto figure = [&](const std::string& column) {
      return column == "rate" ? percent(group.at(column)) : group.at(column).dump();
    };
    std::string name = printable(shorten(text_at(group, key), 60));
    if (name.empty()) name = group.at(key).is_null() ? "(all others)" : "(none)";
    table += line(figure, name);
  }
  if (shown < groups.size())
    table += concat("  and ", std::to_string(groups.size() - shown), " more, in --json\n");
  return table;
}

}  // namespace

std::string json_line(const Json& value) {
  std::string line = to_line(value);
  const bool is_plain = std::ranges::all_of(line, [](unsigned char byte) { return byte < 0x7F; });
  return is_plain || printable(line) == line ? line : in_ascii(value);
}

std::string violation_lines(const Json& row) {
  const auto text = [&](const char* column) { return printable(text_at(row, column)); };
  std::string effect = row["enforced"] == true || row["violation_type"] == kGrantType ? "" : ", not enforced";
  if (row["killrun_triggered"] == true) effect = ", killed the run";
  return concat(text("timestamp").substr(0, kSecondsOfTimestamp), "Z  run ", text("run_id"), "  ",
                text("tool_name"), "  ", text("decision"), effect, "\n  ",
                printable(text_at(row["metadata_json"], "rule")), ": ", text("violation_detail"));
}

std::string report_text(const Json& report) {
  std::string text =
      concat(counted(report.at("calls"), "call"), " in ", counted(report.at("runs"), "run"), "; ",
             report.at("violating_calls").dump(), " with a violation (", percent(report.at("rate")), ")\n",
             counted(report.at("violations"), "violation"), ": ", report.at("stopped").dump(),
             " stopped, of which ", report.at("killed").dump(), " killed a run\n");
  if (report.at("would_stop") != 0) {
    text += concat("Shadow mode would have stopped ", report.at("would_stop").dump(), ", of which ",
                   report.at("would_kill").dump(), " would have killed a run\n");
  }
  if (report.at("may_kill") != 0) {
    text += concat("An earlier release recorded ", report.at("may_kill").dump(),
                   " of them, without whether they would have killed\n");
  }
  for (const char* key : {"rule", "tool", "tenant", "day"}) text += table_of(report, key);
  return text;
}

std::string csv_header() { return concat(kCsvColumns, "\r\n"); }

std::string csv_record(const Json& row) {
  std::string record;
  for (const std::string_view column : split(kCsvColumns, ',')) {
    const Json& holder = is_one_of(column, {"rule", "category"}) ? row.at("metadata_json") : row;
    if (const auto found = holder.find(column); found != holder.end()) record += csv_field(*found);
    record += ',';
  }
  record.pop_back();
  return record + "\r\n";
}

}  // namespace blastwall::cli
