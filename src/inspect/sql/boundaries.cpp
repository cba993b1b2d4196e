#include "inspect/sql/boundaries.hpp"

#include <array>

namespace blastwall::sql {
namespace {

// How far on a statement's shape is looked for.
constexpr std::size_t kLookAhead = 48;

constexpr auto kLongKinds = std::to_array<std::string_view>(
    {"MATERIALIZED VIEW", "SERVER ROLE", "APPLICATION ROLE", "EVENT TRIGGER", "EVENT SESSION",
     "EVENT NOTIFICATION", "USER MAPPING", "DEFAULT PRIVILEGES", "DATABASE AUDIT", "DATABASE SCOPED"});
constexpr std::string_view kKinds =
    "TABLE DATABASE SCHEMA VIEW INDEX SEQUENCE FUNCTION PROCEDURE ROUTINE TRIGGER TYPE DOMAIN EXTENSION "
    "TABLESPACE KEYSPACE POLICY RULE ROLE USER GROUP LOGIN EVENT SYSTEM AUTHORIZATION OWNED PUBLICATION "
    "SUBSCRIPTION SERVER SYNONYM STATISTICS AGGREGATE ASSEMBLY CERTIFICATE CREDENTIAL MACRO";
constexpr std::string_view kModifiers =
    "OR REPLACE ALTER GLOBAL LOCAL TEMP TEMPORARY UNLOGGED UNIQUE CLUSTERED NONCLUSTERED FULLTEXT SPATIAL "
    "VIRTUAL FOREIGN EXTERNAL RECURSIVE ONLINE IGNORE";

// After these comes a name, a value, a privilege or an event, never a statement.
constexpr std::string_view kExpectsMore =
    ". , = < > <> != + - * / || :: SELECT DISTINCT FROM JOIN WHERE AND OR NOT BY FOR OF BEFORE AFTER KEY SET "
    "INTO TABLE COLUMN WITH SHOW UNION ALL EXCEPT INTERSECT";
constexpr std::string_view kBlockOpeners = "BEGIN THEN ELSE LOOP DO REPEAT ATOMIC INSTEAD ALSO";
// These matter only because they end the statement before them.
constexpr std::string_view kOtherVerbs = "DECLARE PRINT COMMIT ROLLBACK BEGIN END ELSE WHILE RETURN WAITFOR";

/// A statement whose end has not been found yet.
struct Open {
  std::size_t index = 0;  ///< Among the statements.
  std::size_t start = 0;
  std::size_t limit = 0;  ///< The end of the brackets that it is in.
};

bool is_followed_by(Tokens rest, std::string_view keywords) { return rest.first(kLookAhead).has(keywords); }

/// Some statements have parts that look like statements themselves.
bool is_part_of(Tokens outer, Tokens rest) {
  const Token& verb = rest[0];
  if (outer[0].is_any("GRANT REVOKE DENY")) return outer.size() < kLookAhead && !outer.has("TO FROM");
  if (outer[0].is("MERGE")) return outer.back().is("THEN");
  if (verb.is("SELECT"))
    return outer[0].is_any("INSERT REPLACE CREATE") && !outer.back().is_any(kBlockOpeners);
  if (verb.is("SET")) return outer[0].is_any("UPDATE ALTER") && !rest[1].text.starts_with('@');
  if (!outer[0].is("ALTER") || !verb.is_any("DROP ALTER")) return false;
  // A column may be called `role` or `type`.
  if (rest.size() == 2 || rest[2].is_any(", SET DROP TYPE CASCADE")) return true;
  return outer[1].is_any("PUBLICATION EXTENSION GROUP") || rest[1].is_any("INDEX SYSTEM STATISTICS");
}

bool has_shape(Tokens rest, bool opens_block) {
  const Token& verb = rest[0];
  const Token& next = rest[1];
  if (verb.is_any("CREATE ALTER DROP")) return !subject_of(rest.first(kLookAhead)).kind.empty();
  if (verb.is("TRUNCATE")) return next.is("TABLE") || (opens_block && next.is_name());
  if (verb.is("DELETE"))
    return next.is_name() && !next.is_any("ON TO AS OR ROWS WHERE CASCADE SET RESTRICT NO");
  if (verb.is("UPDATE"))
    return next.is_name() && !next.is_any("SET ON OF CASCADE") && is_followed_by(rest, "SET");
  if (verb.is_any("INSERT MERGE")) return next.is_name() && !next.is_any("ON TO AS OR");
  if (verb.is_any("GRANT REVOKE DENY")) {
    return next.is_name() && !next.is_any("TO FROM AS") &&
           is_followed_by(rest, verb.is("REVOKE") ? "FROM TO" : "TO");
  }
  if (verb.is_any("EXEC EXECUTE")) return !next.is_any("FROM AS ON , ) =") && rest.size() > 1;
  if (verb.is("SET")) return opens_block || (next.text.starts_with('@') && rest[2].is_any("= += :="));
  if (verb.is("BULK")) return next.is("INSERT");
  if (verb.is("IF")) return !next.is("(") && !next.is_any("EXISTS NOT");
  if (verb.is("SHUTDOWN")) return next.is("WITH");
  return verb.is("SELECT") || verb.is_any(kOtherVerbs) ||
         (opens_block && verb.is_any("COPY CALL PREPARE LOAD"));
}

/// `outer` is what has come so far of the statement around it.
bool starts_statement(Tokens outer, Tokens before, Tokens rest) {
  const Token& previous = before.back();
  if (rest[0].kind != Token::Kind::word || rest[1].is(".")) return false;
  if (!has_shape(rest, previous.is_any(kBlockOpeners) || !previous.is_known())) return false;
  const Token& earlier = before[before.size() - 2];
  if (previous.is_any(kExpectsMore) && !(previous.is("*") && earlier.is("SELECT"))) return false;
  // As against T-SQL's `SET NOCOUNT ON`.
  if (previous.is("ON") && !outer[0].is("SET") && !is_one_of(earlier.text, {"NOCOUNT", "XACT_ABORT"}))
    return false;
  if (previous.is("AS") && !outer[0].is_any("CREATE ALTER PREPARE")) return false;
  if (previous.is("BULK") || (previous.is("(") && rest[0].is("SELECT"))) return false;
  return previous.is("(") || !is_part_of(outer, rest);
}

/// Passes over `DEFINER = me@host`, `ALGORITHM = MERGE` and the like.
Tokens without_settings(Tokens rest) {
  if (!rest[0].is_any("DEFINER ALGORITHM SQL")) return rest;
  return rest.from(rest.find("VIEW FUNCTION PROCEDURE TRIGGER EVENT"));
}

}  // namespace

Subject subject_of(Tokens statement) {
  const Tokens rest = without_settings(statement.from(1).without(kModifiers));
  Subject subject{.is_temporary = statement.first(statement.size() - rest.size()).has("TEMP TEMPORARY")};
  const auto* long_kind = std::ranges::find_if(kLongKinds, [&](std::string_view kind) {
    const std::size_t space = kind.find(' ');
    return rest[0].is(kind.substr(0, space)) && rest[1].is(kind.substr(space + 1));
  });
  if (long_kind != kLongKinds.end()) {
    subject.kind = *long_kind;
  } else if (rest[0].is_any("PROC TABLES")) {
    subject.kind = rest[0].is("PROC") ? "PROCEDURE" : "TABLE";
  } else if (rest[0].is_any(kKinds)) {
    subject.kind = rest[0].text;
  }
  subject.rest =
      rest.from(long_kind == kLongKinds.end() ? 1 : 2).without("CONCURRENTLY IF NOT EXISTS ONLY BY");
  return subject;
}

std::vector<Tokens> statements_in(Tokens tokens, Budget& budget) {
  std::vector<Tokens> statements;
  std::vector<Open> open;
  std::vector<std::size_t> limits{tokens.size()};
  const auto close = [&](std::size_t end) {
    statements[open.back().index] = tokens.first(end).from(open.back().start);
    open.pop_back();
  };
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    budget.work(sizeof(Token));
    if (i == limits.back()) {
      if (!open.empty() && open.back().limit == i) close(i);
      limits.pop_back();
      continue;
    }
    const Tokens rest = tokens.first(limits.back()).from(i);
    const Tokens outer = open.empty() ? Tokens{} : tokens.first(i).from(open.back().start);
    const bool is_first = statements.empty() && rest[0].kind == Token::Kind::word;
    if (is_first || starts_statement(outer, tokens.first(i), rest)) {
      if (!open.empty() && open.back().limit == limits.back()) close(i);
      open.push_back({statements.size(), i, limits.back()});
      statements.emplace_back();
    }
    if (tokens[i].reach > 0) limits.push_back(i + tokens[i].reach);
  }
  while (!open.empty()) close(open.back().limit);
  return statements;
}

}  // namespace blastwall::sql
