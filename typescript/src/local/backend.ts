import type { Backend, Job } from "../backend";
import { Capture } from "../capture";
import { BlastwallError, Conflict } from "../errors";
import { type Json, parseObject } from "../json";
import type { UndoOptions } from "../options";
import { call } from "./call";
import { Checker } from "./checker";
import { isBeneath, keepCopy } from "./copies";
import type { Program, Reply } from "./program";

/** The other settings have only a variable. */
const HAS_FLAG = /^(tier|workspace|policy|tenant|agent|runtime|image|isolation|max_\w+)$/;
const LIST_FLAGS: Record<string, string> = {
  allow_hosts: "allow-host",
  allow_urls: "allow-url",
  secrets: "secret",
  devices: "device",
};

interface Policy {
  workspace: string;
  write: string[];
}

const choosing = (number: number | undefined) => (number === undefined ? [] : ["--call", String(number)]);

function refusal({ messages }: Reply): BlastwallError {
  const isConflict = messages.some((message) => message.startsWith("conflict: "));
  return new (isConflict ? Conflict : BlastwallError)(messages.join("\n") || "blastwall refused, and gave no cause");
}

/** Drives the program, for one run. */
export class LocalBackend implements Backend {
  readonly #program: Program;
  #checker: Checker | undefined;
  #workspace = "/";

  constructor(program: Program) {
    this.#program = program;
  }

  async start({ shadow, ...options }: Json) {
    if (shadow !== undefined) options.force_enforce = !shadow;
    const words = ["run", "start"];
    const variables: Record<string, string> = {};
    for (const [name, value] of Object.entries(options)) {
      const flag = `--${LIST_FLAGS[name] ?? name.replaceAll("_", "-")}`;
      if (Array.isArray(value) || HAS_FLAG.test(name))
        words.push(...[value].flat().flatMap((item) => [flag, String(item)]));
      else variables[`BLASTWALL_${name.toUpperCase()}`] = String(value);
    }
    return await this.#started(await this.#do(words, { variables }));
  }

  async resume(run: string) {
    return await this.#started(await this.#do(["run", "resume", run]));
  }

  async #started({ output, messages }: { output: string; messages: string[] }) {
    const id = output.trim();
    const { write } = (await this.show(id)).policy as Policy;
    // A bundle in ES module form has no __filename.
    const ours = [this.#program.path, ...(typeof __filename === "string" ? [__filename] : [])];
    const exposed = ours.find((path) => isBeneath(write, path));
    const remedy = "install blastwall outside the workspace";
    if (exposed) messages.push(`the sandbox can change ${exposed}, which runs outside it; ${remedy}`);
    return { id, notices: messages };
  }

  async show(run: string) {
    const shown = parseObject((await this.#do(["run", "show", "--json", run])).output, "the program");
    const { workspace, write } = shown.policy as Policy;
    this.#workspace = workspace;
    if (isBeneath(write, this.#program.path)) keepCopy(this.#program.path);
    return shown;
  }

  check(run: string, line: string) {
    if (!this.#checker?.isOpen) this.#checker = new Checker(this.#program, run, this.#workspace);
    return this.#checker.check(line);
  }

  exec(run: string, job: Job) {
    return call(this.#program, run, this.#workspace, job);
  }

  async act(run: string, verb: "end" | "kill" | "rollback") {
    await this.#do(verb === "rollback" ? [verb, run] : ["run", verb, run]);
  }

  async apply(run: string, verb: string, { call: number, all, force }: UndoOptions) {
    const words = [verb, "--json", ...choosing(number), ...(all ? ["--all"] : []), ...(force ? ["--force"] : []), run];
    return parseObject((await this.#do(words)).output, "the program") as { changes: number; notes: string[] };
  }

  async otlp(run: string) {
    return parseObject((await this.#do(["log", "--otlp", run])).output, "the program");
  }

  async allow(run: string, hosts: string[]) {
    return (await this.#do(["allow", "--run", run, ...hosts.map((host) => `--allow-host=${host}`)])).messages;
  }

  waiting() {
    return this.#rows(["run", "list", "--waiting", "--json"]);
  }

  twin() {
    return new LocalBackend(this.#program);
  }

  async diff(run: string, number: number | undefined) {
    const changes = await this.#rows(["diff", "--json", ...choosing(number), run]);
    const patch = new Capture();
    const reply = await this.#program.ask(["diff", ...choosing(number), run], patch.add.bind(patch));
    if (reply.status !== 0) throw refusal(reply);
    return { changes, patch: patch.finish().toString(), patch_truncated: patch.isTruncated };
  }

  async wrap(run: string, content: string, type: string, source: string) {
    const words = ["provenance", "wrap", "--run", run, "--type", type, ...(source ? [`--source=${source}`] : [])];
    const { output } = await this.#do(words, { input: content });
    // The command ends a tag's line; with provenance off it adds nothing.
    return output === content ? output : output.slice(0, -1);
  }

  async isTrusted(run: string, context: string, byte: number) {
    const words = ["provenance", "trusted", "--run", run, "--offset", String(byte)];
    return (await this.#program.ask(words, undefined, { input: context })).status === 0;
  }

  list(run: string, what: "audit" | "proposals" | "log") {
    if (what === "log") return this.#rows([what, "--json", run]);
    return this.#rows([...(what === "audit" ? [what] : ["proposal", "list"]), "--json", "--run", run]);
  }

  async answer(proposal: string, verb: "approve" | "deny") {
    await this.#do(["proposal", verb, proposal]);
  }

  close() {
    this.#checker?.close();
  }

  async #do(words: string[], more?: Parameters<Program["ask"]>[2]) {
    const pieces: Buffer[] = [];
    const reply = await this.#program.ask(words, (bytes) => pieces.push(bytes), more);
    if (reply.status !== 0) throw refusal(reply);
    return { output: Buffer.concat(pieces).toString(), messages: reply.messages };
  }

  async #rows(words: string[]) {
    const lines = (await this.#do(words)).output.split("\n").slice(0, -1);
    return lines.map((line) => parseObject(line, "the program"));
  }
}
