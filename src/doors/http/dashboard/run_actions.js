// The buttons of a run's page. Each says what the server answered, which need not be what was asked for.

import { actionButton } from "./actions.js";
import { post } from "./api.js";
import { h } from "./dom.js";
import { plural } from "./format.js";
import { facts, notice } from "./parts.js";
import { link } from "./route.js";
import { inline } from "./text.js";

/** @param {number[]} calls */
export const namesOf = (calls) => (calls.length === 1 ? `call ${calls[0]}` : plural(calls.length, "call"));

/** @param {Run} run */
export const killButton = ({ id, policy }) =>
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
    async perform() {
      const { status } = await post(`runs/${id}/kill`);
      return status === "killed_sandbox" ? "The run is killed." : "The run had ended already, so nothing was killed.";
    },
  });

/** @param {Run} run */
export const resumeButton = ({ id, status, kill_reason }) =>
  actionButton({
    label: "Resume",
    tone: "primary",
    question: `Resume run ${id.slice(0, 8)}?`,
    detail: () => [
      h(
        "p",
        {},
        "Its work goes on in a new run, with the same policy and grants, and fresh caps. ",
        status === "running" && "This run ends, and so do its background processes. ",
        "A coding agent's conversation moves there; any other program must be given the new run's id.",
      ),
      kill_reason && notice("warn", h("p", {}, h("strong", {}, "Killed: "), inline(kill_reason, 600))),
    ],
    async perform() {
      const next = await post(`runs/${id}/resume`);
      location.hash = link(`runs/${next.id}`);
      return { message: `The work goes on in run ${next.id.slice(0, 8)}.`, notes: next.notices };
    },
  });

/** @param {Run} run @param {string} host */
export const allowButton = ({ id }, host) =>
  actionButton({
    label: "Allow",
    tone: "quiet",
    question: "Allow this host?",
    detail: () => [
      h("pre", {}, inline(host, 400)),
      h("p", {}, "Until the run ends, its programs can reach it, and send it whatever they can read."),
      /^(localhost|127\.|\[::1\])/.test(host) &&
        notice("warn", "This is a server on the machine that runs the sandbox."),
    ],
    async perform() {
      const { is_new, notes } = await post(`runs/${id}/allow`, { hosts: [host] });
      return {
        message: is_new ? "The host is allowed. The agent can try again." : "The run had that host already.",
        notes,
      };
    },
  });

/**
 * @param {Run} run
 * @param {"undo" | "redo"} verb
 * @param {{call?: number, all?: boolean}} choice
 * @param {{label: string, question: string, detail: Child, canForce?: boolean}} words
 */
function revertButton({ id }, verb, choice, { label, question, detail, canForce = true }) {
  const perform = async (force = false) => {
    const { calls, changes, notes } = await post(`runs/${id}/${verb}`, { ...choice, force });
    const subject = calls.length > 0 ? namesOf(calls) : "the commit";
    return { message: `${verb === "undo" ? "Undid" : "Redid"} ${subject}, with ${plural(changes, "change")}.`, notes };
  };
  const override = {
    label: `${label} anyway`,
    note: `You can replace those versions too. They are kept, and ${verb === "undo" ? "a redo" : "an undo"} brings them back.`,
    perform: () => perform(true),
  };
  return actionButton({
    label,
    tone: "quiet",
    question,
    detail: () => detail,
    perform,
    override: canForce ? override : undefined,
  });
}

/** @param {Run} run @param {Call} call */
export const undoButton = (run, { call, summary, unkept }) =>
  revertButton(
    run,
    "undo",
    { call },
    {
      label: "Undo",
      question: `Undo call ${call}?`,
      detail: [
        h("pre", {}, inline(summary, 300)),
        h("p", {}, "The files that it changed are put back. What it sent to other hosts is not."),
        unkept.length > 0 && notice("warn", "Some earlier versions were not kept, and can't be put back."),
      ],
    },
  );

/** @param {Run} run */
export const undoAllButton = (run) =>
  revertButton(
    run,
    "undo",
    { all: true },
    {
      label: "Undo all",
      question: "Undo all of this run's calls?",
      detail: h("p", {}, "The files that they changed are put back. What other people have changed is left alone."),
    },
  );

/** @param {Run} run */
export const undoCommitButton = (run) =>
  revertButton(
    run,
    "undo",
    {},
    {
      label: "Undo commit",
      question: "Undo the last commit?",
      detail: h("p", {}, "The workspace gets back what it had before. There is no redo for this."),
      canForce: false,
    },
  );

/** @param {Run} run @param {Happening} undo */
export const redoButton = (run, { calls }) =>
  revertButton(
    run,
    "redo",
    { call: calls[0] },
    {
      label: "Redo",
      question: `Redo ${namesOf(calls)}?`,
      detail: h("p", {}, "The changes that the undo took back are made again. No command is run."),
    },
  );
