// Keys that work anywhere on the page, and the list of all keys.
import { stop } from "./composer.js";
import { $, h } from "./dom.js";
import { closeCovers, fold } from "./frame.js";
import { dialog } from "./overlay.js";
import { pickFiles } from "./picker.js";
import { startNew } from "./sidebar.js";
import { offered } from "./socket.js";

const COMMAND = /Mac|iP/.test(navigator.platform) ? "⌘" : "Ctrl";

const IN_COMPOSER = [
  ["Send", "Enter"],
  ["New line", "Shift Enter"],
  ["What you sent before", "↑ ↓"],
  ["Commands", "/"],
  ["Name a file", "@"],
  ["Stop the reply", "Esc"],
];

const ANYWHERE = [
  { label: "Go to the composer", key: "I", needs: "send", act: goToComposer },
  { label: "New conversation", key: "O", shift: true, needs: "new", act: startNew },
  { label: "Search conversations", key: "K", needs: "search", act: goToSearch },
  { label: "Pin files", key: "P", needs: "pin_file", act: pickFiles },
  { label: "Show or hide conversations", key: "B", needs: "status", act: () => fold("sidebar") },
  { label: "Show or hide context", key: ".", needs: "context", act: () => fold("panel") },
  { label: "This list", key: "/", needs: "status", act: showList },
];

function goToComposer() {
  closeCovers();
  $("#message").focus();
}

function goToSearch() {
  fold("sidebar", true);
  $("#search").focus();
}

const usable = () => ANYWHERE.filter(({ needs }) => offered(needs));

function showList() {
  const global = usable().map(({ label, key, shift }) => [
    label,
    `${COMMAND} ${shift ? "Shift " : ""}${key}`,
  ]);
  const row = ([label, keys]) =>
    h(
      "div",
      {},
      h("dt", {}, label),
      h(
        "dd",
        {},
        keys.split(" ").map((key) => h("kbd", {}, key)),
      ),
    );
  dialog(
    "Keyboard shortcuts",
    h("dl.facts.keys", {}, [...(offered("send") ? IN_COMPOSER : []), ...global].map(row)),
    { size: "small" },
  );
}

/** Only from the conversation does it stop a reply, and not when it is held after closing a dialog. */
function escape({ target, repeat }) {
  if (!closeCovers() && !repeat && !target.closest("#sidebar, #panel")) stop();
}

function keyDown(event) {
  if (event.isComposing || $("dialog[open], .popover")) return;
  if (event.key === "Escape") return escape(event);
  if (!(COMMAND === "⌘" ? event.metaKey : event.ctrlKey) || event.altKey) return;
  // Some layouts need Shift for punctuation, so it counts for letters alone.
  const matches = ({ key, shift = false }) =>
    key === event.key.toUpperCase() && (shift === event.shiftKey || !/\w/.test(key));
  const shortcut = usable().find(matches);
  if (!shortcut) return;
  event.preventDefault();
  shortcut.act();
}

export function startShortcuts() {
  addEventListener("keydown", keyDown);
  $("#shortcuts").addEventListener("click", showList);
}
