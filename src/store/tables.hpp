#pragma once

// The tables of SQLite's schema 4 and PostgreSQL's schema 3.
namespace blastwall {

inline constexpr const char* kSqliteTables = R"sql(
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
  created_at TEXT NOT NULL,
  judge_verdicts INTEGER NOT NULL DEFAULT 0,
  judge_failures INTEGER NOT NULL DEFAULT 0,
  judge_last_failure TEXT NOT NULL DEFAULT '',
  active_at TEXT
);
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
)sql";

/// Times are texts, as in SQLite, and compare byte by byte. `rowid` stands in for SQLite's own. A row refers
/// to its run by `run_id`, which has an index, so that removing a run doesn't read all rows.
inline constexpr const char* kPostgresTables = R"sql(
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
  judge_last_failure TEXT NOT NULL DEFAULT '',
  active_at TEXT COLLATE "C",
  has_layers BOOLEAN DEFAULT FALSE
);
CREATE TABLE sandbox_violations (
  id TEXT NOT NULL UNIQUE,
  tenant_id TEXT,
  workspace_id TEXT NOT NULL,
  agent_id TEXT,
  user_id TEXT,
  session_id TEXT,
  run_id TEXT NOT NULL REFERENCES run_sandboxes (id),
  timestamp TEXT COLLATE "C" NOT NULL,
  created_at TEXT NOT NULL,
  policy_id TEXT NOT NULL,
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
)sql";

/// What PostgreSQL's schema 3 adds to 2. An errand may hold a diff, so it stays out of the WAL and of
/// standbys.
inline constexpr const char* kPostgresStep3 = R"sql(
CREATE TABLE log_numbers (run_id TEXT PRIMARY KEY, latest BIGINT NOT NULL);
CREATE TABLE log_parts (
  run_id TEXT NOT NULL,
  replica TEXT NOT NULL,
  start_at BIGINT NOT NULL,
  end_at BIGINT NOT NULL,
  bytes TEXT NOT NULL
);
CREATE INDEX log_parts_by_run ON log_parts (run_id, replica, end_at);
ALTER TABLE run_sandboxes ADD COLUMN layers_at TEXT;
CREATE INDEX run_sandboxes_with_layers ON run_sandboxes (id) WHERE has_layers;
CREATE TABLE replicas (id TEXT PRIMARY KEY, seen_at TIMESTAMPTZ NOT NULL);
CREATE UNLOGGED TABLE errands (
  id TEXT PRIMARY KEY,
  replica TEXT NOT NULL,
  request TEXT NOT NULL,
  is_taken BOOLEAN NOT NULL DEFAULT FALSE,
  seen_at TIMESTAMPTZ NOT NULL DEFAULT now(),
  answer TEXT
);
)sql";

/// It only makes reports quicker, so a database of any version may lack it or gain it.
inline constexpr const char* kIndexOfUse =
    "CREATE INDEX IF NOT EXISTS run_sandboxes_by_use ON run_sandboxes (active_at) WHERE active_at IS NOT "
    "NULL";

/// The rest, which is alike in both.
inline constexpr const char* kCommonTables = R"sql(
CREATE INDEX proposals_by_call ON proposals (scope, call_hash);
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

}  // namespace blastwall
