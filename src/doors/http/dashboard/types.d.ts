// What the page reads of openapi.json's schemas, and its own shared types.

type Child = import("./dom.js").Tag | string | false | null | undefined | Child[];

interface Page<Item> {
  items: Item[];
  next: string | null;
  /** The page's own: the cursor of the page before, which is empty for the first. */
  previous?: string;
}
interface Caller {
  role: "operator" | "tenant" | "run";
  tenant_id: string | null;
  local: boolean;
}

interface Policy {
  tier: string;
  runtime: string;
  workspace: string;
  tenant_id: string;
  agent_id: string;
  enabled?: boolean;
  force_enforce?: boolean;
  caps_enabled?: boolean;
  transaction?: boolean;
  [cap: `max_${string}`]: number;
}

interface Run {
  id: string;
  status: string;
  created_at: string;
  kill_reason: string | null;
  isolation: string | null;
  policy: Policy;
  usage: Record<string, number>;
  waits_for?: string[];
}

interface Call {
  call: number;
  time: string;
  tool: string;
  summary: string;
  decision: string;
  enforced: boolean;
  rule: string | null;
  detail: string | null;
  proposal: string | null;
  state: string;
  exit_code: number | null;
  stopped_by: string | null;
  seconds: number | null;
  changed: string[];
  removed: string[];
  unnamed_changes: number;
  unkept: string[];
  undone: boolean;
  hosts: string[];
  refused_hosts: string[];
}
interface Happening {
  event: string;
  time: string;
  summary: string;
  calls: number[];
}
interface Summary {
  calls: number;
  missing_calls: number;
  undone_calls: number;
  denied_calls: number;
  changed_paths: number;
  hosts: string[];
  refused_hosts: Record<string, "open" | "closed" | "barred">;
  running: Call[];
  last_undo: Happening | null;
  last_commit: Happening | null;
  last_settlement: Happening | null;
  waits_for: string[];
  resumed_as: string | null;
}

interface Violation {
  id: string;
  run_id: string;
  tenant_id: string | null;
  timestamp: string;
  decision: string;
  tool_name: string;
  violation_type: string;
  violation_detail: string;
  enforced: boolean;
  killrun_triggered: boolean;
  metadata_json: { rule?: string; hint?: string; would_kill?: boolean; proposal?: string };
}

interface Proposal {
  id: string;
  status: string;
  run_id: string;
  workspace: string;
  tenant_id: string | null;
  agent_id: string | null;
  tool: string;
  args: unknown;
  sandboxed: boolean;
  may_hide_code: boolean;
  rule: string;
  detail: string;
  created_at: string;
  expires_at: string | null;
}

interface Tally {
  calls: number;
  violations: number;
  violating_calls: number;
  rate: number | null;
  stopped: number;
  killed: number;
  would_stop: number;
  would_kill: number;
}
interface Period extends Tally {
  start: string;
  stopped_calls: number;
  would_stop_calls: number;
}
interface Rates extends Tally {
  step: "minute" | "hour" | "day";
  since: string;
  runs: number;
  killed_runs: number;
  /** The page's own: where its period starts, and if that is empty, the last run before it. */
  start: number;
  isUnused: boolean;
  latest?: Run;
  periods: Period[];
  by_rule: (Tally & { rule: string | null })[];
}

interface Side {
  type: string;
  mode: string;
}
interface Change {
  path: string;
  quoted_path?: string;
  change: string;
  before: Side | null;
  after: Side | null;
  binary: boolean;
  lines_added: number;
  lines_removed: number;
  conflict: string | null;
}
interface Diff {
  changes: Change[];
  patch: string;
  patch_base64?: string;
  patch_truncated: boolean;
}

/** The URL's fragment: `#/name/id?query`. */
interface Route {
  name: string;
  id: string;
  query: Record<string, string>;
}

interface View<Data> {
  title: string;
  /** `last` is what this view loaded before. */
  load(route: Route, signal: AbortSignal, last?: Data): Promise<Data>;
  /** What needs no data, and so stays while loading fails. */
  head(route: Route, data?: Data): Child;
  body(route: Route, data: Data): Child;
}
