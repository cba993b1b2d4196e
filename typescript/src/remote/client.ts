// Node's fetch gives up on a long call after five minutes, and follows redirects.
import * as http from "node:http";
import * as https from "node:https";

import { BlastwallError, Conflict } from "../errors";
import { type Json, MAX_BYTES, isObject, lineSplitter, parseObject } from "../json";

/** A streamed call is never silent for more than 15 seconds. */
const SILENCE_MS = 60_000;
/** A large transaction is. */
const LONG_SILENCE_MS = 3_600_000;
/** The server has 512 connections for all its clients, and closes idle ones. */
const POOL = { keepAlive: true, maxSockets: 8, timeout: 4000 };

interface Request {
  path: string;
  /** With one, it is a POST. */
  body?: string;
  /** A second try can do no harm, so it may use a connection that the server could have closed. */
  isRepeatable?: boolean;
  isSlow?: boolean;
  signal?: AbortSignal;
}

export function errorIn({ error, conflicts }: Json): BlastwallError {
  const message = isObject(error) ? String(error.message) : "the server refused, and gave no cause";
  return new (conflicts === undefined ? BlastwallError : Conflict)(message);
}

function readUrl(text: string): URL {
  let url;
  try {
    url = new URL(text);
  } catch {
    // The error below doesn't repeat the text, which may hold a password.
  }
  if (url && /^https?:$/.test(url.protocol) && url.username + url.password + url.search + url.hash === "") return url;
  throw new BlastwallError("url must be like http://127.0.0.1:8470 or https://host/path, with no user or query");
}

export class Client {
  readonly #base: string;
  readonly #token: string;
  readonly #protocol: typeof http | typeof https;
  readonly #pool: http.Agent;

  constructor(url: string, token: string) {
    this.#base = readUrl(url).href.replace(/\/+$/, "");
    this.#token = token;
    this.#protocol = this.#base.startsWith("https:") ? https : http;
    this.#pool = new this.#protocol.Agent(POOL);
  }

  /** Yields each object of the answer. An error's answer is thrown, unless it has the decision that denies the call. */
  async *objects(request: Request): AsyncGenerator<Json> {
    if (Buffer.byteLength(request.body ?? "") > MAX_BYTES) {
      throw new BlastwallError("the request is larger than the server's limit of 16 MiB");
    }
    try {
      const response = await this.#send(request);
      const status = response.statusCode ?? 0;
      const read = (line: string) => {
        const object = parseObject(line, `${this.#base}, with status ${String(status)},`);
        if (status < 300 || (isObject(object.decision) && object.decision.enforced === true)) return object;
        throw errorIn(object);
      };
      const split = lineSplitter();
      for await (const piece of response.setEncoding("utf8")) yield* split(piece as string).map(read);
      yield* split("\n").filter(Boolean).map(read);
    } catch (cause) {
      if (cause instanceof BlastwallError) throw cause;
      const { message, code = "" } = cause as NodeJS.ErrnoException;
      throw new BlastwallError(`no answer from ${this.#base}: ${message || code}; is \`blastwall serve\` there?`, {
        cause,
      });
    }
  }

  async ask(request: Request): Promise<Json> {
    let answer;
    for await (answer of this.objects(request));
    if (!answer) throw new BlastwallError(`${this.#base} doesn't answer as blastwall does: the body is empty`);
    return answer;
  }

  close(): void {
    for (const sockets of Object.values(this.#pool.freeSockets)) sockets?.forEach((socket) => socket.destroy());
  }

  #send(request: Request): Promise<http.IncomingMessage> {
    const { path, body, isRepeatable, isSlow, signal } = request;
    return new Promise((resolve, reject) => {
      let response: http.IncomingMessage | undefined;
      const sent = this.#protocol.request(`${this.#base}/v1/${path}`, {
        method: body === undefined ? "GET" : "POST",
        headers: { Authorization: `Bearer ${this.#token}`, "Content-Type": "application/json" },
        agent: isRepeatable ? this.#pool : false,
        timeout: isSlow ? LONG_SILENCE_MS : SILENCE_MS,
        signal,
      });
      sent.on("timeout", () => (response ?? sent).destroy(new Error("it has been silent for too long")));
      sent.on("response", (answer) => {
        resolve((response = answer));
      });
      sent.on("error", (error: NodeJS.ErrnoException) => {
        const wasClosed = !response && sent.reusedSocket && (error.code === "ECONNRESET" || error.code === "EPIPE");
        if (wasClosed) resolve(this.#send({ ...request, isRepeatable: false }));
        else reject(error);
      });
      sent.end(body);
    });
  }
}
