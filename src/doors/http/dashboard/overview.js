import { get, now } from "./api.js";
import { h } from "./dom.js";
import { count, percent, plural, utc } from "./format.js";
import { TENANT_FIELD, card, empty, filters, firstSteps, heading, notice, table } from "./parts.js";
import { plot } from "./plot.js";
import { link, linkWith } from "./route.js";
import { inline } from "./text.js";

const STEP_MS = { minute: 60_000, hour: 3_600_000, day: 86_400_000 };
const MOST_RULES = 10;

/** @type {{name: string, label: string, step: Rates["step"], steps: number}[]} */
const RANGES = [
  { name: "1h", label: "Last hour", step: "minute", steps: 60 },
  { name: "", label: "Last 24 hours", step: "hour", steps: 24 },
  { name: "7d", label: "Last 7 days", step: "hour", steps: 168 },
  { name: "30d", label: "Last 30 days", step: "day", steps: 30 },
  { name: "90d", label: "Last 90 days", step: "day", steps: 90 },
];

const FIELDS = [
  { name: "range", label: "Period", choices: Object.fromEntries(RANGES.map(({ name, label }) => [name, label])) },
  TENANT_FIELD,
];

/** @param {Route} route */
const rangeOf = (route) => RANGES.find(({ name }) => name === route.query.range) ?? RANGES[1];
/** @param {number} time */
const timestamp = (time) => new Date(time).toISOString().replace(".000", "");

/** Every step of the range, the empty ones too. @param {Route} route @param {Rates} rates @param {boolean} isShare */
function barsOf(route, rates, isShare) {
  const periods = new Map(rates.periods.map((period) => [Date.parse(period.start), period]));
  const step = STEP_MS[rates.step];
  return Array.from({ length: rangeOf(route).steps }, (_, index) => {
    const start = rates.start + index * step;
    const href = link("violations", {
      tenant: route.query.tenant,
      since: timestamp(start),
      until: timestamp(start + step),
    });
    const period = periods.get(start);
    if (!period) return { start, href, values: [0, 0, 0] };
    const [all, enforced, shadow] = isShare
      ? [period.violating_calls, period.stopped_calls, period.would_stop_calls]
      : [period.violations, period.stopped, period.would_stop];
    const values = [enforced, shadow, all - enforced - shadow];
    if (!isShare || all === 0) return { start, href, values };
    return { start, href, values: period.rate === null ? null : values.map((value) => value / period.calls) };
  });
}

/** @param {string} label @param {string} value @param {string} remark */
const figure = (label, value, remark) =>
  h("div.card", {}, h("dt", {}, label), h("dd", {}, h("strong", {}, value), h("span.muted.small", {}, remark)));

/** @param {Route} route @param {Rates} rates */
function rules(route, rates) {
  const top = rates.by_rule.slice(0, MOST_RULES);
  const scope = { tenant: route.query.tenant, since: rates.since.replace(/\.0+Z/, "Z") };
  const part = (/** @type {string} */ series, /** @type {number} */ amount) =>
    amount > 0 && h(`div.${series}`, { style: { width: `${(amount / top[0].violations) * 100}%` } });
  return card(
    "Most violated rules",
    h("div.actions", {}, h("a", { href: link("violations", scope) }, "All violations")),
    table(top, ({ rule }) => rule ?? "", [
      {
        title: "Rule",
        kind: "code",
        cell: ({ rule }) => (rule ? h("a", { href: link("violations", { ...scope, rule }) }, inline(rule)) : "Others"),
      },
      {
        title: "Violations",
        kind: "wide bar",
        cell: ({ violations, stopped, would_stop }) =>
          h(
            "div.stack",
            { role: "img", "aria-label": count(violations) },
            part("enforced", stopped),
            part("shadow", would_stop),
            part("logged", violations - stopped - would_stop),
          ),
      },
      { title: "Enforced", kind: "number", cell: (tally) => count(tally.stopped) },
      { title: "Shadow", kind: "number", cell: (tally) => count(tally.would_stop) },
      { title: "Logged", kind: "number", cell: (tally) => count(tally.violations - tally.stopped - tally.would_stop) },
      { title: "Total", kind: "number", cell: (tally) => count(tally.violations) },
      { title: "Share of calls", kind: "number", cell: ({ rate }) => (rate ? percent(rate) : "–") },
    ]),
  );
}

/** @param {Route} route @param {Run | undefined} latest */
const whyUnused = (route, latest) =>
  latest
    ? empty(
        "No run began in this period",
        "Choose a longer one, or see ",
        h("a", { href: link("runs", { tenant: route.query.tenant }) }, "the earlier runs"),
        ".",
      )
    : firstSteps("No runs yet");

/** @type {View<Rates>} */
export const overview = {
  title: "Overview",
  async load(route, signal) {
    const { step, steps } = rangeOf(route);
    const { tenant } = route.query;
    // After a prune the figures may start later, and within a step.
    const start = (Math.floor(now() / STEP_MS[step]) - steps + 1) * STEP_MS[step];
    const rates = await get("rates", { step, since: timestamp(start), tenant }, signal);
    const isUnused = rates.runs + rates.calls + rates.violations === 0;
    const latest = isUnused && (await get("runs", { tenant, order: "newest", limit: "1" }, signal)).items[0];
    return { ...rates, start, isUnused, latest };
  },
  head: (route) => heading("Overview", filters(route, FIELDS)),
  body(route, rates) {
    const pruned =
      Date.parse(rates.since) > rates.start &&
      notice("info", `Records from before ${utc(rates.since)} were pruned, so the figures start then.`);
    if (rates.isUnused) return [pruned, h("div.card", {}, whyUnused(route, rates.latest))];
    const isShare = route.query.plot === "share";
    const choice = (/** @type {string} */ name, /** @type {string} */ label) =>
      h("a", { href: linkWith({ plot: name }), "aria-current": (name === "share") === isShare && "true" }, label);
    return [
      pruned,
      h(
        "dl.figures",
        {},
        figure("Calls", count(rates.calls), `in ${plural(rates.runs, "new run")}`),
        figure(
          "Violation rate",
          rates.rate === null ? "–" : percent(rates.rate),
          `${plural(rates.violating_calls, "violating call")}, ${plural(rates.violations, "violation")} in all`,
        ),
        figure("Enforced", count(rates.stopped), `${plural(rates.killed_runs, "run")} killed`),
        figure("Shadow would stop", count(rates.would_stop), `${count(rates.would_kill)} would kill a run`),
      ),
      card(
        "Violations over time",
        h("nav.actions.switch", { "aria-label": "Measure" }, choice("", "Count"), choice("share", "Share of calls")),
        rates.violations === 0
          ? empty("No violations in this period", "Calls that a rule objects to are plotted here, in shadow mode too.")
          : plot(barsOf(route, rates, isShare), rates.step, isShare),
      ),
      rates.violations > 0 && rules(route, rates),
    ];
  },
};
