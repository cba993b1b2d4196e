// Compiles the manual's examples with strict types, as ES modules and as CommonJS, and runs them.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";

import { TOP, newWorkspace, node, root, serve } from "./support.mjs";

const tools = `${TOP}.cache/node/node_modules`;
const examples = [...fs.readFileSync(`${TOP}docs/typescript.md`, "utf8").matchAll(/^```ts\n(.*?)^```/gms)].map(
  (found) => found[1],
);

const MISUSE = `import { Run } from "blastwall";
export async function misuse(run: Run) {
  // @ts-expect-error
  await Run.start({ tier: "boss" });
  const tool = run.guard("add", (args: { a: number }, context: string) => args.a + context.length);
  const sum: number = await tool({ a: 1 }, "");
  // @ts-expect-error
  await tool({ a: "1" }, "");
  // @ts-expect-error
  run.guard("bash", (command: string) => command);
  return sum;
}`;

function inFunction(example) {
  const imports = example.match(/^import .*\n/gm).join("");
  return `${imports}void (async () => {\n${example.replace(/^import .*\n/gm, "")}})();`;
}

const files = examples.flatMap((example, number) => [
  [`${number}.mts`, example],
  [`${number}.cts`, inFunction(example)],
]);
files.push(["misuse.mts", MISUSE]);
for (const [name, text] of files) fs.writeFileSync(`${root}/${name}`, text);
const flags = `--strict --skipLibCheck --module node16 --target es2022 --types node --typeRoots`.split(" ");
await node([`${tools}/typescript/bin/tsc`, ...flags, `${tools}/@types`, ...files.map(([name]) => name)]).catch(
  (error) => assert.fail(error.stdout),
);
const { connection } = await serve();

test("there are examples", () => assert.ok(examples.length >= 5));

examples.forEach((example, number) => {
  test(`example ${number + 1} prints what its comments say`, async () => {
    const expected = [...example.matchAll(/console\.log\(.*; \/\/ (.*)/g)].map((found) => `${found[1]}\n`).join("");
    const env = { ...process.env, BLASTWALL_URL: connection.url, BLASTWALL_API_TOKEN: connection.token };
    assert.notEqual(expected, "");
    for (const ending of ["mjs", "cjs"]) {
      assert.equal(await node([`${root}/${number}.${ending}`], { cwd: newWorkspace(), env }), expected);
    }
  });
});

test("import and require give the same few names", async () => {
  const script = `const required = require("blastwall");
    import("blastwall").then((imported) => console.log(Object.keys(required).filter((name) => imported[name] === required[name]).join()))`;
  assert.equal(await node(["-e", script]), "BlastwallError,Conflict,Denied,KillRunAborted,Run\n");
});
