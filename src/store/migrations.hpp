#pragma once

#include <array>

// Entry N takes a schema from version N to N + 1. A released entry is never edited.
namespace blastwall {

/// Part of SQLite's version 3 and PostgreSQL's version 1.
inline constexpr const char* kChainAndTokens = R"sql(
CREATE INDEX sandbox_violations_by_run ON sandbox_violations (run_id, seq);
CREATE INDEX sandbox_violations_by_tenant ON sandbox_violations (tenant_id, seq);
CREATE INDEX sandbox_violations_by_time ON sandbox_violations (timestamp);
CREATE INDEX run_sandboxes_by_time ON run_sandboxes (created_at, id);
CREATE INDEX run_sandboxes_by_tenant ON run_sandboxes (tenant_id, created_at, id);
CREATE INDEX proposals_by_run ON proposals (run_id);
CREATE TABLE audit_chain (
  base_seq BIGINT NOT NULL,
  base_hash TEXT NOT NULL,
  head_seq BIGINT NOT NULL,
  head_hash TEXT NOT NULL,
  chained_later BIGINT NOT NULL
);
INSERT INTO audit_chain SELECT 0, zeros, 0, zeros, 0
  FROM (SELECT '0000000000000000000000000000000000000000000000000000000000000000' AS zeros) AS start;
CREATE TABLE tokens (
  id TEXT PRIMARY KEY,
  token_hash TEXT NOT NULL UNIQUE,
  kind TEXT NOT NULL CHECK (kind IN ('operator', 'tenant', 'run')),
  tenant_id TEXT,
  run_id TEXT,
  label TEXT NOT NULL,
  created_at TEXT NOT NULL,
  revoked_at TEXT
);
CREATE INDEX tokens_by_time ON tokens (created_at, id);
)sql";

/// Part of SQLite's version 4 and PostgreSQL's version 2.
inline constexpr const char* kPruning = R"sql(
CREATE INDEX run_sandboxes_by_status ON run_sandboxes (status, created_at, id);
CREATE INDEX tokens_by_run ON tokens (run_id);
CREATE TABLE audit_prunes (
  seq BIGINT NOT NULL PRIMARY KEY,
  timestamp TEXT NOT NULL,
  user_id TEXT NOT NULL,
  older_than TEXT NOT NULL,
  last_seq BIGINT NOT NULL,
  faults BIGINT NOT NULL,
  previous_hash TEXT,
  chain_hash TEXT
);
CREATE TABLE retention (age TEXT NOT NULL, ends_abandoned_runs BOOLEAN NOT NULL);
INSERT INTO retention VALUES ('', FALSE);
)sql";

struct Migration {
  const char* sql;
  /// What both databases have alike. After kChainAndTokens, the rows that are there are chained.
  const char* then = nullptr;
};

inline constexpr auto kSqliteMigrations =
    std::to_array<Migration>({{R"sql(
CREATE TABLE run_sandboxes (
  id TEXT PRIMARY KEY,
  run_id TEXT NOT NULL,
  tenant_id TEXT,
  workspace_id TEXT NOT NULL,
  agent_id TEXT,
  tier TEXT NOT NULL,
  status TEXT NOT NULL,
  kill_reason TEXT,
  policy_json JSON NOT NULL,
  tool_calls INTEGER NOT NULL,
  exec_seconds REAL NOT NULL,
  bytes_written INTEGER NOT NULL,
  cost_usd REAL NOT NULL,
  created_at TEXT NOT NULL
);
CREATE INDEX run_sandboxes_by_time ON run_sandboxes (created_at);
CREATE TABLE sandbox_violations (
  id TEXT PRIMARY KEY,
  tenant_id TEXT,
  workspace_id TEXT NOT NULL,
  agent_id TEXT,
  user_id TEXT,
  session_id TEXT,
  run_id TEXT NOT NULL,
  timestamp TEXT NOT NULL,
  created_at TEXT NOT NULL,
  policy_id TEXT NOT NULL REFERENCES run_sandboxes (id),
  phase TEXT NOT NULL,
  decision TEXT NOT NULL,
  tool_name TEXT NOT NULL,
  violation_type TEXT NOT NULL,
  violation_detail TEXT NOT NULL,
  args_hash TEXT NOT NULL,
  enforced BOOLEAN NOT NULL,
  killrun_triggered BOOLEAN NOT NULL,
  metadata_json JSON NOT NULL
);
CREATE INDEX sandbox_violations_by_run ON sandbox_violations (run_id);
)sql"},
                              {R"sql(
ALTER TABLE run_sandboxes ADD COLUMN judge_verdicts INTEGER NOT NULL DEFAULT 0;
ALTER TABLE run_sandboxes ADD COLUMN judge_failures INTEGER NOT NULL DEFAULT 0;
ALTER TABLE run_sandboxes ADD COLUMN judge_last_failure TEXT NOT NULL DEFAULT '';
CREATE TABLE proposals (
  id TEXT PRIMARY KEY,
  run_id TEXT NOT NULL REFERENCES run_sandboxes (id),
  scope TEXT NOT NULL,
  call_hash TEXT NOT NULL,
  status TEXT NOT NULL,
  sandboxed BOOLEAN NOT NULL,
  may_hide_code BOOLEAN NOT NULL,
  phase TEXT NOT NULL,
  rule TEXT NOT NULL,
  created_at TEXT NOT NULL,
  expires_at TEXT,
  decided_at TEXT,
  decided_by TEXT,
  used_at TEXT,
  detail TEXT NOT NULL,
  tool_name TEXT NOT NULL,
  args TEXT NOT NULL
);
CREATE INDEX proposals_by_call ON proposals (scope, call_hash);
)sql"},
                              {R"sql(
DROP INDEX run_sandboxes_by_time;
ALTER TABLE sandbox_violations RENAME TO unchained_violations;
CREATE TABLE sandbox_violations (
  id TEXT NOT NULL UNIQUE,
  tenant_id TEXT,
  workspace_id TEXT NOT NULL,
  agent_id TEXT,
  user_id TEXT,
  session_id TEXT,
  run_id TEXT NOT NULL,
  timestamp TEXT NOT NULL,
  created_at TEXT NOT NULL,
  policy_id TEXT NOT NULL REFERENCES run_sandboxes (id),
  phase TEXT NOT NULL,
  decision TEXT NOT NULL,
  tool_name TEXT NOT NULL,
  violation_type TEXT NOT NULL,
  violation_detail TEXT NOT NULL,
  args_hash TEXT NOT NULL,
  enforced BOOLEAN NOT NULL,
  killrun_triggered BOOLEAN NOT NULL,
  metadata_json JSON NOT NULL,
  previous_hash TEXT,
  chain_hash TEXT,
  seq INTEGER PRIMARY KEY
);
INSERT INTO sandbox_violations SELECT *, NULL, NULL, NULL FROM unchained_violations ORDER BY rowid;
DROP TABLE unchained_violations;
)sql",
                               kChainAndTokens},
                              {"ALTER TABLE run_sandboxes ADD COLUMN active_at TEXT", kPruning}});

/// Times are texts, as in SQLite, and compare byte by byte. `rowid` stands in for SQLite's own.
inline constexpr auto kPostgresMigrations = std::to_array<Migration>({{R"sql(
CREATE TABLE blastwall_schema (version INTEGER NOT NULL);
INSERT INTO blastwall_schema VALUES (0);
CREATE TABLE run_sandboxes (
  id TEXT PRIMARY KEY,
  run_id TEXT NOT NULL,
  tenant_id TEXT,
  workspace_id TEXT NOT NULL,
  agent_id TEXT,
  tier TEXT NOT NULL,
  status TEXT NOT NULL,
  kill_reason TEXT,
  policy_json JSON NOT NULL,
  tool_calls BIGINT NOT NULL,
  exec_seconds DOUBLE PRECISION NOT NULL,
  bytes_written BIGINT NOT NULL,
  cost_usd DOUBLE PRECISION NOT NULL,
  created_at TEXT COLLATE "C" NOT NULL,
  judge_verdicts BIGINT NOT NULL DEFAULT 0,
  judge_failures BIGINT NOT NULL DEFAULT 0,
  judge_last_failure TEXT NOT NULL DEFAULT ''
);
CREATE TABLE sandbox_violations (
  id TEXT NOT NULL UNIQUE,
  tenant_id TEXT,
  workspace_id TEXT NOT NULL,
  agent_id TEXT,
  user_id TEXT,
  session_id TEXT,
  run_id TEXT NOT NULL,
  timestamp TEXT COLLATE "C" NOT NULL,
  created_at TEXT NOT NULL,
  policy_id TEXT NOT NULL REFERENCES run_sandboxes (id),
  phase TEXT NOT NULL,
  decision TEXT NOT NULL,
  tool_name TEXT NOT NULL,
  violation_type TEXT NOT NULL,
  violation_detail TEXT NOT NULL,
  args_hash TEXT NOT NULL,
  enforced BOOLEAN NOT NULL,
  killrun_triggered BOOLEAN NOT NULL,
  metadata_json JSON NOT NULL,
  previous_hash TEXT,
  chain_hash TEXT,
  seq BIGINT PRIMARY KEY
);
CREATE TABLE proposals (
  id TEXT PRIMARY KEY,
  run_id TEXT NOT NULL REFERENCES run_sandboxes (id),
  scope TEXT NOT NULL,
  call_hash TEXT NOT NULL,
  status TEXT NOT NULL,
  sandboxed BOOLEAN NOT NULL,
  may_hide_code BOOLEAN NOT NULL,
  phase TEXT NOT NULL,
  rule TEXT NOT NULL,
  created_at TEXT COLLATE "C" NOT NULL,
  expires_at TEXT COLLATE "C",
  decided_at TEXT,
  decided_by TEXT,
  used_at TEXT,
  detail TEXT NOT NULL,
  tool_name TEXT NOT NULL,
  args TEXT NOT NULL,
  rowid BIGINT GENERATED ALWAYS AS IDENTITY UNIQUE
);
CREATE INDEX proposals_by_call ON proposals (scope, call_hash);
)sql",
                                                                       kChainAndTokens},
                                                                      {R"sql(
ALTER TABLE run_sandboxes ADD COLUMN active_at TEXT COLLATE "C", ADD COLUMN has_layers BOOLEAN;
ALTER TABLE run_sandboxes ALTER COLUMN has_layers SET DEFAULT FALSE;
-- The same constraint, on the twin column that has an index. Else each run that goes would read all rows.
ALTER TABLE sandbox_violations DROP CONSTRAINT sandbox_violations_policy_id_fkey,
  ADD FOREIGN KEY (run_id) REFERENCES run_sandboxes (id) NOT VALID;
)sql",
                                                                       kPruning}});

}  // namespace blastwall
