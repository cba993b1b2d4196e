// The part of Store that keeps the service's tokens.
#include "base/clock.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "store/rows.hpp"
#include "store/store.hpp"

namespace blastwall {
namespace {

Token token_from(const Json& row) {
  const auto kind = std::ranges::find(kTokenKindNames, text_at(row, "kind"));
  return {.id = text_at(row, "id"),
          .hash = text_at(row, "token_hash"),
          .kind = kind == kTokenKindNames.end() ? Token::Kind::for_run
                                                : static_cast<Token::Kind>(kind - kTokenKindNames.begin()),
          .tenant_id = text_at(row, "tenant_id"),
          .run_id = text_at(row, "run_id"),
          .label = text_at(row, "label"),
          .created_at = text_at(row, "created_at"),
          .revoked_at = text_at(row, "revoked_at")};
}

}  // namespace

Result<Token> Store::add_token(Token token) {
  token.id = new_uuid();
  token.created_at = timestamp_now();
  token.revoked_at.clear();
  const Json row{{"id", token.id},
                 {"token_hash", token.hash},
                 {"kind", name_of(token.kind)},
                 {"tenant_id", or_null(token.tenant_id)},
                 {"run_id", or_null(token.run_id)},
                 {"label", token.label},
                 {"created_at", token.created_at}};
  BW_CHECK(connections_.write(
      [&](const Database& database) { return database.execute(insertion("tokens", row), row); }));
  return token;
}

Result<std::optional<Token>> Store::find_token(const std::string& hash) {
  std::optional<Token> found;
  BW_CHECK(connections_.use([&](const Database& database) {
    return database.query("SELECT * FROM tokens WHERE token_hash = :hash AND revoked_at IS NULL",
                          {{"hash", hash}}, [&](const Json& row) { found = token_from(row); });
  }));
  return found;
}

Result<std::vector<Token>> Store::tokens(const std::string& run_id) {
  std::vector<Token> found;
  BW_CHECK(connections_.use([&](const Database& database) {
    return database.query(concat("SELECT * FROM tokens WHERE run_id ", run_id.empty() ? "IS NULL" : "= :run",
                                 " ORDER BY created_at, id"),
                          {{"run", run_id}}, [&](const Json& row) { found.push_back(token_from(row)); });
  }));
  return found;
}

Result<bool> Store::revoke_token(const std::string& id) {
  bool is_known = false;
  BW_CHECK(connections_.write([&](const Database& database) {
    return database.query(
        "UPDATE tokens SET revoked_at = coalesce(revoked_at, :now) WHERE id = :id RETURNING id",
        {{"id", id}, {"now", timestamp_now()}}, [&](const Json&) { is_known = true; });
  }));
  return is_known;
}

}  // namespace blastwall
