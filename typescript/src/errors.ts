import type { Decision } from "./records";

function denial({ detail, rule, hint, killrunTriggered }: Decision): string {
  const killed = killrunTriggered ? "; the run is killed" : "";
  return `blastwall denied this call: ${detail ?? ""}\nrule: ${rule ?? ""}${killed}\nhint: ${hint ?? ""}`;
}

/** blastwall failed or was misused. No call may proceed on one. */
export class BlastwallError extends Error {
  override name = "BlastwallError";
}

/** A commit or an undo met someone else's change, and changed nothing. */
export class Conflict extends BlastwallError {
  override name = "Conflict";
}

/** A guarded function was not called. The message is meant for the model, and the run goes on. */
export class Denied extends BlastwallError {
  override name = "Denied";

  constructor(readonly decision: Decision) {
    super(denial(decision));
  }
}

/** The run is killed, and the agent's loop must end. It is no BlastwallError, so a handler of those lets it pass. */
export class KillRunAborted extends Error {
  override name = "KillRunAborted";

  constructor(readonly decision: Decision) {
    super(denial(decision));
  }
}
