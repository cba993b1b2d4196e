// Stacked bars over time. Shadow mode is hatched as well as coloured.

import { find, h } from "./dom.js";
import { compact, count, percent } from "./format.js";
import { table } from "./parts.js";
import { app } from "./state.js";

/** @typedef {{start: number, href: string, values: number[] | null}} Bar values are by series, or null if unknown */

const SERIES = [
  { name: "enforced", label: "Enforced" },
  { name: "shadow", label: "Shadow (would stop)" },
  { name: "logged", label: "Logged only" },
];
const [HEIGHT, TOP, BOTTOM, LEFT, RIGHT] = [260, 12, 46, 68, 24];
const LABEL_WIDTH = 72;
const DAY_MS = 86_400_000;
/** How many bars may lie between two labels. */
const STRIDES = { minute: [5, 10, 15, 30], hour: [1, 2, 3, 6, 12, 24, 48, 72], day: [1, 2, 7, 14, 28, 56] };
const DAY = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", timeZone: "UTC" });

/** @param {number} time */
const clock = (time) => new Date(time).toISOString().slice(11, 16);
/** @param {Bar} bar */
const heightOf = ({ values }) => values?.reduce((sum, value) => sum + value) ?? 0;

/** Round numbers from 0 to `most` or beyond. @param {number} most @param {number} finest */
function ticksTo(most, finest) {
  const rough = Math.max(most / 5, finest);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  return Array.from({ length: Math.max(Math.ceil(most / step), 1) + 1 }, (_, index) => index * step);
}

/** @param {Bar[]} bars @param {Rates["step"]} step @param {boolean} isShare */
function drawing(bars, step, isShare) {
  const width = Math.max((document.querySelector("main .content") ?? find("body")).clientWidth - 2, 240);
  const slot = (width - LEFT - RIGHT) / bars.length;
  const gap = Math.min(slot * 0.2, 10);
  const ticks = ticksTo(Math.max(...bars.map(heightOf)), isShare ? 0.0001 : 1);
  const floor = HEIGHT - BOTTOM;
  const y = (/** @type {number} */ value) => floor - (value / ticks[ticks.length - 1]) * (floor - TOP);
  const stride = STRIDES[step].find((every) => every * slot >= LABEL_WIDTH) ?? bars.length;
  const labelledMs = stride * (bars[1].start - bars[0].start);
  const point = (/** @type {number} */ index) => () => {
    app.shown.set("bar", index);
    app.draw();
  };

  const column = (/** @type {Bar} */ bar, /** @type {number} */ index) => {
    const x = LEFT + index * slot;
    let sum = 0;
    return h(
      "g",
      { onpointerenter: point(index), onclick: () => (location.hash = bar.href) },
      h("rect.slot", { x, y: TOP, width: slot, height: floor - TOP }),
      bar.values?.map(
        (value, series) =>
          value > 0 &&
          h(`rect.${SERIES[series].name}`, {
            x: x + gap / 2,
            y: y((sum += value)),
            width: slot - gap,
            height: Math.max(floor - y(value), 1),
          }),
      ),
      !bar.values && h("line.unknown", { x1: x + slot / 2, x2: x + slot / 2, y1: TOP, y2: floor }),
    );
  };
  const timeLabel = (/** @type {Bar} */ { start }, /** @type {number} */ index) => {
    const x = LEFT + (index + 0.5) * slot;
    return (
      start % labelledMs === 0 && [
        h("line.axis", { x1: x, x2: x, y1: floor, y2: floor + 4 }),
        h(
          "text",
          { x, y: floor + 18, "text-anchor": "middle" },
          start % DAY_MS === 0 ? DAY.format(start) : clock(start),
        ),
      ]
    );
  };
  const measure = isShare ? "Share of calls" : `Violations per ${step}`;
  return h(
    "svg.plot",
    {
      viewBox: `0 0 ${width} ${HEIGHT}`,
      role: "img",
      "aria-label": `${measure}. The table below has the figures.`,
      onpointerleave: point(-1),
    },
    h(
      "pattern",
      { id: "hatch", width: 6, height: 6, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" },
      h("rect.ground", { width: 6, height: 6 }),
      h("rect.stripe", { width: 2, height: 6 }),
    ),
    ticks.map((tick) => [
      h(tick === 0 ? "line.axis" : "line.grid", { x1: LEFT, x2: width - RIGHT, y1: y(tick), y2: y(tick) }),
      h("text", { x: LEFT - 8, y: y(tick) + 4, "text-anchor": "end" }, isShare ? percent(tick) : compact(tick)),
    ]),
    bars.map(column),
    bars.map(timeLabel),
    h("text", { transform: `translate(22 ${(TOP + floor) / 2}) rotate(-90)`, "text-anchor": "middle" }, measure),
    h("text", { x: (LEFT + width - RIGHT) / 2, y: HEIGHT - 8, "text-anchor": "middle" }, "Time (UTC)"),
  );
}

/** @param {Bar[]} bars @param {Rates["step"]} step @param {boolean} isShare */
export function plot(bars, step, isShare) {
  const when = (/** @type {Bar} */ { start }) => DAY.format(start) + (step === "day" ? "" : `, ${clock(start)}`);
  const amount = (/** @type {Bar} */ { values }, /** @type {number} */ series) =>
    values ? (isShare ? percent : count)(values[series]) : "–";
  const pointed = bars[app.shown.get("bar") ?? -1];
  return [
    h(
      "ul.legend",
      { "aria-label": "Legend" },
      SERIES.map(({ name, label }, series) =>
        h("li", {}, h(`span.swatch.${name}`), label, pointed && h("strong", {}, amount(pointed, series))),
      ),
      pointed && h("li.muted", {}, when(pointed)),
    ),
    drawing(bars, step, isShare),
    isShare &&
      h(
        "p.note",
        {},
        `Allowed calls count in the ${step} in which their run began, so long runs make later bars too high. `,
        "A dotted line marks too few calls to tell.",
      ),
    h(
      "details",
      {},
      h("summary", {}, "Show as a table"),
      table(
        bars.filter((bar) => !bar.values || heightOf(bar) > 0),
        (bar) => `${bar.start}`,
        [
          { title: "From (UTC)", cell: (bar) => h("a", { href: bar.href }, when(bar)) },
          ...SERIES.map(({ label }, series) => ({
            title: label,
            kind: "number",
            cell: (/** @type {Bar} */ bar) => amount(bar, series),
          })),
          {
            title: "Total",
            kind: "number",
            cell: (bar) => (bar.values ? (isShare ? percent : count)(heightOf(bar)) : "–"),
          },
        ],
      ),
    ),
  ];
}
