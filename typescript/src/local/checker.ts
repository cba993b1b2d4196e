import type { ChildProcess } from "node:child_process";
import type { Socket } from "node:net";

import { Capture } from "../capture";
import { BlastwallError } from "../errors";
import { type Json, lineSplitter, parseObject } from "../json";
import { type Program, failure, messagesIn } from "./program";

interface Waiter {
  resolve(decision: Json): void;
  reject(error: unknown): void;
}

/** One `check --run` process. It answers every line with one line, in order. After any fault it is done for. */
export class Checker {
  readonly #child: ChildProcess;
  readonly #waiters = new Map<number, Waiter>();
  #asked = 0;
  #answered = 0;
  isOpen = true;

  constructor(program: Program, run: string, workspace: string) {
    const errors = new Capture();
    const split = lineSplitter();
    this.#child = program.spawn(["check", "--run", run], "pipe", workspace, this.#fail.bind(this));
    this.#child.stderr?.on("data", errors.add.bind(errors));
    this.#child.stdout?.setEncoding("utf8").on("data", (piece: string) => {
      try {
        for (const line of split(piece)) this.#hear(parseObject(line, this.#child.spawnfile));
      } catch (error) {
        this.#fail(error);
      }
    });
    this.#child.on("close", () => {
      this.#fail(failure(messagesIn(errors.finish().toString()), this.#child));
    });
  }

  check(call: string): Promise<Json> {
    return new Promise((resolve, reject) => {
      const id = ++this.#asked;
      this.#waiters.set(id, { resolve, reject });
      this.#holdEventLoop("ref");
      this.#child.stdin?.write(`{"id":${String(id)},${call.slice(1)}\n`);
    });
  }

  /** Calls under way still get their answers. */
  close(): void {
    this.isOpen = false;
    this.#child.stdin?.end();
  }

  #hear({ id, ...decision }: Json): void {
    const waiter = this.#waiters.get(++this.#answered);
    // A line that can't be read is denied without its id.
    if (!waiter || (id === undefined ? decision.enforced !== true : id !== this.#answered)) {
      throw new BlastwallError(`${this.#child.spawnfile} answered out of turn`);
    }
    this.#waiters.delete(this.#answered);
    if (this.#waiters.size === 0) this.#holdEventLoop("unref");
    waiter.resolve(decision);
  }

  #fail(error: unknown): void {
    this.isOpen = false;
    this.#child.kill("SIGKILL");
    for (const waiter of this.#waiters.values()) waiter.reject(error);
    this.#waiters.clear();
  }

  #holdEventLoop(how: "ref" | "unref"): void {
    const { stdin, stdout, stderr } = this.#child;
    for (const part of [this.#child, stdin, stdout, stderr]) (part as Socket | null)?.[how]();
  }
}
