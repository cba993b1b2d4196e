// To and from blastwall's JSON.
import { BlastwallError } from "./errors";
import type { CheckOptions } from "./options";
import type { Decision } from "./records";
import { expected, text } from "./validation";

export type Json = Record<string, unknown>;

/** Of a call, of what is kept of a stream, and of a patch. */
export const MAX_BYTES = 16 << 20;

export function isObject(value: unknown): value is Json {
  return Object.prototype.toString.call(value) === "[object Object]";
}

export function parseObject(line: string, source: string): Json {
  try {
    const value: unknown = JSON.parse(line);
    if (isObject(value)) return value;
  } catch {
    // The error below says more.
  }
  throw new BlastwallError(`${source} doesn't answer as blastwall does: ${JSON.stringify(line.slice(0, 200))}`);
}

function renamed(fields: object, rename: (name: string) => string): Json {
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [rename(name), value]));
}

export function inSnakeCase(fields: object): Json {
  return renamed(fields, (name) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`));
}

/** Only the record's own fields: what they hold, such as a call's args, stays as it is. */
export function inCamelCase(fields: unknown): unknown {
  if (!isObject(fields)) throw expected("blastwall's answer", "an object", fields);
  return renamed(fields, (name) => name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase()));
}

export function readDecision(fields: unknown): Decision {
  if (!isObject(fields) || typeof fields.enforced !== "boolean" || typeof fields.decision !== "string") {
    throw new BlastwallError("the answer holds no decision, so the call must not proceed");
  }
  return { ...(inCamelCase(fields) as Decision), allowed: !fields.enforced };
}

/** JSON.stringify would drop some values in silence, and the gate would judge less than the tool gets. */
function faithful(this: Json, name: string, value: unknown): unknown {
  const original = this[name];
  if (original instanceof Uint8Array) return Buffer.from(original).toString();
  if (typeof value === "string") return text(name, value);
  if (typeof value === "bigint") return String(value);
  if (value === null || Array.isArray(value) || ["undefined", "boolean", "number"].includes(typeof value)) return value;
  if (isObject(value) && !hasHiddenFields(value)) return value;
  throw new Error(`${JSON.stringify(name.slice(0, 80))} holds more than JSON can show`);
}

/** Such as the getters of a class. */
function hasHiddenFields(value: object): boolean {
  const parent = Object.getPrototypeOf(value) as object | null;
  if (parent === null || (Object.getPrototypeOf(parent) === null && Object.hasOwn(parent, "isPrototypeOf")))
    return false;
  const inherited = Object.values(Object.getOwnPropertyDescriptors(parent));
  return inherited.some((field) => typeof field.value !== "function") || hasHiddenFields(parent);
}

export function writeCall(tool: string, args: unknown, options: CheckOptions = {}): string {
  if (!isObject(args)) throw expected(`the args of ${tool}`, "an object with a name for each", args);
  let line;
  try {
    line = JSON.stringify({ tool, args, ...inSnakeCase(options) }, faithful);
  } catch (cause) {
    const why = (cause as Error).message;
    throw new BlastwallError(`the args of ${tool} can't be judged: ${why}; pass plain data`, { cause });
  }
  if (Buffer.byteLength(line) > MAX_BYTES) throw new BlastwallError("the call is larger than the limit of 16 MiB");
  return line;
}

/** Gathers pieces of text, and returns the lines that each completes. */
export function lineSplitter(): (piece: string) => string[] {
  let begun = "";
  return (piece) => {
    const lines = piece.split("\n");
    lines[0] = begun + (lines[0] ?? "");
    begun = lines.pop() ?? "";
    return lines;
  };
}
