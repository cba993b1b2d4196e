// A run's calls, and between them what people did, the newest first.

import { asFailure, get } from "./api.js";
import { diffView, readDiff } from "./diff.js";
import { h } from "./dom.js";
import { clock, count, duration, plural } from "./format.js";
import { card, empty, filters, isFiltered, notice, pager, pill } from "./parts.js";
import { link } from "./route.js";
import { allowButton, namesOf, redoButton, undoAllButton, undoButton, undoCommitButton } from "./run_actions.js";
import { app } from "./state.js";
import { inline, whole } from "./text.js";

/** @typedef {{run: Run, summary: Summary}} Scene */
/** @typedef {Parameters<typeof pill>[0]} Tone */

export const PATHS_NAMED = 6;
const HOSTS_NAMED = 6;

/** @type {import("./parts.js").Field[]} */
const FIELDS = [
  {
    name: "only",
    label: "Show",
    choices: {
      "": "Everything",
      changes: "Changes to files",
      hosts: "Hosts",
      denials: "Denials",
      failures: "Failures",
      events: "What people did",
    },
  },
  { name: "text", label: "Search", hint: "Command, file or host" },
];

/** @type {Record<string, [Tone, string]>} */
const EVENTS = {
  commit: ["good", "Commit"],
  rollback: ["plain", "Rollback"],
  undo: ["info", "Undo"],
  redo: ["info", "Redo"],
  approval: ["good", "Approval"],
  denial: ["bad", "Denial"],
  kill: ["bad", "Kill"],
  grant: ["info", "Grant"],
  hold: ["warn", "Held"],
};

/**
 * Only the audit knows that files were held. Each such row goes above the call that had started last.
 * @param {Page<Call | Happening>} page @param {{timestamp: string, violation_detail: string}[]} rows @param {boolean} isFirst
 */
export function addHolds({ items }, rows, isFirst) {
  const newest = items[0];
  if (!newest) return;
  const end = Date.parse(newest.time) + 1000 * (1 + ("seconds" in newest ? (newest.seconds ?? 0) : 0));
  for (const { timestamp: time, violation_detail: summary } of rows) {
    const place = items.findIndex((entry) => entry.time <= time);
    if (place >= 0 && (isFirst || Date.parse(time) <= end))
      items.splice(place, 0, { event: "hold", time, summary, calls: [] });
  }
}

/** The diffs that are open. @type {Map<string, {reading?: import("./diff.js").Reading, problem?: string}>} */
const diffs = new Map();
addEventListener("hashchange", () => diffs.clear());
app.afterActions.push(() => diffs.delete("all"));

/** @param {Run} run @param {string} label @param {number} [call] */
function diffButton(run, label, call) {
  const key = `${call ?? "all"}`;
  const onclick = async () => {
    if (diffs.delete(key)) return app.draw();
    const open = {};
    diffs.set(key, open);
    app.draw();
    try {
      const diff = await get(`runs/${run.id}/diff`, { call: call?.toString() }, new AbortController().signal);
      Object.assign(open, { reading: readDiff(diff, key) });
    } catch (error) {
      Object.assign(open, { problem: asFailure(error).message });
    }
    app.draw();
  };
  return h("button.quiet", { key: label, "aria-expanded": String(diffs.has(key)), onclick }, label);
}

/** @param {string} key @param {string} ifEmpty */
function openDiff(key, ifEmpty) {
  const open = diffs.get(key);
  if (!open) return null;
  const { reading, problem } = open;
  if (problem) return notice("bad", h("p", {}, h("strong", {}, "The diff can't be read: "), inline(problem, 600)));
  if (!reading?.files.length) return h("p.muted", { role: "status" }, reading ? ifEmpty : "Loading…");
  return h("div.card", {}, diffView(reading));
}

/** @param {Call} call @returns {[Tone, string]} */
function fateOf({ state, decision, enforced, proposal, exit_code, stopped_by }) {
  if (state === "running") return ["info", "Running"];
  if (state === "interrupted") return ["warn", "Interrupted"];
  if (stopped_by) return ["bad", "Stopped"];
  if (state === "ended")
    return exit_code ? ["warn", `Exit ${exit_code}`] : ["good", exit_code === 0 ? "Exit 0" : "Done"];
  if (!enforced) return ["good", "Allowed"];
  if (proposal) return ["warn", "Held for approval"];
  return decision === "blocked" ? ["bad", "Blocked"] : ["warn", "Restricted"];
}

/** @param {Scene} scene @param {string} host */
export function refusedHost({ run, summary }, host) {
  const standing = summary.refused_hosts[host];
  return h(
    "span.refused",
    { key: host },
    h("code", {}, inline(host, 300)),
    standing === "open" && pill("good", "Allowed since"),
    standing === "closed" && run.status === "running" && allowButton(run, host),
  );
}

/** @param {string} label @param {Child[]} items @param {number} more */
const trace = (label, items, more) =>
  items.length + more > 0 &&
  h(
    "div.trace",
    {},
    h("dt", {}, label),
    h("dd", {}, items, more > 0 && h("span.muted", {}, `and ${count(more)} more`)),
  );

/** @param {string} text */
const name = (text) => h("code", {}, inline(text, 120));

/** Nothing if reading the text as JSON would lose any of it. @param {string} summary @returns {object | undefined} */
function argumentsIn(summary) {
  try {
    const parsed = summary.startsWith('{"') && JSON.parse(summary);
    return parsed && JSON.stringify(parsed) === summary ? parsed : undefined;
  } catch {
    return undefined;
  }
}

/** A command as it is, and a tool's arguments by name, with paths from the workspace. @param {Run} run @param {Call} call */
function commandOf({ policy: { workspace } }, { call, summary }) {
  const args = Object.entries(argumentsIn(summary) ?? {}).filter(([key, text]) => key !== "cwd" || text !== workspace);
  if (args.length === 0) return whole(`call ${call}`, summary, 300);
  return args.map(([key, value]) => {
    const text = typeof value === "string" ? value : JSON.stringify(value);
    const shown = text.startsWith(`${workspace}/`) && /path$/i.test(key) ? text.slice(workspace.length + 1) : text;
    return h("div", {}, h("span.muted", {}, inline(key, 2000), " "), whole(`call ${call} argument ${key}`, shown, 300));
  });
}

/** Git's own data, which the server names last, is one entry. @param {Call} call */
function changedPaths({ changed, removed, unnamed_changes }) {
  const own = changed.filter((path) => !/(^|\/)\.git\//.test(path));
  const gone = new Set(removed);
  const present = own.filter((path) => !gone.has(path)).map(name);
  const rest = changed.length - own.length + unnamed_changes;
  const inGit = own.length < changed.length ? [h("span.muted", {}, `${plural(rest, "path")} in .git`)] : [];
  const more = inGit.length > 0 ? 0 : rest;
  const hasPresent = present.length + inGit.length > 0;
  return [
    trace("Changed", [...present, ...inGit], hasPresent ? more : 0),
    trace("Removed", own.filter((path) => gone.has(path)).map(name), hasPresent ? 0 : more),
  ];
}

/** @param {Scene} scene @param {Call} call */
function callButtons({ run, summary }, call) {
  // What a transaction holds goes back with its commit.
  const paths = call.changed.filter((path) => !run.policy.transaction || path.startsWith("/"));
  if (paths.length === 0) return null;
  const { last_undo } = summary;
  return [
    diffButton(run, "Diff", call.call),
    !call.undone && call.state !== "running" && undoButton(run, call),
    call.undone && last_undo?.calls.length === 1 && last_undo.calls[0] === call.call && redoButton(run, last_undo),
  ];
}

/** @param {Scene} scene @param {Call} call */
function callStep(scene, call) {
  const [tone, fate] = fateOf(call);
  const { hosts, refused_hosts: refused, rule } = call;
  const key = `call ${call.call}`;
  const beyond = (/** @type {string[]} */ all) => Math.max(all.length - HOSTS_NAMED, 0);
  return h(
    `li.step.${tone}${call.undone ? ".undone" : ""}`,
    { key, "aria-label": `Call ${call.call}` },
    h(
      "div.lead",
      {},
      h("strong.number", {}, `${call.call}`),
      clock(call.time),
      h("code.muted", {}, inline(call.tool, 60)),
      pill(tone, fate),
      call.undone && pill("plain", "Undone"),
      call.seconds !== null && h("span.muted.small", {}, duration(call.seconds)),
      h("div.actions", {}, callButtons(scene, call)),
    ),
    h("div.command", {}, commandOf(scene.run, call)),
    h(
      "dl",
      {},
      rule &&
        trace(
          call.enforced || call.decision === "allowed" ? "Rule" : "Not enforced",
          [
            h("a", { href: link("violations", { run: scene.run.id, rule }) }, name(rule)),
            h("span", {}, whole(`${key} detail`, call.detail ?? "", 240)),
          ],
          0,
        ),
      call.stopped_by && trace("Stopped", [h("span", {}, whole(`${key} stop`, call.stopped_by, 240))], 0),
      changedPaths(call),
      trace("Not kept", call.unkept.map(name), 0),
      trace("Reached", hosts.slice(0, HOSTS_NAMED).map(name), beyond(hosts)),
      trace(
        "Refused",
        refused.slice(0, HOSTS_NAMED).map((host) => refusedHost(scene, host)),
        beyond(refused),
      ),
    ),
    openDiff(`${call.call}`, "History has no difference for this call. It may have been dropped to save space."),
  );
}

/** @param {Scene} scene @param {Happening} happening */
function eventStep({ run, summary }, happening) {
  const { event, time, calls } = happening;
  const [tone, label] = EVENTS[event] ?? ["plain", event];
  const key = `${event} ${time}`;
  const text = happening.summary.replace(/\b([0-9a-f]{8})(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b/g, (id, start) =>
    event === "commit" ? id : start,
  );
  return h(
    `li.step.event.${tone}`,
    { key },
    h(
      "div.lead",
      {},
      clock(time),
      pill(tone, label),
      h("span.said", {}, calls.length > 0 && `${namesOf(calls)}: `, whole(key, text, 300)),
      h(
        "div.actions",
        {},
        summary.last_undo?.time === time && redoButton(run, happening),
        summary.last_commit?.time === time && undoCommitButton(run),
      ),
    ),
  );
}

/** @param {Summary} summary */
const totals = ({ calls, undone_calls, denied_calls, changed_paths }) =>
  [
    plural(calls, "call"),
    denied_calls > 0 && `${count(denied_calls)} denied`,
    undone_calls > 0 && `${count(undone_calls)} undone`,
    changed_paths > 0 && `${plural(changed_paths, "path")} changed`,
  ]
    .filter(Boolean)
    .join(" · ");

/** @param {Route} route @param {Scene} scene */
function whyEmpty(route, { run }) {
  if (isFiltered(route, FIELDS)) return empty("No entry matches", "Loosen a filter, or clear them.");
  if (run.usage.tool_calls > 0) return empty("Its log is gone", "A log is removed 30 days after its last entry.");
  return run.status === "running"
    ? empty("No calls yet", "Each call appears here as the agent makes it.")
    : empty("No calls", "The run is over, and made none.");
}

/** @param {Route} route @param {Scene} scene @param {Page<Call | Happening>} page */
export function timelineCard(route, scene, page) {
  const { run, summary } = scene;
  const hasChanges = summary.changed_paths > 0 && !run.policy.transaction;
  return card(
    "Timeline",
    [
      h("span.muted", {}, totals(summary)),
      h("div.actions", {}, hasChanges && [diffButton(run, "All changes"), undoAllButton(run)]),
    ],
    h(
      "div.inside",
      {},
      hasChanges && openDiff("all", "Taken together, the calls have changed nothing."),
      summary.missing_calls > 0 && notice("warn", `The log had no room for ${plural(summary.missing_calls, "call")}.`),
      filters(route, FIELDS),
    ),
    page.items.length > 0
      ? h(
          "ol.steps",
          {},
          page.items.map((entry) => ("event" in entry ? eventStep(scene, entry) : callStep(scene, entry))),
        )
      : whyEmpty(route, scene),
    h("div.inside", {}, pager(route, page)),
  );
}

/** @param {Summary} summary */
export const runningCard = ({ running }) =>
  running.length > 0 &&
  card(
    "Running now",
    null,
    running.map(({ call, summary, seconds }) =>
      h(
        "div.row",
        { key: call },
        h("span.pulse.info", {}, `Call ${call}`),
        h("code", {}, inline(summary, 200)),
        h("span.actions.muted", {}, `for ${duration(seconds ?? 0)}`),
      ),
    ),
  );
