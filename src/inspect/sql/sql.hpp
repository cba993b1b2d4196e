#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "inspect/budget.hpp"
#include "inspect/effects.hpp"

namespace blastwall {

/// Adds what SQL could do, and returns its syntax error: a quote, comment or bracket that is never closed.
/// The grammar is not checked. Throws LimitPassed.
///
/// Every statement yields an IssuesSql with its first word as the verb, wherever it stands: in a CTE, a block
/// or a routine's body. A SELECT inside another statement yields none. The kind is empty but for these:
///
///   verb                kind                 from
///   CREATE ALTER DROP   TABLE, DATABASE, SCHEMA, VIEW, MATERIALIZED VIEW, INDEX, SEQUENCE, FUNCTION,
///                       PROCEDURE, TRIGGER, EVENT TRIGGER, TYPE, EXTENSION, TABLESPACE, POLICY, ...
///                                            without modifiers such as OR REPLACE; a DROP yields one a name
///   CREATE ALTER DROP   ROLE, USER, GROUP, LOGIN, SERVER ROLE, APPLICATION ROLE
///                                            also sp_addlogin, sp_adduser, sp_addrole, sp_password and their
///                                            kin; SET PASSWORD and RENAME USER are ALTER USER
///   CREATE ALTER DROP   EVENT                MySQL's scheduled jobs
///   CREATE ALTER        JOB                  cron.schedule, cron.alter_job, sp_add_job and its kin
///   ALTER               SYSTEM               also sp_configure with a value
///   ALTER               AUTHORIZATION, DEFAULT PRIVILEGES
///   DROP                OWNED                DROP OWNED BY
///   DROP                COLUMN, PARTITION    a part of ALTER TABLE, after the ALTER itself
///   TRUNCATE            TABLE, PARTITION     one a name; the latter is a part of ALTER TABLE
///   DELETE UPDATE       (empty)              with is_unbounded; a LIMIT, a TOP or an inner join is a bound
///   GRANT REVOKE DENY   (empty)              privileges on the object
///   GRANT REVOKE        ROLE                 membership: GRANT role TO, IN ROLE, ADD MEMBER,
///   sp_addrolemember GRANT               ATTRIBUTE            a part of CREATE or ALTER ROLE; the object is
///   SUPERUSER,
///                                            CREATEROLE, CREATEDB, REPLICATION or BYPASSRLS
///   SET                 ROLE, SESSION AUTHORIZATION, GLOBAL
///   EXECUTE             (empty)              EXEC, EXECUTE and CALL; the object is the procedure
///
/// INSERT, REPLACE, MERGE and COPY have their table as the object. EXPLAIN hides its statement, unless with
/// ANALYZE. is_temporary marks `#t`, `@t`, `temp.t`, and a table that the same text made TEMPORARY.
/// Files yield Touches. Programs, routine bodies in quotes and SQL that is built from text yield RunsCode.
std::optional<std::string> inspect_sql(std::string_view code, SqlDialect dialect,
                                       const Surroundings& surroundings, Budget& budget, Effects& effects);

/// Whether text starts as a statement does and a sentence doesn't: `DROP TABLE t`, but not `drop shipping`.
[[nodiscard]] bool starts_as_sql(std::string_view text, Budget& budget);

}  // namespace blastwall
