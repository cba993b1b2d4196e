#include "store/history.hpp"

#include <thread>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "store/rows.hpp"

namespace blastwall {
namespace {

/// A rewrite of the file holds up every writer, for about a second at this size.
constexpr std::uint64_t kLargestRewrite = std::uint64_t{256} << 20;

constexpr std::string_view kHasExpired = "(created_at < :before AND coalesce(expires_at <= :now, FALSE))";
constexpr std::string_view kWasRevoked = "coalesce(revoked_at < :before, FALSE)";
/// A proposal of a run of one call stands for later runs too.
constexpr std::string_view kNothingKeepsRun = R"sql(
  NOT EXISTS (SELECT 1 FROM sandbox_violations WHERE run_id = run.id AND seq > :last_row)
  AND NOT EXISTS (SELECT 1 FROM proposals WHERE run_id = run.id
                  AND (proposals.created_at >= :before OR (scope != run_id AND expires_at > :now))))sql";

Json cut_parameters(const Cut& cut) {
  return {{"before", cut.before}, {"now", timestamp_now()}, {"last_row", cut.old_rows.last_seq}};
}

Result<> delete_runs(const Database& database, const Json& parameters) {
  const std::string chosen =
      concat("SELECT id FROM run_sandboxes AS run WHERE id IN ", given_ids(database.dialect()));
  // Whoever adds a row that refers to a run writes the run's row first.
  if (database.dialect() == Dialect::postgresql)
    BW_CHECK(database.execute(chosen + " ORDER BY id FOR UPDATE", parameters));
  Json ids = Json::array();
  BW_CHECK(database.query(concat(chosen, " AND ", kNothingKeepsRun), parameters,
                          [&](const Json& row) { ids.push_back(row["id"]); }));
  std::vector tables{"proposals WHERE run_id", "tokens WHERE run_id", "run_sandboxes WHERE id"};
  if (database.dialect() == Dialect::postgresql)
    tables.insert(tables.end(), {"log_parts WHERE run_id", "log_numbers WHERE run_id"});
  for (const char* rows : tables)
    BW_CHECK(database.execute(concat("DELETE FROM ", rows, " IN ", given_ids(database.dialect())),
                              {{"ids", ids}}));
  return {};
}

}  // namespace

Result<Json> History::row(const std::string& sql, const Json& parameters) {
  Result<Json> found;
  BW_CHECK(connections_.use([&](const Database& database) {
    return (found = database.row(sql, parameters)).map([](const Json&) {});
  }));
  return found;
}

/// Those who wait for SQLite only try again now and then, so it is left free as long as it was held.
Result<> History::in_turn(const Connections::Work& work) {
  const auto start = Clock::now();
  BW_CHECK(connections_.use(work));
  std::this_thread::sleep_for(Clock::now() - start);
  return {};
}

Result<Retention> History::retention() {
  return row("SELECT * FROM retention").map([](const Json& row) {
    return row.is_null() ? Retention{} : Retention{text_at(row, "age"), row["ends_abandoned_runs"] == true};
  });
}

Result<> History::set_retention(const Retention& retention) {
  return connections_.write([&](const Database& database) {
    return database.execute("UPDATE retention SET age = :age, ends_abandoned_runs = :ends",
                            {{"age", retention.age}, {"ends", retention.ends_abandoned_runs}});
  });
}

Result<Cut> History::plan(const std::string& before, bool stops_at_fault) {
  BW_TRY(const ChainPrefix old_rows, rows_before(connections_, before, stops_at_fault));
  return Cut{before, old_rows};
}

Result<> History::remove_audit_rows(const Cut& cut) {
  if (cut.old_rows.rows == 0) return {};
  BW_CHECK(connections_.write(
      [&](const Database& database) { return record_prune(database, cut.old_rows, cut.before); }));
  for (bool has_more = true; has_more;) {
    BW_CHECK(in_turn([&](const Database& database) {
      return database.transaction([&]() -> Result<> {
        BW_TRY(has_more, drop_first_rows(database, cut.old_rows.last_seq));
        return {};
      });
    }));
  }
  return {};
}

Result<std::uint64_t> History::remove_where(std::string_view table, std::string_view condition,
                                            const Cut& cut, bool is_dry_run) {
  const std::string rows = concat(" FROM ", table, " WHERE ", condition);
  const Json parameters = cut_parameters(cut);
  BW_TRY(const Json counted, row("SELECT count(*) AS count" + rows, parameters));
  const std::uint64_t count = counted["count"];
  constexpr std::uint64_t kAtOnce = 200;
  const std::string sql =
      concat("DELETE FROM ", table, " WHERE id IN (SELECT id", rows, " LIMIT ", std::to_string(kAtOnce), ")");
  for (std::uint64_t done = 0; !is_dry_run && done < count; done += kAtOnce)
    BW_CHECK(in_turn([&](const Database& database) { return database.execute(sql, parameters); }));
  return count;
}

Result<std::uint64_t> History::remove_proposals(const Cut& cut, bool is_dry_run) {
  return remove_where("proposals", kHasExpired, cut, is_dry_run);
}

Result<std::uint64_t> History::remove_tokens(const Cut& cut, bool is_dry_run) {
  return remove_where("tokens", kWasRevoked, cut, is_dry_run);
}

Result<> History::each_old_runs(const Cut& cut, const std::function<Result<>(std::vector<OldRun>)>& visit) {
  // A row from before that column may have layers if it has a transaction.
  const char* has_layers =
      connections_.is_postgres() ? "coalesce(has_layers, policy_json ->> 'transaction' = 'true')" : "NULL";
  const std::string sql = concat(
      "SELECT id, status, created_at, coalesce(active_at, created_at) AS active_at, ", has_layers,
      " AS has_layers, ", "(SELECT count(*) FROM proposals WHERE run_id = run.id AND NOT ", kHasExpired,
      ") AS proposals, ", "(SELECT count(*) FROM tokens WHERE run_id = run.id AND NOT ", kWasRevoked,
      ") AS tokens ",
      "FROM run_sandboxes AS run WHERE (created_at, id) > (:after, :after_id) AND created_at < :before ",
      "AND coalesce(active_at, '') < :before AND ", kNothingKeepsRun, " ORDER BY created_at, id LIMIT 500");
  Json parameters = cut_parameters(cut);
  parameters.update({{"after", ""}, {"after_id", ""}});
  while (true) {
    std::vector<OldRun> runs;
    Json last;
    BW_CHECK(connections_.use([&](const Database& database) {
      return database.query(sql, parameters, [&](Json row) {
        runs.push_back({row["id"], status_in(row), row["active_at"], row["has_layers"] == true,
                        row["proposals"], row["tokens"]});
        last = std::move(row);
      });
    }));
    if (runs.empty()) return {};
    parameters.update({{"after", last["created_at"]}, {"after_id", last["id"]}});
    BW_CHECK(visit(std::move(runs)));
  }
}

Result<> History::remove_runs(const Cut& cut, const Strings& ids) {
  if (ids.empty()) return {};
  Json parameters = cut_parameters(cut);
  parameters["ids"] = ids;
  return in_turn([&](const Database& database) -> Result<> {
    // To check `policy_id`, which has no index, SQLite would read all audit rows for each run.
    const bool is_sqlite = database.dialect() == Dialect::sqlite;
    if (is_sqlite) BW_CHECK(database.script("PRAGMA foreign_keys = OFF"));
    BW_CHECK(database.transaction([&] { return delete_runs(database, parameters); }));
    return is_sqlite ? database.script("PRAGMA foreign_keys = ON") : Result<>{};
  });
}

Result<bool> History::has_run(const std::string& id) {
  return row("SELECT 1 FROM run_sandboxes WHERE id = :id", {{"id", id}}).map([](const Json& row) {
    return !row.is_null();
  });
}

Result<std::uint64_t> History::shrink() {
  if (connections_.is_postgres()) return 0;
  BW_TRY(const Json sizes, row("SELECT page_size * page_count AS whole, page_size * freelist_count AS free "
                               "FROM pragma_page_size, pragma_page_count, pragma_freelist_count"));
  const std::uint64_t whole = sizes["whole"];
  const std::uint64_t free = sizes["free"];
  if (free < whole / 4 || whole - free > kLargestRewrite) return 0;
  BW_CHECK(connections_.use(
      [](const Database& database) { return database.script("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)"); }));
  return free;
}

}  // namespace blastwall
