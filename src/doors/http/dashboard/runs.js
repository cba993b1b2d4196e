import { get } from "./api.js";
import { h } from "./dom.js";
import { bytes, compact, dollars, relative, seconds } from "./format.js";
import { TENANT_FIELD, empty, filters, heading, isFiltered, isOperator, pager, pill, runLink, table } from "./parts.js";
import { pick } from "./route.js";
import { inline } from "./text.js";

const NEAR_CAP = 0.8;

/** Each is a member of a run's `usage`, and with `max_` of its policy. */
export const CAPS = [
  { name: "tool_calls", title: "Calls", format: compact },
  { name: "exec_seconds", title: "Time", format: seconds },
  { name: "bytes_written", title: "Written", format: bytes },
  { name: "cost_usd", title: "Cost", format: dollars },
];

/** @param {Run} run @param {typeof CAPS[number]} cap */
export function meter(run, { name, title, format }) {
  const used = run.usage[name];
  const most = run.policy[`max_${name}`];
  if (!run.policy.caps_enabled) return h("div.meter", {}, format(used), h("span.muted", {}, " (no cap)"));
  const share = most > 0 ? Math.min(used / most, 1) : Math.sign(used);
  const tone = share >= 1 ? "bad" : share >= NEAR_CAP ? "warn" : "info";
  return h(
    "div.meter",
    {},
    format(used),
    h("span.muted", {}, ` / ${format(most)}`),
    h(
      "div.track",
      { role: "meter", "aria-label": title, "aria-valuenow": Math.round(share * 100) },
      h(`div.${tone}`, { style: { width: `${share * 100}%` } }),
    ),
  );
}

/** @param {Run} run */
export function statusPills({ status, policy }) {
  return h(
    "span.pills",
    {},
    status === "running"
      ? pill("good", "Running")
      : status === "completed"
        ? pill("plain", "Completed")
        : pill("bad", "Killed"),
    policy.enabled === false ? pill("warn", "Guard off") : policy.force_enforce === false && pill("warn", "Shadow"),
  );
}

/** @type {import("./parts.js").Field[]} */
const FIELDS = [
  {
    name: "status",
    label: "Status",
    choices: { "": "Any", running: "Running", completed: "Completed", killed_sandbox: "Killed" },
  },
  TENANT_FIELD,
  { name: "run", label: "Run", hint: "Whole id" },
  { name: "since", label: "Started since", hint: "24h, 7d or a date" },
];

/** @param {Run} run */
const work = ({ policy }) => [
  inline(policy.agent_id || policy.workspace.split("/").pop(), 40),
  h("div.muted.small", {}, inline(policy.tier), " tier"),
];

/** @type {View<Page<Run>>} */
export const runs = {
  title: "Runs",
  load: (route, signal) =>
    get(
      "runs",
      { ...pick(route, ["status", "tenant", "run", "since", "cursor"]), order: "newest", limit: "50" },
      signal,
    ),
  head: (route) => [heading("Runs"), filters(route, FIELDS)],
  body(route, page) {
    if (page.items.length === 0) {
      return h(
        "div.card",
        {},
        isFiltered(route, FIELDS)
          ? empty("No run matches", "Loosen a filter, or clear them.")
          : empty(
              "No runs yet",
              "Start one with ",
              h("code", {}, "POST /v1/runs"),
              " or ",
              h("code", {}, "blastwall run start"),
              ".",
            ),
      );
    }
    return [
      h(
        "div.card",
        {},
        table(page.items, (run) => run.id, [
          { title: "Run", cell: (run) => runLink(run.id) },
          { title: "Status", cell: statusPills },
          { title: "Agent or folder", kind: "name", cell: work },
          isOperator() && { title: "Tenant", kind: "name", cell: (run) => inline(run.policy.tenant_id, 40) },
          { title: "Started", cell: (run) => relative(run.created_at) },
          ...CAPS.map((cap) => ({ title: cap.title, kind: "cap", cell: (/** @type {Run} */ run) => meter(run, cap) })),
        ]),
      ),
      pager(route, page),
    ];
  },
};
