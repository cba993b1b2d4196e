// A run's pending changes. A diff that is on the page is never swapped under its reader.

import { actionButton } from "./actions.js";
import { Failure, asFailure, get, post } from "./api.js";
import { diffView, lineCounts, readDiff } from "./diff.js";
import { h } from "./dom.js";
import { plural } from "./format.js";
import { card, empty, notice } from "./parts.js";
import { app } from "./state.js";
import { inline } from "./text.js";

/**
 * @typedef {object} Changes
 * @property {string} [progress] how far the run was when the diff was asked for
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
    Object.assign(changes, { reading: readDiff(await fetchDiff(run)), failure: undefined });
  } catch (error) {
    changes.failure = asFailure(error);
  }
  changes.isLoading = false;
  app.draw();
}

/** Returns at once, so that a large diff keeps nobody from the kill button. @param {Run} run @param {Changes} changes */
export function loadChanges(run, changes = {}) {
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
    Object.assign(changes, { progress: progressOf(run), reading: readDiff(current) });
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
          ", and the run's background processes end. ",
          h("code", {}, "blastwall undo"),
          " takes a commit back.",
        ),
        reading.conflicts > 0 &&
          notice("bad", `With ${plural(reading.conflicts, "conflict")}, the commit will be refused.`),
      ],
      perform: () => settle("commit").then((applied) => `Committed ${plural(applied.changes, "change")}.`),
    }),
  ];
  return run.status === "killed_sandbox" ? [rollBack] : [rollBack, commit];
}

/** @param {Run} run @param {Changes} changes */
export function changesCard(run, changes) {
  const title = "Pending changes";
  if (!run.policy.transaction)
    return card(title, null, empty("No transaction", "This run changes its workspace directly."));

  const { reading, failure, notes, isLoading } = changes;
  const onclick = () => {
    if (!isLoading) reload(run, changes);
    app.draw();
  };
  const hasFiles = reading && reading.files.length > 0;
  return card(
    title,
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
        ? empty(
            "Nothing is pending",
            "What the run changes appears here, and reaches the workspace when you commit it.",
          )
        : !failure && h("p.loading", {}, "Loading…"),
  );
}
