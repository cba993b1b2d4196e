// Draws a diff, a part at a time.

import { h } from "./dom.js";
import { count } from "./format.js";
import { notice, pill } from "./parts.js";
import { headerOf, linesOf, splitPatch } from "./patch.js";
import { app } from "./state.js";
import { amountShown, inline, showMore, whole } from "./text.js";

const FIRST_FILES = 50;
const FIRST_LINES = 200;
const FIRST_REMARKS = 10;
const FIRST_CHARACTERS = 500;
/** Files start open until about this many lines are. */
const OPEN_LINES = 800;
const SIGNS = { added: "+", removed: "−", same: "", hunk: "", note: "" };

/** @param {Change} change */
const isGitData = ({ path }) => `/${path}`.includes("/.git/");

/** @param {Diff} diff @param {string} key tells it from the page's other diffs */
export function readDiff(diff, key) {
  const rank = (/** @type {Change} */ change) => (change.conflict ? 0 : isGitData(change) ? 2 : 1);
  return {
    diff,
    key,
    ...splitPatch(diff.patch),
    /** So that no refresh splits a huge file again. @type {Map<string, ReturnType<typeof linesOf>>} */
    linesRead: new Map(),
    files: diff.changes.toSorted((one, other) => rank(one) - rank(other)),
    added: diff.changes.reduce((sum, change) => sum + change.lines_added, 0),
    removed: diff.changes.reduce((sum, change) => sum + change.lines_removed, 0),
    conflicts: diff.changes.filter((change) => change.conflict).length,
  };
}
/** @typedef {ReturnType<typeof readDiff>} Reading */

/** @param {number} added @param {number} removed */
export const lineCounts = (added, removed) =>
  h("span.counts", {}, h("span.plus", {}, `+${count(added)}`), " ", h("span.minus", {}, `−${count(removed)}`));

/** @param {Reading} reading @param {Change} change */
function whyNoLines({ diff }, change) {
  if (isGitData(change)) return "Git's own data is not shown.";
  if (change.binary) return "A binary file, or one too large to compare.";
  if (diff.patch_truncated && change.lines_added + change.lines_removed > 0) return "Past the end of the patch.";
  return "No lines differ.";
}

/** @param {string} key @param {import("./patch.js").Line[]} lines @param {number} characters of each, at first */
const lineRows = (key, lines, characters) =>
  lines.map(({ kind, before, after, text }, index) =>
    h(
      `div.line.${kind}`,
      {},
      h("span.number", {}, before ? `${before}` : ""),
      h("span.number", {}, after ? `${after}` : ""),
      h("span.sign", {}, SIGNS[kind]),
      h("span", {}, whole(`${index} ${key}`, text, characters)),
    ),
  );

/** A patch that is to be approved, with every line whole and each file's modes. @param {string} key @param {string} patch */
export function heldView(key, patch) {
  const { remarks, sections } = splitPatch(patch);
  const file = (/** @type {[string, string]} */ [header, section]) => {
    const notes = section
      .split("\n")
      .filter((line) => /^(old mode|new mode|new file|deleted file|Binary files) /.test(line));
    return h(
      "div.file",
      {},
      h(
        "p.file-name",
        {},
        h("code", {}, inline(header.slice((header.length + 1) / 2).replace(/^("?)b\//, "$1"), 4096)),
        notes.map((note) => [" ", h("span.muted.small", {}, inline(note, 200))]),
      ),
      lineRows(`${key} ${header}`, linesOf(section, Infinity).lines, Infinity),
    );
  };
  return h(
    "div.card.diff",
    {},
    remarks.map((remark) => h("p.note", {}, inline(remark, 4096))),
    [...sections].map(file),
  );
}

/** @param {Reading} reading @param {Change} change @param {string} header */
function fileBody(reading, change, header) {
  const key = `${reading.key} lines ${header}`;
  const shown = amountShown(key, FIRST_LINES);
  const read = reading.linesRead.get(`${shown} ${header}`) ?? linesOf(reading.sections.get(header) ?? "", shown);
  reading.linesRead.set(`${shown} ${header}`, read);
  const { lines, total } = read;
  if (total === 0) return h("p.note", {}, whyNoLines(reading, change));
  return [lineRows(key, lines, FIRST_CHARACTERS), showMore(key, shown, total, "lines")];
}

/** What the lines don't tell. @param {Change} change */
function nature({ before, after, binary }) {
  if (before && after && before.type !== after.type) return `${before.type} → ${after.type}`;
  if (before && after && before.mode !== after.mode) return `mode ${before.mode} → ${after.mode}`;
  const { type, mode } = /** @type {Side} */ (after ?? before);
  if (type !== "file") return type;
  if (binary) return "binary";
  return !before && parseInt(mode, 8) & 0o111 ? "executable" : "";
}

/** @param {Reading} reading @param {Change} change @param {boolean} startsOpen */
function file(reading, change, startsOpen) {
  const header = headerOf(change);
  const isOpen = amountShown(`${reading.key} open ${header}`, Number(startsOpen)) > 0;
  const onclick = () => {
    app.shown.set(`${reading.key} open ${header}`, Number(!isOpen));
    app.draw();
  };
  return h(
    "div.file",
    { key: header },
    h(
      "button.file-name",
      { "aria-expanded": String(isOpen), onclick },
      pill(change.change === "added" ? "good" : change.change === "removed" ? "bad" : "info", change.change),
      h("code", {}, inline(change.path, 4096)),
      h("span.muted.small", {}, nature(change)),
      change.conflict && pill("bad", "conflict"),
      change.lines_added + change.lines_removed > 0 && lineCounts(change.lines_added, change.lines_removed),
    ),
    isOpen && fileBody(reading, change, header),
  );
}

/** @param {Reading} reading */
export function diffView(reading) {
  const { diff, key, remarks, files } = reading;
  const filesShown = amountShown(`${key} files`, FIRST_FILES);
  const remarksShown = amountShown(`${key} remarks`, FIRST_REMARKS);
  let room = OPEN_LINES;
  const startsOpen = (/** @type {Change} */ change) => {
    const lines = change.lines_added + change.lines_removed;
    if (room <= 0 || lines === 0 || isGitData(change)) return false;
    room -= Math.min(lines * 2 + 6, FIRST_LINES);
    return true;
  };
  return h(
    "div.diff",
    { key: "diff" },
    h(
      "div.inside",
      {},
      diff.patch_truncated &&
        notice(
          "warn",
          h("p", {}, "The patch is cut at 16 MiB. ", h("code", {}, "blastwall diff"), " shows all of it."),
        ),
      remarks.length > 0 &&
        notice(
          reading.conflicts > 0 ? "bad" : "info",
          h(
            "div",
            {},
            remarks.slice(0, remarksShown).map((remark) => h("p", {}, inline(remark, 500))),
            showMore(`${key} remarks`, remarksShown, remarks.length, "remarks"),
          ),
        ),
    ),
    files.slice(0, filesShown).map((change) => file(reading, change, startsOpen(change))),
    showMore(`${key} files`, filesShown, files.length, "paths"),
  );
}
