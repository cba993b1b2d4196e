import { find, h } from "./dom.js";
import { notice } from "./parts.js";

const brand = () => h("h1.brand", {}, h("img", { src: "dashboard/icon.svg", alt: "" }), "blastwall");

/** @param {Child} problem */
const linkPage = (problem) =>
  h(
    "main.sign-in",
    { key: "link" },
    h(
      "form.card",
      {},
      brand(),
      h("div", { role: "alert" }, problem && notice("bad", problem)),
      h(
        "p.muted",
        {},
        "To sign in, press Enter in the terminal where blastwall ui runs, and open the link that it prints.",
      ),
    ),
  );

/** @param {Child} problem @param {(token: string) => void} signIn @param {boolean} isLocal */
export function signInPage(problem, signIn, isLocal) {
  if (isLocal) return linkPage(problem);
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    signIn(/** @type {HTMLInputElement} */ (find("#token")).value.trim().replace(/^bearer\s+/i, ""));
  };
  // The field has no name, so that no submission could put it in a URL.
  return h(
    "main.sign-in",
    { key: "sign-in" },
    h(
      "form.card",
      { onsubmit },
      brand(),
      h(
        "p.muted",
        {},
        "Sign in with an operator's or a tenant's token. This tab keeps it until you close it or sign out.",
      ),
      h(
        "div.field",
        {},
        h("label", { for: "token" }, "Token"),
        h("input", { id: "token", type: "password", required: true, autocomplete: "off" }),
      ),
      h("div", { role: "alert" }, problem && notice("bad", problem)),
      h("button.primary.solid", {}, "Sign in"),
      h("p.muted.small", {}, "No token? On the server, run ", h("code", {}, "blastwall token create --operator")),
    ),
  );
}
