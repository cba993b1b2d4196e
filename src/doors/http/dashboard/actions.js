// Whatever changes something is confirmed first, and says what came of it.

import { asFailure } from "./api.js";
import { find, h, render } from "./dom.js";
import { notice } from "./parts.js";
import { app } from "./state.js";
import { inline } from "./text.js";

const TOAST_MS = 6000;
const MOST_NOTES = 5;
let toastTimer = 0;

/** @typedef {string | {message: string, notes?: string[]}} Success */

/** @param {Success} success */
function toast(success) {
  const { message, notes = [] } = typeof success === "string" ? { message: success } : success;
  render(
    find("#toast"),
    h(
      "div",
      {},
      [message, ...notes.slice(0, MOST_NOTES)].map((text) => h("p", {}, inline(text, 600))),
    ),
  );
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => render(find("#toast"), null), TOAST_MS * (notes.length > 0 ? 3 : 1));
}

const dialog = /** @type {HTMLDialogElement} */ (find("dialog"));
dialog.addEventListener("close", () => dialog.open || render(dialog, null));

export const closeDialog = () => dialog.close();

/**
 * A button that asks first. The question holds what was on the page at the click, whatever is loaded meanwhile.
 * @param {object} action
 * @param {string} action.label
 * @param {"primary" | "danger" | "quiet"} action.tone
 * @param {string} action.question
 * @param {() => Child} action.detail
 * @param {() => Promise<Success>} action.perform gives the words for its success
 * @param {{label: string, note: string, perform: () => Promise<Success>}} [action.override] is offered after a conflict
 */
export function actionButton({ label, tone, question, detail, perform, override }) {
  const open = () => {
    const content = detail();
    /** @param {boolean} isBusy @param {Child} [problem] @param {typeof override} [offer] */
    const draw = (isBusy, problem, offer) => {
      dialog.oncancel = (event) => {
        if (isBusy) event.preventDefault();
      };
      render(dialog, [
        h("h2", { id: "question" }, question),
        h("div.detail", {}, content),
        h("div", { role: "alert" }, problem),
        offer && h("p.detail", {}, offer.note),
        h(
          "footer",
          {},
          h("button", { autofocus: true, disabled: isBusy, onclick: closeDialog }, problem ? "Close" : "Cancel"),
          offer && h("button.danger", { onclick: () => confirm(offer.perform) }, offer.label),
          !problem &&
            h(
              `button.${tone === "danger" ? tone : "primary"}.solid`,
              { disabled: isBusy, onclick: () => confirm(perform) },
              isBusy ? "Working…" : label,
            ),
        ),
      ]);
    };
    const confirm = async (/** @type {() => Promise<Success>} */ act) => {
      draw(true);
      try {
        toast(await act());
        closeDialog();
      } catch (error) {
        const { status, message, isConflict } = asFailure(error);
        const lead =
          status === 0
            ? "The server didn't answer, so this may or may not have been done. "
            : status >= 500
              ? "The service failed: "
              : "Not done: ";
        draw(
          false,
          notice("bad", h("p", {}, h("strong", {}, lead), inline(message, 2000))),
          isConflict ? override : undefined,
        );
        dialog.showModal();
        find("dialog footer button").focus();
      }
      for (const tell of app.afterActions) tell();
      await app.refresh();
    };
    draw(false);
    dialog.showModal();
  };
  return h(`button.${tone}`, { key: label, onclick: open }, label);
}
