// Statements about tables, rows and rights.

#include <array>

#include "inspect/sql/conditions.hpp"
#include "inspect/sql/reader.hpp"

namespace blastwall::sql {
namespace {

constexpr std::string_view kRowModifiers =
    "LOW_PRIORITY HIGH_PRIORITY DELAYED QUICK IGNORE OR ROLLBACK ABORT REPLACE FAIL";
// In ALTER TABLE, a DROP of anything else is the DROP of a column.
constexpr std::string_view kNotColumns =
    "CONSTRAINT INDEX KEY PRIMARY FOREIGN CHECK DEFAULT NOT IDENTITY EXPRESSION PERIOD SYSTEM UNIQUE "
    "STATISTICS";

bool is_account(std::string_view kind) {
  return is_one_of(kind, {"ROLE", "USER", "GROUP", "LOGIN", "SERVER ROLE", "APPLICATION ROLE"});
}

/// Whether an unknown part at the end may be a WHERE, and not just a name or a value.
bool may_end_in_condition(Tokens statement) {
  const std::string_view last = statement.back().text;
  if (statement.back().kind != Token::Kind::word || !last.ends_with(kUnknownPart)) return false;
  if (last.size() > 1) return last[last.size() - 2] != '_';
  return !statement[statement.size() - 2].is_any("FROM DELETE . =");
}

bool is_unbounded(Tokens statement, Budget& budget) {
  if (statement.has("LIMIT") || (statement[1].is("TOP") && !statement.has("PERCENT"))) return false;
  const Tokens clauses = statement.first(statement.find("RETURNING ORDER OPTION"));
  const std::size_t where = clauses.find("WHERE");
  const std::size_t join = clauses.find("JOIN");
  if (join < where && !clauses[join - 1].is_any("LEFT OUTER CROSS")) return false;
  return where < clauses.size() ? is_always_true(clauses.from(where + 1), budget)
                                : !may_end_in_condition(clauses);
}

}  // namespace

void Reader::read_statement(Tokens statement) {
  struct Verb {
    std::string_view spellings;
    void (Reader::*read)(Tokens);
  };
  static constexpr auto kVerbs = std::to_array<Verb>({
      {"CREATE", &Reader::read_create},
      {"DROP", &Reader::read_drop},
      {"ALTER", &Reader::read_alter},
      {"TRUNCATE", &Reader::read_truncate},
      {"DELETE UPDATE", &Reader::read_row_change},
      {"INSERT REPLACE MERGE", &Reader::read_insert},
      {"GRANT REVOKE DENY", &Reader::read_grant},
      {"SET", &Reader::read_set},
      {"EXEC EXECUTE CALL", &Reader::read_execute},
      {"PREPARE", &Reader::read_prepare},
      {"COPY", &Reader::read_copy},
      {"ATTACH", &Reader::read_attach},
  });
  const Token& first = statement[0];
  const auto* verb = std::ranges::find_if(kVerbs, [&](const Verb& v) { return first.is_any(v.spellings); });
  if (verb != kVerbs.end()) {
    (this->*verb->read)(statement);
  } else if (!first.is_known()) {
    emit(Unknowable{"a statement that is built when the code runs"});
  } else if (first.is("RENAME") && statement[1].is("USER")) {
    issue("ALTER", "USER", statement.from(2));
  } else if (first.text.starts_with("SP_") || first.text.starts_with("XP_") || statement[1].is(".")) {
    read_procedure(statement);  // The first statement of a batch needs no EXEC.
  } else if (!first.is_any("WITH END ELSE")) {
    issue(first.text);
    if (first.is("DO")) read_body(statement);
    if (first.is("BULK"))
      touch(text_of(statement.from(statement.find("FROM") + 1)), Access::read, Side::server);
    if (first.is("VACUUM") && statement.has("INTO")) {
      touch(text_of(statement.from(statement.find("INTO") + 1)), Access::write, Side::client);
    }
  }
}

void Reader::read_create(Tokens statement) {
  const Subject subject = subject_of(statement);
  if (subject.is_temporary && subject.kind == "TABLE")
    temporary_tables_.insert(uppercase(name_in(subject.rest)));
  issue("CREATE", subject.kind, subject.rest).is_temporary |= subject.is_temporary;
  if (is_account(subject.kind)) read_role(statement, subject);
  if (is_one_of(subject.kind, {"FUNCTION", "PROCEDURE"})) read_body(statement);
}

void Reader::read_drop(Tokens statement) {
  const Subject subject = subject_of(statement);
  if (subject.rest.empty()) issue("DROP", subject.kind);
  for (const Tokens name : subject.rest.split(",")) {
    issue("DROP", subject.kind, name).is_temporary |= subject.is_temporary;
    temporary_tables_.erase(uppercase(name_in(name)));  // The name now means the table that it hid.
  }
}

void Reader::read_alter(Tokens statement) {
  const Subject subject = subject_of(statement);
  issue("ALTER", subject.kind, subject.rest);
  if (is_account(subject.kind)) read_role(statement, subject);
  if (subject.kind != "TABLE") return;
  for (const Tokens change : subject.rest.split(",")) {
    read_table_change(subject.rest, change.from(change.find("DROP TRUNCATE ADD RENAME ALTER MODIFY CHANGE")));
  }
}

void Reader::read_table_change(Tokens table, Tokens change) {
  if (!change[0].is_any("DROP TRUNCATE") || change.size() < 2 || change[1].is_any(kNotColumns)) return;
  place_ = change.place();
  const bool is_partition = change[1].is("PARTITION");
  IssuesSql& part = issue(change[0].text, is_partition ? "PARTITION" : "COLUMN", table);
  part.object =
      shorten(concat(part.object, ".", name_in(change.from(1).without("COLUMN PARTITION IF EXISTS"))), 160);
}

void Reader::read_role(Tokens statement, const Subject& subject) {
  const Tokens options = subject.rest.from(1);
  for (std::size_t i = 0; i < options.size(); ++i) {
    const Token& option = options[i];
    if (option.is_any("SUPERUSER CREATEROLE CREATEDB REPLICATION BYPASSRLS")) {
      issue("GRANT", "ATTRIBUTE").object = option.text;
    } else if (option.is("IN") && options[i + 1].is_any("ROLE GROUP") && statement[0].is("CREATE")) {
      issue("GRANT", "ROLE", options.from(i + 2));
    } else if (option.is_any("ADD DROP") && options[i + 1].is_any("MEMBER USER")) {
      issue(option.is("ADD") ? "GRANT" : "REVOKE", "ROLE", subject.rest);
    }
  }
}

void Reader::read_truncate(Tokens statement) {
  for (const Tokens name : statement.from(1).split(","))
    issue("TRUNCATE", "TABLE", name.without("TABLE ONLY"));
}

void Reader::read_row_change(Tokens statement) {
  if (statement[0].is("UPDATE") && !statement.has("SET")) {  // UPDATE STATISTICS
    issue("UPDATE");
    return;
  }
  Tokens table = statement.from(1).without(kRowModifiers);
  if (table[0].is("TOP")) table = table.from(table.after(1)).without("PERCENT");
  // In `DELETE t FROM #rows t` the first name is an alias.
  const Tokens source = table.from(table.find("FROM") + 1);
  if (source[source[1].is("AS") ? 2 : 1].is(table[0].text) && table[0].is_name()) table = source;
  const bool takes_all = is_unbounded(statement, budget_);
  issue(statement[0].text, "", table.without("FROM ONLY")).is_unbounded = takes_all;
}

void Reader::read_insert(Tokens statement) {
  issue(statement[0].text, "", statement.from(1).without(kRowModifiers).without("INTO"));
}

void Reader::read_grant(Tokens statement) {
  const Tokens what = statement.first(statement.find("TO FROM")).from(1);
  // T-SQL's privileges on a server or a database have no ON either.
  const bool is_role = !what.has("ON") &&
                       !what[0].is_any("ALL SELECT INSERT UPDATE DELETE EXECUTE CONNECT CONTROL") &&
                       (what.size() == 1 || what[1].is(","));
  const Tokens object =
      is_role ? what : what.from(what.find("ON") + 1).without("TABLE SCHEMA DATABASE ALL TABLES IN");
  issue(statement[0].text, is_role ? "ROLE" : "", object);
}

void Reader::read_set(Tokens statement) {
  const Tokens setting = statement.from(1).without("LOCAL SESSION");
  if (setting[0].is("PASSWORD")) {
    issue("ALTER", "USER");
  } else if (setting[0].is_any("ROLE AUTHORIZATION")) {
    issue("SET", setting[0].is("ROLE") ? "ROLE" : "SESSION AUTHORIZATION", setting.from(1));
  } else if (setting[0].is_any("GLOBAL PERSIST PERSIST_ONLY @@GLOBAL")) {
    const Tokens name = setting.from(1).without(".");
    issue("SET", "GLOBAL", name);
    if (name[0].text.ends_with("_LOG_FILE")) touch(text_of(name.from(2)), Access::write, Side::server);
  } else {
    issue("SET");
  }
}

}  // namespace blastwall::sql
