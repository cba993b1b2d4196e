import { actionButton } from "./actions.js";
import { get, post } from "./api.js";
import { h } from "./dom.js";
import { relative } from "./format.js";
import { TENANT_FIELD, empty, facts, filters, heading, isFiltered, notice, pager, pill, runLink } from "./parts.js";
import { pick } from "./route.js";
import { amountShown, inline, showMore, whole } from "./text.js";

const FIRST_CHARACTERS = 2000;
const FIRST_ARGUMENTS = 20;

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
  { name: "run", label: "Run", hint: "Whole id" },
];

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
  const all = argumentsOf(proposal);
  return (
    all.length > amountShown(proposal.id, FIRST_ARGUMENTS) ||
    all.some(({ key, text }) => text.length > amountShown(key, FIRST_CHARACTERS))
  );
}

/** @param {Proposal} proposal */
const warnings = ({ sandboxed, may_hide_code }) => [
  !sandboxed && notice("warn", "This call runs outside blastwall's sandbox."),
  may_hide_code && notice("warn", "A part was redacted as a secret, and could hold commands."),
];

/** @param {Proposal} proposal */
function buttons(proposal) {
  const { id, status } = proposal;
  const excerpt = () => h("pre", {}, inline(proposal.tool), " ", inline(JSON.stringify(proposal.args), 300));
  return h(
    "div.actions",
    {},
    (status === "pending" || status === "approved") &&
      actionButton({
        label: "Deny",
        tone: "danger",
        question: "Deny this call?",
        detail: () => [excerpt(), h("p", {}, "It is blocked whenever the agent repeats it. The run goes on.")],
        perform: () => post(`proposals/${id}/deny`).then(() => "The call is denied."),
      }),
    status === "pending" &&
      actionButton({
        label: "Approve",
        tone: "primary",
        question: "Approve this call?",
        detail: () => [
          excerpt(),
          h("p", {}, "It proceeds once, if the agent repeats it within an hour."),
          warnings(proposal),
          isPartlyHidden(proposal) && notice("bad", "You have not seen all of this call. Cancel, and use Show more."),
        ],
        perform: () => post(`proposals/${id}/approve`).then(() => "The call is approved."),
      }),
  );
}

/** @param {Proposal} proposal */
function proposalCard(proposal) {
  const { id, status, expires_at } = proposal;
  const isOpen = status === "pending" || status === "approved";
  return h(
    "article.card",
    { key: id },
    h("header", {}, h("h2.code", {}, inline(proposal.tool)), pill(...STATES[status]), buttons(proposal)),
    h(
      "div.inside",
      {},
      h("p", {}, whole(`${id} detail`, proposal.detail, 600)),
      call(proposal),
      isOpen && warnings(proposal),
    ),
    facts([
      ["Rule", h("code", {}, inline(proposal.rule))],
      ["Run", runLink(proposal.run_id)],
      ["Agent", inline(proposal.agent_id)],
      ["Tenant", inline(proposal.tenant_id)],
      ["Workspace", h("code", {}, inline(proposal.workspace, 200))],
      ["Asked", relative(proposal.created_at)],
      isOpen && !!expires_at && ["Expires", relative(expires_at)],
    ]),
  );
}

/** @type {View<Page<Proposal>>} */
export const proposals = {
  title: "Proposals",
  load(route, signal) {
    const status = route.query.status || "pending";
    // Those that wait are a queue: a new one joins its end, and moves no button.
    const order = status === "pending" ? "oldest" : "newest";
    return get(
      "proposals",
      { ...pick(route, ["tenant", "run", "cursor"]), status: status === "any" ? "" : status, order, limit: "20" },
      signal,
    );
  },
  head: (route) => [heading("Proposals"), filters(route, FIELDS)],
  body(route, page) {
    if (page.items.length > 0) return [page.items.map(proposalCard), pager(route, page)];
    return h(
      "div.card",
      {},
      isFiltered(route, FIELDS)
        ? empty("No proposal matches", "Loosen a filter, or clear them.")
        : empty("Nothing is waiting", "A call waits here when a rule or the judge leaves it to a person."),
    );
  },
};
