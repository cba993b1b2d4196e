// Follows the URL's fragment, loads its view again and again, and draws the frame around it.

import { asFailure, get, hasToken, isUi, now, post, setClock, setToken } from "./api.js";
import { closeDialog } from "./actions.js";
import { find, h, render } from "./dom.js";
import { utc } from "./format.js";
import { overview } from "./overview.js";
import { empty, heading, notice } from "./parts.js";
import { proposals } from "./proposals.js";
import { currentRoute, link, linkWith } from "./route.js";
import { run } from "./run.js";
import { runs } from "./runs.js";
import { signInPage } from "./sign_in.js";
import { app } from "./state.js";
import { inline } from "./text.js";
import { violations } from "./violations.js";

/** @typedef {import("./api.js").Failure} Failure */

const REFRESH_MS = 3000;
const LONGEST_REST_MS = 60_000;
/** A slow view is loaded more rarely, so that an open tab takes little of the server's time. */
const REST_FOR_EACH_MS = 10;
const MOST_COUNTED = 9;

/** @type {Map<string, View<any>>} */
const TABS = new Map(Object.entries({ overview, runs, violations, proposals }));
/** @type {View<boolean>} */
const NOWHERE = {
  title: "Not found",
  load: async () => true,
  head: () => heading("Not found"),
  body: () => empty("There is no such view", h("a", { href: link("") }, "Go to the overview")),
};

let route = currentRoute();
/** What the view last loaded, which stays while the next is on its way. @type {{route: Route, data: unknown, isStranger: boolean} | undefined} */
let loaded;
/** @type {Failure | undefined} */
let failure;
let signInProblem = "";
/** Whether the server is `blastwall ui`, which takes no token from a person. */
let isLocal = false;
let waiting = 0;
let loadedAt = 0;
let timer = 0;
let loading = new AbortController();

const currentView = () => (route.name === "runs" && route.id ? run : (TABS.get(route.name) ?? NOWHERE));
/** @param {Failure} fault */
const isPassing = ({ status }) => status === 0 || status >= 500;

function problem() {
  if (!failure) return null;
  const { status, message } = failure;
  if (!isPassing(failure)) return h("p", {}, h("strong", {}, "This can't be shown: "), inline(message, 600));
  const age = loaded && ` Below is what it said at ${utc(new Date(loadedAt).toISOString())}.`;
  return h(
    "div",
    {},
    h("strong", {}, status === 0 ? "The server doesn't answer" : "The service is unavailable"),
    h("p", {}, inline(message, 600)),
    h("p", {}, "The page keeps trying.", age),
  );
}

function topBar() {
  const { role, tenant_id, local } = /** @type {Caller} */ (app.caller);
  const tabs = [...TABS].map(([name, { title }]) =>
    h(
      "a",
      { href: link(name), "aria-current": name === route.name && "page" },
      title,
      name === "proposals" &&
        waiting > 0 &&
        h("span.badge", { title: "Waiting for an answer" }, waiting > MOST_COUNTED ? `${MOST_COUNTED}+` : `${waiting}`),
    ),
  );
  const isDown = failure && isPassing(failure);
  return h(
    "header.top",
    {},
    h("button.skip", { onclick: () => find("h1").focus() }, "Skip to the content"),
    h("span.brand", {}, h("img", { src: "dashboard/icon.svg", alt: "" }), "blastwall"),
    h("nav", { "aria-label": "Views" }, tabs),
    h(
      "div.account",
      {},
      h(`span.pulse.${isDown ? "bad" : "good"}`, {}, isDown ? "Retrying" : "Live"),
      h("span.who", {}, local ? "This machine" : role === "operator" ? "Operator" : ["Tenant ", inline(tenant_id, 24)]),
      h("button.quiet", { onclick: () => signOut("") }, "Sign out"),
    ),
  );
}

/** Its lists would be empty, and look like an all-clear. @param {string} tenant */
const unknownTenant = (tenant) =>
  notice(
    "warn",
    h(
      "p",
      {},
      h("strong", {}, "No run has the tenant "),
      h("code", {}, inline(tenant)),
      ". Check its spelling and its capitals.",
    ),
    h("a.button", { href: linkWith({ tenant: "" }) }, "Show all tenants"),
  );

function content() {
  const view = currentView();
  const isStale = loaded?.route !== route;
  return h(
    "main",
    { key: `${route.name}/${route.id}` },
    h("div", { role: "alert" }, failure && notice("bad", problem(), h("button", { onclick: refresh }, "Try again"))),
    view.head(route, loaded?.data),
    h(
      "div.content",
      { "aria-busy": String(isStale && !failure) },
      loaded?.isStranger
        ? unknownTenant(loaded.route.query.tenant)
        : loaded
          ? view.body(loaded.route, loaded.data)
          : !failure && h("p.loading", {}, "Loading…"),
    ),
  );
}

function draw() {
  const hadFocus = document.activeElement !== document.body;
  if (app.caller) render(find("#page"), [topBar(), content()]);
  else if (hasToken() && !failure && !document.querySelector("#token"))
    render(find("#page"), h("p.loading", {}, "Loading…"));
  else render(find("#page"), signInPage(problem() ?? signInProblem, signIn, isLocal));
  document.title = `${app.caller ? currentView().title : "Sign in"} · blastwall`;
  // What had the focus has gone, so the keyboard goes on from the view's start.
  if (hadFocus && document.activeElement === document.body) focusStart();
}

function focusStart() {
  /** @type {HTMLElement | null} */ (document.querySelector("#token, h1[tabindex]"))?.focus({ preventScroll: true });
}

/** @param {AbortSignal} signal */
async function load(signal) {
  if (!app.caller) {
    /** @type {Caller} */
    const caller = await get("whoami", {}, signal);
    if (caller.role === "run") return signOut("That is a run's token. Use an operator's or a tenant's.");
    await setClock(signal);
    signal.throwIfAborted();
    app.caller = caller;
    isLocal = caller.local;
    failure = undefined;
    draw();
  }
  const { tenant } = route.query;
  const [data, pending, ofTenant] = await Promise.all([
    currentView().load(route, signal, loaded?.data),
    get("proposals", { status: "pending", limit: `${MOST_COUNTED + 1}` }, signal),
    tenant && get("runs", { tenant, limit: "1" }, signal),
  ]);
  signal.throwIfAborted();
  loaded = { route, data, isStranger: ofTenant?.items?.length === 0 };
  loadedAt = now();
  waiting = pending.items.length;
  failure = undefined;
}

async function refresh() {
  clearTimeout(timer);
  loading.abort();
  if (!hasToken()) return;
  const { signal } = (loading = new AbortController());
  const started = performance.now();
  try {
    await load(signal);
  } catch (error) {
    if (signal.aborted) return;
    failure = asFailure(error);
    if (failure.status === 401)
      return signOut(
        app.caller ? "The token is no longer valid. Sign in again." : "The server doesn't know that token.",
      );
    if (loaded?.route !== route) loaded = undefined;
  }
  const rest = Math.min((performance.now() - started) * REST_FOR_EACH_MS, LONGEST_REST_MS);
  const isLasting = failure && !isPassing(failure);
  if (!isLasting) timer = setTimeout(() => document.hidden || refresh(), Math.max(failure ? 0 : rest, REFRESH_MS));
  draw();
}

/** @param {string} token */
function signIn(token) {
  if (!/^[ -~]{1,4096}$/.test(token))
    return signOut("That is not a token: it is empty, too long, or has characters that none has.");
  setToken(token);
  signInProblem = "";
  refresh();
}

/** @param {string} why */
function signOut(why) {
  loading.abort();
  setToken("");
  closeDialog();
  app.caller = loaded = failure = undefined;
  waiting = 0;
  signInProblem = why;
  draw();
  focusStart();
  /** @type {HTMLInputElement | null} */ (document.querySelector("#token"))?.select();
}

/** Takes the ticket out of the address first, so that no bookmark or reload has it. @param {string} ticket */
async function redeem(ticket) {
  history.replaceState(null, "", linkWith({ ticket: "" }));
  route = currentRoute();
  loaded = undefined;
  isLocal = true;
  try {
    signIn((await post("session", { ticket })).token);
  } catch (error) {
    if (hasToken()) refresh();
    else signOut(`This can't be opened: ${asFailure(error).message}.`);
  }
}

async function start() {
  if (route.query.ticket) return redeem(route.query.ticket);
  if (!hasToken()) isLocal = await isUi();
  draw();
  focusStart();
  refresh();
}

addEventListener("hashchange", () => {
  const last = route;
  route = currentRoute();
  if (route.query.ticket) return void redeem(route.query.ticket);
  const isOtherView = route.name !== last.name || route.id !== last.id;
  if (isOtherView) loaded = undefined;
  if (failure && !isPassing(failure)) failure = undefined;
  if (isOtherView || route.query.cursor !== last.query.cursor) scrollTo(0, 0);
  app.shown.clear();
  closeDialog();
  draw();
  refresh();
});
addEventListener("resize", draw);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
Object.assign(app, { draw, refresh });
start();
