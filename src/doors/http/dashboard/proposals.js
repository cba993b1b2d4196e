import { actionButton } from "./actions.js";
import { get, getPage, post } from "./api.js";
import { heldView } from "./diff.js";
import { h } from "./dom.js";
import { relative } from "./format.js";
import {
  RUN_FIELD,
  TENANT_FIELD,
  empty,
  facts,
  filters,
  heading,
  isFiltered,
  notice,
  pager,
  pill,
  runLink,
} from "./parts.js";
import { pick } from "./route.js";
import { amountShown, inline, showMore, whole } from "./text.js";

const FIRST_CHARACTERS = 2000;
const FIRST_ARGUMENTS = 20;
const FIRST_OF_DIFF = 20_000;

/** @type {Record<string, [Parameters<typeof pill>[0], string]>} */
const STATES = {
  pending: ["warn", "Waiting"],
  approved: ["good", "Approved"],
  denied: ["bad", "Denied"],
  used: ["plain", "Used"],
  expired: ["plain", "Expired"],
};

/** @type {import("./parts.js").Field[]} */
const FIELDS = [
  {
    name: "status",
    label: "Status",
    choices: { "": "Waiting", approved: "Approved", denied: "Denied", used: "Used", expired: "Expired", any: "Any" },
  },
  TENANT_FIELD,
  RUN_FIELD,
];

/** Such a proposal stands for files that the guard has held, and for no call. @param {Proposal} proposal */
const diffOf = ({ rule, args }) => (rule === "path.held" ? /** @type {{diff: string}} */ (args).diff : undefined);

/**
 * A list has only the stored diff, which is redacted and cut. A proposal never changes, so each is asked for once.
 * @param {Page<Proposal>} page @param {AbortSignal} signal @param {Page<Proposal>} [last]
 */
export async function withWholeDiffs(page, signal, last) {
  for (const proposal of page.items) {
    if (diffOf(proposal) === undefined || !proposal.may_hide_code || proposal.status !== "pending") continue;
    const { args, may_hide_code } =
      last?.items.find(({ id }) => id === proposal.id) ?? (await get(`proposals/${proposal.id}`, {}, signal));
    Object.assign(proposal, { args, may_hide_code });
  }
  return page;
}

/** A string is shown as it is, so that a script reads as one. @param {Proposal} proposal */
function argumentsOf({ id, args }) {
  /** @type {[string, unknown][]} */
  const members = args && typeof args === "object" ? Object.entries(args) : [["args", args]];
  return members.map(([name, value], index) => ({
    key: `${id} ${index}`,
    name,
    text: typeof value === "string" ? value : JSON.stringify(value, null, 2),
  }));
}

/** @param {Proposal} proposal */
function call(proposal) {
  const diff = diffOf(proposal);
  if (diff !== undefined) {
    const size = amountShown(proposal.id, FIRST_OF_DIFF);
    return [heldView(proposal.id, diff.slice(0, size)), showMore(proposal.id, size, diff.length, "characters")];
  }
  const all = argumentsOf(proposal);
  const shown = amountShown(proposal.id, FIRST_ARGUMENTS);
  return h(
    "div.call",
    {},
    all
      .slice(0, shown)
      .map(({ key, name, text }) => [
        h("div.muted.small", {}, inline(name, 200)),
        h("pre", {}, whole(key, text, FIRST_CHARACTERS)),
      ]),
    all.length === 0 && h("p.muted", {}, "No arguments."),
    showMore(proposal.id, shown, all.length, "arguments"),
  );
}

/** @param {Proposal} proposal */
function isPartlyHidden(proposal) {
  const diff = diffOf(proposal);
  if (diff !== undefined) return diff.length > amountShown(proposal.id, FIRST_OF_DIFF);
  const all = argumentsOf(proposal);
  return (
    all.length > amountShown(proposal.id, FIRST_ARGUMENTS) ||
    all.some(({ key, text }) => text.length > amountShown(key, FIRST_CHARACTERS))
  );
}

/** @param {Proposal} proposal */
function warnings(proposal) {
  const { sandboxed, may_hide_code } = proposal;
  if (diffOf(proposal) !== undefined)
    return may_hide_code && notice("warn", "This is not all of the diff, and the rest could hold commands.");
  return [
    !sandboxed && notice("warn", "This call runs outside blastwall's sandbox."),
    may_hide_code && notice("warn", "A part was redacted as a secret, and could hold commands."),
  ];
}

/** @param {Proposal} proposal */
function wordsFor(proposal) {
  if (diffOf(proposal) === undefined) {
    return {
      subject: "this call",
      excerpt: () => h("pre", {}, inline(proposal.tool), " ", inline(JSON.stringify(proposal.args), 300)),
      approval: ["It proceeds once, if the agent repeats it within an hour.", "The call is approved."],
      denial: ["It is blocked whenever the agent repeats it. The run goes on.", "The call is denied."],
    };
  }
  return {
    subject: "this change",
    excerpt: () => h("pre", {}, inline(proposal.detail, 600)),
    approval: [
      "The files are put in place now. Your machine may run or obey them, outside any sandbox.",
      "The files are in place.",
    ],
    denial: ["The files stay as they are. The run goes on.", "The change is denied."],
  };
}

/** @param {Proposal} proposal */
function buttons(proposal) {
  const { id, status } = proposal;
  const { subject, excerpt, approval, denial } = wordsFor(proposal);
  const approve = async () => {
    const { opened_hosts } = await post(`proposals/${id}/approve`);
    return {
      message: approval[1],
      notes: opened_hosts.map((/** @type {string} */ host) => `The run may now reach ${host}.`),
    };
  };
  return h(
    "div.actions",
    {},
    (status === "pending" || status === "approved") &&
      actionButton({
        label: "Deny",
        tone: "danger",
        question: `Deny ${subject}?`,
        detail: () => [excerpt(), h("p", {}, denial[0])],
        perform: () => post(`proposals/${id}/deny`).then(() => denial[1]),
      }),
    status === "pending" &&
      actionButton({
        label: "Approve",
        tone: "primary",
        question: `Approve ${subject}?`,
        detail: () => [
          excerpt(),
          h("p", {}, approval[0]),
          warnings(proposal),
          isPartlyHidden(proposal) && notice("bad", `You have not seen all of ${subject}. Cancel, and use Show more.`),
        ],
        perform: approve,
      }),
  );
}

/** @param {Proposal} proposal @param {boolean} namesRun */
export function proposalCard(proposal, namesRun) {
  const { id, status, expires_at } = proposal;
  const isOpen = status === "pending" || status === "approved";
  return h(
    "article.card",
    { key: id },
    h(
      "header",
      {},
      diffOf(proposal) === undefined ? h("h2.code", {}, inline(proposal.tool)) : h("h2", {}, "Held files"),
      pill(...STATES[status]),
      buttons(proposal),
    ),
    h(
      "div.inside",
      {},
      h("p", {}, whole(`${id} detail`, proposal.detail, 600)),
      call(proposal),
      isOpen && warnings(proposal),
    ),
    facts([
      ["Rule", h("code", {}, inline(proposal.rule))],
      namesRun && ["Run", runLink(proposal.run_id)],
      namesRun && ["Agent", inline(proposal.agent_id)],
      namesRun && ["Tenant", inline(proposal.tenant_id)],
      namesRun && ["Workspace", h("code", {}, inline(proposal.workspace, 200))],
      ["Asked", relative(proposal.created_at)],
      isOpen && !!expires_at && ["Expires", relative(expires_at)],
    ]),
  );
}

/** @type {View<Page<Proposal>>} */
export const proposals = {
  title: "Proposals",
  async load(route, signal, last) {
    const status = route.query.status || "pending";
    // Those that wait are a queue: a new one joins its end, and moves no button.
    const order = status === "pending" ? "oldest" : "newest";
    const page = await getPage(
      "proposals",
      { ...pick(route, ["tenant", "run", "cursor"]), status: status === "any" ? "" : status, order, limit: "20" },
      signal,
    );
    return withWholeDiffs(page, signal, last);
  },
  head: (route) => [heading("Proposals"), filters(route, FIELDS)],
  body(route, page) {
    if (page.items.length > 0) return [page.items.map((proposal) => proposalCard(proposal, true)), pager(route, page)];
    return h(
      "div.card",
      {},
      isFiltered(route, FIELDS)
        ? empty("No proposal matches", "Loosen a filter, or clear them.")
        : empty("Nothing is waiting", "A call waits here when a rule or the judge leaves it to a person."),
    );
  },
};
