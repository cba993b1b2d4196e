// One CommonJS build serves `import` too, so that `instanceof` never meets two copies of a class.
export { BlastwallError, Conflict, Denied, KillRunAborted } from "./errors";
export type { CheckOptions, Connection, ExecOptions, Options } from "./options";
export type { Change, Decision, Diff, Proposal, Provenance, Result, Status, Usage, Violation } from "./records";
export { Run } from "./run";
