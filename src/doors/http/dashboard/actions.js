// Whatever changes something is confirmed first, and says what came of it.

import { asFailure } from "./api.js";
import { find, h, render } from "./dom.js";
import { notice } from "./parts.js";
import { app } from "./state.js";
import { inline } from "./text.js";

const TOAST_MS = 6000;
let toastTimer = 0;

/** @param {string} message */
function toast(message) {
  render(find("#toast"), h("p", {}, message));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => render(find("#toast"), null), TOAST_MS);
}

const dialog = /** @type {HTMLDialogElement} */ (find("dialog"));
dialog.addEventListener("close", () => dialog.open || render(dialog, null));

export const closeDialog = () => dialog.close();

/**
 * A button that asks first. The question holds what was on the page at the click, whatever is loaded meanwhile.
 * @param {object} action
 * @param {string} action.label
 * @param {"primary" | "danger" | "plain"} action.tone
 * @param {string} action.question
 * @param {() => Child} action.detail
 * @param {() => Promise<string>} action.perform gives the words for its success
 */
export function actionButton({ label, tone, question, detail, perform }) {
  const open = () => {
    const content = detail();
    /** @param {boolean} isBusy @param {Child} [problem] */
    const draw = (isBusy, problem) => {
      dialog.oncancel = (event) => {
        if (isBusy) event.preventDefault();
      };
      render(dialog, [
        h("h2", { id: "question" }, question),
        h("div.detail", {}, content),
        h("div", { role: "alert" }, problem),
        h(
          "footer",
          {},
          h("button", { autofocus: true, disabled: isBusy, onclick: closeDialog }, problem ? "Close" : "Cancel"),
          !problem &&
            h(
              `button.${tone === "primary" ? tone : "danger"}.solid`,
              { disabled: isBusy, onclick: confirm },
              isBusy ? "Working…" : label,
            ),
        ),
      ]);
    };
    const confirm = async () => {
      draw(true);
      try {
        toast(await perform());
        closeDialog();
      } catch (error) {
        const { status, message } = asFailure(error);
        const lead = status === 0 ? "The server didn't answer, so this may or may not have been done. " : "Not done: ";
        draw(false, notice("bad", h("p", {}, h("strong", {}, lead), inline(message, 2000))));
        dialog.showModal();
        find("dialog footer button").focus();
      }
      await app.refresh();
    };
    draw(false);
    dialog.showModal();
  };
  return h(`button.${tone}`, { key: label, onclick: open }, label);
}
