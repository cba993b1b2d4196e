import type { Json } from "./json";
import type { UndoOptions } from "./options";

/** A call of `exec`. */
export interface Job {
  program: { command: string } | { argv: string[] } | { code: string; language: string };
  stdin: Buffer | undefined;
  timeoutSeconds: number | undefined;
  /** Ends the program. What `exec` then answers or throws doesn't count. */
  signal: AbortSignal;
  onOutput(stream: "stdout" | "stderr", bytes: Buffer): void;
}

/** The program or a server. Both answer in the service's JSON, and throw BlastwallError. */
export interface Backend {
  start(options: Json): Promise<{ id: string; token?: string; notices: string[] }>;
  show(run: string): Promise<Json>;
  check(run: string, call: string): Promise<unknown>;
  exec(run: string, job: Job): Promise<Json>;
  act(run: string, verb: "end" | "kill" | "rollback"): Promise<void>;
  apply(
    run: string,
    verb: "commit" | "undo" | "redo",
    choice: UndoOptions,
  ): Promise<{ changes: number; notes: string[] }>;
  diff(run: string, call: number | undefined): Promise<{ changes: unknown[]; patch: string; patch_truncated: boolean }>;
  wrap(run: string, content: string, type: string, source: string): Promise<string>;
  isTrusted(run: string, context: string, byte: number): Promise<boolean>;
  list(run: string, what: "audit" | "proposals" | "log"): Promise<unknown[]>;
  otlp(run: string): Promise<Json>;
  /** Gives notes for the user. */
  allow(run: string, hosts: string[]): Promise<string[]>;
  resume(run: string): ReturnType<Backend["start"]>;
  waiting(): Promise<unknown[]>;
  /** For another run in the same place. */
  twin(): Backend;
  answer(proposal: string, verb: "approve" | "deny"): Promise<void>;
  /** Lets go of what is idle. A later call takes it up again. */
  close(): void;
}
