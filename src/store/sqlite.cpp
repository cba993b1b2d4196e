#include "store/sqlite.hpp"

#include <sqlite3.h>
#include <sys/stat.h>

#include "base/text.hpp"

namespace blastwall {
namespace {

constexpr int kBusyMillis = 15'000;

int bind_value(sqlite3_stmt* statement, int index, const Json& value) {
  if (value.is_null()) return sqlite3_bind_null(statement, index);
  if (value.is_boolean()) return sqlite3_bind_int(statement, index, value.get<bool>() ? 1 : 0);
  if (value.is_number_integer()) return sqlite3_bind_int64(statement, index, value.get<sqlite3_int64>());
  if (value.is_number()) return sqlite3_bind_double(statement, index, value.get<double>());
  const std::string text = value.is_string() ? value.get<std::string>() : to_line(value);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): SQLITE_TRANSIENT is such a cast.
  return sqlite3_bind_text64(statement, index, text.data(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
}

Json column(sqlite3_stmt* statement, int index) {
  const char* declaration = sqlite3_column_decltype(statement, index);
  const std::string_view declared = declaration == nullptr ? "" : declaration;
  switch (sqlite3_column_type(statement, index)) {
    case SQLITE_NULL:
      return nullptr;
    case SQLITE_FLOAT:
      return sqlite3_column_double(statement, index);
    case SQLITE_INTEGER: {
      const sqlite3_int64 number = sqlite3_column_int64(statement, index);
      return declared == "BOOLEAN" && (number == 0 || number == 1) ? Json(number != 0) : Json(number);
    }
    case SQLITE_BLOB:  // We write none. It equals no text in a query, so it must not pass for one.
      return "(binary)";
    default: {
      const auto* bytes = reinterpret_cast<const char*>(sqlite3_column_text(statement, index));
      const std::string text{bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement, index))};
      return declared == "JSON" ? parse_json(text).value_or(text) : Json(text);
    }
  }
}

}  // namespace

void Sqlite::Close::operator()(sqlite3* connection) const { sqlite3_close(connection); }

tl::unexpected<Failure> Sqlite::failure() const {
  return fail(
      concat("can't use the database ", path_, ": ", sqlite3_errmsg(connection_.get()),
             "; check its permissions and the free space, or set BLASTWALL_STATE_DIR to another folder"));
}

Result<Sqlite> Sqlite::open(const std::string& path) {
  // Made private without opening it: closing a descriptor would drop the locks of our other connections.
  mknod(path.c_str(), S_IFREG | S_IRUSR | S_IWUSR, 0);
  sqlite3* connection = nullptr;
  const int status =
      sqlite3_open_v2(path.c_str(), &connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, nullptr);
  Sqlite database;
  database.path_ = path;
  database.connection_.reset(connection);
  if (status != SQLITE_OK) return database.failure();
  sqlite3_busy_timeout(connection, kBusyMillis);
  return database;
}

bool Sqlite::is_usable() const {
  int has_moved = 0;
  sqlite3_file_control(connection_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
  return has_moved == 0;
}

Result<> Sqlite::script(const char* sql) const {
  if (sqlite3_exec(connection_.get(), sql, nullptr, nullptr, nullptr) != SQLITE_OK) return failure();
  return {};
}

Result<> Sqlite::query(const std::string& sql, const Json& parameters, const OnRow& on_row) const {
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &statement, nullptr) != SQLITE_OK)
    return failure();
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> owner{statement, &sqlite3_finalize};
  for (int index = 1; index <= sqlite3_bind_parameter_count(statement); ++index) {
    const char* name = sqlite3_bind_parameter_name(statement, index) + 1;
    if (bind_value(statement, index, storable(parameters.at(name))) != SQLITE_OK) return failure();
  }
  int status = SQLITE_OK;
  while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
    Json row = Json::object();
    for (int index = 0; index < sqlite3_column_count(statement); ++index) {
      row[sqlite3_column_name(statement, index)] = column(statement, index);
    }
    if (on_row) on_row(std::move(row));
  }
  if (status != SQLITE_DONE) return failure();
  return {};
}

}  // namespace blastwall
