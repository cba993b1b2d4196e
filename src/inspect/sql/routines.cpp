// Procedures and functions that matter, routine bodies, and SQL that is built from text.

#include <array>

#include "inspect/sql/reader.hpp"

namespace blastwall::sql {
namespace {

/// A procedure that does what a statement could.
struct Procedure {
  std::string_view names;
  std::string_view verb;
  std::string_view kind;
};

constexpr auto kProcedures = std::to_array<Procedure>({
    {"SP_ADDROLEMEMBER SP_ADDSRVROLEMEMBER SP_CHANGEDBOWNER", "GRANT", "ROLE"},
    {"SP_DROPROLEMEMBER SP_DROPSRVROLEMEMBER", "REVOKE", "ROLE"},
    {"SP_ADDLOGIN SP_GRANTLOGIN", "CREATE", "LOGIN"},
    {"SP_ADDUSER SP_GRANTDBACCESS", "CREATE", "USER"},
    {"SP_ADDROLE", "CREATE", "ROLE"},
    {"SP_PASSWORD", "ALTER", "LOGIN"},
    {"SP_DROPLOGIN SP_REVOKELOGIN", "DROP", "LOGIN"},
    {"SP_DROPUSER SP_REVOKEDBACCESS", "DROP", "USER"},
    {"SP_DROPROLE", "DROP", "ROLE"},
    {"SP_ADD_JOB SP_ADD_JOBSTEP SP_ADD_JOBSCHEDULE SP_ADD_SCHEDULE SP_ATTACH_SCHEDULE SP_PROCOPTION",
     "CREATE", "JOB"},
    {"SP_UPDATE_JOB SP_UPDATE_JOBSTEP SP_UPDATE_SCHEDULE", "ALTER", "JOB"},
});

struct FileFunction {
  std::string_view names;
  Access access;
  Side side;
  std::size_t argument = 0;
};

constexpr auto kFileFunctions = std::to_array<FileFunction>({
    {"PG_READ_FILE PG_READ_BINARY_FILE LO_IMPORT LOAD_FILE", Access::read, Side::server},
    {"PG_LS_DIR PG_STAT_FILE", Access::look, Side::server},
    {"PG_FILE_WRITE", Access::write, Side::server},
    {"PG_FILE_UNLINK", Access::remove, Side::server},
    {"LO_EXPORT", Access::write, Side::server, 1},
    {"READFILE LOAD_EXTENSION READ_TEXT READ_BLOB READ_CSV READ_CSV_AUTO READ_JSON READ_JSON_AUTO "
     "READ_PARQUET",
     Access::read, Side::client},
    {"WRITEFILE", Access::write, Side::client},
});

/// `@name = value` gives the value.
Tokens value_in(Tokens argument) { return argument[1].is("=") ? argument.from(2) : argument; }

}  // namespace

void Reader::read_execute(Tokens statement) {
  Tokens call = statement.from(1).without("IMMEDIATE");
  if (call[1].is("=")) call = call.from(2);  // EXEC @status = name
  const bool is_text = !call[0].is_name() || call[0].is_any("FORMAT CONCAT") || call[1].is("||") ||
                       variables_.contains(call[0].text);
  if (!is_text || statement[0].is("CALL")) {
    read_procedure(call);
    return;
  }
  issue("EXECUTE");
  run(Language::sql, text_of(call));
}

void Reader::read_procedure(Tokens call) {
  std::size_t last = 0;
  while (call[last].is(".") || call[last + 1].is(".")) ++last;
  const std::string name = uppercase(value_of(call[last], code_));
  const Token procedure{.text = name};
  std::vector<Tokens> arguments =
      (call[last + 1].is("(") ? call.inside(last + 1) : call.from(last + 1)).split(",");
  const auto* row =
      std::ranges::find_if(kProcedures, [&](const Procedure& p) { return procedure.is_any(p.names); });
  if (row != kProcedures.end()) {
    issue(row->verb, row->kind, call);
  } else if (procedure.is("SP_CONFIGURE") && arguments.size() > 1) {
    issue("ALTER", "SYSTEM", call);
  } else {
    issue("EXECUTE", "", call);
  }
  if (arguments.empty()) return;
  if (procedure.is("XP_CMDSHELL")) run(Language::shell, text_of(value_in(arguments[0])));
  if (procedure.is("SP_EXECUTESQL")) run(Language::sql, text_of(value_in(arguments[0])));
  if (procedure.is_any("SP_MSFOREACHTABLE SP_MSFOREACHDB")) {
    std::string text = text_of(value_in(arguments[0]));
    std::ranges::replace(text, '?', kUnknownPart);
    run(Language::sql, std::move(text));
  }
}

void Reader::read_prepare(Tokens statement) {
  issue("PREPARE");
  if (statement[2].is("FROM")) run(Language::sql, text_of(statement.from(3)));
}

/// PostgreSQL keeps the body of a routine or a DO in a string.
void Reader::read_body(Tokens statement) {
  const Tokens rest = statement.from(statement[0].is("DO") ? 1 : statement.find("AS") + 1);
  const Token& body = rest[rest[0].is("LANGUAGE") ? 2 : 0];
  if (body.kind != Token::Kind::string) return;
  const std::string language = lowercase(value_of(statement[statement.find("LANGUAGE") + 1], code_));
  if (is_one_of(language, {"", "sql", "plpgsql"})) {
    run(Language::sql, value_of(body, code_));
  } else if (language.starts_with("plpython")) {
    run(Language::python, value_of(body, code_));
  } else if (language == "plsh") {
    run(Language::shell, value_of(body, code_));
  } else {
    emit(RunsUnreadCode{shorten(language, 32)});
  }
}

void Reader::read_function(Tokens before, Tokens call) {
  const std::string name = uppercase(value_of(call[0], code_));
  const Token function{.text = name};
  const auto argument = [&](std::size_t index) {
    const std::vector<Tokens> arguments = call.inside(1).split(",");
    place_ = call.place();
    return index < arguments.size() ? text_of(arguments[index]) : std::string{};
  };
  const auto* row =
      std::ranges::find_if(kFileFunctions, [&](const FileFunction& f) { return function.is_any(f.names); });
  if (row != kFileFunctions.end()) {
    touch(argument(row->argument), row->access, row->side);
  } else if (function.is_any("SYS_EXEC SYS_EVAL")) {
    run(Language::shell, argument(0));
  } else if (function.is_any("DBLINK DBLINK_EXEC OPENQUERY")) {
    run(Language::sql, argument(call.inside(1).has(",") ? 1 : 0));
  } else if (before.back().is(".") && before[before.size() - 2].is_any("CRON \"CRON\"") &&
             function.is_any("SCHEDULE SCHEDULE_IN_DATABASE ALTER_JOB")) {
    std::string job = argument(call.inside(1).split(",").size() > 2 ? 2 : 1);
    issue(function.is("ALTER_JOB") ? "ALTER" : "CREATE", "JOB", call);
    run(Language::sql, std::move(job));
  }
}

}  // namespace blastwall::sql
