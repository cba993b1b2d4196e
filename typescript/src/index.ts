// One CommonJS build serves `import` too, so that `instanceof` never meets two copies of a class.
export { BlastwallError, Conflict, Denied, KillRunAborted } from "./errors";
export type { CheckOptions, Connection, ExecOptions, Options, UndoOptions } from "./options";
export type {
  Call,
  Change,
  Decision,
  Diff,
  Proposal,
  Provenance,
  Result,
  RunEvent,
  Status,
  Usage,
  Violation,
  Wait,
} from "./records";
export { Run } from "./run";
