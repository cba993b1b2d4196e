import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import fs from "node:fs";
import { test } from "node:test";

import { blastwall, longSleep, processesWith, root, start, until } from "./support.mjs";

const { BlastwallError, KillRunAborted } = blastwall;
const { run, workspace, read } = await start();
const ending = ({ outcome, exitCode }) => [outcome, exitCode];

test("a string is shell, in the workspace", async () => {
  const result = await run.exec("pwd; echo made >file; echo oops >&2; exit 3");
  assert.deepEqual(ending(result), ["exited", 3]);
  assert.deepEqual([result.stdout, result.stderr, read("file")], [`${workspace}\n`, "oops\n", "made\n"]);
  assert.deepEqual([result.decision.allowed, result.truncated, result.notes], [true, false, []]);
});

test("an array is a program and its arguments, whatever they look like", async () => {
  const words = ["$HOME; a b", "", "--", "--run", "-c", "é😀"];
  assert.equal((await run.exec(["printf", "%s|", ...words])).stdout, `${words.join("|")}|`);
  assert.deepEqual(ending(await run.exec(["--help"])), ["not_started", 127]);
});

test("a command that looks like an option is a command", async () => {
  for (const command of ["--help", "--", "--shadow", "-c"]) {
    const { exitCode, stderr } = await run.exec(command);
    assert.deepEqual([exitCode, stderr.includes(`${command}: command not found`)], [127, true], command);
  }
  assert.deepEqual(ending(await run.exec("")), ["exited", 0]);
});

test("a program's own status isn't taken for blastwall's", async () => {
  for (const status of [124, 125, 126]) assert.deepEqual(ending(await run.exec(`exit ${status}`)), ["exited", status]);
  assert.deepEqual(ending(await run.exec("kill -TERM $$")), ["signalled", 143]);
  assert.deepEqual(ending(await run.exec(`echo '{"exit_code": 0}' >&3`)), ["exited", 1]);
});

test("a denial is a result, and nothing runs", async () => {
  const result = await run.exec("touch denied; crontab -e");
  assert.deepEqual([...ending(result), result.stderr, read("denied")], ["denied", 126, "", null]);
  assert.deepEqual([result.decision.allowed, result.decision.category], [false, "CRON"]);
});

test("the wall holds where the gate sees nothing", async () => {
  const diary = `${root}/work/diary`;
  fs.writeFileSync(diary, "private");
  const peek = async (read) => (await start({ files: { peek: `cat ${diary}` }, read })).run.exec("sh peek");
  assert.deepEqual(ending(await peek([])), ["exited", 1]);
  assert.equal((await peek([diary])).stdout, "private");
});

test("code is judged and run in its language", async () => {
  assert.equal((await run.exec("print(6 * 7)", { language: "python" })).stdout, "42\n");
  assert.equal((await run.exec("console.log('é')", { language: "javascript" })).stdout, "é\n");
  const denied = await run.exec("import os\nos.system('crontab -e')", { language: "python" });
  assert.equal(denied.decision.category, "CRON");
});

test("input and output keep their bytes", async () => {
  const bytes = Buffer.alloc(3 << 20, Buffer.from([0, 255, 0xc3, 10, 0xe2, 0x82]));
  assert.ok(bytes.equals((await run.exec(["cat"], { stdin: bytes })).rawStdout));
  assert.equal((await run.exec("cat", { stdin: "\uFEFFé😀" })).stdout, "\uFEFFé😀");
  for (const stdin of [undefined, ""]) assert.equal((await run.exec("wc -c", { stdin })).stdout, "0\n");
  assert.equal((await run.exec("true", { stdin: bytes })).exitCode, 0);
});

test("the streams can be opened by name", async () => {
  const result = await run.exec("cat /dev/stdin >/dev/stdout; echo err >/dev/stderr", { stdin: "in" });
  assert.deepEqual([result.stdout, result.stderr], ["in", "err\n"]);
});

test("output arrives while the program runs, in whole characters", async () => {
  const pieces = [];
  const onStdout = (text) => (pieces.push(text), fs.writeFileSync(`${workspace}/heard`, ""));
  const command = String.raw`printf 'a\303'; until [ -e heard ]; do sleep 0.01; done; printf '\251'; printf e >&2`;
  await run.exec(command, { onStdout, onStderr: (text) => pieces.push(`!${text}`) });
  assert.deepEqual(pieces.sort(), ["!e", "a", "é"]);
});

test("a result keeps 16 MiB, and a listener gets everything", async () => {
  let size = 0;
  const result = await run.exec("yes | head -c 17000000", { onStdout: (text) => (size += text.length) });
  assert.deepEqual([result.stdout.length, result.truncated, size], [16 << 20, true, 17_000_000]);
});

test("a background process neither holds the call up, nor dies of writing", async () => {
  const result = await run.exec("(until [ -e go ]; do sleep 0.01; done; seq 99999 && touch wrote) & seq 20000");
  assert.ok(result.stdout.endsWith("\n20000\n"));
  await run.exec("touch go");
  await until(() => read("wrote") === "");
});

test("a timeout ends the program, even one that ignores SIGTERM", async () => {
  for (const start of ["", "trap '' TERM;"]) {
    const length = longSleep();
    const result = await run.exec(`${start} sleep ${length}`, { timeoutSeconds: 0.5 });
    assert.deepEqual(ending(result), ["timed_out", 124]);
    await until(() => processesWith(length).length === 0);
  }
  assert.deepEqual(ending(await run.exec("sleep 300", { timeoutSeconds: 0.001 })), ["timed_out", 124]);
  assert.deepEqual(ending(await run.exec("true", { timeoutSeconds: 1e6 })), ["exited", 0]);
});

test("a signal ends the program, and rejects with its reason", async () => {
  const [length, stop, reason] = [longSleep(), new AbortController(), new Error("enough")];
  const rejected = assert.rejects(run.exec(["sleep", length], { signal: stop.signal }), (error) => error === reason);
  await until(() => processesWith("sleep", length).length > 0);
  stop.abort(reason);
  await rejected;
  await until(() => processesWith(length).length === 0);
  await assert.rejects(run.exec("touch late", { signal: stop.signal }), (error) => error === reason);
  assert.deepEqual([read("late"), getEventListeners(stop.signal, "abort")], [null, []]);
});

test("a listener that throws ends the program", async () => {
  const length = longSleep();
  await assert.rejects(run.exec(`echo x; sleep ${length}`, { onStdout: () => assert.fail("mine") }), /mine/);
  await until(() => processesWith(length).length === 0);
});

test("calls at once get their own output, and leave no descriptor", async () => {
  const open = () => fs.readdirSync("/proc/self/fd").length;
  const before = open();
  const numbers = Array.from({ length: 24 }, (_, number) => number);
  const results = await Promise.all(numbers.map((number) => run.exec(`cat; exit ${number}`, { stdin: `${number}` })));
  for (const number of numbers)
    assert.deepEqual([results[number].stdout, results[number].exitCode], [`${number}`, number]);
  const spare = 48; // The package keeps pipes for later calls.
  await until(() => open() <= before + spare);
});

test("a kill aborts the call under way", async () => {
  const { run } = await start();
  let killing;
  await assert.rejects(run.exec("echo up; sleep 300", { onStdout: () => (killing = run.kill()) }), KillRunAborted);
  await killing;
  assert.equal(await run.status(), "killed_sandbox");
});

test("a call that can't be made is refused with its cause", async () => {
  const cases = [
    [[], {}, /a program and its arguments/],
    [undefined, {}, /the command must be/],
    [["echo", 1], {}, /an argument must be a string, not 1/],
    ["echo \0", {}, /NUL/],
    ["print(1)\0", { language: "python" }, /^code must not hold a NUL/],
    [`: ${"x".repeat(128 << 10)}`, {}, /128 KiB; pass long data as stdin/],
    ["true", { timeout: 5 }, /no option "timeout"; did you mean timeoutSeconds/],
    ["true", { timeoutSeconds: NaN }, /timeoutSeconds must be/],
    ["true", { stdin: 5 }, /stdin must be/],
    ["1", { language: "ruby" }, /python or javascript/],
    ["1", { language: "python", stdin: "" }, /takes no stdin/],
  ];
  for (const [command, options, message] of cases) {
    await assert.rejects(
      run.exec(command, options),
      (error) => error instanceof BlastwallError && message.test(error.message),
    );
  }
});
