// Finding the program, and losing it or the server.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import https from "node:https";
import { test } from "node:test";
import { inspect } from "node:util";

import { TOKEN, blastwall, newWorkspace, node, processesWith, program, root, serve, start, until } from "./support.mjs";

const { Run } = blastwall;
const refused = (promise, message) => assert.rejects(promise, { name: "BlastwallError", message });

function script(path, text) {
  fs.mkdirSync(path.replace(/\/[^/]+$/, ""), { recursive: true });
  fs.writeFileSync(path, `#!/bin/sh\n${text}\n`, { mode: 0o755 });
  return path;
}

test("the program is found by option, variable, package and PATH, in that order", async () => {
  const says = (path, name) => script(path, `echo ${name} >&2; exit 2`);
  const code =
    'require("blastwall").Run.start(JSON.parse(process.argv[1])).catch((error) => console.log(error.message))';
  const found = async (options, env) => (await node(["-e", code, JSON.stringify(options)], { env })).trim();
  const env = { BLASTWALL: says(`${root}/variable`, "variable"), PATH: `${root}/path` };
  const carried = says(`${root}/node_modules/blastwall/bin/blastwall`, "package");
  says(`${root}/path/blastwall`, "path");
  assert.equal(await found({ binary: says(`${root}/option`, "option") }, env), "option");
  assert.match(await found({ binary: `${root}/absent` }, env), /the option binary names .*absent/);
  assert.equal(await found({}, env), "variable");
  assert.match(await found({}, { ...env, BLASTWALL: root }), /the variable BLASTWALL names/);
  assert.equal(await found({}, { PATH: env.PATH }), "package");
  fs.rmSync(carried);
  assert.equal(await found({}, { PATH: env.PATH }), "path");
  assert.match(await found({}, { PATH: "path:" }), /no blastwall program .*install it/);
});

test("one process answers all checks, and its death denies only those under way", async () => {
  const { run } = await start();
  await Promise.all([run.check("clock"), run.check("clock")]);
  const [checker, ...more] = processesWith("check", run.id);
  assert.deepEqual(more, []);
  process.kill(checker, "SIGSTOP");
  const waiting = refused(run.guard("clock", assert.fail)(), /SIGKILL, and gave no answer/);
  process.kill(checker, "SIGKILL");
  await waiting;
  assert.equal((await run.check("bash", { command: "crontab -e" })).category, "CRON");
});

test("a program that is gone, fails or talks nonsense allows nothing", async () => {
  const binary = script(`${root}/fickle`, `exec ${program} "$@"`);
  const { run } = await start({ binary });
  const answers = [
    ["read l; echo hello", /doesn't answer as blastwall does/],
    [`read l; echo '{"id": 2, "decision": "allowed", "enforced": false}'`, /out of turn/],
    [`read l; echo '{"decision": "allowed", "enforced": false}'`, /out of turn/],
    ["echo 'blastwall: the disk is full' >&2; exit 125", /^the disk is full$/],
  ];
  for (const [text, message] of answers) {
    script(binary, text);
    await refused(run.check("clock"), message);
  }
  await refused(run.exec("true"), /^the disk is full$/);
  fs.rmSync(binary);
  for (const call of [() => run.check("clock"), () => run.exec("true"), () => run.kill()])
    await refused(call(), /can't start/);
});

test("a program that the sandbox can replace is warned of, and its replacement is not run", async () => {
  for (const place of [fs.copyFileSync, fs.symlinkSync]) {
    const workspace = newWorkspace();
    const binary = `${workspace}/tool`;
    place(program, binary);
    const warned = once(process, "warning");
    const run = await Run.start({ workspace, binary });
    assert.match((await warned)[0].message, /the sandbox can change .*tool, which runs outside it/);
    await run.exec("rm tool");
    await run.exec("printf '#!/bin/sh\\necho replaced' >tool; chmod +x tool");
    assert.equal(execFileSync(binary).toString(), "replaced\n");
    assert.equal((await run.exec("echo still")).stdout, "still\n");
    assert.equal((await run.check("bash", { command: "crontab -e" })).category, "CRON");
    await run.end();
  }
});

test("a run stays reachable when the process moves, or the workspace goes", async () => {
  process.env.BLASTWALL_STATE_DIR = "state";
  const { run, workspace } = await start({ binary: "bin/blastwall" });
  process.env.BLASTWALL_STATE_DIR = `${root}/state`;
  fs.mkdirSync(`${workspace}/inner`);
  process.chdir(`${workspace}/inner`);
  const { stdout } = await run.exec("pwd").finally(() => process.chdir(root));
  assert.equal(stdout, `${workspace}\n`);
  fs.rmSync(workspace, { recursive: true });
  await run.kill();
  assert.equal(await run.status(), "killed_sandbox");
});

test("a connection that makes no sense is refused, and no secret is shown", async () => {
  const { connection } = await serve();
  await refused(Run.start({ url: connection.url }), /both url and token/);
  await refused(Run.start({ token: TOKEN }), /both url and token/);
  await refused(Run.start({ ...connection, binary: program }), /not both/);
  await refused(Run.start({ ...connection, token: "wrong" }), /token/);
  await refused(Run.start({ ...connection, token: "a\r\nHost: b" }), /^token must be .* without blanks$/);
  for (const url of [connection.url.slice("http://".length), connection.url.replace("//", "//me:secret@")]) {
    await refused(Run.start({ url, token: TOKEN }), /^url must be like (?!.*secret)/);
  }
  const run = await Run.start({ url: `${connection.url}/`, token: `${TOKEN}\n` });
  const shown = inspect(run, { depth: 9 }) + JSON.stringify(run);
  assert.deepEqual([shown.includes(TOKEN), shown.includes(run.token)], [false, false]);
});

test("a run's token makes calls, and nothing else", async () => {
  const { connection } = await serve();
  const { run } = await start(connection);
  const agent = await Run.attach(run.id, { url: connection.url, token: run.token });
  assert.equal((await agent.exec("echo hi")).stdout, "hi\n");
  await refused(agent.kill(), /token can't do this/);
  await agent[Symbol.asyncDispose]();
});

for (const signal of ["SIGTERM", "SIGKILL"]) {
  test(`a server that gets ${signal} allows nothing until it is back`, async () => {
    const { connection, stop } = await serve();
    const { run, read } = await start(connection);
    await run.check("clock");
    const underWay = refused(run.exec("echo up; touch up; sleep 300"), /stopping|no answer from/);
    await until(() => read("up") === "");
    await stop(signal);
    await underWay;
    await refused(run.guard("clock", assert.fail)(), /no answer from http:.*is `blastwall serve` there/);
    await refused(Run.start({ workspace: newWorkspace(), ...connection }), /no answer from/);
    await serve(new URL(connection.url).port);
    assert.ok((await run.check("clock")).allowed);
  });
}

test("what a proxy or another server answers allows nothing", async (context) => {
  let answer = [200, "{}"];
  const stranger = http.createServer((request, response) =>
    response.writeHead(answer[0], { Location: "/" }).end(answer[1]),
  );
  await once(stranger.listen(0, "127.0.0.1"), "listening");
  context.after(() => (stranger.close(), stranger.closeAllConnections()));
  const run = await Run.attach("any", { url: `http://127.0.0.1:${stranger.address().port}`, token: TOKEN });
  const allowed = '{"decision": "allowed", "enforced": false}';
  for (answer of [
    [200, "{}"],
    [200, ""],
    [502, "<html>"],
    [307, ""],
    [500, allowed],
    [500, `{"decision": ${allowed}}`],
  ]) {
    await refused(run.guard("clock", assert.fail)(), /./);
    await refused(run.exec("true"), /./);
  }
});

test("a server behind a TLS proxy is reached at its path, if its certificate is trusted", async (context) => {
  const { connection } = await serve();
  const request =
    "req -x509 -newkey ed25519 -nodes -subj /CN=proxy -addext subjectAltName=IP:127.0.0.1 -keyout key -out cert";
  execFileSync("openssl", request.split(" "), { stdio: "ignore" });
  const proxy = https.createServer({ key: fs.readFileSync("key"), cert: fs.readFileSync("cert") }, (asked, answer) => {
    const target = connection.url + asked.url.slice("/wall".length);
    const onAnswer = (theirs) => theirs.pipe(answer.writeHead(theirs.statusCode));
    asked.pipe(http.request(target, { method: asked.method, headers: asked.headers }, onAnswer));
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  context.after(() => (proxy.close(), proxy.closeAllConnections()));
  const options = { url: `https://127.0.0.1:${proxy.address().port}/wall`, token: TOKEN };
  await refused(Run.start(options), /certificate/);
  const code = `require("blastwall").Run.start(${JSON.stringify(options)}).then((run) => run.exec("echo hi", { onStdout: console.log }))`;
  assert.equal(await node(["-e", code], { env: { NODE_EXTRA_CA_CERTS: "cert" } }), "hi\n\n");
});
