import { now } from "./api.js";
import { h } from "./dom.js";
import { JUST_NOW_SECONDS } from "./times.js";

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const SHORT = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const EXACT = new Intl.NumberFormat("en", { maximumFractionDigits: 6 });
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const PERCENT = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 2 });
const MONEY = new Intl.NumberFormat("en", {
  style: "currency",
  currency: "USD",
  trailingZeroDisplay: "stripIfInteger",
});

/** @type {[number, string][]} */
const TIME_UNITS = [
  [86400, "d"],
  [3600, "h"],
  [60, "min"],
  [1, "s"],
];
/** @type {[number, string][]} */
const SIZE_UNITS = [
  [2 ** 40, "TiB"],
  [2 ** 30, "GiB"],
  [2 ** 20, "MiB"],
  [2 ** 10, "KiB"],
  [1, "B"],
];

/** @param {number} value @param {[number, string][]} units the largest first */
function scaled(value, units, round = (/** @type {number} */ amount) => amount) {
  const [size, name] = units.find(([least]) => value >= least) ?? units[units.length - 1];
  const amount = round(value / size);
  return `${(amount < 1000 ? SHORT : WHOLE).format(amount)} ${name}`;
}

export const count = WHOLE.format;
export const exact = EXACT.format;
export const compact = COMPACT.format;
/** @param {number} value */
export const bytes = (value) => scaled(value, SIZE_UNITS);
/** @param {number} value */
export const seconds = (value) => scaled(value, TIME_UNITS, (amount) => Math.round(amount * 10) / 10);
/** @param {number} value */
export const dollars = (value) => (value > 0 && value < 0.01 ? `$${SHORT.format(value)}` : MONEY.format(value));
/** Only all is 100%. @param {number} share */
export const percent = (share) => (share < 1 && share >= 0.995 ? ">99%" : PERCENT.format(share));
/** @param {number} value in seconds */
export const duration = (value) => (value < 1 ? `${Math.ceil(value * 1000)} ms` : seconds(value));
/** @param {number} amount @param {string} noun */
export const plural = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** @param {string} timestamp */
export const utc = (timestamp) => `${timestamp.slice(0, 19).replace("T", " ")} UTC`;

/** With its date, unless that is today's. @param {string} timestamp */
export function clock(timestamp) {
  const isToday = timestamp.startsWith(new Date(now()).toISOString().slice(0, 10));
  return h("time", { datetime: timestamp, title: utc(timestamp) }, isToday ? timestamp.slice(11, 19) : utc(timestamp));
}

/** Such as "5 min ago" or "in 23 h". @param {string} timestamp */
export function relative(timestamp) {
  const age = (now() - Date.parse(timestamp)) / 1000;
  const span = scaled(Math.abs(age), TIME_UNITS, Math.floor);
  const text = Math.abs(age) < JUST_NOW_SECONDS ? "just now" : age > 0 ? `${span} ago` : `in ${span}`;
  return h("time", { datetime: timestamp, title: utc(timestamp) }, text);
}
