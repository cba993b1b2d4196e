import { getPage } from "./api.js";
import { h } from "./dom.js";
import { bytes, count, dollars, exact, relative, seconds } from "./format.js";
import {
  RUN_FIELD,
  TENANT_FIELD,
  empty,
  filters,
  firstSteps,
  heading,
  isFiltered,
  isOperator,
  pager,
  pill,
  runLink,
  table,
} from "./parts.js";
import { pick } from "./route.js";
import { inline } from "./text.js";

const NEAR_CAP = 0.8;
/** @type {Record<string, string>} */
const WAITS = {
  proposal: "approval",
  held_files: "held files",
  commit: "commit",
  host: "refused host",
  cap: "spent cap",
};

/** Each is a member of a run's `usage`, and with `max_` of its policy. */
export const CAPS = [
  { name: "tool_calls", title: "Calls", format: count, precise: count },
  {
    name: "exec_seconds",
    title: "Time",
    format: seconds,
    precise: (/** @type {number} */ value) => `${exact(value)} s`,
  },
  {
    name: "bytes_written",
    title: "Written",
    format: bytes,
    precise: (/** @type {number} */ value) => `${count(value)} B`,
  },
  { name: "cost_usd", title: "Cost", format: dollars, precise: (/** @type {number} */ value) => `$${exact(value)}` },
];

/** @param {Run} run @param {typeof CAPS[number]} cap */
export function meter(run, { name, title, format, precise }) {
  const used = run.usage[name];
  const most = run.policy[`max_${name}`];
  if (!run.policy.caps_enabled) return h("div.meter", {}, format(used), h("span.muted", {}, " (no cap)"));
  const share = most > 0 ? Math.min(used / most, 1) : Math.sign(used);
  const tone = share >= 1 ? "bad" : share >= NEAR_CAP ? "warn" : "info";
  // Rounding must not make a cap look spent, or hide that it was passed.
  const shown = used !== most && format(used) === format(most) ? precise : format;
  return h(
    "div.meter",
    {},
    shown(used),
    " ",
    h("span.muted", {}, `/ ${shown(most)}`),
    h(
      "div.track",
      { role: "meter", "aria-label": title, "aria-valuenow": Math.floor(share * 100) },
      h(`div.${tone}`, { style: { width: `${share * 100}%` } }),
    ),
  );
}

/** @param {Run} run */
export function statusPills({ status, policy, waits_for = [] }) {
  return h(
    "span.pills",
    {},
    status === "running"
      ? pill("good", "Running")
      : status === "completed"
        ? pill("plain", "Completed")
        : pill("bad", "Killed"),
    policy.enabled === false ? pill("warn", "Guard off") : policy.force_enforce === false && pill("warn", "Shadow"),
    waits_for.map((cause) => pill("warn", `Waits: ${WAITS[cause] ?? cause}`)),
  );
}

/** @type {import("./parts.js").Field[]} */
const FIELDS = [
  {
    name: "status",
    label: "Status",
    choices: {
      "": "Any",
      waiting: "Waits for a person",
      running: "Running",
      completed: "Completed",
      killed_sandbox: "Killed",
    },
  },
  TENANT_FIELD,
  RUN_FIELD,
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
  load(route, signal) {
    const query = pick(route, ["status", "tenant", "run", "since", "cursor"]);
    const waiting = query.status === "waiting" && { status: "", waiting: "true" };
    return getPage("runs", { ...query, ...waiting, order: "newest", limit: "50" }, signal);
  },
  head: (route) => [heading("Runs"), filters(route, FIELDS)],
  body(route, page) {
    if (page.items.length === 0) {
      return h(
        "div.card",
        {},
        isFiltered(route, FIELDS)
          ? empty("No run matches", "Loosen a filter, or clear them.")
          : firstSteps("No runs yet"),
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
