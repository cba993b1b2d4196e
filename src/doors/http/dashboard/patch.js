// Reads the service's patch, which is in git's format. Only the files that are shown are split into lines.

/** @typedef {{kind: "hunk" | "added" | "removed" | "same" | "note", before?: number, after?: number, text: string}} Line */

const HEADER = "diff --git ";

/**
 * The remarks before the first file, and each file's text by its header. A file that changed its type has two.
 * @param {string} patch
 */
export function splitPatch(patch) {
  const [preamble, ...parts] = `\n${patch}`.split(`\n${HEADER}`);
  /** @type {Map<string, string>} */
  const sections = new Map();
  for (const part of parts) {
    const header = part.split("\n", 1)[0];
    sections.set(header, `${sections.get(header) ?? ""}\n${HEADER}${part}`);
  }
  return {
    remarks: preamble
      .split("\n")
      .filter(Boolean)
      .map((line) => line.slice(2)),
    sections,
  };
}

/** @param {Change} change */
export function headerOf({ path, quoted_path }) {
  const name = quoted_path ?? (path.includes(" ") ? `"${path}"` : null);
  return name ? `"a/${name.slice(1)} "b/${name.slice(1)}` : `a/${path} b/${path}`;
}

/** @param {string} section @param {number} most @returns {{lines: Line[], total: number}} */
export function linesOf(section, most) {
  /** @type {Line[]} */
  const lines = [];
  let [total, before, after, isInHunk] = [0, 0, 0, false];
  for (const text of section.split("\n")) {
    const hunk = text.startsWith("@@") && /^@@ -(\d+)\S* \+(\d+)/.exec(text);
    if (hunk) isInHunk = true;
    else if (text.startsWith(HEADER)) isInHunk = false;
    if (!isInHunk || text === "" || ++total > most) continue;
    if (hunk) {
      [before, after] = [Number(hunk[1]), Number(hunk[2])];
      lines.push({ kind: "hunk", text });
    } else if (text[0] === "+") lines.push({ kind: "added", after: after++, text: text.slice(1) });
    else if (text[0] === "-") lines.push({ kind: "removed", before: before++, text: text.slice(1) });
    else if (text[0] === " ") lines.push({ kind: "same", before: before++, after: after++, text: text.slice(1) });
    else lines.push({ kind: "note", text: text.slice(2) });
  }
  return { lines, total };
}
