// One `exec` process, which behaves as a call of the service does.
import type { ChildProcess } from "node:child_process";
import { closeSync } from "node:fs";
import { Socket } from "node:net";
import { setImmediate as nextTurn } from "node:timers/promises";

import type { Job } from "../backend";
import { type Json, parseObject, readDecision } from "../json";
import { makePipes } from "./pipes";
import { type Program, failure, messagesIn } from "./program";

const BEFORE_KILL_MS = 1000;
const LONGEST_COMPLAINT = 4096;
const KILLED: Json = {
  outcome: "signalled",
  exit_code: 137,
  decision: { decision: "allowed", enforced: false, killrun_triggered: false },
  notes: [],
};

function wordsFor(program: Job["program"]): string[] {
  if ("argv" in program) return ["--", ...program.argv];
  if ("code" in program) return ["--lang", program.language, "-"];
  // Alone, that word would end the options.
  return ["-c", program.command === "--" ? " --" : program.command];
}

/** Resolves when the process is gone, to whether its time was up. */
function supervise(child: ChildProcess, job: Job): Promise<boolean> {
  const timers: NodeJS.Timeout[] = [];
  let isLate = false;
  const dismiss = () => {
    child.kill("SIGTERM");
    timers.push(setTimeout(() => child.kill("SIGKILL"), BEFORE_KILL_MS));
  };
  const onTimeout = () => {
    isLate = child.exitCode === null;
    dismiss();
  };
  if (job.timeoutSeconds !== undefined) timers.push(setTimeout(onTimeout, job.timeoutSeconds * 1000));
  job.signal.addEventListener("abort", dismiss);
  return new Promise((resolve) => {
    child.on("close", () => {
      timers.forEach(clearTimeout);
      job.signal.removeEventListener("abort", dismiss);
      resolve(isLate);
    });
  });
}

export async function call(program: Program, run: string, workspace: string, job: Job): Promise<Json> {
  const [stdin, stdout, stderr] = await makePipes();
  const ignore = () => undefined;
  const input = new Socket({ fd: stdin.writing, readable: false }).on("error", ignore);
  const output = new Socket({ fd: stdout.reading, writable: false }).on("error", ignore);
  const errors = new Socket({ fd: stderr.reading, writable: false }).on("error", ignore);
  const theirs = [stdin.reading, stdout.writing, stderr.writing];
  const seen: { complaint: string; result: string; error?: Error } = { complaint: "", result: "" };
  output.on("data", (bytes: Buffer) => {
    job.onOutput("stdout", bytes);
  });
  errors.on("data", (bytes: Buffer) => {
    seen.complaint = (seen.complaint + bytes.toString()).slice(-LONGEST_COMPLAINT);
    job.onOutput("stderr", bytes);
  });
  try {
    let child;
    try {
      job.signal.throwIfAborted();
      const bytes = "code" in job.program ? job.program.code : job.stdin;
      const words = ["exec", "--run", run, "--result-fd", "3", ...wordsFor(job.program)];
      const stdio = [bytes === undefined ? "ignore" : stdin.reading, stdout.writing, stderr.writing, "pipe"] as const;
      child = program.spawn(words, [...stdio], workspace, (error) => (seen.error = error));
      if (bytes !== undefined) input.write(bytes, () => input.destroy());
    } finally {
      for (const end of theirs) closeSync(end);
    }
    (child.stdio[3] as Socket).setEncoding("utf8").on("data", (piece: string) => (seen.result += piece));
    const isLate = await supervise(child, job);
    // A background process may hold the pipes open, so their end isn't awaited. One whole turn of the loop empties them.
    await nextTurn();
    await nextTurn();

    if (seen.error) throw seen.error;
    if (seen.result === "" && !(isLate && child.signalCode)) throw failure(messagesIn(seen.complaint), child);
    const ending = seen.result === "" ? KILLED : parseObject(seen.result, child.spawnfile);
    return isLate && readDecision(ending.decision).allowed
      ? { ...ending, outcome: "timed_out", exit_code: 124 }
      : ending;
  } finally {
    input.destroy();
    // Closing them would end such a process at its next line of output.
    for (const stream of [output, errors]) stream.removeAllListeners("data").resume().unref();
  }
}
