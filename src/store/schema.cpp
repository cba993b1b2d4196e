#include "store/schema.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>

#include "base/files.hpp"
#include "base/text.hpp"
#include "store/audit_chain.hpp"
#include "store/migrations.hpp"
#include "store/postgres.hpp"
#include "store/sqlite.hpp"

namespace blastwall {
namespace {

struct Schema {
  std::string name;  ///< For people.
  std::span<const Migration> migrations;
  const char* set_version;
};

Result<std::size_t> stored_version(const Database& database) {
  const auto version = [](const Json& row) { return row.is_null() ? 0 : row.front().get<std::size_t>(); };
  if (database.dialect() == Dialect::sqlite) return database.row("PRAGMA user_version").map(version);
  // Unlike a look-up by name, this sees a table that another replica made while we waited for our turn.
  BW_TRY(const Json table, database.row("SELECT 1 FROM pg_class WHERE relname = 'blastwall_schema' AND "
                                        "pg_table_is_visible(oid)"));
  return table.is_null() ? 0 : database.row("SELECT version FROM blastwall_schema").map(version);
}

Result<std::size_t> known_version(const Database& database, const Schema& schema) {
  BW_TRY(const std::size_t version, stored_version(database));
  if (version <= schema.migrations.size()) return version;
  return fail(concat(schema.name, " has schema version ", std::to_string(version),
                     ", which is from a later release; upgrade blastwall"));
}

Result<> migrate(const Database& database, const Schema& schema) {
  return database.transaction([&]() -> Result<> {
    BW_CHECK(database.take_turn("schema"));
    BW_TRY(const std::size_t version, known_version(database, schema));
    for (const Migration& migration : schema.migrations.subspan(version)) {
      BW_CHECK(database.script(migration.sql));
      if (migration.then == nullptr) continue;
      BW_CHECK(database.script(migration.then));
      if (std::string_view{migration.then} == kChainAndTokens) BW_CHECK(chain_existing_rows(database));
    }
    return database.script(concat(schema.set_version, std::to_string(schema.migrations.size())).c_str());
  });
}

Result<std::unique_ptr<Database>> open_sqlite(const std::string& state_dir) {
  BW_CHECK(make_folders(state_dir));
  // SQLite doesn't wait for its turn while it changes the journal mode, so processes queue here.
  BW_TRY(const Fd turn, open_file(state_dir, O_RDONLY | O_DIRECTORY));
  while (flock(turn.get(), LOCK_EX) != 0) {
    if (errno != EINTR) return fail(errno, "lock", state_dir);
  }
  const Schema schema{state_dir + "/blastwall.db", kSqliteMigrations, "PRAGMA user_version = "};
  BW_TRY(Sqlite database, Sqlite::open(schema.name));
  BW_TRY(const std::size_t version, known_version(database, schema));
  BW_CHECK(database.script("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL"));
  if (version < schema.migrations.size()) BW_CHECK(migrate(database, schema));
  BW_CHECK(database.script("PRAGMA foreign_keys = ON"));
  return std::make_unique<Sqlite>(std::move(database));
}

}  // namespace

Result<std::unique_ptr<Database>> open_database(const std::string& state_dir, const std::string& url) {
  if (url.empty()) return open_sqlite(state_dir);
  const Schema schema{"the PostgreSQL database", kPostgresMigrations,
                      "UPDATE blastwall_schema SET version = "};
  BW_TRY(auto database, connect_to_postgres(url));
  BW_TRY(const std::size_t version, known_version(*database, schema));
  if (version < schema.migrations.size()) BW_CHECK(migrate(*database, schema));
  return database;
}

}  // namespace blastwall
