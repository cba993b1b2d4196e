import type { Provenance } from "./records";

/** Absent and `undefined` mean the same. */
type Optional<Fields> = { [Name in keyof Fields]?: Fields[Name] | undefined };

/** Where blastwall is. With none of these, the program is looked for. */
export type Connection = Optional<{
  /** A server's address, such as `http://127.0.0.1:8470`. */
  url: string;
  /** The bearer token for that server. */
  token: string;
  /** The blastwall program. */
  binary: string;
}>;

/** The policy options, by their names in a policy file, in camel case. Sizes are bytes, or strings such as "2G". */
export type Options = Optional<{
  tier: "coding" | "student" | "intern" | "supervised" | "autonomous";
  workspace: string;
  policy: string;
  tenant: string;
  agent: string;
  read: readonly string[];
  write: readonly string[];
  hide: readonly string[];
  env: readonly string[];
  allowHosts: readonly string[];
  allowUrls: readonly string[];
  resolve: readonly string[];
  secrets: readonly string[];
  publish: readonly (number | string)[];
  devices: readonly string[];
  shadow: boolean;
  llm: boolean;
  sign: boolean;
  sshAgent: boolean;
  runtime: string;
  image: string;
  isolation: "auto" | "full" | "landlock";
  transaction: boolean;
  transactionSnapshot: boolean;
  maxToolCalls: number;
  maxExecSeconds: number;
  maxBytesWritten: number | string;
  maxCostUsd: number;
  maxMemory: number | string;
  maxProcesses: number;
  maxIdleSeconds: number;
  enabled: boolean;
  forceEnforce: boolean;
  policyTenantOverride: boolean;
  fsEnabled: boolean;
  whitelistEnabled: boolean;
  tripwiresEnabled: boolean;
  capsEnabled: boolean;
  egressEnabled: boolean;
  provenanceEnabled: boolean;
  vmMemMb: number;
  vmVcpus: number;
  vmBootTimeoutSeconds: number;
  vmPerCall: boolean;
  e2bUsdPerHour: number;
  judgeEnabled: boolean;
  judgeProvider: string;
  judgeUrl: string;
  judgeModel: string;
  judgeTimeoutSeconds: number;
  judgeCircuitThreshold: number;
  judgeCircuitCooldownSeconds: number;
  historyMaxBytes: number | string;
  historyMaxDays: number;
  cacheMaxBytes: number | string;
  cacheMaxDays: number;
}>;

export type CheckOptions = Optional<{
  /** Counts against `maxCostUsd`. */
  costUsd: number;
  /** Where the text that asked for the call came from. */
  provenance: Provenance;
}>;

export type ExecOptions = Optional<{
  /** The command is code in this language, and is judged as such. It takes no `stdin`. */
  language: "python" | "javascript";
  stdin: string | Uint8Array;
  /** Then the program is ended, and the outcome is `timed_out`. */
  timeoutSeconds: number;
  /** Ends the program, and rejects with the signal's reason. */
  signal: AbortSignal;
  /** Gets all output as it comes. If it throws, the program is ended. */
  onStdout: (text: string) => void;
  onStderr: (text: string) => void;
}>;

/** With neither `call` nor `all`: a transaction's last commit, or else the last call that changed anything. */
export interface UndoOptions {
  /** Its number in `log()`. */
  call?: number;
  all?: boolean;
  /** Also replace what others have changed since. A redo brings their versions back. */
  force?: boolean;
}
