// A run's pending changes. A diff that is on the page is swapped under its reader only once it is no longer
// pending, whoever has settled it.

import { actionButton } from "./actions.js";
import { Failure, asFailure, get, post } from "./api.js";
import { diffView, lineCounts, readDiff } from "./diff.js";
import { h } from "./dom.js";
import { plural, relative } from "./format.js";
import { card, empty, notice } from "./parts.js";
import { app } from "./state.js";
import { inline } from "./text.js";

/**
 * @typedef {object} Changes
 * @property {string} [progress] how far the run was when the diff was asked for
 * @property {string} [settled] the time of the last commit, rollback or undo that was known then
 * @property {boolean} [isLoading]
 * @property {import("./diff.js").Reading} [reading]
 * @property {Failure} [failure]
 * @property {string[]} [notes] of the last commit
 */

/** @param {Run} run */
const progressOf = (run) => JSON.stringify(run.usage);
/** @param {Run} run @returns {Promise<Diff>} */
const fetchDiff = (run) => get(`runs/${run.id}/diff`, {}, new AbortController().signal);

/** @param {Run} run @param {Changes} changes */
async function reload(run, changes) {
  Object.assign(changes, { progress: progressOf(run), isLoading: true });
  try {
    Object.assign(changes, { reading: readDiff(await fetchDiff(run), "pending"), failure: undefined });
  } catch (error) {
    changes.failure = asFailure(error);
  }
  changes.isLoading = false;
  app.draw();
}

/**
 * Returns at once, so that a large diff keeps nobody from the kill button.
 * @param {Run} run @param {Summary} summary @param {Changes} changes
 */
export function loadChanges(run, summary, changes = {}) {
  const settled = summary.last_settlement?.time;
  if (changes.settled !== settled && !changes.isLoading)
    Object.assign(changes, { settled, progress: undefined, reading: undefined });
  const isRefused = changes.failure?.status === 403;
  const isDue = changes.failure ? !isRefused : changes.progress !== progressOf(run);
  if (run.policy.transaction && isDue && !changes.isLoading && !changes.reading?.files.length) reload(run, changes);
  return changes;
}

/** @param {Diff} one @param {Diff} other */
const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** @param {Run} run @param {Changes} changes @param {import("./diff.js").Reading} reading */
function buttons(run, changes, reading) {
  const amount = plural(reading.files.length, "change");
  /** @param {"commit" | "rollback"} action */
  const settle = async (action) => {
    const current = await fetchDiff(run);
    Object.assign(changes, { progress: progressOf(run), reading: readDiff(current, "pending") });
    if (current.changes.length === 0) throw new Failure(409, "they have been committed or rolled back meanwhile.");
    if (!isSame(current, reading.diff))
      throw new Failure(409, "the changes are no longer those that you read. The page now has the new ones.");
    const answer = await post(`runs/${run.id}/${action}`);
    changes.notes = answer.notes;
    await reload(run, changes);
    return answer;
  };
  const [rollBack, commit] = [
    actionButton({
      label: "Roll back",
      tone: "danger",
      question: `Discard ${amount}?`,
      detail: () =>
        h("p", {}, "The workspace stays as it is, and the run's background processes end. This can't be undone."),
      perform: () => settle("rollback").then(() => "The changes are discarded."),
    }),
    actionButton({
      label: "Commit",
      tone: "primary",
      question: `Commit ${amount}?`,
      detail: () => [
        h(
          "p",
          {},
          "They are applied to ",
          h("code", {}, inline(run.policy.workspace, 300)),
          ", and the run's background processes end. A commit can be undone.",
        ),
        reading.conflicts > 0 &&
          notice("bad", `With ${plural(reading.conflicts, "conflict")}, the commit will be refused.`),
      ],
      perform: () => settle("commit").then((applied) => `Committed ${plural(applied.changes, "change")}.`),
    }),
  ];
  return run.status === "killed_sandbox" ? [rollBack] : [rollBack, commit];
}

/** @param {Happening | null} settlement */
function whyNothing(settlement) {
  if (!settlement)
    return empty(
      "Nothing is pending",
      "What the run changes appears here, and reaches the workspace when you commit it.",
    );
  const title = { commit: "Committed", rollback: "Rolled back" }[settlement.event] ?? "The commit was undone";
  return empty(`${title}. Nothing is pending`, relative(settlement.time), ": ", inline(settlement.summary, 400));
}

/** @param {Run} run @param {Summary} summary @param {Changes} changes */
export function changesCard(run, summary, changes) {
  if (!run.policy.transaction) return null;
  const { reading, failure, notes, isLoading } = changes;
  const onclick = () => {
    if (!isLoading) reload(run, changes);
    app.draw();
  };
  const hasFiles = reading && reading.files.length > 0;
  return card(
    "Pending changes",
    [
      hasFiles &&
        h("span.muted", {}, plural(reading.files.length, "path"), " ", lineCounts(reading.added, reading.removed)),
      h(
        "div.actions",
        {},
        h("button.quiet", { onclick }, isLoading ? "Loading…" : "Reload"),
        hasFiles && buttons(run, changes, reading),
      ),
    ],
    h(
      "div.inside",
      {},
      notes?.map((note) => notice("info", inline(note, 1000))),
      failure && notice("bad", h("p", {}, h("strong", {}, "The diff can't be read: "), inline(failure.message, 600))),
      hasFiles &&
        changes.progress !== progressOf(run) &&
        notice("warn", "The run has gone on since this diff was read. Reload to see its latest."),
    ),
    hasFiles
      ? diffView(reading)
      : reading
        ? whyNothing(summary.last_settlement)
        : !failure && h("p.loading", {}, "Loading…"),
  );
}
