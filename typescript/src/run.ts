/// <reference lib="esnext.disposable" preserve="true" />
import type { Backend } from "./backend";
import { BlastwallError, Denied, KillRunAborted } from "./errors";
import { execute } from "./execution";
import { inCamelCase, inSnakeCase, readDecision, writeCall } from "./json";
import { LocalBackend } from "./local/backend";
import { Program } from "./local/program";
import type { CheckOptions, Connection, ExecOptions, Options, UndoOptions } from "./options";
import type {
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
import { RemoteBackend } from "./remote/backend";
import {
  CHECK,
  CONNECTION,
  POLICY,
  REDO,
  UNDO,
  callNumber,
  expected,
  identifier,
  prose,
  readOptions,
  text,
  word,
} from "./validation";

function connect({ url, token, binary }: Connection): Backend {
  if (url === undefined && token === undefined) return new LocalBackend(new Program(binary));
  if (url === undefined || token === undefined) throw new BlastwallError("a server needs both url and token");
  if (binary !== undefined) throw new BlastwallError("give url or binary, not both");
  return new RemoteBackend(url, token);
}

function warn(notices: string[]): void {
  for (const notice of notices) process.emitWarning(notice, "BlastwallWarning");
}

/** One agent's work under one frozen policy, through the blastwall program or a server. Calls may overlap. */
export class Run implements AsyncDisposable {
  readonly #killed = new AbortController();
  readonly #backend: Backend;
  readonly #token: string | undefined;
  #isOursToEnd = false;

  private constructor(
    readonly id: string,
    backend: Backend,
    token?: string,
  ) {
    this.#backend = backend;
    this.#token = token;
  }

  /** Freezes a policy into a new run. `await using` ends it. */
  static async start(options: Options & Connection = {}): Promise<Run> {
    const { url, token, binary, ...policy } = readOptions({ ...POLICY, ...CONNECTION }, options);
    if ("shadow" in policy && "forceEnforce" in policy)
      throw new BlastwallError("give shadow or forceEnforce, not both");
    const backend = connect({ url, token, binary });
    return Run.#owning(backend, await backend.start(inSnakeCase(policy)));
  }

  static #owning(backend: Backend, started: Awaited<ReturnType<Backend["start"]>>): Run {
    const run = new Run(identifier("the new run's id", started.id), backend, started.token);
    run.#isOursToEnd = true;
    warn(started.notices);
    return run;
  }

  /** Joins a run that any process started. `await using` leaves that run as it is. */
  static async attach(id: string, connection: Connection = {}): Promise<Run> {
    const run = new Run(identifier("the run's id", id), connect(readOptions(CONNECTION, connection)));
    await run.status();
    return run;
  }

  /** The ids of the runs that wait for a person, each with what for. */
  static async waiting(connection: Connection = {}): Promise<Record<string, Wait[]>> {
    const backend = connect(readOptions(CONNECTION, connection));
    try {
      const runs = (await backend.waiting()) as { id: string; waits_for: Wait[] }[];
      return Object.fromEntries(runs.map((run) => [run.id, run.waits_for]));
    } finally {
      backend.close();
    }
  }

  /** From a server that has just started the run: a token that can only make this run's calls. */
  get token(): string | undefined {
    return this.#token;
  }

  /** Aborts with KillRunAborted once a call finds the run killed. Give it to a framework that catches tools' errors. */
  get signal(): AbortSignal {
    return this.#killed.signal;
  }

  /**
   * Judges and counts a call that you will make yourself, so no wall stands behind this answer.
   * A call that kills the run gets its decision. Every later one throws KillRunAborted.
   */
  async check(tool: string, args: object = {}, options: CheckOptions = {}): Promise<Decision> {
    return await this.#judge(writeCall(text("the tool's name", tool), args, readOptions(CHECK, options)));
  }

  /**
   * Judges a program, and runs it behind the wall, in the workspace. A string is a bash command, or code in `language`;
   * an array is a program and its arguments. A denial and a timeout are results.
   * A call that kills the run gets its result. Every later one, and one under way, throws KillRunAborted.
   */
  async exec(command: string | readonly string[], options: ExecOptions = {}): Promise<Result> {
    const result = await execute(this.#backend, this.id, command, options);
    this.#heed(result.decision);
    return result;
  }

  /**
   * Wraps a tool function, whose first argument is the call's args. Later arguments, such as a framework's context,
   * are not judged. A denied call throws Denied, or KillRunAborted if the run is killed; the function doesn't run.
   */
  guard<This, Given extends [args?: object, ...context: unknown[]], Returned>(
    tool: string,
    implementation: (this: This, ...given: Given) => Returned,
  ): (this: This, ...given: Given) => Promise<Awaited<Returned>> {
    const name = text("the tool's name", tool);
    if (typeof implementation !== "function") throw expected(`the tool ${name}`, "a function", implementation);
    const judge = (call: string) => this.#judge(call);
    return async function (...given): Promise<Awaited<Returned>> {
      const [args = {}] = given;
      const call = writeCall(name, args);
      const decision = await judge(call);
      if (decision.killrunTriggered) throw new KillRunAborted(decision);
      if (!decision.allowed) throw new Denied(decision);
      if (writeCall(name, args) !== call)
        throw new BlastwallError(`the args of ${name} changed while they were judged`);
      return await implementation.apply(this, given);
    };
  }

  /** The run's calls and what people did to it, the oldest first. */
  async log(): Promise<(Call | RunEvent)[]> {
    return (await this.#backend.list(this.id, "log")).map(inCamelCase) as (Call | RunEvent)[];
  }

  /** The log as OpenTelemetry's JSON, which a collector takes at /v1/traces. */
  otlp(): Promise<Record<string, unknown>> {
    return this.#backend.otlp(this.id);
  }

  /** One call's changes. Without a call, a transaction's pending ones, or else those of all calls that stand. */
  async diff(call?: number): Promise<Diff> {
    const number = call === undefined ? undefined : callNumber("call", call);
    const { changes, patch, patch_truncated } = await this.#backend.diff(this.id, number);
    return { changes: changes.map(inCamelCase) as Change[], patch, patchTruncated: patch_truncated };
  }

  /** Applies the pending changes to the workspace, and counts them. Throws Conflict, and then applies none. */
  commit(): Promise<number> {
    return this.#apply("commit");
  }

  /** Discards the pending changes. */
  rollback(): Promise<void> {
    return this.#backend.act(this.id, "rollback");
  }

  /** Takes back a commit or calls, also after the run has ended, and counts the changes. Throws Conflict. */
  async undo(options: UndoOptions = {}): Promise<number> {
    return await this.#apply("undo", readOptions(UNDO, options));
  }

  /** Takes back the last undo of calls, and counts the changes. Throws Conflict. */
  async redo(options: Pick<UndoOptions, "force"> = {}): Promise<number> {
    return await this.#apply("redo", readOptions(REDO, options));
  }

  /** Lets the run reach these hosts from now on. It is a person's to use, so never make a tool of it. */
  async allow(...hosts: [string, ...string[]]): Promise<void> {
    warn(
      await this.#backend.allow(
        this.id,
        hosts.map((host) => word("a host", host)),
      ),
    );
  }

  /** After a kill or a spent cap: a new run with the same policy and grants, and fresh caps. */
  async resume(): Promise<Run> {
    const backend = this.#backend.twin();
    return Run.#owning(backend, await backend.resume(this.id));
  }

  /** Tags a piece of a model's context with where it came from. The piece can't close or forge a tag. */
  async wrap(content: string, provenance: Provenance, source = ""): Promise<string> {
    const type = word("provenance", provenance);
    return await this.#backend.wrap(this.id, prose("content", content), type, prose("source", source));
  }

  /** Whether the text at `context[offset]` may ask for a tool call. The offset is an index, as `indexOf` gives. */
  async isTrusted(context: string, offset: number): Promise<boolean> {
    if (!Number.isSafeInteger(offset) || offset < 0) throw expected("offset", "an index, 0 or more", offset);
    const whole = prose("context", context);
    const isInPair = (whole.codePointAt(offset - 1) ?? 0) > 0xffff;
    const byte = Buffer.byteLength(whole.slice(0, isInPair ? offset - 1 : offset));
    return await this.#backend.isTrusted(this.id, whole, byte);
  }

  /** Whether the run goes on, has ended or was killed. */
  async status(): Promise<Status> {
    return (await this.#backend.show(this.id)).status as Status;
  }

  /** What the run has used of its caps, in all processes. */
  async usage(): Promise<Usage> {
    return inCamelCase((await this.#backend.show(this.id)).usage) as Usage;
  }

  /** What was denied, stopped or held in this run, the oldest first. */
  async audit(): Promise<Violation[]> {
    return (await this.#backend.list(this.id, "audit")).map(inCamelCase) as Violation[];
  }

  /** This run's calls that wait for a person. */
  async proposals(): Promise<Proposal[]> {
    return (await this.#backend.list(this.id, "proposals")).map(inCamelCase) as Proposal[];
  }

  /** Lets the call with this proposal id proceed once, when it is repeated. */
  async approve(proposal: string): Promise<void> {
    await this.#backend.answer(identifier("the proposal's id", proposal), "approve");
  }

  /** Blocks the call with this proposal id. */
  async deny(proposal: string): Promise<void> {
    await this.#backend.answer(identifier("the proposal's id", proposal), "deny");
  }

  /** Ends the run's processes, and keeps its changes only for diff(). Later calls throw KillRunAborted. */
  kill(): Promise<void> {
    return this.#backend.act(this.id, "kill");
  }

  /** Ends the run's processes, and denies later calls. Pending changes still wait for a commit or a rollback. */
  async end(): Promise<void> {
    try {
      await this.#backend.act(this.id, "end");
      this.#isOursToEnd = false;
    } finally {
      this.#backend.close();
    }
  }

  /** It can't tell whether its scope threw, so it never commits. */
  async [Symbol.asyncDispose](): Promise<void> {
    if (this.#isOursToEnd) await this.end();
    else this.#backend.close();
  }

  async #judge(call: string): Promise<Decision> {
    const decision = readDecision(await this.#backend.check(this.id, call));
    this.#heed(decision);
    return decision;
  }

  #heed(decision: Decision): void {
    const wasKilled = decision.rule === "run.killed";
    if (wasKilled || decision.killrunTriggered) this.#killed.abort(new KillRunAborted(decision));
    if (wasKilled) throw new KillRunAborted(decision);
  }

  async #apply(verb: "commit" | "undo" | "redo", choice: UndoOptions = {}): Promise<number> {
    const { changes, notes } = await this.#backend.apply(this.id, verb, choice);
    warn(notes);
    return changes;
  }
}
