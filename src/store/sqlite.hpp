#pragma once

#include <memory>
#include <string>

#include "store/database.hpp"

struct sqlite3;

namespace blastwall {

class Sqlite final : public Database {
 public:
  [[nodiscard]] static Result<Sqlite> open(const std::string& path);

  Dialect dialect() const override { return Dialect::sqlite; }
  /// Not once its file was removed or replaced: what it then wrote would be lost.
  bool is_usable() const override;
  [[nodiscard]] Result<> script(const char* sql) const override;
  [[nodiscard]] Result<> query(const std::string& sql, const Json& parameters,
                               const OnRow& on_row) const override;
  /// A transaction has the whole file to itself.
  [[nodiscard]] Result<> take_turn(const std::string& /*name*/) const override { return {}; }

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
  };
  tl::unexpected<Failure> failure() const;

  std::string path_;
  std::unique_ptr<sqlite3, Close> connection_;
};

}  // namespace blastwall
