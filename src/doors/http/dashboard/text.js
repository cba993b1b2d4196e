// Text that an agent may have chosen. What would be invisible, or would reorder or overprint its neighbours, is
// shown as a marked escape, and what is long is cut where the reader sees it.

import { h } from "./dom.js";
import { count } from "./format.js";
import { app } from "./state.js";

const UNSEEN = /((?:(?![\t\n ])[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{DI}]|(?<=\p{M}{3})\p{M})+)/u;

/** @param {string} character */
const escape = (character) =>
  character === "\r" ? "\\r" : `\\u{${character.codePointAt(0)?.toString(16).toUpperCase()}}`;
/** @param {string} text */
const marked = (text) => h("span.escape", {}, text);

/** @param {string} text @returns {Child[]} */
const visible = (text) =>
  text.split(UNSEEN).map((part, index) => (index % 2 ? marked([...part].map(escape).join("")) : part));

/** Never within a surrogate pair. @param {string} text @param {number} most */
const start = (text, most) => (text.length > most ? text.slice(0, most).replace(/[\uD800-\uDBFF]$/, "") : text);

/** On one line, and cut with an ellipsis. @param {string | null | undefined} text */
export function inline(text, most = 80) {
  if (!text) return h("span.muted", {}, "–");
  const lines = start(text, most).split("\n");
  const parts = lines.map((line, index) => [index > 0 && marked("\\n"), visible(line)]);
  return h("bdi.text", { dir: "ltr" }, parts, text.length > most && marked("…"));
}

/** @param {string} key @param {number} first */
export const amountShown = (key, first) => app.shown.get(key) ?? first;

/**
 * A button that doubles what is shown of something.
 * @param {string} key @param {number} shown @param {number} total @param {string} unit
 */
export function showMore(key, shown, total, unit) {
  const onclick = () => {
    app.shown.set(key, shown * 2);
    app.draw();
  };
  return shown < total && h("button.more", { onclick }, `Show more (${count(total - shown)} ${unit} left)`);
}

/** With its line breaks, and all of it on request. @param {string} key @param {string} text */
export function whole(key, text, first = 2000) {
  const shown = amountShown(key, first);
  return [h("bdi.text", { dir: "ltr" }, visible(start(text, shown))), showMore(key, shown, text.length, "characters")];
}
