// What the Gradio components of the owner's page need from this script (see blocks/handlers.py).
import { $, h } from "./dom.js";
import { closeCovers } from "./frame.js";
import { dialogFrame, toast } from "./overlay.js";
import { TAB_KEY, on } from "./socket.js";

const dialogs = {};

/** Gradio loads a component's code when it is first shown, so its field may not be there yet. */
function focusFirstField(form) {
  const focus = () => {
    const field = $("input:is([type=text], [type=password]), textarea", form);
    if (!field) return;
    changes.disconnect();
    field.focus();
    field.select();
  };
  const changes = new MutationObserver(focus);
  changes.observe(form, { childList: true, subtree: true });
  focus();
}

function openForm(id, title) {
  const form = document.getElementById(id);
  if (!dialogs[id]) {
    const { element, head } = dialogFrame(title, "small");
    element.append(h("div.region", {}, head), form);
    // Gradio's styles hold only inside its container, and a folded column would hide the dialog.
    $("#app").after(h("div", {}, element));
    dialogs[id] = element;
  }
  dialogs[id].showModal();
  focusFirstField(form);
}

function closeForm() {
  for (const dialog of Object.values(dialogs)) dialog.close();
}

export function startForms() {
  const withTabKey = (placeholder, ...values) => [TAB_KEY, ...values];
  window.chatcore = { withTabKey, openForm, closeForm };
  on("form_done", ({ text }) => {
    closeForm();
    closeCovers();
    if (text) toast(text);
  });
  let shownLimits;
  on("status", ({ limits }) => {
    if (JSON.stringify(limits) !== shownLimits) $("#refresh-limits")?.click();
    shownLimits = JSON.stringify(limits);
  });
}
