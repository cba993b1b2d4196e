// A sandbox that could replace the program, as in a project's own node_modules, would have its next call run the
// replacement outside the wall. So calls run a copy that has no name.
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

const copies = new Map<string, string>();

/** The file, or a link on the way to it. */
export function isBeneath(roots: string[], path: string): boolean {
  const real = fs.existsSync(path) ? fs.realpathSync(path) : path;
  return roots.some((root) => `${real}/`.startsWith(`${root}/`)) || (path !== "/" && isBeneath(roots, dirname(path)));
}

export function keepCopy(program: string): void {
  if (copies.has(program)) return;
  let folder;
  try {
    const bytes = fs.readFileSync(program);
    if (bytes.toString("latin1", 0, 4) !== "\x7fELF") return; // A script may look for files beside itself.
    folder = fs.mkdtempSync(join(tmpdir(), "blastwall-"));
    const copy = join(folder, "blastwall");
    fs.writeFileSync(copy, bytes, { mode: 0o500 });
    fs.accessSync(copy, fs.constants.X_OK);
    copies.set(program, `/proc/self/fd/${String(fs.openSync(copy, "r"))}`);
  } catch {
    // The run's warning still names the risk.
  } finally {
    if (folder !== undefined) fs.rmSync(folder, { recursive: true });
  }
}

/** What a child process runs for this program. */
export const copyOrItself = (program: string): string => copies.get(program) ?? program;
