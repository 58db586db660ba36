// All that an extension's module needs to add itself to the page (see Extension in assets.py).
import { $, h, iconButton } from "./dom.js";
import { ICONS, icon } from "./icons.js";
import { offered, on, state } from "./socket.js";

export { insertText, run } from "./composer.js";
export { $, button, copy, fill, h, iconButton, progress, refill } from "./dom.js";
export { currentDraft } from "./drafts.js";
export { icon } from "./icons.js";
export { ask, askText, dialog, item, overlays, popover, toast } from "./overlay.js";
export { Refusal, base64, call, emit, offered, on, refresher, state } from "./socket.js";

function place(slot, control, needs) {
  const show = () => (offered(needs) ? $(slot).append(control) : control.remove());
  on("hello", show);
  if (state.hello) show();
  return control;
}

/** `path` is the icon: SVG path data on a 24 by 24 grid. It shows while `needs` is on offer. */
export function addHeaderButton({ label, path, needs, onclick }) {
  ICONS[label] = path;
  return place(
    "#header-extras",
    h("button.button", { onclick, "aria-label": label }, icon(label), h("span", {}, label)),
    needs,
  );
}

export function addComposerButton({ label, path, needs, onclick }) {
  ICONS[label] = path;
  return place("#composer-extras", iconButton(label, label, onclick), needs);
}
