// Node's "pipe" is a socket, and a program can't open that as /dev/stdin or /dev/stderr. Node has no way to make a real
// one, and the wall would keep a program from opening a named one. So bash makes them, and they are opened through /proc.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, constants, existsSync, openSync } from "node:fs";

import { BlastwallError } from "../errors";

export interface Pipe {
  reading: number;
  writing: number;
}

/** Starting bash takes as long as a call, so it makes the pipes of many calls at once. */
const BATCH = 48;
const FIRST_FD = 10;
/** From bash 5.1 on, a here-string is a pipe, and costs no fork. */
const SCRIPT = `for ((n = ${String(FIRST_FD)}; n < ${String(FIRST_FD + BATCH)}; n++)); do
  eval "exec $n<<<''" && [[ -p /proc/self/fd/$n ]] && read -u $n || eval "exec $n< <(:)"
done; echo && read`;

/** The reading ends of pipes that no call has had. */
const spare: number[] = [];
let refilling: Promise<void> | undefined;

async function refill(): Promise<void> {
  const bash = existsSync("/bin/bash") ? "/bin/bash" : "bash";
  const maker = spawn(bash, ["--norc", "-c", SCRIPT], {
    env: { PATH: process.env.PATH },
    stdio: ["pipe", "pipe", "ignore"],
  });
  try {
    await once(maker, "spawn");
    await once(maker.stdout, "readable");
    for (let fd = FIRST_FD; fd < FIRST_FD + BATCH; fd++)
      spare.push(openSync(`/proc/${String(maker.pid)}/fd/${String(fd)}`, constants.O_RDONLY));
  } finally {
    maker.kill("SIGKILL");
  }
}

/** One for each standard stream. The caller closes their ends. */
export async function makePipes(): Promise<[Pipe, Pipe, Pipe]> {
  const opened: number[] = [];
  const pipe = (reading: number) => {
    const writing = openSync(`/proc/self/fd/${String(reading)}`, constants.O_WRONLY);
    opened.push(writing);
    return { reading, writing };
  };
  try {
    while (spare.length < 3) await (refilling ??= refill().finally(() => (refilling = undefined)));
    const ends = spare.splice(-3);
    opened.push(...ends);
    return ends.map(pipe) as [Pipe, Pipe, Pipe];
  } catch (cause) {
    for (const end of opened) closeSync(end);
    throw new BlastwallError(`can't make a program's pipes with bash and /proc: ${(cause as Error).message}`, {
      cause,
    });
  }
}
