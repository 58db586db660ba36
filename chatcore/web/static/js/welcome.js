// The first screen: what Chatcore knows of the repo, which model answers, and what to ask.
import { run } from "./composer.js";
import { $, fill, h, progress, refill } from "./dom.js";
import { number, plural } from "./format.js";
import { icon } from "./icons.js";
import { modelChips } from "./models.js";
import { emit, offered, on, refresher, state } from "./socket.js";

const isEmpty = () => $("#main").classList.contains("empty");

function indexLine(index) {
  if (!index) return null;
  if (index.ready)
    return h(
      "p",
      {},
      `${plural(index.total, "file")} indexed. The right code goes with each question, and you can see what went.`,
    );
  const counted = index.total ? `: ${number(index.done)} of ${plural(index.total, "file")}` : "";
  return h(
    "p",
    {},
    `Reading the repo${counted}. You can ask already.`,
    progress("Indexing", index.total ? index.done / index.total : null),
  );
}

function greet({ index } = {}) {
  const { name } = state.hello.repo;
  const title = offered("send")
    ? ["Ask about ", name ? h("span.name", {}, name) : "anything"]
    : "Nothing here yet";
  fill(
    $("#greeting"),
    h("h2", {}, title),
    offered("send") ? indexLine(index) : h("p", {}, "Messages appear as they are written."),
  );
}

const aboutModel = ({ model, problem }) =>
  problem || model.note || `Answers come from ${model.id}, on ${model.destination}.`;

export function startWelcome() {
  const [starters, about] = [h("div.starters"), h("p.about")];
  const models = h("div.chips.offers", { role: "group", "aria-label": "Models on offer" });
  fill($("#welcome"), starters, about, models);
  const starter = ({ kind, text }) =>
    h("button.starter", { onclick: () => run(text) }, icon(kind), h("span", {}, text));
  const refreshStarters = refresher("starters", (found) => refill(starters, found.map(starter)));
  const showModels = (offers) => refill(models, modelChips(offers));
  const refreshModels = refresher("models", showModels, () => ({ nearby: true }));
  let indexed;
  let model;

  on("hello", () => greet());
  on("indexed", () => isEmpty() && refreshStarters(0));
  on("emptiness", (empty) => {
    if (empty) for (const refresh of [refreshStarters, refreshModels]) refresh(0);
  });
  on("status", (status) => {
    greet(status);
    if (status.index?.ready && indexed === false) emit("indexed");
    indexed = status.index?.ready;
    about.textContent = aboutModel(status);
    // Without a model that is ready, choosing one comes before asking.
    $("#welcome").classList.toggle("needs-model", Boolean(status.problem || status.model.note));
    if (isEmpty() && model !== status.model?.id) refreshModels(0);
    model = status.model?.id;
  });
}
