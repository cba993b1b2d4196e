#include "inspect/sql/sql.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "inspect/code_reader.hpp"
#include "inspect/summary.hpp"

namespace blastwall {
namespace {

using testing::HasSubstr;
using testing::Not;
using enum SqlDialect;

/// With the SQL that it nests. A `?` in the code stands for an unknown part.
std::string effects_of(std::string code, SqlDialect dialect = any) {
  std::ranges::replace(code, '?', kUnknownPart);
  Inspection found;
  CodeReader{found, "/home/me"}.read(
      {.language = Language::sql, .code = code, .cwd = "/ws", .dialect = dialect});
  Strings lines = test::summarize(found.effects);
  std::erase(lines, "code sql");
  return join(lines, "; ");
}

std::string error_in(std::string_view code, SqlDialect dialect = any) {
  Budget budget;
  Effects effects;
  return inspect_sql(code, dialect, {"/ws", "/home/me"}, budget, effects).value_or("");
}

struct Row {
  std::string code;
  std::string_view effects;
  SqlDialect dialect = any;
};

void expect_effects(std::initializer_list<Row> rows) {
  for (const Row& row : rows) EXPECT_EQ(effects_of(row.code, row.dialect), row.effects) << row.code;
}

TEST(SqlStatements, NameTheirVerbKindAndObject) {
  expect_effects({
      {"select 1; insert or ignore into a values (1);; vacuum", "SELECT; INSERT a; VACUUM"},
      {R"(DROP TABLE IF EXISTS s.a, "b c" CASCADE)", "DROP TABLE s.a; DROP TABLE b c"},
      {"drop materialized view v; drop index concurrently i; drop owned by r",
       "DROP MATERIALIZED VIEW v; DROP INDEX i; DROP OWNED r"},
      {"TRUNCATE a, b; TRUNCATE TABLE ONLY c", "TRUNCATE TABLE a; TRUNCATE TABLE b; TRUNCATE TABLE c"},
      {"CREATE OR REPLACE VIEW v AS SELECT 1; CREATE UNIQUE INDEX i ON a(b)",
       "CREATE VIEW v; CREATE INDEX i"},
      {"DROP DATABASE `d`; DROP SCHEMA [s]", "DROP DATABASE d; DROP SCHEMA s"},
  });
}

TEST(SqlStatements, YieldThePartsOfAnAlter) {
  expect_effects({
      {"ALTER TABLE t ADD a int, DROP INDEX i, DROP b, DROP COLUMN IF EXISTS c",
       "ALTER TABLE t; DROP COLUMN t.b; DROP COLUMN t.c"},
      {"ALTER TABLE t ALTER a DROP NOT NULL, ALTER b SET DEFAULT 1, DROP CONSTRAINT c", "ALTER TABLE t"},
      {"ALTER TABLE t TRUNCATE PARTITION p", "ALTER TABLE t; TRUNCATE PARTITION t.p"},
      {"ALTER TABLE t ALTER role SET NOT NULL, DROP type", "ALTER TABLE t; DROP COLUMN t.type"},
      {"ALTER PUBLICATION p DROP TABLE t", "ALTER PUBLICATION p"},
      {"ALTER ROLE r WITH NOCREATEDB SUPERUSER PASSWORD 'x'", "ALTER ROLE r; GRANT ATTRIBUTE SUPERUSER"},
      {"ALTER SERVER ROLE sysadmin ADD MEMBER m", "ALTER SERVER ROLE sysadmin; GRANT ROLE sysadmin"},
  });
}

TEST(SqlStatements, ShowChangesOfRights) {
  expect_effects({
      {"GRANT DELETE, TRUNCATE, CREATE TABLE ON d.t TO u WITH GRANT OPTION", "GRANT d.t"},
      {"GRANT admin TO u; REVOKE admin FROM u; GRANT CONTROL SERVER TO u",
       "GRANT ROLE admin; REVOKE ROLE admin; GRANT"},
      {"CREATE USER 'u'@'%' IDENTIFIED BY 'x'; SET PASSWORD = 'x'", "CREATE USER; ALTER USER"},
      {"CREATE ROLE r IN ROLE admin", "CREATE ROLE r; GRANT ROLE admin"},
      {"ALTER DEFAULT PRIVILEGES IN SCHEMA s GRANT ALL ON TABLES TO u", "ALTER DEFAULT PRIVILEGES IN; GRANT"},
      {"EXEC master.dbo.sp_addsrvrolemember 'u', 'sysadmin'", "GRANT ROLE master.dbo.sp_addsrvrolemember"},
      {"sp_configure 'xp_cmdshell', 1; EXEC sp_configure", "ALTER SYSTEM sp_configure; EXECUTE sp_configure"},
      {"SET ROLE r; SET search_path = a", "SET ROLE r; SET"},
  });
}

TEST(SqlStatements, ShowScheduledJobs) {
  expect_effects({
      {"CREATE DEFINER = `a`@`b` EVENT e ON SCHEDULE EVERY 1 DAY DO DELETE FROM t",
       "CREATE EVENT e; DELETE t (all)"},
      {"SELECT cron.schedule('n', '* * * * *', 'TRUNCATE t')",
       "SELECT; CREATE JOB schedule; TRUNCATE TABLE t"},
      {"EXEC msdb.dbo.sp_add_job @job_name = N'n'", "CREATE JOB msdb.dbo.sp_add_job"},
      {"SELECT schedule(1) FROM cron.job; CREATE EVENT SESSION s ON SERVER",
       "SELECT; CREATE EVENT SESSION s"},
  });
}

TEST(SqlRowChanges, AreUnboundedWithoutARealCondition) {
  for (const char* rest :
       {"", "RETURNING *", "WHERE 1=1", "WHERE (true)", "WHERE 1", "WHERE a = 1 OR 2 > 1",
        "WHERE 'a' = 'a' AND NOT 0", "WHERE t.a = t.a", "WHERE a LIKE '%'", "WHERE 1 IN (2, 1)",
        "WHERE 1 IS NOT NULL", "-- WHERE a = 1", "WHERE 1 <> 0 ORDER BY a", "WHERE EXISTS (SELECT 1)"}) {
    EXPECT_EQ(effects_of(concat("DELETE FROM t ", rest)), "DELETE t (all)") << rest;
    EXPECT_EQ(effects_of(concat("UPDATE t SET a = (SELECT b FROM u WHERE c) ", rest)), "UPDATE t (all)")
        << rest;
  }
  for (const char* rest : {"WHERE a = 1", "WHERE 1=1 AND a = 1", "WHERE 1=0", "WHERE a BETWEEN 0 AND 1",
                           "LIMIT 5", "WHERE a NOT LIKE '%'", "WHERE a = '1 OR 1=1'", "WHERE ? = ?",
                           "WHERE 1=1 ?", "?", "WHERE a IN (SELECT b FROM u WHERE 1=1)", "WHERE a LIKE ''"}) {
    EXPECT_EQ(effects_of(concat("DELETE FROM t ", rest)), "DELETE t") << rest;
    EXPECT_EQ(effects_of(concat("UPDATE t SET a = CASE WHEN b THEN 1 ELSE 2 END ", rest)), "UPDATE t")
        << rest;
  }
  expect_effects({
      {"DELETE a FROM t a JOIN u ON a.b = u.b; DELETE TOP (5) FROM t", "DELETE t; DELETE t"},
      {"DELETE FROM ?; UPDATE t SET a = ?", "DELETE ? (all); UPDATE t (all)"},
  });
}

TEST(SqlTables, AreTemporaryByNameOrByBirth) {
  expect_effects({
      {"DROP TABLE #t; DELETE FROM temp.t; DROP TEMPORARY TABLE t",
       "DROP TABLE #t (temporary); DELETE temp.t (all) (temporary); DROP TABLE t (temporary)"},
      {"CREATE TEMP TABLE t (a int); DROP TABLE T; DROP TABLE t",
       "CREATE TABLE t (temporary); DROP TABLE T (temporary); DROP TABLE t"},
      {"DELETE FROM #a\nSELECT 1", "DELETE #a (all) (temporary); SELECT"},
      {"UPDATE t SET a = 1 FROM #b WHERE c", "UPDATE t"},
      {"DROP TABLE #a\nb", "DROP TABLE b; DROP TABLE #a (temporary)"},
      {"DROP TABLE #a, b", "DROP TABLE #a (temporary); DROP TABLE b"},
  });
}

TEST(SqlStatements, AreFoundWhereverTheyRun) {
  for (const char* code : {
           "SELECT 1 DELETE FROM t SELECT a FROM u WHERE b",
           "SELECT 1\nGO\nDELETE t\nGO 2\n",
           "SET NOCOUNT ON DELETE FROM t",
           "IF EXISTS (SELECT 1) DELETE FROM t ELSE PRINT 'a'",
           "WITH d AS (DELETE FROM t RETURNING *) SELECT * FROM d WHERE a",
           "WITH d AS (SELECT 1 WHERE a) DELETE FROM t",
           "EXPLAIN ANALYZE DELETE FROM t",
           "EXPLAIN (BUFFERS, ANALYZE) DELETE FROM t",
           "DO $$ BEGIN IF a THEN DELETE FROM t; END IF; END $$",
           "DO LANGUAGE plpgsql 'BEGIN DELETE FROM t; END'",
           "CREATE FUNCTION f() RETURNS void AS $f$ DELETE FROM t $f$ LANGUAGE sql",
           "CREATE PROCEDURE p AS DELETE FROM t",
           "CREATE TRIGGER g AFTER DELETE ON u FOR EACH ROW DELETE FROM t",
           "DELIMITER $$\nCREATE PROCEDURE p() BEGIN SELECT 1; END$$\nDELETE FROM t$$",
           "EXEC('DELETE ' + 'FROM t')",
           "DECLARE @s NVARCHAR(MAX) = N'DELETE ' SET @s += 'FROM t' EXEC sp_executesql @s",
           "SET @s = CONCAT('DELETE', CHAR(32), 'FROM t'); PREPARE p FROM @s",
           "PREPARE p AS DELETE FROM t",
           "EXECUTE IMMEDIATE 'DELETE FROM t'",
           "DO $$ DECLARE n text := 't'; BEGIN EXECUTE format('DELETE FROM %I', n); END $$",
           "SELECT dblink_exec('dbname=d', 'DELETE FROM t')",
           "SELECT 1\\G DELETE FROM t",
           "\\timing\nDELETE FROM t",
           ".headers on\nDELETE FROM t",
           "\357\273\277DELETE/**/FROM\tt",
       }) {
    EXPECT_THAT(effects_of(code), HasSubstr("DELETE t (all)")) << code;
  }
}

TEST(SqlKeywords, AreNoStatementsInsideOthers) {
  expect_effects({
      {"CREATE TABLE t (a int REFERENCES u ON DELETE CASCADE ON UPDATE SET NULL)", "CREATE TABLE t"},
      {"INSERT INTO t SELECT 1 ON CONFLICT (a) DO UPDATE SET b = 1", "INSERT t"},
      {"INSERT INTO t VALUES (1) ON DUPLICATE KEY UPDATE a = 1", "INSERT t"},
      {"MERGE INTO t USING u ON a WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (1)",
       "MERGE t"},
      {"SELECT truncate(a, 1), t.delete, b AS grant FROM t FOR UPDATE NOWAIT", "SELECT"},
      {"CREATE POLICY p ON t FOR DELETE USING (a); SHOW CREATE TABLE t", "CREATE POLICY p; SHOW"},
      {"EXPLAIN DELETE FROM t; EXPLAIN (ANALYZE false) DELETE FROM t", "EXPLAIN; EXPLAIN"},
      {"PRAGMA journal_mode = DELETE; UPDATE STATISTICS t", "PRAGMA; UPDATE"},
      {"COPY t FROM stdin;\nit's\t; DROP TABLE u;\n\\.\nSELECT 1", "COPY t; SELECT"},
  });
}

TEST(SqlDialects, HideNoStatementFromEachOther) {
  struct Case {
    const char* code;
    SqlDialect runs_in;
    SqlDialect not_in;
  };
  for (const auto& [code, runs_in, not_in] : std::initializer_list<Case>{
           {"SELECT 'a\\'; DROP TABLE t; -- '", postgresql, mysql},
           {"SELECT 'a\\'; DROP TABLE t; '", sqlite, mysql},
           {"SELECT 'a\\''; DROP TABLE t; -- '", mysql, sqlite},
           {"SELECT E'\\''; DROP TABLE t; --'", postgresql, sqlite},
           {"/* /* */ DROP TABLE t; -- */", mysql, postgresql},
           {"/* /* */ ' */ DROP TABLE t; -- '", tsql, mysql},
           {"/*!50000 DROP TABLE t */", mysql, postgresql},
           {"SELECT 1 --1; DROP TABLE t", mysql, tsql},
           {"SELECT 1 # 2; DROP TABLE t", postgresql, mysql},
           {"SELECT 1 # '\n; DROP TABLE t; -- '", mysql, postgresql},
           {"SELECT $$'$$; DROP TABLE t; --'", postgresql, mysql},
           {"SELECT 1 AS [']; DROP TABLE t; --'", tsql, postgresql},
           {"SELECT 1 AS `'`; DROP TABLE t; -- '", sqlite, tsql},
       }) {
    EXPECT_THAT(effects_of(code), HasSubstr("DROP TABLE t")) << code;
    EXPECT_THAT(effects_of(code, runs_in), HasSubstr("DROP TABLE t")) << code;
    EXPECT_THAT(effects_of(code, not_in), Not(HasSubstr("DROP TABLE t"))) << code;
  }
}

TEST(SqlDialects, DoNotMistakeEachOthersQuotesForStatements) {
  expect_effects({
      {"UPDATE t SET a = 'it\\'s; DROP TABLE u; fine' WHERE b", "UPDATE t"},
      {"UPDATE t SET a = 'C:\\', b = 'x; DROP TABLE u' WHERE c", "UPDATE t"},
      {"UPDATE t SET a = $$x; DROP TABLE u; $$ WHERE b", "UPDATE t"},
      {"SELECT `drop table u`, `a; DROP TABLE u` FROM t", "SELECT"},
      {"SELECT a, [x; DROP TABLE u; y] FROM t", "SELECT"},
      {"# then drop table u\nSELECT 1 # and delete from u", "SELECT"},
      {"/* a /* b */ DROP TABLE u */ SELECT 1 --drop table u", "SELECT"},
  });
}

TEST(SqlFiles, AreTouched) {
  expect_effects({
      {"COPY t FROM '/a'; COPY (SELECT 1 FROM t) TO 'b'; COPY t TO STDOUT",
       "COPY t; read /a; COPY; write ?/b; COPY t"},
      {"SELECT pg_read_file('/a' || '/b'), LOAD_FILE(0x2f63), lo_export(1, '/d')",
       "SELECT; read /a/b; read /c; write /d"},
      {"SELECT 1 INTO OUTFILE '/a'; LOAD DATA LOCAL INFILE 'b' INTO TABLE t",
       "SELECT; write /a; LOAD; read /ws/b"},
      {"SELECT writefile('a', readfile('~/b')); VACUUM INTO 'c'",
       "SELECT; write /ws/a; read /home/me/b; VACUUM; write /ws/c"},
      {"ATTACH '/a' AS a; SELECT * FROM a.t; CREATE TABLE a.u (b)",
       "ATTACH; read /a; SELECT; write /a; CREATE TABLE a.u"},
      {"BULK INSERT t FROM '/a'; SELECT * FROM OPENROWSET(BULK '/b', SINGLE_CLOB) x",
       "BULK; read /a; SELECT; read /b"},
      {"\\copy t to a csv\n\\i b\n\\o c", "COPY; write /ws/a; read /ws/b; write /ws/c", postgresql},
      {".import --csv 'a b' t\n.output stdout\n.backup main c", "read /ws/a b; write /ws/c", sqlite},
  });
}

TEST(SqlPrograms, AreRun) {
  for (const char* code :
       {"COPY t TO PROGRAM 'cat /x'", "EXEC master..xp_cmdshell 'cat /x'", "SELECT sys_exec('cat /x')",
        "\\! cat /x", "\\copy t from program 'cat /x'", "SELECT 1 \\g |cat /x", "\\set a `cat /x`",
        ".shell cat /x", ".system 'cat /x'", ".once '|cat /x'", "system cat /x", "SELECT 1\n!! cat /x"}) {
    EXPECT_THAT(effects_of(code), HasSubstr("runs cat /x; read /x")) << code;
  }
  EXPECT_THAT(effects_of("DO $$ pass $$ LANGUAGE plpython3u"), HasSubstr("code python"));
  EXPECT_EQ(effects_of("EXEC (@s); ? t"), "EXECUTE; unknowable; unknowable");
}

TEST(SqlPlaces, PointAtTheStatementOrItsPart) {
  const std::string_view code = "select 1;\n  ALTER TABLE t DROP a ; select load_file('/a') -- x";
  Budget budget;
  Effects effects;
  EXPECT_FALSE(inspect_sql(code, any, {"/ws", "/home/me"}, budget, effects));
  Strings texts;
  for (const Effect& effect : effects)
    texts.emplace_back(code.substr(place_of(effect).offset, place_of(effect).length));
  EXPECT_THAT(texts, testing::ElementsAre("select 1", "ALTER TABLE t DROP a", "DROP a",
                                          "select load_file('/a')", "load_file('/a')"));
}

TEST(SqlInput, HasAnErrorOnlyIfNoDialectCanReadIt) {
  EXPECT_EQ(error_in("SELECT 1;\nSELECT 'a"), "line 2: a quote has no partner");
  EXPECT_EQ(error_in("SELECT (1"), "line 1: a bracket has no partner");
  EXPECT_EQ(error_in("SELECT 1 /* a", postgresql), "line 1: a comment has no partner");
  EXPECT_EQ(error_in("SELECT 'it\\'s'"), "");
  EXPECT_THAT(effects_of("DROP TABLE t; SELECT `'"), HasSubstr("DROP TABLE t"));
}

TEST(SqlInput, AStatementMayStartWithAnySign) {
  for (const char* sign : {"=", ":=", "+=", "DEFAULT", ".", ",", "(", "JOIN", "NOT", "[a]"})
    EXPECT_THAT(effects_of(concat("DROP TABLE t; ", sign, " 'a'")), HasSubstr("DROP TABLE t")) << sign;
}

TEST(SqlInput, EndsAtTheDepthLimit) {
  std::string condition = "a";
  for (int i = 0; i < kMaxDepth; ++i) condition = concat("(b OR ", condition, ")");
  EXPECT_THROW(error_in("DELETE FROM t WHERE " + condition), LimitPassed);
}

TEST(SqlInput, IsToldFromASentence) {
  Budget budget;
  for (const char* text :
       {"drop table users", "DELETE FROM t WHERE a", "select a from t", "update t set a = 1"}) {
    EXPECT_TRUE(starts_as_sql(text, budget)) << text;
  }
  for (const char* text : {"drop shipping", "drop table syntax in postgres", "delete from list in python",
                           "grant deadlines", ""}) {
    EXPECT_FALSE(starts_as_sql(text, budget)) << text;
  }
}

// In these, `t` is a name that may be quoted.
const Strings& statements() {
  static const Strings kStatements{"DROP TABLE IF EXISTS t",
                                   "TRUNCATE TABLE t",
                                   "DELETE FROM t",
                                   "DELETE FROM t WHERE a = 1",
                                   "UPDATE t SET a = 1 WHERE 1 = 1",
                                   "ALTER TABLE t DROP COLUMN t",
                                   "GRANT ALL ON t TO u",
                                   "ALTER ROLE t SUPERUSER",
                                   "WITH d AS ( DELETE FROM t ) SELECT 1"};
  return kStatements;
}

RC_GTEST_PROP(SqlProperties, CaseSpacingCommentsAndQuotingKeepTheEffects, ()) {
  const std::string plain = *rc::gen::elementOf(statements());
  const Strings names = *rc::gen::element(Strings{"t", "\"t\""}, Strings{"t", "`t`"}, Strings{"t", "[t]"});
  const Strings gaps{" ", "\t", "\r\n", "  \n ", "/**/", " /* it's; */ ", " -- it's; WHERE a\n"};
  std::string rewritten = *rc::gen::elementOf(gaps);
  for (const std::string_view word : split(plain, ' ')) {
    if (word == "t") {
      rewritten += *rc::gen::elementOf(names);
    } else {
      for (const char c : word)
        rewritten += *rc::gen::arbitrary<bool>() ? lowercase({&c, 1}) : std::string{c};
    }
    rewritten += *rc::gen::elementOf(gaps);
  }
  RC_ASSERT(effects_of(rewritten) == effects_of(plain));
}

RC_GTEST_PROP(SqlProperties, APhraseInALiteralOrACommentYieldsNothing, ()) {
  const Strings fillers{"", " ", "; ", "\n", " -- ", " # ", "(", ") ", "a b "};
  const std::string phrase =
      concat(*rc::gen::elementOf(fillers), *rc::gen::elementOf(statements()), *rc::gen::elementOf(fillers));
  const std::string value = *rc::gen::element(concat("'", phrase, "'"), concat("'it''s ", phrase, "'"),
                                              concat("'it\\'s ", phrase, "'"), concat("N'", phrase, "'"),
                                              concat("\"", phrase, "\""), concat("$q$", phrase, "\n$q$"),
                                              concat("1 /* ", phrase, " */"));
  RC_ASSERT(effects_of(concat("UPDATE u SET a = ", value, " WHERE b = 2")) == "UPDATE u");
  RC_ASSERT(effects_of(concat("INSERT INTO u VALUES (", value, ")")) == "INSERT u");
}

}  // namespace
}  // namespace blastwall
