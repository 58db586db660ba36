// Building elements. Strings always become text; only the `html` property takes markup,
// and only the server's renderer supplies it.
import { icon } from "./icons.js";

export const $ = (selector, root = document) => root.querySelector(selector);
export const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** While the promise that `act` returned is open, as on a slow connection, more clicks do nothing. */
function oneAtATime(act) {
  let isActing = false;
  return async (event) => {
    if (isActing) return event.preventDefault();
    isActing = true;
    try {
      await act(event);
    } finally {
      isActing = false;
    }
  };
}

/** h("button.chip.quiet", { onclick }, "text", child). Children that are false or null are left out. */
export function h(name, properties, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  if (tag === "button") element.type = "button";
  for (const [key, value] of Object.entries(properties ?? {})) {
    if (value === undefined || value === null || value === false) continue;
    if (key === "html") element.innerHTML = value;
    else if (key === "onclick") element.addEventListener("click", oneAtATime(value));
    else if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else element.setAttribute(key, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
  return element;
}

/** Like `fill`, but the control that had the focus gets it back, by its label. */
export function refill(element, ...children) {
  const nameOf = (control) => control.ariaLabel ?? control.textContent;
  const name = element.contains(document.activeElement) && nameOf(document.activeElement);
  fill(element, ...children);
  if (!name) return;
  const successor = $$("button, a", element).find((control) => nameOf(control) === name);
  // Where the control is gone, the keyboard at least keeps its place on the page.
  if (!successor) element.tabIndex = -1;
  (successor ?? element).focus({ preventScroll: true });
}

export function iconButton(name, label, onclick, properties) {
  return h(
    "button.icon",
    { "aria-label": label, title: label, onclick, ...properties },
    icon(name),
  );
}

export const button = (label, onclick, kind = "plain") =>
  h(`button.button.${kind}`, { onclick }, label);

/** An unknown fraction gives a bar that only shows that something is going on. */
export const progress = (label, fraction) =>
  h("progress", { "aria-label": label, value: fraction });

export function onEnter(input, act) {
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    act();
  });
}

/**
 * For search as you type: one `ask` runs at a time, and only the newest values' result is used.
 */
export function newestOnly(ask, use) {
  let wanted;
  let running;
  const work = async () => {
    for (;;) {
      const values = wanted;
      const result = await ask(...values);
      if (values === wanted) return use(result, ...values);
    }
  };
  return (...values) => {
    wanted = values;
    return (running ??= work().finally(() => (running = undefined)));
  };
}

export async function copy(text, control) {
  if (navigator.clipboard) await navigator.clipboard.writeText(text);
  else {
    // A page on plain http, as over a local network, has no clipboard API.
    const area = control.parentNode.appendChild(h("textarea.unseen", {}, text));
    area.select();
    document.execCommand("copy");
    area.remove();
  }
  control.classList.add("copied");
  setTimeout(() => control.classList.remove("copied"), 1500);
}

/** Opens the browser's file chooser. It never resolves if nothing is chosen. */
export function chooseFiles(properties) {
  $("#file-chooser")?.remove();
  const input = document.body.appendChild(
    h("input", { id: "file-chooser", type: "file", hidden: true, ...properties }),
  );
  input.click();
  return new Promise((resolve) =>
    input.addEventListener("change", () => resolve([...input.files])),
  );
}
