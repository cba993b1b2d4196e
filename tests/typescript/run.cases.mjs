import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { test } from "node:test";

import {
  blastwall,
  connection,
  newWorkspace,
  node,
  openApi,
  processesWith,
  program,
  start,
  until,
} from "./support.mjs";

const { BlastwallError, Conflict, KillRunAborted, Run } = blastwall;
const policyOf = (run) => JSON.parse(execFileSync(program, ["policy", "show", "--json", "--run", run.id]));

test("options reach the policy", async () => {
  const url = "GET https://api.example/repos/*";
  const lists = { allowHosts: ["site.example", "localhost:9"], allowUrls: [url], env: ["ONE"], publish: [8000] };
  const { run } = await start({
    tier: "intern",
    agent: "a=b c",
    maxMemory: "1G",
    vmMemMb: 99,
    llm: undefined,
    ...lists,
  });
  const policy = policyOf(run);
  assert.deepEqual(
    [policy.tier, policy.agent_id, policy.max_memory, policy.vm_mem_mb],
    ["intern", "a=b c", 1 << 30, 99],
  );
  for (const text of ["site.example", "localhost:9", url, "ONE", "8000"])
    assert.ok(JSON.stringify(policy).includes(text), text);
  assert.equal((await run.check("bash", { command: "ls" })).violationType, "tool_whitelist");
});

test("every option of the service is known, and each number arrives", async () => {
  const numbers = {};
  for (const [name, { type }] of Object.entries(openApi.components.schemas.RunOptions.properties)) {
    const option = name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
    await assert.rejects(start({ [option]: {} }), { message: new RegExp(`^${option} must be`) });
    if (type.includes("number")) numbers[name] = option;
  }
  const { run } = await start(Object.fromEntries(Object.values(numbers).map((option) => [option, 7])));
  const policy = policyOf(run);
  for (const name of Object.keys(numbers)) assert.equal(policy[name], 7, name);
});

test("a person reads the log, and takes calls back", async () => {
  const { run, workspace, read } = await start();
  await run.exec("true");
  await run.exec("echo one >file");
  await run.exec("touch a b c; exit 3");
  assert.match((await run.diff(2)).patch, /^\+one$/m);
  assert.deepEqual([await run.undo(), read("a"), await run.redo(), read("a")], [3, null, 3, ""]);
  fs.writeFileSync(`${workspace}/file`, "mine\n");
  await assert.rejects(run.undo({ call: 2 }), Conflict);
  assert.deepEqual([await run.undo({ call: 2, force: true }), read("file")], [1, null]);
  const log = await run.log();
  assert.deepEqual(
    log.map((entry) => entry.event ?? entry.exitCode),
    [0, 0, 3, "undo", "redo", "undo"],
  );
  assert.deepEqual([log[1].changed, log[1].undone, log[5].calls], [["file"], true, [2]]);
  assert.equal((await run.otlp()).resourceSpans[0].scopeSpans[0].spans.length, 7);
  assert.equal(await run.undo({ all: true }), 3);
  await assert.rejects(run.undo(), /nothing to undo/);
  await assert.rejects(run.undo(2), /options must be an object/);
  await assert.rejects(run.diff(0), /call's number/);
});

test("a person allows a host, and resumes a run", async () => {
  const { run } = await start();
  const fetch = { command: "curl https://site.example/" };
  assert.equal((await run.check("bash", fetch)).allowed, false);
  assert.deepEqual((await Run.waiting(connection))[run.id], ["host"]);
  await run.allow("site.example");
  assert.equal((await Run.waiting(connection))[run.id], undefined);
  await assert.rejects(run.resume(), /not killed/);
  await run.kill();
  const next = await run.resume();
  assert.deepEqual([next.id === run.id, (await next.check("bash", fetch)).allowed], [false, true]);
  await assert.rejects(run.check("bash", fetch), KillRunAborted);
});

test("a bad option starts no run", async () => {
  const count = () => execFileSync(program, ["run", "list"]).toString().split("\n").length;
  const before = count();
  const cases = [
    [{ max_tool_calls: 5 }, /no option "max_tool_calls"; did you mean maxToolCalls/],
    [{ toString: 5 }, /no option "toString"/],
    [{ tenant: "--shadow" }, /tenant must not start with "-"/],
    [{ read: ["--write=/"] }, /read must not start with "-"/],
    [{ read: "/srv" }, /read must be an array/],
    [{ workspace: "" }, /workspace must not be empty/],
    [{ shadow: "false" }, /shadow must be true or false/],
    [{ maxToolCalls: -1 }, /0 or more, not -1/],
    [{ maxToolCalls: null }, /not null/],
    [{ maxMemory: "lots" }, /"lots".*a size/],
    [{ tier: "boss" }, /"boss".*coding/],
    [{ workspace: `${newWorkspace()}/absent` }, /absent/],
    [{ shadow: true, forceEnforce: true }, /not both/],
  ];
  for (const [options, message] of cases) await assert.rejects(start(options), { name: "BlastwallError", message });
  assert.equal(count(), before);
});

test("a transaction shows its changes, commits them and takes them back", async () => {
  const { run, read } = await start({ transaction: true, files: { old: "1\n" } });
  await run.exec("echo 2 >old; echo new >new");
  const { changes, patch, patchTruncated } = await run.diff();
  assert.deepEqual(
    changes.map(({ path, change, linesRemoved }) => [path, change, linesRemoved]),
    [
      ["new", "added", 0],
      ["old", "modified", 1],
    ],
  );
  assert.deepEqual([patch.includes("-1\n+2\n"), patchTruncated, read("old")], [true, false, "1\n"]);
  assert.deepEqual([await run.commit(), read("old"), read("new")], [2, "2\n", "new\n"]);
  assert.deepEqual([await run.undo(), read("old"), read("new")], [2, "1\n", null]);
  await assert.rejects(run.undo(), { name: "BlastwallError", message: /no commit to undo/ });
});

test("a conflict changes nothing, and a rollback drops the rest", async () => {
  const { run, workspace, read } = await start({ transaction: true, files: { both: "1\n" } });
  await run.exec("echo agent >both; touch more");
  fs.writeFileSync(`${workspace}/both`, "person\n");
  await assert.rejects(run.commit(), (error) => error instanceof Conflict && error.message.includes("both"));
  await run.rollback();
  assert.deepEqual([await run.commit(), read("both"), read("more")], [0, "person\n", null]);
  await assert.rejects((await start()).run.commit(), /no transaction/);
});

test("disposal ends a run, and neither commits nor loses its changes", async () => {
  const { run, read } = await start({ transaction: true });
  await run.exec("touch made");
  await run.check("clock");
  await run[Symbol.asyncDispose]();
  await until(() => processesWith("check", run.id).length === 0);
  assert.deepEqual([await run.status(), read("made")], ["completed", null]);
  assert.equal((await run.check("clock")).rule, "run.ended");
  assert.deepEqual([await run.commit(), read("made")], [1, ""]);
});

test("an attached run is shared, and outlives its handle", async () => {
  const { run } = await start();
  await run.exec("echo shared >/tmp/note");
  const other = await Run.attach(run.id, connection);
  assert.equal((await other.exec("cat /tmp/note")).stdout, "shared\n");
  await other[Symbol.asyncDispose]();
  assert.ok((await run.check("clock")).allowed);
  await other.kill();
  await assert.rejects(run.check("clock"), KillRunAborted);
  await run[Symbol.asyncDispose]();
  assert.equal(await run.status(), "killed_sandbox");
  for (const id of ["00000000-0000-4000-8000-000000000000", "--help", "..", ""]) {
    await assert.rejects(Run.attach(id, connection), BlastwallError);
  }
});

test("the audit has this run's rows", async () => {
  const { run } = await start({ agent: "bot" });
  await run.exec("crontab -e");
  const rows = (await run.audit()).map((row) => [row.runId, row.agentId, row.toolName, row.metadataJson.rule]);
  assert.deepEqual(rows, [[run.id, "bot", "bash", "cron.crontab"]]);
});

test("a script that forgets to end its run still exits, but not before its answers", async () => {
  const script = `require("blastwall").Run.start(JSON.parse(process.argv[1])).then(async (run) => {
    await run.exec("sleep 300 &");
    for (let calls = 0; calls < 3; calls++) await run.check("clock");
    console.log(run.id);
  })`;
  const id = (await node(["-e", script, JSON.stringify({ workspace: newWorkspace(), ...connection })])).trim();
  assert.equal((await (await Run.attach(id, connection)).usage()).toolCalls, 4);
  await until(() => processesWith("check", id).length === 0);
});
