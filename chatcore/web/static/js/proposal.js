// A reply's proposed edits: a diff for each file, to accept or reject.
import { run } from "./composer.js";
import { $, $$, button, h } from "./dom.js";
import { plural } from "./format.js";
import { icon } from "./icons.js";
import { call, offered } from "./socket.js";

const STATES = {
  accepted: "Accepted",
  rejected: "Rejected",
  undone: "Undone",
  failed: "Cannot be applied",
};
const OPEN_UP_TO_LINES = 120;
const RAW_EDIT = /^\s*(<{5,9} ?SEARCH|@@ )/m;

/** The diff says the same as the blocks that the model wrote, and more clearly. */
export function foldRawEdits(text, { files }) {
  for (const code of $$(".code:not(.raw-edit)", text)) {
    if (!RAW_EDIT.test($("code", code).textContent)) continue;
    const above = code.previousElementSibling;
    const file = files.find(({ path }) => path === above?.textContent);
    if (file) above.hidden = true;
    const label = h("span", {}, `The edit${file ? ` to ${file.path}` : ""} as the model wrote it`);
    const toggle = h("button", { "aria-expanded": "false" }, icon("right"), label);
    toggle.addEventListener("click", () => (toggle.ariaExpanded = toggle.ariaExpanded === "false"));
    code.classList.add("raw-edit");
    $(".code-head span", code).replaceWith(toggle);
  }
}

function decisions(message, path, { accept, reject }) {
  const decide = (action, label, kind) => {
    const control = button(label, () => call(action, { message, path }), kind);
    if (path) control.ariaLabel = `${label} ${path}`;
    return control;
  };
  return [
    reject && decide("reject", "Reject"),
    accept && decide("accept", "Accept", path ? "plain" : "primary"),
  ];
}

function drawFile(message, file, alone) {
  const { label, path, kind, state, added, removed, problems, html } = file;
  const undecided = state === "pending" || state === "failed";
  const summary = h(
    "summary",
    {},
    icon("right"),
    h("span.path", {}, label),
    kind !== "change" && h("small", {}, kind),
    added > 0 && h("span.added", {}, `+${added}`),
    removed > 0 && h("span.removed", {}, `−${removed}`),
    STATES[state] && h(`span.state.${state}`, {}, STATES[state]),
  );
  const details = h(
    "details",
    { open: undecided && (added + removed <= OPEN_UP_TO_LINES || state === "failed") },
    summary,
    problems.map((html) => h("div.prose.problem", { html })),
    html &&
      h("div.diff", { html, tabindex: 0, role: "group", "aria-label": `Changes to ${label}` }),
  );
  const own = !alone && undecided && offered("accept");
  return h(
    "div.change",
    {},
    details,
    own &&
      h("div.buttons", {}, decisions(message, path, { accept: state === "pending", reject: true })),
  );
}

export function drawProposal(message, { title, files, retry_request, can_undo }) {
  const count = (state) => files.filter((file) => file.state === state).length;
  const [pending, failed, accepted, undone] = ["pending", "failed", "accepted", "undone"].map(
    count,
  );
  const settled = accepted ? `Changed ${plural(accepted, "file")}` : "No files changed";
  const controls = offered("accept") && [
    can_undo && button("Undo", () => call("undo", { message })),
    undone > 0 && !pending && !failed && button("Accept again", () => call("accept", { message })),
    failed > 0 && button("Have the model try again", () => run(retry_request)),
    decisions(message, undefined, { accept: pending > 0 && !failed, reject: pending + failed > 0 }),
  ];
  return h(
    "section.proposal",
    { dir: "ltr" },
    h(
      "div.proposal-head",
      {},
      h("strong", {}, pending ? title : settled),
      h("div.buttons", {}, controls),
    ),
    files.map((file) => drawFile(message, file, files.length === 1)),
  );
}
