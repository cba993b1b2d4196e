import { actionButton } from "./actions.js";
import { Failure, get, post } from "./api.js";
import { changesCard, loadChanges } from "./changes.js";
import { h } from "./dom.js";
import { bytes, count, relative, utc } from "./format.js";
import { card, empty, facts, heading, notice } from "./parts.js";
import { link } from "./route.js";
import { CAPS, meter, statusPills } from "./runs.js";
import { inline, whole } from "./text.js";
import { violationTable } from "./violations.js";

/** @param {Run} run */
const killButton = ({ id, policy }) =>
  actionButton({
    label: "Kill run",
    tone: "danger",
    question: `Kill run ${id.slice(0, 8)}?`,
    detail: () => [
      h(
        "p",
        {},
        "Its programs are stopped, and every later call is denied. ",
        policy.transaction && "Its pending changes can be read, but no longer committed. ",
        "This can't be undone.",
      ),
      facts([
        ["Agent", inline(policy.agent_id)],
        ["Tenant", inline(policy.tenant_id)],
      ]),
    ],
    perform: () => post(`runs/${id}/kill`).then(() => "The run is killed."),
  });

/** @param {Run} run */
function about({ id, created_at, isolation, policy }) {
  return card(
    "About",
    null,
    facts([
      ["Id", h("code", {}, id)],
      ["Started", [utc(created_at), " (", relative(created_at), ")"]],
      ["Agent", inline(policy.agent_id, 200)],
      ["Tenant", inline(policy.tenant_id, 200)],
      ["Workspace", h("code", {}, whole("workspace", policy.workspace, 300))],
      ["Tier and runtime", inline(`${policy.tier}, ${policy.runtime}${isolation ? ` (${isolation} isolation)` : ""}`)],
    ]),
    h(
      "details",
      {},
      h("summary", {}, "The whole policy"),
      h("pre", {}, whole("policy", JSON.stringify(policy, null, 2), 20_000)),
    ),
  );
}

/** @param {Run} run */
function caps(run) {
  const { caps_enabled, max_memory, max_processes } = run.policy;
  return card(
    "Caps",
    null,
    facts(CAPS.map((cap) => [cap.title, meter(run, cap)])),
    caps_enabled &&
      h("p.note", {}, `Each sandbox may have ${bytes(max_memory)} of memory and ${count(max_processes)} processes.`),
  );
}

/** @type {View<{run: Run, rows: Page<Violation>, changes: import("./changes.js").Changes}>} */
export const run = {
  title: "Run",
  async load({ id }, signal, last) {
    if (!/^[0-9a-f-]{36}$/i.test(id)) throw new Failure(404, "that is not a run's id");
    const [record, rows] = await Promise.all([
      get(`runs/${id}`, {}, signal),
      get("audit", { run: id, order: "newest", limit: "10" }, signal),
    ]);
    return { run: record, rows, changes: loadChanges(record, last?.changes) };
  },
  head: ({ id }, data) =>
    heading(
      ["Run ", h("span.id", {}, inline(id.slice(0, 8)))],
      data && statusPills(data.run),
      h("div.actions", {}, data?.run.status === "running" && killButton(data.run)),
    ),
  body: ({ id }, { run: record, rows, changes }) => [
    record.kill_reason && notice("bad", h("p", {}, h("strong", {}, "Killed: "), inline(record.kill_reason, 1000))),
    h("div.columns", { key: "columns" }, about(record), caps(record)),
    card(
      "Latest violations",
      h(
        "div.actions",
        {},
        h("a", { href: link("proposals", { run: id, status: "any" }) }, "Its proposals"),
        rows.items.length > 0 && h("a", { href: link("violations", { run: id }) }, "All its violations"),
      ),
      rows.items.length > 0
        ? violationTable(rows.items, false)
        : empty("No violations", "No rule has objected to this run."),
    ),
    changesCard(record, changes),
  ],
};
