#include "store/statistics.hpp"

#include <array>

#include "base/text.hpp"
#include "store/postgres.hpp"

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

Statistics::Statistics(const std::string& state_dir) : connections_{state_dir, database_url()} {}

Result<> Statistics::each_group_of_runs(const Filter& filter, std::size_t digits,
                                        const Database::OnRow& visit) {
  const std::string sql = concat("SELECT ", period_of("created_at", digits),
                                 ", count(*) AS runs, sum(tool_calls) AS tool_calls FROM run_sandboxes",
                                 conditions_of(filter, "created_at"), " GROUP BY period");
  return connections_.use(
      [&](const Database& database) { return database.query(sql, parameters_of(filter), visit); });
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
