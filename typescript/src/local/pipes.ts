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

const SCRIPT = "exec 3< <(:) 4< <(:) 5< <(:) && echo && read";

/** One for each standard stream. The caller closes their ends. */
export async function makePipes(): Promise<[Pipe, Pipe, Pipe]> {
  const bash = existsSync("/bin/bash") ? "/bin/bash" : "bash";
  const maker = spawn(bash, ["--norc", "-c", SCRIPT], {
    env: { PATH: process.env.PATH },
    stdio: ["pipe", "pipe", "ignore"],
  });
  const opened: number[] = [];
  const open = (fd: number, flags: number) => {
    const end = openSync(`/proc/${String(maker.pid)}/fd/${String(fd)}`, flags);
    opened.push(end);
    return end;
  };
  const pipe = (fd: number) => ({ reading: open(fd, constants.O_RDONLY), writing: open(fd, constants.O_WRONLY) });
  try {
    await once(maker, "spawn");
    await once(maker.stdout, "readable");
    return [pipe(3), pipe(4), pipe(5)];
  } catch (cause) {
    for (const end of opened) closeSync(end);
    throw new BlastwallError(`can't make a program's pipes with bash and /proc: ${(cause as Error).message}`, {
      cause,
    });
  } finally {
    maker.kill("SIGKILL");
  }
}
