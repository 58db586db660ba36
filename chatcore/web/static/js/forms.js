// What the Gradio components of the owner's page need from this script (see blocks/handlers.py).
import { $, button, h } from "./dom.js";
import { closeCovers } from "./frame.js";
import { dialogFrame, toast } from "./overlay.js";
import { TAB_KEY, call, offered, on } from "./socket.js";

const dialogs = {};
let connectTarget = "";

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

function openForm(id, title, size) {
  const form = document.getElementById(id);
  if (!dialogs[id]) {
    const { element, head } = dialogFrame(title, size);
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

/** `target` is a provider's name, an address, or both. */
export function openConnect(target = "") {
  connectTarget = target;
  $("#open-connect").click();
}

/** The way on from a reply whose note says to enter a key. */
export function keyButton({ id, note }) {
  const open = async () => openConnect(await call("connect_target", { message: id }));
  return offered("connect_target") && note.includes("/connect") && button("Enter a key", open);
}

export function startForms() {
  const withTabKey = (placeholder, ...values) => [TAB_KEY, ...values];
  window.chatcore = {
    withTabKey,
    openForm,
    closeForm,
    connectTarget: () => [TAB_KEY, connectTarget],
  };
  on("connect", ({ target }) => openConnect(target));
  on("form_done", ({ text }) => {
    closeForm();
    closeCovers();
    if (text) toast(text);
  });
  let shownLimits;
  on("hello", () => (shownLimits = undefined));
  on("status", ({ limits }) => {
    if (JSON.stringify(limits) !== shownLimits) $("#refresh-limits")?.click();
    shownLimits = JSON.stringify(limits);
  });
}
