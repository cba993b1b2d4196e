// A filter takes every time that a page shows. The server reads whole dates and ages, and the rest is put so here.

import { now } from "./api.js";

const UNIT_SECONDS = { s: 1, min: 60, h: 3600, d: 86400 };
const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const DAY_MS = 86_400_000;
export const JUST_NOW_SECONDS = 10;

/** @param {number} time */
const dateOf = (time) => new Date(time).toISOString().slice(0, 10);

/** The last such day, or else the text. @param {string} text such as "Jan 2" or "11:00" */
function withDate(text) {
  const [, month, day, clock] = /^(?:([a-z]{3}) (\d\d?),? ?)?(\d\d:\d\d(?::\d\d)?)?(?: UTC)?$/i.exec(text) ?? [];
  const index = MONTHS.indexOf(month?.toLowerCase());
  if (month ? index < 0 : !clock) return text;
  const year = new Date(now()).getUTCFullYear();
  const dates = month
    ? [year, year - 1].map((each) => `${each}-${`${index + 1}`.padStart(2, "0")}-${day.padStart(2, "0")}`)
    : [dateOf(now()), dateOf(now() - DAY_MS)];
  const date = Date.parse(`${dates[0]}T${clock ?? "00:00"}Z`) > now() ? dates[1] : dates[0];
  return clock ? `${date} ${clock} UTC` : date;
}

/** An age is shown rounded down, so `since` reaches one unit further. @param {string} text @param {boolean} isSince */
export function forServer(text, isSince) {
  if (/^just now$/i.test(text)) return `${isSince ? JUST_NOW_SECONDS : 0}s`;
  const [, amount, unit] = /^([\d,]{1,7}) ?(s|min|h|d) ago$/.exec(text.toLowerCase()) ?? [];
  if (!unit) return withDate(text);
  const units = Number(amount.replaceAll(",", "")) + Number(isSince);
  return `${units * UNIT_SECONDS[/** @type {keyof UNIT_SECONDS} */ (unit)]}s`;
}
