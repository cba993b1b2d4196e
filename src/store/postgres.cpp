#include "store/postgres.hpp"

#include <libpq-fe.h>
#include <poll.h>

#include <array>

#include "base/clock.hpp"
#include "base/escaping.hpp"
#include "base/host.hpp"
#include "base/shared_library.hpp"
#include "policy/settings.hpp"

namespace blastwall {
namespace {

constexpr const char* kSecondsToConnect = "3";
/// For a server that is silent. One that is only slow gives up first, and says why.
constexpr std::chrono::seconds kPatienceWithPostgres{6};
/// A replica that froze within a transaction must not hold up the others, and what is acknowledged must last.
constexpr const char* kSessionSettings = R"sql(
  SET statement_timeout = '5s';
  SET idle_in_transaction_session_timeout = '4s';
  SET default_transaction_isolation = 'read committed';
  SET client_encoding = 'UTF8';
  SET extra_float_digits = 3;
  SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off')sql";

// From the server's pg_type.dat. They never change.
constexpr Oid kBoolean = 16;
constexpr std::array<Oid, 6> kWrittenAsJson{20, 21, 23, 114, 701, 1700};  // Integers, json, float8, numeric.

/// It has become a standby, or has lost its tables. A new connection finds the primary, or makes them again.
constexpr auto kStatesOfWrongServer = std::to_array<std::string_view>({"25006", "42P01"});

struct Libpq {
  SharedLibrary library{"libpq.so.5", "libpq5"};
  BW_IMPORT(PQconninfoParse);
  BW_IMPORT(PQconninfoFree);
  BW_IMPORT(PQconnectdbParams);
  BW_IMPORT(PQfinish);
  BW_IMPORT(PQstatus);
  BW_IMPORT(PQerrorMessage);
  BW_IMPORT(PQsetNoticeProcessor);
  BW_IMPORT(PQsetnonblocking);
  BW_IMPORT(PQsocket);
  BW_IMPORT(PQsendQuery);
  BW_IMPORT(PQsendQueryParams);
  BW_IMPORT(PQflush);
  BW_IMPORT(PQconsumeInput);
  BW_IMPORT(PQisBusy);
  BW_IMPORT(PQgetResult);
  BW_IMPORT(PQresultStatus);
  BW_IMPORT(PQresultErrorField);
  BW_IMPORT(PQclear);
  BW_IMPORT(PQntuples);
  BW_IMPORT(PQnfields);
  BW_IMPORT(PQfname);
  BW_IMPORT(PQftype);
  BW_IMPORT(PQgetisnull);
  BW_IMPORT(PQgetvalue);
};

tl::unexpected<Failure> unusable(std::string_view cause) {
  return fail(concat("can't use the PostgreSQL database: ", trim(cause.substr(0, cause.find('\n'))),
                     "; check the server and BLASTWALL_DATABASE_URL"));
}

/// Turns each :name outside quotes into $N, and lists the names in that order.
std::string numbered(std::string_view sql, Strings& names) {
  std::string result;
  bool is_quoted = false;
  for (std::size_t at = 0; at < sql.size();) {
    if (sql[at] == '\'') is_quoted = !is_quoted;
    if (is_quoted || sql[at] != ':') {
      result += sql[at++];
      continue;
    }
    const std::size_t end =
        std::min(sql.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", at + 1), sql.size());
    const std::string name{sql.substr(at + 1, end - at - 1)};
    if (!contains(names, name)) names.push_back(name);
    result += "$" + std::to_string(std::ranges::find(names, name) - names.begin() + 1);
    at = end;
  }
  return result;
}

class Postgres final : public Database {
 public:
  Postgres(const Libpq& pq, PGconn* connection) : pq_{pq}, connection_{connection, pq.PQfinish} {}

  Result<> prepare() const {
    if (pq_.PQstatus(raw()) != CONNECTION_OK || pq_.PQsetnonblocking(raw(), 1) != 0) return lost();
    pq_.PQsetNoticeProcessor(raw(), [](void*, const char*) {}, nullptr);
    return script(kSessionSettings);
  }

  Dialect dialect() const override { return Dialect::postgresql; }

  /// Between statements a server speaks only to say goodbye.
  bool is_usable() const override {
    pollfd event{pq_.PQsocket(raw()), POLLIN, 0};
    return !is_lost_ && pq_.PQstatus(raw()) == CONNECTION_OK && poll(&event, 1, 0) == 0;
  }

  Result<> script(const char* sql) const override {
    if (is_lost_ || pq_.PQsendQuery(raw(), sql) == 0) return lost();
    return receive({});
  }

  Result<> query(const std::string& sql, const Json& parameters, const OnRow& on_row) const override {
    Strings names;
    const std::string statement = numbered(sql, names);
    Strings texts(names.size());
    std::vector<const char*> values(names.size());
    for (std::size_t index = 0; index < names.size(); ++index) {
      const Json value = storable(parameters.at(names[index]));
      texts[index] = value.is_string() ? value.get<std::string>() : to_line(value);
      values[index] = value.is_null() ? nullptr : texts[index].c_str();
    }
    if (is_lost_ || pq_.PQsendQueryParams(raw(), statement.c_str(), static_cast<int>(values.size()), nullptr,
                                          values.data(), nullptr, nullptr, 0) == 0)
      return lost();
    return receive(on_row);
  }

  Result<> take_turn(const std::string& name) const override {
    return execute("SELECT pg_advisory_xact_lock(hashtextextended(:name, 0))",
                   {{"name", "blastwall " + name}});
  }

 private:
  using Reply = std::unique_ptr<PGresult, void (*)(PGresult*)>;

  PGconn* raw() const { return connection_.get(); }

  tl::unexpected<Failure> lost(const char* cause = nullptr) const {
    is_lost_ = true;
    return unusable(cause != nullptr ? cause : pq_.PQerrorMessage(raw()));
  }

  Result<> await_reply(Clock::time_point deadline) const {
    while (true) {
      const int unsent = pq_.PQflush(raw());
      if (unsent < 0) return lost();
      if (unsent == 0 && pq_.PQisBusy(raw()) == 0) return {};
      pollfd event{pq_.PQsocket(raw()), static_cast<short>(unsent == 0 ? POLLIN : POLLIN | POLLOUT), 0};
      const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
      if (left <= 0 || poll(&event, 1, static_cast<int>(left)) == 0) return lost("the server doesn't answer");
      if (pq_.PQconsumeInput(raw()) == 0) return lost();
    }
  }

  /// Rows are passed on only after the server's last word, which tells whether the statement was committed.
  Result<> receive(const OnRow& on_row) const {
    const auto deadline = Clock::now() + kPatienceWithPostgres;
    Reply last{nullptr, pq_.PQclear};
    Result<> outcome;
    while (true) {
      if (const Result<> arrived = await_reply(deadline); !arrived) return outcome ? arrived : outcome;
      Reply reply{pq_.PQgetResult(raw()), pq_.PQclear};
      if (!reply) break;
      if (outcome && pq_.PQresultStatus(reply.get()) == PGRES_FATAL_ERROR) {
        const char* cause = pq_.PQresultErrorField(reply.get(), PG_DIAG_MESSAGE_PRIMARY);
        const char* state = pq_.PQresultErrorField(reply.get(), PG_DIAG_SQLSTATE);
        is_lost_ |= state != nullptr && contains(kStatesOfWrongServer, std::string_view{state});
        outcome = cause != nullptr ? unusable(cause) : lost();
      }
      last = std::move(reply);
    }
    for (int index = 0; outcome && on_row && index < pq_.PQntuples(last.get()); ++index)
      on_row(row_of(last.get(), index));
    return outcome;
  }

  Json row_of(const PGresult* reply, int index) const {
    Json found = Json::object();
    for (int column = 0; column < pq_.PQnfields(reply); ++column) {
      Json& value = found[pq_.PQfname(reply, column)];
      if (pq_.PQgetisnull(reply, index, column) != 0) continue;
      const std::string_view text = pq_.PQgetvalue(reply, index, column);
      const Oid type = pq_.PQftype(reply, column);
      if (type == kBoolean) {
        value = text == "t";
      } else {
        value = contains(kWrittenAsJson, type) ? parse_json(text).value_or(text) : Json(text);
      }
    }
    return found;
  }

  const Libpq& pq_;
  std::unique_ptr<PGconn, void (*)(PGconn*)> connection_;
  mutable bool is_lost_ = false;
};

/// libpq would quote a URL that it can't read, and take a part of a password for a host or a port.
bool is_well_formed(const Libpq& pq, const std::string& url) {
  if (!url.starts_with("postgresql://") && !url.starts_with("postgres://")) return false;
  const std::size_t at_sign = url.rfind('@');
  if (at_sign != std::string::npos && url.find_first_of("@/", url.find("//") + 2) != at_sign) return false;
  PQconninfoOption* options = pq.PQconninfoParse(url.c_str(), nullptr);
  const bool is_read = options != nullptr;
  pq.PQconninfoFree(options);
  return is_read;
}

}  // namespace

std::string database_url() { return std::string{trim(variable("BLASTWALL_DATABASE_URL"))}; }

Strings passwords_in(std::string_view url) {
  Strings passwords;
  const auto add = [&](std::string_view text) {
    passwords.insert(passwords.end(), {std::string{text}, percent_decoded(text)});
  };
  const std::size_t colon = url.find(':', url.find("//"));
  const std::size_t at_sign = url.rfind('@');
  if (at_sign != std::string_view::npos && colon < at_sign) add(url.substr(colon + 1, at_sign - colon - 1));
  for (const std::string_view parameter : split(url.substr(url.rfind('?') + 1), '&')) {
    if (parameter.starts_with("password=") || parameter.starts_with("sslpassword="))
      add(parameter.substr(parameter.find('=') + 1));
  }
  return passwords;
}

Result<std::unique_ptr<Database>> connect_to_postgres(const std::string& url) {
  BW_TRY(const Libpq* pq, imported<Libpq>());
  if (!is_well_formed(*pq, url)) {
    return fail(
        "BLASTWALL_DATABASE_URL: expected postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with only libpq's "
        "parameters after a ?; within a part, write @ as %40, / as %2F and % as %25");
  }
  // What the URL says wins over what comes before it.
  const std::array<const char*, 4> keys{"connect_timeout", "fallback_application_name", "dbname", nullptr};
  const std::array<const char*, 4> values{kSecondsToConnect, "blastwall", url.c_str(), nullptr};
  auto database = std::make_unique<Postgres>(*pq, pq->PQconnectdbParams(keys.data(), values.data(), 1));
  BW_CHECK(database->prepare());
  return database;
}

}  // namespace blastwall
