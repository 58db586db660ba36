// A reply's card of edits: a diff for each file, to accept or reject.
import { run } from "./composer.js";
import { $, $$, button, h } from "./dom.js";
import { plural } from "./format.js";
import { icon } from "./icons.js";
import { call, emit, offered } from "./socket.js";

const STATES = {
  accepted: "Accepted",
  rejected: "Rejected",
  undone: "Undone",
  carried: "Carried on",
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

export const sizes = ({ added, removed }) => [
  added > 0 && h("span.added", {}, `+${added}`),
  removed > 0 && h("span.removed", {}, `−${removed}`),
];

/** The buttons for what can be done with these files. Each names exactly what was shown. */
export function controls(files, suffix = "") {
  if (!offered("accept")) return null;
  const ids = (...states) =>
    files.filter(({ state }) => states.includes(state)).map(({ id }) => id);
  const [pending, failed, undone] = [ids("pending"), ids("failed"), ids("undone")];
  const rejected = files.filter((file) => file.state === "rejected" && isRestorable(file));
  const steps = [...new Set(files.map(({ step }) => step).filter(Boolean))];
  const waits = pending.length + failed.length > 0;
  const control = (label, action, values, kind) => {
    const act = () =>
      call(action, values)
        .then((result) => emit("tests", result?.tests))
        .finally(() => emit("decided"));
    return Object.assign(button(label, act, kind), { ariaLabel: label + suffix });
  };
  return h(
    "div.buttons",
    {},
    steps.length > 0 && control("Undo", "undo", { steps }),
    undone.length > 0 && !waits && control("Accept again", "accept", { ids: undone, again: true }),
    files.length === 1 &&
      rejected.length > 0 &&
      control("Bring back", "bring_back", { ids: ids("rejected") }),
    waits && control("Reject", "reject", { ids: [...pending, ...failed] }),
    pending.length > 0 &&
      !failed.length &&
      control("Accept", "accept", { ids: pending }, suffix ? "plain" : "primary"),
  );
}

// An edit that failed has no lines to bring back.
const isRestorable = ({ kind, added, removed }) => kind !== "change" || added + removed > 0;

function drawFile(file, { open, alone = true }) {
  const { label, kind, state, added, removed, problems, warnings, html } = file;
  const undecided = state === "pending" || state === "failed";
  const summary = h(
    "summary",
    {},
    icon("right"),
    h("span.path", {}, label),
    kind !== "change" && h("small", {}, kind),
    sizes(file),
    STATES[state] && h(`span.state.${state}`, {}, STATES[state]),
  );
  const needsLook = added + removed <= OPEN_UP_TO_LINES || problems.length + warnings.length > 0;
  const details = h(
    "details",
    { open: open || (undecided && needsLook) },
    summary,
    problems.map((html) => h("div.rendered.problem", { html })),
    warnings.map((html) => h("div.rendered.problem", { html })),
    html &&
      h("div.diff", { html, tabindex: 0, role: "group", "aria-label": `Changes to ${label}` }),
  );
  const own = !alone && (undecided || (state === "rejected" && isRestorable(file)));
  return h("div.change", {}, details, own && controls([file], ` ${label}`));
}

export const drawFiles = (files, options = {}) => files.map((file) => drawFile(file, options));

function heading(title, files) {
  const paths = (state) => new Set(files.filter((f) => f.state === state).map((f) => f.path)).size;
  if (paths("pending")) return title;
  if (paths("accepted")) return `Changed ${plural(paths("accepted"), "file")}`;
  return paths("carried") ? "Carried on to a later reply" : "No files changed";
}

export function drawProposal(message, { title, files, retry_request }) {
  if (!files.length) return null;
  const buttons = controls(files);
  if (retry_request) buttons?.prepend(button("Have the model try again", () => run(retry_request)));
  return h(
    "section.proposal",
    { dir: "ltr" },
    h("div.proposal-head", {}, h("strong", {}, heading(title, files)), buttons),
    drawFiles(files, { alone: files.length === 1 }),
  );
}
