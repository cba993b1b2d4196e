#include "store/statistics.hpp"

#include <array>
#include <map>

#include "base/text.hpp"
#include "store/call_log.hpp"
#include "store/postgres.hpp"
#include "store/shared_log.hpp"

namespace blastwall {
namespace {

constexpr auto kTellingNames = std::to_array<const char*>(
    {"host", "background", "other_findings", "was_running", "asked_by_agent", "would_kill"});

std::string period_of(std::string_view time, std::size_t digits) {
  return concat("substr(", time, ", 1, ", std::to_string(digits), ") AS period");
}

std::string conditions_of(const Filter& filter, std::string_view time) {
  return concat(" WHERE ", time, " >= :since", filter.tenant ? " AND tenant_id = :tenant" : "",
                filter.run.empty() ? "" : " AND run_id = :run");
}

Json parameters_of(const Filter& filter) {
  return {{"since", filter.since}, {"tenant", filter.tenant.value_or("")}, {"run", filter.run}};
}

}  // namespace

Statistics::Statistics(const std::string& state_dir)
    : state_dir_{state_dir}, connections_{state_dir, database_url()} {}

Result<std::shared_ptr<const Statistics::CallTimes>> Statistics::call_times(const std::string& run_id,
                                                                            std::uint64_t counted) {
  const CallLog log{state_dir_, run_id};
  CallTimes calls{counted, log.size()};
  auto known = call_times_.find(run_id).value_or(nullptr);
  if (known && known->counted == counted && known->log_size == calls.log_size) return known;
  LogReader reader{log.path()};
  static_cast<void>(reader.read_on());  // A damaged log dates nothing.
  SharedLog others{state_dir_, run_id};
  BW_CHECK(others.fetch(reader));
  for (const LogEntry& entry : reader.entries()) {
    const auto* call = std::get_if<LoggedCall>(&entry);
    if (call != nullptr && !call->was_denied() && calls.times.size() < counted)
      calls.times.push_back(call->decided.time);
  }
  auto read = std::make_shared<const CallTimes>(std::move(calls));
  // Another replica may still be sending its part.
  if (read->times.size() == counted || !connections_.is_postgres()) call_times_.put(run_id, read);
  return read;
}

Result<> Statistics::spread_over_periods(const Json& run, const Filter& filter, std::size_t digits,
                                         const Database::OnRow& visit) {
  BW_TRY(const auto calls, call_times(text_at(run, "lasting"), run.at("tool_calls")));
  std::map<std::string, std::uint64_t> periods;
  if (const std::string& start = text_at(run, "period"); !start.empty())
    periods[start] = calls->counted - calls->times.size();
  for (const std::string& time : calls->times) {
    if (time >= filter.since) ++periods[time.substr(0, digits)];
  }
  int runs = 1;
  for (const auto& [period, count] : periods)
    visit({{"period", period},
           {"tenant_id", run.at("tenant_id")},
           {"runs", std::exchange(runs, 0)},
           {"tool_calls", count}});
  return {};
}

Result<> Statistics::each_group_of_runs(const Filter& filter, std::size_t digits,
                                        const Database::OnRow& visit) {
  const std::string cut = concat(", 1, ", std::to_string(digits), ")");
  // The second half finds the runs that began earlier. Its `||` keeps the index of the starts from being
  // used.
  const std::string sql =
      concat("SELECT ", period_of("created_at", digits), ", tenant_id, CASE WHEN substr(active_at", cut,
             " > substr(created_at", cut,
             " THEN id END AS lasting, count(*) AS runs, sum(tool_calls) AS tool_calls FROM run_sandboxes",
             conditions_of(filter, "created_at"), " GROUP BY period, tenant_id, lasting ",
             "UNION ALL SELECT '', tenant_id, id, 1, tool_calls FROM run_sandboxes",
             conditions_of(filter, "active_at"), " AND created_at || '' < :since");
  std::vector<Json> lasting;
  BW_CHECK(connections_.use([&](const Database& database) {
    return database.query(sql, parameters_of(filter), [&](Json group) {
      if (group.at("lasting").is_null()) return visit(std::move(group));
      lasting.push_back(std::move(group));
    });
  }));
  for (const Json& run : lasting) BW_CHECK(spread_over_periods(run, filter, digits, visit));
  return {};
}

Result<std::uint64_t> Statistics::killed_runs(const Filter& filter) {
  const std::string sql =
      concat("SELECT count(*) AS runs FROM run_sandboxes",
             conditions_of(filter, "coalesce(active_at, created_at)"), " AND status = 'killed_sandbox'");
  std::uint64_t runs = 0;
  BW_CHECK(connections_.use([&](const Database& database) {
    return database.query(sql, parameters_of(filter), [&](const Json& row) { runs = row["runs"]; });
  }));
  return runs;
}

Result<> Statistics::each_group_of_violations(const Filter& filter, std::size_t digits,
                                              const Database::OnRow& visit) {
  const bool is_postgres = connections_.is_postgres();
  std::string columns = "enforced, decision, killrun_triggered, violation_type";
  std::string keys = concat("period, rule, ", columns);
  // OFFSET keeps PostgreSQL from parsing the metadata once for each name.
  const std::string rows = concat("SELECT ", period_of("timestamp", digits), ", ", columns, ", ",
                                  is_postgres ? "CAST(metadata_json AS jsonb)" : "metadata_json",
                                  " AS metadata FROM sandbox_violations", conditions_of(filter, "timestamp"),
                                  is_postgres ? " OFFSET 0" : "");
  columns += is_postgres ? ", metadata ->> 'rule' AS rule" : ", json_extract(metadata, '$.rule') AS rule";
  for (const char* name : kTellingNames) {
    columns += concat(", CAST(", is_postgres ? "metadata -> '" : "json_type(metadata, '$.", name,
                      is_postgres ? "'" : "')", " IS NOT NULL AS INTEGER) AS ", name);
    keys += concat(", ", name);
  }
  const std::string sql =
      concat("SELECT period, ", columns, ", count(*) AS size FROM (", rows, ") AS chosen GROUP BY ", keys);
  const auto as_row = [&](Json group) {
    Json metadata{{"rule", group["rule"]}};
    for (const char* name : kTellingNames) {
      if (group[name] == 1) metadata[name] = nullptr;
    }
    group["metadata_json"] = std::move(metadata);
    visit(std::move(group));
  };
  return connections_.use(
      [&](const Database& database) { return database.query(sql, parameters_of(filter), as_row); });
}

}  // namespace blastwall
