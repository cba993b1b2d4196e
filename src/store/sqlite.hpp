#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/error.hpp"
#include "base/json.hpp"

struct sqlite3;

namespace blastwall {

/// A connection that takes parameters and gives rows as JSON.
class Sqlite {
 public:
  using OnRow = std::function<void(Json)>;

  [[nodiscard]] static Result<Sqlite> open(const std::string& path);

  /// Runs statements that have no parameters.
  [[nodiscard]] Result<> script(const char* sql) const;
  /// Runs one statement, binding each :name to that member of `parameters`.
  /// A column declared BOOLEAN or JSON is given as that type.
  [[nodiscard]] Result<> query(const std::string& sql, const Json& parameters,
                               const OnRow& on_row = {}) const;

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
  };
  tl::unexpected<Failure> failure() const;

  std::string path_;
  std::unique_ptr<sqlite3, Close> connection_;
};

}  // namespace blastwall
