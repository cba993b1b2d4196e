import { Failure, get, getPage } from "./api.js";
import { changesCard, loadChanges } from "./changes.js";
import { h } from "./dom.js";
import { bytes, count, relative, utc } from "./format.js";
import { card, facts, heading, notice, runLink } from "./parts.js";
import { proposalCard, withWholeDiffs } from "./proposals.js";
import { link, pick } from "./route.js";
import { killButton, resumeButton } from "./run_actions.js";
import { CAPS, meter, statusPills } from "./runs.js";
import { inline, whole } from "./text.js";
import { PATHS_NAMED, addHolds, refusedHost, runningCard, timelineCard } from "./timeline.js";

const MOST_PROPOSALS = 5;

/** @param {Run} run */
function about({ id, created_at, isolation, policy }) {
  return card(
    "About",
    null,
    facts([
      ["Id", h("code", {}, id)],
      ["Started", [utc(created_at), " (", relative(created_at), ")"]],
      !!policy.agent_id && ["Agent", inline(policy.agent_id, 200)],
      !!policy.tenant_id && ["Tenant", inline(policy.tenant_id, 200)],
      ["Workspace", h("code", {}, whole("workspace", policy.workspace, 300))],
      ["Tier and runtime", inline(`${policy.tier}, ${policy.runtime}${isolation ? ` (${isolation} isolation)` : ""}`)],
      [
        "Records",
        [
          h("a", { href: link("violations", { run: id }) }, "Its violations"),
          " · ",
          h("a", { href: link("proposals", { run: id, status: "any" }) }, "Its proposals"),
        ],
      ],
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
      h(
        "p.note",
        {},
        "Denied calls don't count. ",
        `Each sandbox may have ${bytes(max_memory)} of memory and ${count(max_processes)} processes.`,
      ),
  );
}

/** @param {import("./timeline.js").Scene} scene */
function hosts(scene) {
  const { hosts: reached, refused_hosts } = scene.summary;
  const refused = Object.keys(refused_hosts);
  const list = (/** @type {Child[]} */ items) => h("div.hosts", {}, items);
  return (
    reached.length + refused.length > 0 &&
    card(
      "Hosts",
      null,
      facts([
        refused.length > 0 && ["Refused", list(refused.map((host) => refusedHost(scene, host)))],
        reached.length > 0 && ["Reached", list(reached.map((host) => h("code", {}, inline(host, 300))))],
      ]),
    )
  );
}

/** A cap also denies a call that would pass it, so the figures alone don't tell. @param {import("./timeline.js").Scene} scene */
const isSpent = ({ run: { status, usage, policy }, summary }) =>
  summary.waits_for.includes("cap") ||
  (status === "running" &&
    policy.caps_enabled &&
    CAPS.some(({ name }) => usage[name] > 0 && usage[name] >= policy[`max_${name}`]));

/** @param {import("./timeline.js").Scene} scene */
const standing = ({ run, summary }) => [
  run.kill_reason && notice("bad", h("p", {}, h("strong", {}, "Killed: "), inline(run.kill_reason, 1000))),
  summary.resumed_as && notice("info", h("p", {}, "Its work goes on in run ", runLink(summary.resumed_as), ".")),
  isSpent({ run, summary }) &&
    notice("warn", h("p", {}, h("strong", {}, "A cap is spent. "), "Resume the run to go on with fresh caps.")),
];

/**
 * @typedef {object} Loaded
 * @property {Run} run
 * @property {Summary} summary
 * @property {Page<Call | Happening>} page
 * @property {Page<Proposal>} waiting
 * @property {import("./changes.js").Changes} changes
 */

/** @type {View<Loaded>} */
export const run = {
  title: "Run",
  async load(route, signal, last) {
    const { id } = route;
    if (!/^[0-9a-f-]{1,36}$/i.test(id)) throw new Failure(404, "that is not a run's id");
    const query = { ...pick(route, ["only", "text", "cursor"]), order: "newest", limit: "50" };
    const [record, summary, page, waiting, held] = await Promise.all([
      get(`runs/${id}`, {}, signal),
      get(`runs/${id}/summary`, {}, signal),
      getPage(`runs/${id}/log`, { ...query, max_paths: `${PATHS_NAMED}` }, signal),
      get("proposals", { run: id, status: "pending", limit: `${MOST_PROPOSALS}` }, signal),
      get("audit", { run: id, rule: "path.held", order: "newest", limit: "50" }, signal),
    ]);
    if (!route.query.only && !route.query.text) addHolds(page, held.items, !route.query.cursor);
    await withWholeDiffs(waiting, signal, last?.waiting);
    return { run: record, summary, page, waiting, changes: loadChanges(record, summary, last?.changes) };
  },
  head({ id }, data) {
    const title = ["Run ", h("span.id", {}, inline((data?.run.id ?? id).slice(0, 8)))];
    if (!data) return heading(title);
    const { run: record, summary } = data;
    const isStuck = record.status === "killed_sandbox" || isSpent(data);
    return heading(
      title,
      statusPills({ ...record, waits_for: summary.waits_for }),
      h(
        "div.actions",
        {},
        isStuck && !summary.resumed_as && resumeButton(record),
        record.status === "running" && killButton(record),
      ),
    );
  },
  body: (route, data) => [
    standing(data),
    h(
      "div.columns",
      { key: "columns" },
      h(
        "div.content",
        {},
        runningCard(data.summary),
        data.waiting.items.map((proposal) => proposalCard(proposal, false)),
        data.waiting.next && h("a", { href: link("proposals", { run: data.run.id }) }, "More of its calls are waiting"),
        changesCard(data.run, data.summary, data.changes),
        timelineCard(route, data, data.page),
      ),
      h("aside.content", {}, hosts(data), caps(data.run), about(data.run)),
    ),
  ],
};
