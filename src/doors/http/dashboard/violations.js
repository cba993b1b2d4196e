import { getPage } from "./api.js";
import { h } from "./dom.js";
import { relative } from "./format.js";
import {
  RUN_FIELD,
  TENANT_FIELD,
  empty,
  filters,
  heading,
  isFiltered,
  isOperator,
  pager,
  pill,
  runLink,
  table,
} from "./parts.js";
import { linkWith, pick } from "./route.js";
import { inline, whole } from "./text.js";

/** @type {import("./parts.js").Field[]} */
const FIELDS = [
  { name: "rule", label: "Rule", hint: "Exact name" },
  { name: "tool", label: "Tool", hint: "Exact name" },
  TENANT_FIELD,
  RUN_FIELD,
  {
    name: "decision",
    label: "Decision",
    choices: { "": "Any", blocked: "Blocked", restricted: "Restricted", allowed: "Allowed, logged" },
  },
  { name: "since", label: "Since", hint: "24h, 7d or a date" },
  { name: "until", label: "Until", hint: "Now" },
];

/** @param {Violation} row */
function outcome({ decision, enforced, killrun_triggered, metadata_json, violation_type }) {
  if (violation_type === "grant") return pill("good", "Grant");
  if (decision === "allowed") return pill("plain", "Logged");
  if (!enforced)
    return pill(
      "warn",
      metadata_json.would_kill ? "Would kill" : decision === "blocked" ? "Would block" : "Would restrict",
    );
  if (metadata_json.proposal && decision === "restricted") return pill("info", "Held for approval");
  if (killrun_triggered) return pill("bad", "Killed the run");
  return pill("info", decision === "blocked" ? "Blocked" : "Restricted");
}

/** @param {Violation} row */
function detail({ id, violation_detail, metadata_json: { hint } }) {
  const text = whole(id, violation_detail, 240);
  if (!hint) return text;
  return [text, h("details.hint", {}, h("summary", {}, "Hint"), h("p", {}, whole(`${id} hint`, hint)))];
}

/** @param {Violation[]} rows */
function violationTable(rows) {
  /** @param {string} name @param {string | null | undefined} value */
  const narrowing = (name, value) => {
    if (!value) return inline(value);
    return h("a.subtle", { href: linkWith({ [name]: value }), title: `Only this ${name}` }, inline(value, 48));
  };
  return table(rows, (row) => row.id, [
    { title: "When", cell: (row) => relative(row.timestamp) },
    { title: "Outcome", cell: outcome },
    { title: "Rule", kind: "name code", cell: (row) => narrowing("rule", row.metadata_json.rule) },
    { title: "Tool", kind: "name code", cell: (row) => narrowing("tool", row.tool_name) },
    { title: "Detail", kind: "wide", cell: detail },
    isOperator() && { title: "Tenant", kind: "name", cell: (row) => narrowing("tenant", row.tenant_id) },
    { title: "Run", cell: (row) => runLink(row.run_id) },
  ]);
}

/** @type {View<Page<Violation>>} */
export const violations = {
  title: "Violations",
  load: (route, signal) =>
    getPage(
      "audit",
      { ...pick(route, [...FIELDS.map(({ name }) => name), "cursor"]), order: "newest", limit: "50" },
      signal,
    ),
  head: (route) => [heading("Violations"), filters(route, FIELDS)],
  body(route, page) {
    if (page.items.length > 0) return [h("div.card", {}, violationTable(page.items)), pager(route, page)];
    return h(
      "div.card",
      {},
      isFiltered(route, FIELDS)
        ? empty("No violation matches", "Names must match exactly. Loosen a filter, or clear them.")
        : empty("No violations", "A call appears here when a rule objects to it, in shadow mode too."),
    );
  },
};
