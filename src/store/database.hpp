#pragma once

#include <functional>
#include <string>

#include "base/error.hpp"
#include "base/json.hpp"

namespace blastwall {

enum class Dialect { sqlite, postgresql };

/// One connection, for one thread at a time. It takes parameters and gives rows as JSON.
class Database {
 public:
  using OnRow = std::function<void(Json)>;

  virtual ~Database() = default;

  virtual Dialect dialect() const = 0;
  /// False once the connection is known to be lost.
  virtual bool is_usable() const = 0;
  /// Runs statements that have no parameters.
  [[nodiscard]] virtual Result<> script(const char* sql) const = 0;
  /// Runs one statement, binding each :name to that member of `parameters`.
  /// A column declared BOOLEAN or JSON is given as that type. Its rows may all be in memory at once.
  [[nodiscard]] virtual Result<> query(const std::string& sql, const Json& parameters,
                                       const OnRow& on_row) const = 0;
  /// Within a transaction: until it ends, others who ask for this name wait.
  [[nodiscard]] virtual Result<> take_turn(const std::string& name) const = 0;

  /// The statement's last row, or null.
  [[nodiscard]] Result<Json> row(const std::string& sql, const Json& parameters = {}) const;
  [[nodiscard]] Result<> execute(const std::string& sql, const Json& parameters) const {
    return query(sql, parameters, {});
  }
  /// Keeps all of the work, durably, or none of it.
  [[nodiscard]] Result<> transaction(const std::function<Result<>()>& work) const;

  /// The work's statements, which only read, all see one moment.
  [[nodiscard]] Result<> snapshot(const std::function<Result<>()>& work) const;

 protected:
  Database() = default;
  Database(Database&&) = default;
  Database& operator=(Database&&) = default;

 private:
  Result<> enclose(const char* opening, const std::function<Result<>()>& work) const;
};

/// With U+FFFD for each NUL and whatever isn't UTF-8, which PostgreSQL can't hold.
[[nodiscard]] Json storable(const Json& value);

}  // namespace blastwall
