import type { Backend, Job } from "../backend";
import { BlastwallError } from "../errors";
import type { Json } from "../json";
import type { UndoOptions } from "../options";
import { Client, errorIn } from "./client";

type Answer<Method extends "start" | "apply" | "diff"> = Awaited<ReturnType<Backend[Method]>>;

/** Drives `blastwall serve`. */
export class RemoteBackend implements Backend {
  readonly #client: Client;
  readonly twin: () => Backend;

  constructor(url: string, token: string) {
    this.#client = new Client(url, token);
    this.twin = () => new RemoteBackend(url, token);
  }

  async start(options: Json) {
    return (await this.#client.ask({ path: "runs", body: JSON.stringify(options), isSlow: true })) as Answer<"start">;
  }

  show(run: string) {
    return this.#client.ask({ path: `runs/${run}`, isRepeatable: true });
  }

  /** At worst a repeat counts the call twice. */
  async check(run: string, call: string) {
    const answer = await this.#client.ask({ path: `runs/${run}/check`, body: call, isRepeatable: true });
    return typeof answer.decision === "object" ? answer.decision : answer;
  }

  async exec(run: string, job: Job) {
    const stdin = job.stdin?.toString("base64");
    const body = JSON.stringify({
      ...job.program,
      stdin_base64: stdin,
      timeout_seconds: job.timeoutSeconds,
      stream: true,
    });
    for await (const event of this.#client.objects({ path: `runs/${run}/exec`, body, signal: job.signal })) {
      const { data, data_base64 } = event as { data: string; data_base64?: string };
      if (event.event === "end") return event;
      if (event.event === "stdout" || event.event === "stderr") {
        job.onOutput(event.event, data_base64 === undefined ? Buffer.from(data) : Buffer.from(data_base64, "base64"));
      } else if (event.error !== undefined) {
        if (event.decision === undefined) throw errorIn(event);
        return { outcome: "denied", exit_code: 126, decision: event.decision, notes: [] };
      }
    }
    throw new BlastwallError("the server's answer ended before the call did");
  }

  async act(run: string, verb: string) {
    await this.#client.ask({ path: `runs/${run}/${verb}`, body: "", isSlow: true });
  }

  async apply(run: string, verb: string, choice: UndoOptions) {
    const body = JSON.stringify(choice);
    return (await this.#client.ask({ path: `runs/${run}/${verb}`, body, isSlow: true })) as Answer<"apply">;
  }

  async diff(run: string, call: number | undefined) {
    const path = `runs/${run}/diff${call === undefined ? "" : `?call=${String(call)}`}`;
    return (await this.#client.ask({ path, isSlow: true })) as Answer<"diff">;
  }

  otlp(run: string) {
    return this.#client.ask({ path: `runs/${run}/otlp`, isRepeatable: true });
  }

  async allow(run: string, hosts: string[]) {
    return (await this.#client.ask({ path: `runs/${run}/allow`, body: JSON.stringify({ hosts }) })).notes as string[];
  }

  async resume(run: string) {
    return (await this.#client.ask({ path: `runs/${run}/resume`, body: "", isSlow: true })) as Answer<"start">;
  }

  waiting() {
    return this.#pages("runs", { waiting: "true" });
  }

  async wrap(run: string, content: string, type: string, source: string) {
    const body = JSON.stringify({ run, content, type, source });
    return (await this.#client.ask({ path: "provenance/wrap", body, isRepeatable: true })).text as string;
  }

  async isTrusted(run: string, context: string, offset: number) {
    const body = JSON.stringify({ run, context, offset });
    return (await this.#client.ask({ path: "provenance/trusted", body, isRepeatable: true })).trusted === true;
  }

  list(run: string, what: "audit" | "proposals" | "log") {
    if (what === "log") return this.#pages(`runs/${run}/log`, {});
    return this.#pages(what, what === "audit" ? { run } : { run, status: "pending" });
  }

  async #pages(path: string, filters: Record<string, string>) {
    const query = new URLSearchParams({ ...filters, limit: "1000" });
    const items: unknown[] = [];
    for (;;) {
      const page = await this.#client.ask({ path: `${path}?${query.toString()}`, isRepeatable: true });
      items.push(...(page.items as unknown[]));
      if (typeof page.next !== "string") return items;
      query.set("cursor", page.next);
    }
  }

  async answer(proposal: string, verb: string) {
    await this.#client.ask({ path: `proposals/${proposal}/${verb}`, body: "" });
  }

  close() {
    this.#client.close();
  }
}
