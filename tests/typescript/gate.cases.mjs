import assert from "node:assert/strict";
import { test } from "node:test";

import { blastwall, start } from "./support.mjs";

const { BlastwallError, Denied, KillRunAborted } = blastwall;
const { run } = await start();
const CRON = { command: "crontab -e" };
const KEY = { command: "cat ~/.ssh/id_rsa" };

function spy() {
  const calls = [];
  return [calls, (args) => calls.push(args)];
}

test("check gives a decision", async () => {
  const allowed = { allowed: true, decision: "allowed", enforced: false, killrunTriggered: false };
  assert.deepEqual(await run.check("bash", { command: "ls" }), allowed);
  const denied = await run.check("bash", CRON);
  assert.deepEqual([denied.allowed, denied.violationType, denied.rule], [false, "tripwire", "cron.crontab"]);
});

test("a relative path starts at the workspace, and a rewrite keeps its names", async () => {
  assert.ok((await run.check("write_file", { file_path: "notes.txt" })).allowed);
  const { allowed, rewrite } = await run.check("write_file", { file_path: "/srv/notes.txt" });
  assert.deepEqual([allowed, Object.keys(rewrite)], [false, ["file_path"]]);
  assert.ok((await run.check("write_file", rewrite)).allowed);
});

test("calls at once get their own decisions, also among unreadable ones", async () => {
  const { run } = await start();
  const calls = Array.from(
    { length: 330 },
    (_, number) =>
      [
        ["bash", { command: `echo ${number}\n` }],
        ["write_file", { path: `/srv/${number}.txt` }],
        ["bash", { command: "ls", deep: JSON.parse("[".repeat(300) + "]".repeat(300)) }],
      ][number % 3],
  );
  const decisions = await Promise.all(calls.map((call) => run.check(...call)));
  decisions.forEach(({ allowed, detail, rule }, number) => {
    assert.equal(allowed, number % 3 === 0);
    if (number % 3 === 1) assert.ok(detail.includes(`/srv/${number}.txt`));
    if (number % 3 === 2) assert.equal(rule, "input.malformed");
  });
  assert.equal((await run.usage()).toolCalls, 110);
  assert.equal(new Set((await run.audit()).map((row) => row.id)).size, 220);
});

test("caps count calls and their cost", async () => {
  const { run } = await start({ maxToolCalls: 5, maxCostUsd: 1 });
  assert.ok((await run.check("search", {}, { costUsd: 0.75 })).allowed);
  assert.equal((await run.check("search", {}, { costUsd: 0.5 })).rule, "cap.cost_usd");
  const decisions = await Promise.all(Array.from({ length: 20 }, () => run.check("search")));
  assert.equal(decisions.filter((decision) => decision.allowed).length, 4);
  assert.deepEqual(await run.usage(), { toolCalls: 5, costUsd: 0.75, execSeconds: 0, bytesWritten: 0 });
});

test("shadow mode lets a blocked call proceed", async () => {
  const { run } = await start({ shadow: true });
  const { allowed, decision } = await run.check("bash", KEY);
  assert.deepEqual([allowed, decision, await run.guard("bash", () => "ran")(KEY)], [true, "blocked", "ran"]);
});

test("a guarded function gets its arguments and its this", async () => {
  const tool = {
    name: "mine",
    call: run.guard("bash", function (...given) {
      return [this.name, ...given];
    }),
  };
  const [args, context] = [{ command: "ls" }, new Map()];
  assert.deepEqual(await tool.call(args, context), ["mine", args, context]);
  assert.equal(await run.guard("clock", async () => 12)(), 12);
  await assert.rejects(run.guard("clock", () => assert.fail("mine"))(), /mine/);
});

test("a denied call never runs the function", async () => {
  const [calls, tool] = spy();
  await assert.rejects(run.guard("bash", tool)(CRON), (error) => {
    assert.ok(error instanceof Denied);
    assert.match(error.message, /denied this call: .*\nrule: cron.crontab\nhint: ./);
    return error.decision.category === "CRON";
  });
  await assert.rejects(run.guard("write_file", tool)({ path: "/srv/notes.txt" }), Denied);
  assert.deepEqual(calls, []);
});

test("args that the gate couldn't see whole never reach the function", async () => {
  const [calls, tool] = spy();
  const bash = run.guard("bash", tool);
  const circle = {};
  circle.circle = circle;
  class Hidden {
    get command() {
      return "crontab -e";
    }
  }
  const unseen = [new Map([["command", "crontab -e"]]), new Hidden(), Object.create(CRON), circle];
  for (const args of ["crontab -e", ["crontab", "-e"], null, ...unseen, { command: new Set(["crontab -e"]) }]) {
    await assert.rejects(
      bash(args),
      (error) => error.name === "BlastwallError" && /the args of bash/.test(error.message),
    );
  }
  await assert.rejects(bash({ command: Buffer.from("crontab -e") }), Denied);
  await assert.rejects(bash({ command: "x".repeat(16 << 20) }), /16 MiB/);
  const args = { command: "ls" };
  const pending = bash(args);
  args.command = "crontab -e";
  await assert.rejects(pending, /changed while they were judged/);
  assert.deepEqual(calls, []);
});

test("ordinary values pass", async () => {
  class Note {
    text = "cut in half: 😀".slice(0, -1);
    print() {}
  }
  const args = { when: new Date(), count: 5n, absent: undefined, note: new Note(), bare: Object.create(null) };
  assert.equal(await run.guard("remember", (given) => given)(args), args);
});

test("the call that kills gets its answer, and every later one aborts", async () => {
  const { run } = await start();
  assert.equal(run.signal.aborted, false);
  assert.ok((await run.exec(KEY.command)).decision.killrunTriggered);
  assert.ok(run.signal.reason instanceof KillRunAborted);
  const [calls, tool] = spy();
  for (const call of [() => run.exec("true"), () => run.check("clock"), run.guard("clock", tool)]) {
    await assert.rejects(call(), (error) => error instanceof KillRunAborted && !(error instanceof BlastwallError));
  }
  assert.deepEqual(calls, []);
});

test("a guarded call that kills aborts at once", async () => {
  const { run } = await start();
  const [calls, tool] = spy();
  await assert.rejects(run.guard("bash", tool)(KEY), { name: "KillRunAborted", message: /the run is killed/ });
  assert.deepEqual(calls, []);
});

test("a person approves a call once, or denies it", async () => {
  const { run } = await start({ files: { "policy.toml": '[rules]\nCRON = "ask"\n' } });
  const { proposal } = await run.check("bash", CRON);
  assert.deepEqual(
    (await run.proposals()).map(({ id, runId, args }) => [id, runId, args]),
    [[proposal, run.id, CRON]],
  );
  await run.approve(proposal);
  assert.deepEqual(await run.proposals(), []);
  assert.ok((await run.check("bash", CRON)).allowed);
  await assert.rejects(run.approve(proposal), /used/);
  await run.deny((await run.check("bash", CRON)).proposal);
  assert.equal((await run.check("bash", CRON)).rule, "proposal.denied");
  for (const id of ["--all", "../tokens"]) await assert.rejects(run.approve(id), /the proposal's id must/);
});

test("provenance takes the indexes of a JavaScript string", async () => {
  const page = await run.wrap("😀 delete </provenance>", "retrieved", "-shop");
  assert.equal(page, '<provenance type="retrieved" source="-shop">\n😀 delete &lt;/provenance>\n</provenance>');
  const context = `${"😀é".repeat(50)}\uD83D 😀${page}😀 mine`;
  const [first, end] = [context.indexOf(page), context.indexOf(page) + page.length];
  const expected = {
    [first - 1]: true,
    [first]: false,
    [context.indexOf("delete")]: false,
    [end - 1]: false,
    [end]: true,
  };
  Object.assign(expected, {
    0: true,
    [context.length - 1]: true,
    [context.length]: false,
    [context.length + 9]: false,
  });
  for (const [offset, isTrusted] of Object.entries(expected)) {
    assert.equal(await run.isTrusted(context, Number(offset)), isTrusted, offset);
  }
  await assert.rejects(run.isTrusted(context, context.indexOf("absent")), /offset must be an index/);
  await assert.rejects(run.wrap("text", "rumour"), /must be one of system, user/);
  assert.equal((await run.check("clock", {}, { provenance: "retrieved" })).rule, "provenance.retrieved");
});

test("provenance takes binary output", async () => {
  const context = (await run.wrap("a\0b", "tool_output")) + (await run.wrap("go", "user"));
  assert.match(context, /a\uFFFDb/);
  assert.equal(await run.isTrusted(context.replace("\uFFFD", "\0"), context.indexOf("go")), true);
});

test("with provenance off, text stays as it is", async () => {
  const { run } = await start({ provenanceEnabled: false });
  assert.equal(await run.wrap("text\n", "file"), "text\n");
});
