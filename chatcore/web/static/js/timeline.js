// A reply's steps: open while the model works, and folded to one line when the answer comes.
import { $, fill, h } from "./dom.js";
import { dollars, number, plural } from "./format.js";
import { icon } from "./icons.js";

const TICK_MS = 1000;

const duration = (seconds) =>
  seconds < 60
    ? `${Math.max(Math.round(seconds), 1)} s`
    : `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;

function totals({ steps, usage }, seconds) {
  const tokens = (usage?.prompt_tokens ?? 0) + (usage?.completion_tokens ?? 0);
  return [
    plural(steps.filter(({ state }) => state !== "said").length, "tool call"),
    seconds > 0 && duration(seconds),
    tokens > 0 && `${number(tokens)} tokens`,
    usage?.cost != null && dollars(usage.cost),
  ]
    .filter(Boolean)
    .join(" · ");
}

/** Rows that have not changed are kept, so a long turn costs no more for each step. */
function drawRows(list, steps) {
  steps.forEach(({ text, state }, index) => {
    const row = list.children[index] ?? list.appendChild(h("li", { dir: "auto" }));
    if (row.textContent !== text) row.textContent = text;
    row.className = state;
  });
  while (list.children.length > steps.length) list.lastChild.remove();
}

export function newTimeline() {
  const summary = h("summary", {}, icon("search"), h("span"), icon("right"));
  const timeline = h("details.fold.timeline", { hidden: true }, summary, h("ol"));
  summary.addEventListener("click", () => (timeline.isUsersChoice = true));
  return timeline;
}

/** The reader's own click outranks this. */
export function foldTimeline(timeline, folded) {
  if (!timeline.isUsersChoice) timeline.open = !folded;
}

export function drawTimeline(timeline, message) {
  const { steps = [], seconds = 0, status } = message;
  clearInterval(timeline.clock);
  timeline.hidden = steps.length === 0;
  if (timeline.hidden) return;
  drawRows($("ol", timeline), steps);
  const label = $("summary span", timeline);
  fill(label, totals(message, seconds));
  if (status !== "streaming") return foldTimeline(timeline, true);
  if (steps.some(({ state }) => state === "running")) foldTimeline(timeline, false);
  const began = performance.now() - seconds * 1000;
  timeline.clock = setInterval(() => {
    if (!timeline.isConnected) clearInterval(timeline.clock);
    fill(label, totals(message, (performance.now() - began) / 1000));
  }, TICK_MS);
}
