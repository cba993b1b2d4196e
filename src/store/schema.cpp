#include "store/schema.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>

#include "base/files.hpp"
#include "base/text.hpp"
#include "store/postgres.hpp"
#include "store/sqlite.hpp"
#include "store/tables.hpp"

namespace blastwall {
namespace {

struct Schema {
  std::string name;  ///< For people.
  std::size_t version;
  const char* tables;
  const char* set_version;
  const char* last_step = nullptr;  ///< From the version before, if a release has written that.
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
  if (version == 0 || version == schema.version) return version;
  if (schema.last_step != nullptr && version + 1 == schema.version) return version;
  return fail(concat(schema.name, " has schema version ", std::to_string(version),
                     version > schema.version ? ", which is from a later release; upgrade blastwall"
                                              : ", which no release has written; move it away"));
}

Result<> create_tables(const Database& database, const Schema& schema) {
  return database.transaction([&]() -> Result<> {
    BW_CHECK(database.take_turn("schema"));
    BW_TRY(const std::size_t version, known_version(database, schema));
    if (version == schema.version) return {};
    if (version == 0) {
      BW_CHECK(database.script(schema.tables));
      BW_CHECK(database.script(kCommonTables));
    }
    if (schema.last_step != nullptr) BW_CHECK(database.script(schema.last_step));
    BW_CHECK(database.script(kIndexOfUse));
    return database.script(concat(schema.set_version, std::to_string(schema.version)).c_str());
  });
}

Result<std::unique_ptr<Database>> open_sqlite(const std::string& state_dir) {
  BW_CHECK(make_folders(state_dir));
  // SQLite doesn't wait for its turn while it changes the journal mode, so processes queue here.
  BW_TRY(const Fd turn, open_file(state_dir, O_RDONLY | O_DIRECTORY));
  while (flock(turn.get(), LOCK_EX) != 0) {
    if (errno != EINTR) return fail(errno, "lock", state_dir);
  }
  const Schema schema{state_dir + "/blastwall.db", 4, kSqliteTables, "PRAGMA user_version = "};
  BW_TRY(Sqlite database, Sqlite::open(schema.name));
  BW_TRY(const std::size_t version, known_version(database, schema));
  BW_CHECK(database.script("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL"));
  if (version == 0) BW_CHECK(create_tables(database, schema));
  if (version != 0) static_cast<void>(database.script(kIndexOfUse));
  BW_CHECK(database.script("PRAGMA foreign_keys = ON"));
  return std::make_unique<Sqlite>(std::move(database));
}

}  // namespace

Result<std::unique_ptr<Database>> open_database(const std::string& state_dir, const std::string& url) {
  if (url.empty()) return open_sqlite(state_dir);
  const Schema schema{"the PostgreSQL database", 3, kPostgresTables,
                      "UPDATE blastwall_schema SET version = ", kPostgresStep3};
  BW_TRY(auto database, connect_to_postgres(url));
  BW_TRY(const std::size_t version, known_version(*database, schema));
  if (version != schema.version) BW_CHECK(create_tables(*database, schema));
  return database;
}

}  // namespace blastwall
