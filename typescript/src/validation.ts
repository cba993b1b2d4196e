// Input is checked here, so that the program and a server refuse it alike, and also for callers without types.
import { BlastwallError } from "./errors";
import type { CheckOptions, Connection, ExecOptions, Options, UndoOptions } from "./options";

/** Returns the value as it is sent, or throws. */
type Reader = (name: string, value: unknown) => unknown;

export function expected(name: string, what: string, value: unknown): BlastwallError {
  const given = typeof value === "string" ? JSON.stringify(value.slice(0, 80)) : typeof value;
  const isShort = typeof value === "number" || value === null;
  return new BlastwallError(`${name} must be ${what}, not ${isShort ? String(value) : given}`);
}

/** Half of a surrogate pair, as `slice` can leave, becomes U+FFFD. Node does the same on the way to a file. */
export function text(name: string, value: unknown): string {
  if (typeof value !== "string") throw expected(name, "a string", value);
  return value.replace(/\p{Surrogate}/gu, "\uFFFD");
}

/** A tool's output may hold a NUL, which a server refuses. */
export function prose(name: string, value: unknown): string {
  return text(name, value).replaceAll("\0", "\uFFFD");
}

/** A name, an id or a path, which nothing can take for an option. */
export function word(name: string, value: unknown): string {
  const given = text(name, value);
  if (given === "" || given.includes("\0")) throw new BlastwallError(`${name} must not be empty or hold a NUL`);
  if (!given.startsWith("-")) return given;
  const shown = JSON.stringify(given.slice(0, 80));
  throw new BlastwallError(`${name} must not start with "-", as ${shown} does; write such a path as "./-name"`);
}

/** It becomes part of a URL's path. */
export function identifier(name: string, value: unknown): string {
  const given = word(name, value);
  if (!/^[\w-]{1,100}$/.test(given)) throw expected(name, "letters, digits and dashes", value);
  return given;
}

export function callNumber(name: string, value: unknown): number {
  if (!Number.isSafeInteger(value) || (value as number) < 1) throw expected(name, "a call's number, from 1", value);
  return value as number;
}

function only(what: string, accepts: (value: unknown) => boolean): Reader {
  return (name, value) => {
    if (!accepts(value)) throw expected(name, what, value);
    return value;
  };
}

function listOf(item: Reader): Reader {
  return (name, value) => {
    if (!Array.isArray(value)) throw expected(name, "an array", value);
    return Array.from(value, (entry) => item(name, entry));
  };
}

const flag = only("true or false", (value) => typeof value === "boolean");
const amount = only("a finite number, 0 or more", (value) => Number.isFinite(value) && (value as number) >= 0);
const callback = only("a function", (value) => typeof value === "function");
const size: Reader = (name, value) => (typeof value === "string" ? word : amount)(name, value);
const words = listOf(word);

export const CONNECTION: Record<keyof Connection, Reader> = {
  url: word,
  binary: word,
  token: (name, value) => {
    if (typeof value === "string" && /^[!-~]+$/.test(value.trim())) return value.trim();
    throw new BlastwallError(`${name} must be a string of printable ASCII, without blanks`);
  },
};

export const POLICY: Record<keyof Options, Reader> = {
  tier: word,
  workspace: word,
  policy: word,
  tenant: word,
  agent: word,
  read: words,
  write: words,
  hide: words,
  env: words,
  allowHosts: words,
  allowUrls: words,
  resolve: words,
  secrets: words,
  publish: listOf((name, port) => word(name, typeof port === "number" ? String(port) : port)),
  devices: words,
  shadow: flag,
  llm: flag,
  sign: flag,
  sshAgent: flag,
  runtime: word,
  image: word,
  isolation: word,
  transaction: flag,
  transactionSnapshot: flag,
  maxToolCalls: amount,
  maxExecSeconds: amount,
  maxBytesWritten: size,
  maxCostUsd: amount,
  maxMemory: size,
  maxProcesses: amount,
  maxIdleSeconds: amount,
  enabled: flag,
  forceEnforce: flag,
  policyTenantOverride: flag,
  fsEnabled: flag,
  whitelistEnabled: flag,
  tripwiresEnabled: flag,
  capsEnabled: flag,
  egressEnabled: flag,
  provenanceEnabled: flag,
  vmMemMb: amount,
  vmVcpus: amount,
  vmBootTimeoutSeconds: amount,
  vmPerCall: flag,
  e2bUsdPerHour: amount,
  judgeEnabled: flag,
  judgeProvider: word,
  judgeUrl: word,
  judgeModel: word,
  judgeTimeoutSeconds: amount,
  judgeCircuitThreshold: amount,
  judgeCircuitCooldownSeconds: amount,
  historyMaxBytes: size,
  historyMaxDays: amount,
  cacheMaxBytes: size,
  cacheMaxDays: amount,
};

export const CHECK: Record<keyof CheckOptions, Reader> = { costUsd: amount, provenance: word };

export const REDO = { force: flag };
export const UNDO: Record<keyof UndoOptions, Reader> = { call: callNumber, all: flag, force: flag };

export const EXEC: Record<keyof ExecOptions, Reader> = {
  language: only("python or javascript", (value) => value === "python" || value === "javascript"),
  stdin: only("a string or a Uint8Array", (value) => typeof value === "string" || value instanceof Uint8Array),
  timeoutSeconds: only(
    "from 0.001 to 1,000,000",
    (value) => typeof value === "number" && value >= 0.001 && value <= 1e6,
  ),
  signal: only("an AbortSignal", (value) => value instanceof AbortSignal),
  onStdout: callback,
  onStderr: callback,
};

function unknownOption(name: string, known: string[]): BlastwallError {
  const start = name.replace(/[-_]/g, "").toLowerCase();
  const like = known.find((other) => other.toLowerCase().startsWith(start));
  const remedy = like === undefined ? `there are ${known.join(", ")}` : `did you mean ${like}?`;
  return new BlastwallError(`there is no option ${JSON.stringify(name.slice(0, 80))}; ${remedy}`);
}

/** A copy without what is undefined. */
export function readOptions<Given extends object>(readers: Record<keyof Given, Reader>, options: Given): Given {
  if (Object.prototype.toString.call(options) !== "[object Object]") throw expected("options", "an object", options);
  const read: Record<string, unknown> = {};
  for (const name of Object.keys(options)) {
    if (!Object.hasOwn(readers, name)) throw unknownOption(name, Object.keys(readers));
  }
  for (const name of Object.keys(readers) as (keyof Given & string)[]) {
    if (options[name] !== undefined) read[name] = readers[name](name, options[name]);
  }
  return read as Given;
}
