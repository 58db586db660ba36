// The first screen: what Chatcore knows of the repo, which model answers, and what to ask.
import { run } from "./composer.js";
import { $, fill, h, progress, refill } from "./dom.js";
import { number, plural } from "./format.js";
import { icon } from "./icons.js";
import { changeModel } from "./models.js";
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

function aboutModels({ model, problem, providers }) {
  const onclick = ({ currentTarget }) => changeModel(currentTarget);
  return [
    h("p", {}, problem || model.note || `Answers come from ${model.id}, on ${model.destination}.`),
    offered("models") && h("button.link", { onclick }, `Choose a model: ${providers.join(", ")}`),
  ];
}

export function startWelcome() {
  const [starters, about] = [h("div.starters"), h("div.about")];
  fill($("#welcome"), starters, about);
  const starter = ({ kind, text }) =>
    h("button.starter", { onclick: () => run(text) }, icon(kind), h("span", {}, text));
  const refreshStarters = refresher("starters", (found) => refill(starters, found.map(starter)));
  let indexed;

  on("hello", () => greet());
  on("indexed", () => isEmpty() && refreshStarters(0));
  on("emptiness", (empty) => empty && refreshStarters(0));
  on("status", (status) => {
    greet(status);
    if (status.index?.ready && indexed === false) emit("indexed");
    indexed = status.index?.ready;
    refill(about, aboutModels(status));
  });
}
