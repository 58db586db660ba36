// The frame around the conversation: the header, the folding panels, the address and the title.
import { moving } from "./composer.js";
import { $, $$, fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { call, emit, offered, on, refresher, state } from "./socket.js";

const ROOMY = {
  sidebar: matchMedia("(min-width: 860px)"),
  panel: matchMedia("(min-width: 1180px)"),
};
const INDEXING_POLL_MS = 700;

const isOpen = (side) => document.body.classList.contains(`${side}-open`);

const covers = (side) => isOpen(side) && !ROOMY[side].matches;
let beforeCover;

/** A panel that covers the conversation is a drawer: it takes the focus, and keeps it inside. */
function show(side, open) {
  const wasCovered = $("#main").inert;
  document.body.classList.toggle(`${side}-open`, open);
  const drawer = Object.keys(ROOMY).find(covers);
  if (drawer && !wasCovered) beforeCover = document.activeElement;
  for (const id of ["sidebar", "main", "panel"]) $(`#${id}`).inert = drawer && id !== drawer;
  if (drawer) $(`#${drawer} [data-folds]`).focus();
  else if (wasCovered) beforeCover?.focus({ preventScroll: true });
}

/** A panel that covers the conversation starts closed; one beside it stays as it was left. */
function restore(side) {
  const useful = side === "sidebar" || offered("context");
  show(side, useful && ROOMY[side].matches && localStorage[`chatcore:${side}`] !== "closed");
}

export function fold(side, open = !isOpen(side)) {
  if (ROOMY[side].matches) localStorage[`chatcore:${side}`] = open ? "open" : "closed";
  if (open) closeCovers();
  show(side, open);
}

/** Returns whether any was open. */
export function closeCovers() {
  const drawers = Object.keys(ROOMY).filter(covers);
  for (const side of drawers) show(side, false);
  return drawers.length > 0;
}

/** Shows a conversation, at a message if one is given. */
export async function open(conversation, at) {
  await moving(call("open", { conversation, at }));
  closeCovers();
}

function showAddress({ id, title, stored }) {
  document.title = [title, state.hello.repo.name || "Chatcore"].filter(Boolean).join(" · ");
  const address = new URL(location);
  if (stored && offered("conversations")) address.searchParams.set("c", id);
  else address.searchParams.delete("c");
  if (address.href === location.href && history.state?.id === id) return;
  const sameEntry = !history.state || history.state.id === id || !history.state.stored;
  history[sameEntry ? "replaceState" : "pushState"]({ id, stored }, "", address);
}

function showStatus(status) {
  const { branch, model } = status;
  fill($("#branch"), branch && [icon("branch"), h("span", {}, branch)]);
  const local = model?.destination === "this machine";
  fill(
    $("#destination"),
    model && [
      icon(local ? "computer" : "cloud"),
      h("span", {}, h("span.wordy", {}, local ? "Stays on " : "Sent to "), model.destination),
    ],
  ).title = "Where your messages and code go";
  emit("status", status);
  if (status.index && !status.index.ready) refreshStatus(INDEXING_POLL_MS);
}

const refreshStatus = refresher("status", showStatus);

function showOffline({ refusal }) {
  if (state.closed) return;
  fill(
    $("#offline"),
    icon("alert"),
    refusal || "The connection to Chatcore is lost. Reconnecting…",
  ).hidden = false;
}

function greet(hello) {
  // After an upgrade, this page's code would not match the server's.
  if (!import.meta.url.includes(hello.version)) location.reload();
  $("#offline").hidden = true;
  $("#repo").textContent = hello.repo.name || "Chatcore";
  if (!document.body.classList.contains("greeted")) Object.keys(ROOMY).forEach(restore);
  document.body.classList.add("greeted");
  refreshStatus(0);
}

export function startFrame() {
  for (const side in ROOMY) ROOMY[side].addEventListener("change", () => restore(side));
  for (const control of $$("[data-folds]")) {
    const side = control.dataset.folds;
    control.addEventListener("click", () => {
      fold(side);
      $$(`[data-folds=${side}]`)
        .find((other) => other !== control)
        .focus();
    });
  }
  $("#app").addEventListener("click", ({ target }) => target.id === "app" && closeCovers());
  on("hello", greet);
  on("offline", showOffline);
  on("conversation", showAddress);
  on("heading", showAddress);
  // A notice may say that another model stands in.
  for (const type of ["stale", "notice"]) on(type, () => refreshStatus());
  on("closed", ({ text }) => {
    state.closed = true;
    fill($("#offline"), icon("check"), text).hidden = false;
  });
  addEventListener("focus", () => refreshStatus());
  addEventListener("popstate", (event) => event.state?.stored && open(event.state.id));
}
