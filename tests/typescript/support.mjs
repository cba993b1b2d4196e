// A scratch home, state and project that has the package installed. With TEST_SERVER, runs go through a real server.
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export const TOP = fileURLToPath(new URL("../../", import.meta.url));
export const TOKEN = "made-up-token-0123456789";
export const root = fs.realpathSync(fs.mkdtempSync("/var/tmp/blastwall-node-"));
export const program = `${root}/bin/blastwall`;
export const openApi = JSON.parse(fs.readFileSync(`${TOP}src/doors/http/openapi.json`));

fs.cpSync(process.env.BLASTWALL_PACKAGE ?? `${TOP}build/typescript`, `${root}/node_modules/blastwall`, {
  recursive: true,
});
fs.rmSync(`${root}/node_modules/blastwall/bin`, { recursive: true, force: true });
fs.cpSync(process.env.BLASTWALL ?? `${TOP}build/blastwall`, program);
export const blastwall = createRequire(`${root}/`)("blastwall");

const { TEST_SERVER, TEST_USER } = process.env;
if (TEST_USER && process.getuid() === 0) {
  execFileSync("chown", ["-R", `${TEST_USER}:${TEST_USER}`, root]);
  process.setgroups([]);
  process.setgid(Number(TEST_USER));
  process.setuid(Number(TEST_USER));
}
for (const name of Object.keys(process.env)) delete process.env[name];
Object.assign(process.env, {
  PATH: `${process.execPath.replace(/\/node$/, "")}:/usr/local/bin:/usr/bin:/bin`,
  HOME: `${root}/home`,
  BLASTWALL: program,
  BLASTWALL_STATE_DIR: `${root}/state`,
});
for (const name of ["home", "work"]) fs.mkdirSync(`${root}/${name}`);
process.chdir(root);

const servers = [];
process.on("exit", () => {
  for (const server of servers) server.kill("SIGKILL");
  for (const line of execFileSync(program, ["run", "list"]).toString().split("\n")) {
    if (line.includes(" running ")) execFileSync(program, ["run", "end", line.split(" ")[0]], { stdio: "ignore" });
  }
  execFileSync("sh", ["-c", 'chmod -R u+rwx "$0"; rm -rf "$0"', root]);
});

export async function until(condition) {
  for (let tries = 0; tries < 1500; tries++) {
    const result = await condition();
    if (result) return result;
    await sleep(20);
  }
  throw new Error(`it never happened: ${condition}`);
}

export async function serve(listen = "0") {
  const log = `${root}/server-${servers.length}.log`;
  const server = spawn(program, ["serve", "--listen", listen], {
    cwd: `${root}/work`,
    env: { ...process.env, BLASTWALL_API_TOKEN: TOKEN },
    stdio: ["ignore", "ignore", fs.openSync(log, "w")],
  });
  servers.push(server);
  server.unref();
  const [, url] = await until(() => /serving at (\S+)\n/.exec(fs.readFileSync(log, "utf8")));
  const stop = (signal) => (server.ref(), server.kill(signal), once(server, "exit"));
  return { connection: { url, token: TOKEN }, stop };
}

export const connection = TEST_SERVER ? (await serve()).connection : {};

export function newWorkspace(files = {}) {
  const folder = fs.mkdtempSync(`${root}/work/`);
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(`${folder}/${name}`, text);
  return folder;
}

export async function start({ files, ...options } = {}) {
  const workspace = newWorkspace(files);
  const policy = files?.["policy.toml"] && `${workspace}/policy.toml`;
  const run = await blastwall.Run.start({ workspace, policy, ...connection, ...options });
  const read = (name) =>
    fs.existsSync(`${workspace}/${name}`) ? fs.readFileSync(`${workspace}/${name}`, "utf8") : null;
  return { run, workspace, read };
}

/** The processes that have each of these words as an argument. */
export function processesWith(...words) {
  const has = (pid) => {
    try {
      const argv = fs.readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0");
      return words.every((word) => argv.includes(word));
    } catch {
      return false;
    }
  };
  return fs.readdirSync("/proc").filter(Number).filter(has).map(Number);
}

/** A length for `sleep` by which the process can be found. */
export const longSleep = () => (300 + Math.random()).toFixed(9);

/** Runs a script in the project, and fails if it doesn't end by itself. */
export async function node(words, options = {}) {
  return (await promisify(execFile)(process.execPath, words, { cwd: root, timeout: 120_000, ...options })).stdout;
}
