// What blastwall answers. Fields have the names that they have in its JSON, in camel case.

export type Provenance = "system" | "user" | "memory" | "tool_output" | "file" | "federation" | "retrieved";
export type Status = "running" | "completed" | "killed_sandbox";
/** What a run needs of a person. */
export type Wait = "cap" | "commit" | "held_files" | "host" | "proposal";

/** The gate's answer to a call. */
export interface Decision {
  /** The call may proceed. In shadow mode it may, whatever `decision` says. */
  allowed: boolean;
  decision: "allowed" | "restricted" | "blocked";
  enforced: boolean;
  killrunTriggered: boolean;
  phase?: string;
  violationType?: string;
  category?: string;
  rule?: string;
  detail?: string;
  hint?: string;
  error?: string;
  irreversible?: string;
  /** The id under which the call waits for a person. */
  proposal?: string;
  /** The args, remapped into the run's scratch folder. Check that call, then make it. */
  rewrite?: Record<string, unknown>;
}

/** How a program ended. */
export interface Result {
  /** Says whose code `exitCode` is. */
  outcome: "exited" | "signalled" | "not_started" | "denied" | "timed_out" | "stopped" | "not_committed";
  /** As `blastwall exec` exits: 124 out of time, 126 denied or stopped, 127 not found, 128 + N for signal N. */
  exitCode: number;
  decision: Decision;
  notes: string[];
  stdout: string;
  stderr: string;
  rawStdout: Uint8Array;
  rawStderr: Uint8Array;
  /** A stream was longer than the 16 MiB that are kept. */
  truncated: boolean;
}

/** What a run has used of its caps. */
export interface Usage {
  toolCalls: number;
  execSeconds: number;
  bytesWritten: number;
  costUsd: number;
}

/** One path that a call has changed, or a transaction would. */
export interface Change {
  path: string;
  change: "added" | "removed" | "modified";
  before: { type: string; mode: string; size?: number } | null;
  after: { type: string; mode: string; size?: number } | null;
  binary: boolean;
  linesAdded: number;
  linesRemoved: number;
  conflict: string | null;
}

/** Changes to files. `patch` is in git's format, and cut at 16 MiB. */
export interface Diff {
  changes: Change[];
  patch: string;
  patchTruncated: boolean;
}

/** A call in a run's log. Its texts are redacted. */
export interface Call {
  call: number;
  time: string;
  tool: string;
  summary: string;
  decision: Decision["decision"];
  enforced: boolean;
  rule: string | null;
  detail: string | null;
  proposal: string | null;
  state: "decided" | "running" | "ended" | "interrupted";
  exitCode: number | null;
  stoppedBy: string | null;
  seconds: number | null;
  changed: string[];
  /** These are among `changed`. */
  removed: string[];
  unnamedChanges: number;
  unkept: string[];
  undone: boolean;
  hosts: string[];
  refusedHosts: string[];
}

/** What a person did to a run. `calls` are those of an undo or a redo. */
export interface RunEvent {
  event: "commit" | "rollback" | "undo" | "redo" | "approval" | "denial" | "kill" | "grant";
  time: string;
  summary: string;
  calls: number[];
}

/** An audit row. */
export interface Violation {
  id: string;
  runId: string;
  tenantId: string | null;
  agentId: string | null;
  timestamp: string;
  phase: string;
  decision: Decision["decision"];
  toolName: string;
  violationType: string;
  violationDetail: string;
  argsHash: string;
  enforced: boolean;
  killrunTriggered: boolean;
  metadataJson: { rule?: string; category?: string | null; hint?: string; [field: string]: unknown };
}

/** A call that waits for a person. Its `args` are redacted. */
export interface Proposal {
  id: string;
  runId: string;
  tool: string;
  args: unknown;
  sandboxed: boolean;
  mayHideCode: boolean;
  rule: string;
  detail: string;
  createdAt: string;
  expiresAt: string | null;
}
