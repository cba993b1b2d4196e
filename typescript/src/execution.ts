import type { Backend, Job } from "./backend";
import { Capture } from "./capture";
import { BlastwallError } from "./errors";
import { inCamelCase, readDecision } from "./json";
import type { ExecOptions } from "./options";
import type { Result } from "./records";
import { EXEC, expected, readOptions, text } from "./validation";

/** Linux's limit for one argument, without its NUL. */
const MAX_ARGUMENT_BYTES = (128 << 10) - 1;

function withoutNul(name: string, value: unknown): string {
  const given = text(name, value);
  if (given.includes("\0")) throw new BlastwallError(`${name} must not hold a NUL; pass such data as stdin`);
  return given;
}

function argument(name: string, value: unknown): string {
  const given = withoutNul(name, value);
  if (Buffer.byteLength(given) <= MAX_ARGUMENT_BYTES) return given;
  throw new BlastwallError(`${name} is longer than Linux's limit of 128 KiB; pass long data as stdin`);
}

function programOf(command: unknown, { language, stdin }: ExecOptions): Job["program"] {
  if (language !== undefined) {
    if (stdin !== undefined) throw new BlastwallError("code is its interpreter's standard input, so it takes no stdin");
    return { code: withoutNul("code", command), language };
  }
  if (typeof command === "string") return { command: argument("the command", command) };
  if (!Array.isArray(command) || command.length === 0) {
    throw expected("the command", "a string, or an array with a program and its arguments", command);
  }
  return { argv: Array.from(command, (entry) => argument("an argument", entry)) };
}

export async function execute(backend: Backend, run: string, command: unknown, given: ExecOptions): Promise<Result> {
  const options = readOptions(EXEC, given);
  const { signal, stdin, timeoutSeconds } = options;
  const program = programOf(command, options);
  const captures = { stdout: new Capture(options.onStdout), stderr: new Capture(options.onStderr) };
  const stop = new AbortController();
  const onAbort = () => {
    stop.abort(signal?.reason);
  };
  const onOutput: Job["onOutput"] = (stream, bytes) => {
    try {
      if (!stop.signal.aborted) captures[stream].add(bytes);
    } catch (error) {
      stop.abort(error);
    }
  };
  signal?.throwIfAborted();
  signal?.addEventListener("abort", onAbort);
  const input = stdin === undefined ? undefined : Buffer.from(stdin);
  const job = { program, stdin: input, timeoutSeconds, signal: stop.signal, onOutput };
  const ending = await backend.exec(run, job).finally(() => {
    signal?.removeEventListener("abort", onAbort);
    stop.signal.throwIfAborted();
  });
  const { outcome, exitCode, notes } = inCamelCase(ending) as Result;
  const rawStdout = captures.stdout.finish();
  const rawStderr = captures.stderr.finish();
  return {
    outcome,
    exitCode,
    decision: readDecision(ending.decision),
    notes,
    stdout: rawStdout.toString(),
    stderr: rawStderr.toString(),
    rawStdout,
    rawStderr,
    truncated: captures.stdout.isTruncated || captures.stderr.isTruncated,
  };
}
