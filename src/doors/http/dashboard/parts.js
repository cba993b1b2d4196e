// Pieces that several views use.

import { h } from "./dom.js";
import { link, linkWith } from "./route.js";
import { app } from "./state.js";

export const isOperator = () => app.caller?.role === "operator";

/** @param {"good" | "bad" | "warn" | "info" | "plain"} tone @param {string} label */
export const pill = (tone, label) => h(`span.pill.${tone}`, {}, label);

/** @param {"bad" | "warn" | "info"} tone @param {Child[]} content */
export const notice = (tone, ...content) => h(`div.notice.${tone}`, {}, content);

/** @param {string} title @param {Child[]} advice */
export const empty = (title, ...advice) => h("div.empty", {}, h("strong", {}, title), h("p", {}, advice));

/** @param {string} title */
export const firstSteps = (title) =>
  empty(
    title,
    "Start an agent with ",
    h("code", {}, "blastwall claude"),
    ", a command with ",
    h("code", {}, "blastwall exec -c 'make test'"),
    !app.caller?.local && [", or a run with ", h("code", {}, "POST /v1/runs")],
    ".",
  );

/** @param {Child} title @param {Child[]} beside */
export const heading = (title, ...beside) => h("div.heading", {}, h("h1", { tabindex: -1 }, title), beside);

/** @param {string} title @param {Child} beside @param {Child[]} content */
export const card = (title, beside, ...content) =>
  h("section.card", { key: title, "aria-label": title }, h("header", {}, h("h2", {}, title), beside), content);

/** @param {string} id */
export const runLink = (id) => h("a.id", { href: link(`runs/${id}`), title: id }, id.slice(0, 8));

/** @param {(false | [string, Child])[]} pairs */
export const facts = (pairs) =>
  h(
    "dl.facts",
    {},
    pairs.map((pair) => pair && h("div", {}, h("dt", {}, pair[0]), h("dd", {}, pair[1]))),
  );

/**
 * On a narrow screen each row becomes a card, whose cells are labelled.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => string} keyOf
 * @param {(false | {title: string, kind?: string, cell: (item: Item) => Child})[]} wanted
 */
export function table(items, keyOf, wanted) {
  const columns = wanted.filter((column) => column !== false);
  const row = (/** @type {Item} */ item) =>
    columns.map(({ title, kind, cell }) => h("td", { class: kind, "data-label": title }, cell(item)));
  return h(
    "div.scroll",
    {},
    h(
      "table.list",
      {},
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          columns.map(({ title, kind }) => h("th", { class: kind, scope: "col" }, title)),
        ),
      ),
      h(
        "tbody",
        {},
        items.map((item) => h("tr", { key: keyOf(item) }, row(item))),
      ),
    ),
  );
}

/** @typedef {{name: string, label: string, hint?: string, choices?: Record<string, string>}} Field */

/** @type {Field} */
export const TENANT_FIELD = { name: "tenant", label: "Tenant", hint: "Any" };

/** @type {Field} */
export const RUN_FIELD = { name: "run", label: "Run", hint: "An id, or its start" };

/** @param {Route} route @param {Field} field */
function control(route, { name, label, hint, choices }) {
  const props = { name, id: `filter-${name}`, value: route.query[name] ?? "" };
  return h(
    "div.field",
    { key: name },
    h("label", { for: props.id }, label),
    choices
      ? h(
          "select",
          props,
          Object.entries(choices).map(([value, text]) => h("option", { value }, text)),
        )
      : h("input", { ...props, placeholder: hint, autocomplete: "off", autocapitalize: "off", spellcheck: "false" }),
  );
}

/** @param {Route} route @param {Field[]} fields */
export const isFiltered = (route, fields) => fields.some(({ name }) => route.query[name]);

/** A field applies when it is left, or on Enter. @param {Route} route @param {Field[]} wanted */
export function filters(route, wanted) {
  const fields = wanted.filter((field) => field !== TENANT_FIELD || isOperator());
  const apply = (/** @type {Event} */ event) => {
    event.preventDefault();
    const values = [...new FormData(/** @type {HTMLFormElement} */ (event.currentTarget))];
    location.hash = linkWith(Object.fromEntries(values.map(([name, value]) => [name, String(value).trim()])));
  };
  return h(
    "form.filters",
    { role: "search", onchange: apply, onsubmit: apply },
    fields.map((field) => control(route, field)),
    h("button", { hidden: true }, "Apply"),
    isFiltered(route, fields) &&
      h("a.button.quiet", { href: link(route.id ? `${route.name}/${route.id}` : route.name) }, "Clear filters"),
  );
}

/** @param {Route} route @param {Page<unknown>} page */
export function pager(route, page) {
  const { cursor } = route.query;
  if (!cursor && !page.next) return null;
  const next = page.next && linkWith({ cursor: page.next });
  const step = (/** @type {string} */ label, /** @type {string | null | undefined} */ href) =>
    h("a.button", { href, role: "link", "aria-disabled": !href && "true" }, label);
  return h(
    "nav.pager",
    { "aria-label": "Pages" },
    step("First", cursor && linkWith({})),
    step("Previous", cursor && linkWith({ cursor: page.previous })),
    step("Next", next),
  );
}
