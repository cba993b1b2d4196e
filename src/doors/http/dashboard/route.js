import { queryText } from "./api.js";

/** @returns {Route} */
export function currentRoute() {
  const [, name, id, query] = /^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return { name: name || "overview", id, query: Object.fromEntries(new URLSearchParams(query)) };
}

/** @param {string} path @param {Record<string, string | undefined>} query */
export const link = (path, query = {}) => `#/${path}${queryText(query)}`;

/** This view with other filters, from its first page. @param {Record<string, string | undefined>} changes */
export function linkWith(changes) {
  const { name, query } = currentRoute();
  return link(name, { ...query, cursor: "", ...changes });
}

/** Those of the route's parameters that a list takes. @param {Route} route @param {string[]} names */
export const pick = (route, names) => Object.fromEntries(names.map((name) => [name, route.query[name]]));
