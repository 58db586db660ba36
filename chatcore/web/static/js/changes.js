// The panel's list of all that this conversation changed, on any branch.
import { $, $$, h, refill } from "./dom.js";
import { redraw } from "./message.js";
import { dialog } from "./overlay.js";
import { controls, drawFiles, sizes } from "./proposal.js";
import { call, on, refresher } from "./socket.js";

const HEADINGS = {
  pending: "Waiting",
  accepted: "Accepted",
  undone: "Undone",
  rejected: "Rejected",
};
const UNSETTLED = ["pending", "failed", "carried"];

/** The change set, then each accept from the newest, then what is not on disk. */
function groups(files) {
  const having = (...states) => files.filter(({ state }) => states.includes(state));
  const steps = [...new Set(having("accepted").map(({ step }) => step))].sort((a, b) => b - a);
  return [
    having("pending", "failed"),
    ...steps.map((step) => files.filter((file) => file.step === step)),
    having("undone"),
    having("rejected"),
  ].filter((group) => group.length);
}

async function showDiff({ id, label }) {
  const files = await call("diffs", { ids: [id] });
  dialog(label, h("section.proposal", { dir: "ltr" }, drawFiles(files, { open: true })), {
    size: "large",
  });
}

function drawGroup(files) {
  const { state } = files[0];
  const eachAlone = state === "undone" || state === "rejected";
  const row = (file) =>
    h(
      "div.entry",
      {},
      h(
        "button.item",
        { onclick: () => showDiff(file), title: file.label, "aria-label": `Diff of ${file.label}` },
        h("span", { dir: "ltr" }, file.label),
        h("small", {}, file.state === "failed" ? h("span.removed", {}, "failed") : sizes(file)),
      ),
      eachAlone && controls([file], `: ${file.label}`),
    );
  return h(
    "div.changed",
    {},
    h(
      "div.changed-head",
      {},
      h("span", {}, HEADINGS[state] ?? HEADINGS.pending),
      !eachAlone && controls(files, `: ${files.map(({ label }) => label).join(", ")}`),
    ),
    files.map(row),
  );
}

/** A later reply takes their files over, and regenerating it hands them back. */
const unsettledReplies = () =>
  $$("#log article").filter(({ message }) =>
    message?.proposal?.files.some(({ state }) => UNSETTLED.includes(state)),
  );

function draw({ files, cards }) {
  refill($("#changes"), files.length > 0 && [h("h3", {}, "Changes"), groups(files).map(drawGroup)]);
  const summary = (card) => String(card?.files.map(({ id, state }) => [id, state]));
  for (const article of unsettledReplies()) {
    const { text_html, reasoning_html, ...message } = article.message;
    const proposal = cards[message.id];
    if (proposal !== undefined && summary(proposal) !== summary(message.proposal))
      redraw(article, { ...message, proposal });
  }
}

export function startChanges() {
  const replies = () => ({ replies: unsettledReplies().map(({ message }) => message.id) });
  const refresh = refresher("changes", draw, replies);
  for (const type of ["conversation", "changed", "decided"]) on(type, () => refresh(0));
  for (const type of ["message", "end"]) on(type, () => refresh());
}
