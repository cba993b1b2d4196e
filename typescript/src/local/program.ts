import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";
import { accessSync, constants, existsSync, statSync } from "node:fs";
import { delimiter, isAbsolute, join, resolve } from "node:path";

import { Capture } from "../capture";
import { BlastwallError } from "../errors";
import { copyOrItself } from "./copies";

export interface Reply {
  status: number;
  /** What the program said on standard error. */
  messages: string[];
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** A relative entry could lead into a workspace, where an agent writes. */
function onPath(name: string): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
  return folders.map((folder) => join(folder, name)).find(isProgram);
}

function named(origin: string, name: string): string {
  const path = name.includes("/") ? resolve(name) : onPath(name);
  if (path !== undefined && isProgram(path)) return path;
  throw new BlastwallError(`${origin} names ${name}, which is no program that can be run`);
}

function find(option: string | undefined): string {
  if (option !== undefined) return named("the option binary", option);
  if (process.env.BLASTWALL) return named("the variable BLASTWALL", process.env.BLASTWALL);
  // A bundle in ES module form has no __dirname.
  const carried = typeof __dirname === "string" ? join(__dirname, "../../bin/blastwall") : "";
  const path = isProgram(carried) ? carried : onPath("blastwall");
  if (path !== undefined) return path;
  throw new BlastwallError(
    "there is no blastwall program in this package or on PATH; install it, name it with the option binary or the " +
      "variable BLASTWALL, or give a server's url and token",
  );
}

export function messagesIn(errors: string): string[] {
  return errors.split("\n").flatMap((line) => (line === "" ? [] : line.replace(/^blastwall: /, "")));
}

export function failure(messages: string[], child: ChildProcess): BlastwallError {
  const ending = child.signalCode ?? `status ${String(child.exitCode)}`;
  return new BlastwallError(
    messages.join("\n") || `${String(child.spawnargs[0])} ended with ${ending}, and gave no answer`,
  );
}

/** The blastwall program. */
export class Program {
  readonly path: string;
  /** The run stays in this state folder, wherever the process goes and whatever it does to its variables. */
  readonly #state: NodeJS.ProcessEnv;

  constructor(option: string | undefined) {
    this.path = find(option);
    const { HOME, XDG_STATE_HOME, BLASTWALL_DATABASE_URL, BLASTWALL_STATE_DIR: folder } = process.env;
    const BLASTWALL_STATE_DIR = folder && !folder.startsWith("~") ? resolve(folder) : folder;
    this.#state = { HOME, XDG_STATE_HOME, BLASTWALL_DATABASE_URL, BLASTWALL_STATE_DIR };
  }

  /** `onError` hears if it can't be started. */
  spawn(words: string[], stdio: StdioOptions, cwd: string, onError: (error: Error) => void, variables = {}) {
    const cannotStart = (cause: Error) => new BlastwallError(`can't start ${this.path}: ${cause.message}`, { cause });
    const env = { ...process.env, ...this.#state, ...variables };
    try {
      const child = spawn(copyOrItself(this.path), words, {
        argv0: this.path,
        stdio,
        env,
        cwd: existsSync(cwd) ? cwd : "/",
      });
      child.stdin?.on("error", () => undefined); // Its exit says more than EPIPE does.
      return child.on("error", (cause) => {
        onError(cannotStart(cause));
      });
    } catch (cause) {
      throw cannotStart(cause as Error);
    }
  }

  /** Runs a command whose status is 0, or 1 for a "no". */
  ask(words: string[], onOutput?: (bytes: Buffer) => void, { input = "", variables = {} } = {}): Promise<Reply> {
    return new Promise((done, reject) => {
      const errors = new Capture();
      const child = this.spawn(words, "pipe", ".", reject, variables);
      child.stdin?.end(input);
      child.stdout?.on("data", (bytes: Buffer) => onOutput?.(bytes));
      child.stderr?.on("data", errors.add.bind(errors));
      child.on("close", (status) => {
        const messages = messagesIn(errors.finish().toString());
        if (status === 0 || status === 1) done({ status, messages });
        else reject(failure(messages, child));
      });
    });
  }
}
