// Dialogs, menus and toasts.
import { $, $$, button, fill, h, iconButton, onEnter } from "./dom.js";
import { icon } from "./icons.js";

const TOAST_MS = 6000;
const LONG_TOAST_MS = 15000;

/** Holds all that floats above the page. The page's styles apply inside it. */
export const overlays = document.body.appendChild(h("div", { id: "overlays" }));

function restoreCaret() {
  // Chromium may hand the focus back without the caret, and then typing goes nowhere.
  const focused = document.activeElement;
  focused.blur();
  focused.focus({ preventScroll: true });
}

/** An empty dialog that a click outside closes, and the head to put in it. */
export function dialogFrame(title, size, tools) {
  const element = h(`dialog.${size}`, {
    "aria-label": title,
    onclose: restoreCaret,
    // The second half of a double click must not close what the first half opened.
    onmousedown: ({ target, detail }) => target === element && detail < 2 && element.close(),
  });
  const close = iconButton("close", "Close", () => element.close());
  return { element, head: h("div.dialog-head", {}, h("h2", { dir: "auto" }, title), tools, close) };
}

/** Opens a modal dialog and returns it. `size` is "small", "medium" or "large". */
export function dialog(title, content, { size = "medium", tools = [], footer = [] } = {}) {
  const { element, head } = dialogFrame(title, size, tools);
  element.addEventListener("close", () => element.remove());
  fill(
    element,
    head,
    h("div.dialog-body", { tabindex: size === "large" ? 0 : null }, content),
    footer.length > 0 && h("div.dialog-foot", {}, footer),
  );
  overlays.append(element);
  element.showModal();
  return element;
}

/** Resolves to whether the user agreed. Enter in a field of `content` agrees too. */
export function ask(title, content, yes) {
  return new Promise((resolve) => {
    const agree = h("button.button.primary", { onclick: () => element.close("yes") }, yes);
    const footer = [button("Cancel", () => element.close()), agree];
    const element = dialog(title, content, { size: "small", footer });
    ($("input, textarea", element) ?? agree).focus();
    $("input", element)?.select();
    for (const input of $$("input", element)) onEnter(input, () => agree.click());
    element.addEventListener("close", () => resolve(element.returnValue === "yes"));
  });
}

/** Resolves to the text that was entered, or null. */
export async function askText(title, label, value, yes) {
  const input = h("input", { value, dir: "auto" });
  return (await ask(title, h("label.field", {}, label, input), yes)) ? input.value.trim() : null;
}

export function toast(text, { error = false, action } = {}) {
  const act = () => {
    element.remove();
    action.run();
  };
  const element = h(
    "div.toast",
    { role: error ? "alert" : "status", popover: "manual" },
    icon(error ? "alert" : "check"),
    h("span", { dir: "auto" }, text),
    action && button(action.label, act),
    iconButton("close", "Dismiss", () => element.remove()),
  );
  $(".toast")?.remove();
  // Outside an open modal dialog it could not be clicked.
  ($$("dialog[open] .dialog-head").at(-1) ?? overlays).append(element);
  element.showPopover();
  setTimeout(() => element.remove(), error || action ? LONG_TOAST_MS : TOAST_MS);
}

/** Up and Down move the focus among the elements of `root` that match `selector`. */
export function arrowKeys(root, selector) {
  root.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step || event.isComposing) return;
    event.preventDefault();
    const items = $$(selector, root).filter((item) => item.checkVisibility());
    items.at((items.indexOf(document.activeElement) + step) % items.length)?.focus();
  });
}

export function place(element, anchor) {
  const box = anchor.getBoundingClientRect();
  const above = box.top > innerHeight - box.bottom;
  Object.assign(element.style, {
    left: `${Math.max(8, Math.min(box.left, innerWidth - element.offsetWidth - 8))}px`,
    top: above ? "auto" : `${box.bottom + 6}px`,
    bottom: above ? `${innerHeight - box.top + 6}px` : "auto",
    maxHeight: `${Math.min(460, (above ? box.top : innerHeight - box.bottom) - 16)}px`,
  });
}

/** A small surface beside `anchor` that closes on Esc or a click elsewhere. */
export function popover(anchor, label, content, kind = "menu") {
  const element = h(`div.popover.${kind}`, {
    popover: "auto",
    role: "dialog",
    "aria-label": label,
  });
  element.addEventListener("toggle", ({ newState }) => newState === "closed" && element.remove());
  element.addEventListener(
    "click",
    ({ target }) => target.closest(".item") && element.hidePopover(),
    true,
  );
  arrowKeys(element, "input, .item");
  // The second press of a double click closes it, so the second click has to open it again.
  anchor.dataset.repeats = "";
  (anchor.closest("dialog") ?? overlays).append(fill(element, content));
  element.showPopover();
  place(element, anchor);
  $("input, .item", element)?.focus();
  return element;
}

export const item = (iconName, label, onclick, detail) =>
  h(
    "button.item",
    { onclick },
    iconName && icon(iconName),
    h("span.grow", { dir: "auto" }, label),
    detail && h("small", {}, detail),
  );
