// The token lives in this tab's session storage, and reaches the server only in an Authorization header.

const KEY = "blastwall.token";
const PATIENCE_MS = 60_000;

export class Failure extends Error {
  /** @param {number} status 0 if nothing answered as the service does @param {string} message */
  constructor(status, message, isConflict = false) {
    super(message);
    this.status = status;
    this.isConflict = isConflict;
  }
}

/** @param {unknown} error */
export const asFailure = (error) => (error instanceof Failure ? error : new Failure(500, String(error)));

/** @param {(storage: Storage) => string | null | void} use */
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null; // It is switched off, so the token lasts until a reload.
  }
}

let token = withStorage((storage) => storage.getItem(KEY)) || "";
let clockOffset = 0;

export const hasToken = () => token !== "";

/** @param {string} text empty to forget it */
export function setToken(text) {
  token = text;
  withStorage((storage) => (text ? storage.setItem(KEY, text) : storage.removeItem(KEY)));
}

/** The server's time, whatever this computer's clock says. */
export const now = () => Date.now() + clockOffset;

/** @param {AbortSignal} signal */
export async function setClock(signal) {
  const reply = await fetch("./", { method: "HEAD", signal }).catch(() => null);
  const offset = Date.parse(reply?.headers.get("Date") ?? "") - Date.now();
  clockOffset = Math.abs(offset) > 5000 ? offset : 0; // The header has only whole seconds.
}

/** Whether the server is `blastwall ui`. */
export async function isUi() {
  const reply = await fetch("./", { method: "HEAD" }).catch(() => null);
  return reply?.headers.get("Blastwall-Sign-In") === "link";
}

/**
 * Keeps the digits of a number that a double can't hold: it may be the id in a call that is to be approved.
 * @param {string} _name @param {unknown} value @param {{source?: string}} [context]
 */
function keepDigits(_name, value, context) {
  const isRounded = Number.isInteger(value) && !Number.isSafeInteger(value) && context?.source;
  return isRounded ? /** @type {any} */ (JSON).rawJSON(context.source) : value;
}

/** @param {string} method @param {string} path @param {AbortSignal} [signal] @param {object} [fields] @returns {Promise<any>} */
async function ask(method, path, signal, fields) {
  let reply, body;
  try {
    reply = await fetch(`v1/${path}`, {
      method,
      headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
      body: fields && JSON.stringify(fields),
      redirect: "error",
      signal: signal && AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]),
    });
    body = JSON.parse(await reply.text(), path.startsWith("proposals") ? keepDigits : undefined);
  } catch {
    throw new Failure(
      0,
      reply && !reply.ok
        ? `A proxy answered ${reply.status}.`
        : "Check that blastwall serve, or blastwall ui, is still running.",
    );
  }
  if (!reply.ok)
    throw new Failure(reply.status, body?.error?.message ?? `The answer was ${reply.status}.`, !!body?.conflicts);
  return body;
}

/** Without what is empty. @param {Record<string, string | undefined>} query */
export function queryText(query) {
  const text = new URLSearchParams(
    /** @type {string[][]} */ (Object.entries(query).filter(([, value]) => value)),
  ).toString();
  return text && `?${text}`;
}

/** @param {string} path @param {Record<string, string | undefined>} query @param {AbortSignal} signal */
export const get = (path, query, signal) => ask("GET", path + queryText(query), signal);

/**
 * Adds the cursor of the page before. Cursors lead only forward, so that one comes from the opposite order.
 * @param {string} path @param {Record<string, string | undefined>} query @param {AbortSignal} signal
 */
export async function getPage(path, query, signal) {
  const order = query.order === "newest" ? "oldest" : "newest";
  const [page, before] = await Promise.all([
    get(path, query, signal),
    query.cursor && get(path, { ...query, order }, signal),
  ]);
  return { ...page, previous: before?.next ?? "" };
}

/** @param {string} path @param {object} [fields] */
export const post = (path, fields) => ask("POST", path, undefined, fields);
