import { queryText } from "./api.js";
import { forServer } from "./times.js";

/** @returns {Route} */
export function currentRoute() {
  const [, name, id, query] = /^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return { name: name || "overview", id, query: Object.fromEntries(new URLSearchParams(query)) };
}

/** @param {string} path @param {Record<string, string | undefined>} query */
export const link = (path, query = {}) => `#/${path}${queryText(query)}`;

/** This view with other filters, from its first page. @param {Record<string, string | undefined>} changes */
export function linkWith(changes) {
  const { name, id, query } = currentRoute();
  return link(id ? `${name}/${id}` : name, { ...query, cursor: "", ...changes });
}

/** Those of the route's parameters that a list takes. @param {Route} route @param {string[]} names */
export function pick(route, names) {
  const query = Object.fromEntries(names.map((name) => [name, route.query[name]]));
  for (const name of ["since", "until"]) query[name] &&= forServer(query[name], name === "since");
  return query;
}
