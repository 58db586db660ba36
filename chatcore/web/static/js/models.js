// The model menu.
import { $, fill, h, onEnter, progress } from "./dom.js";
import { icon } from "./icons.js";
import { item, popover } from "./overlay.js";
import { call, offered, on } from "./socket.js";

const SHOWN_PER_PROVIDER = 30;
const CHIPS_PER_PROVIDER = 2;
let current = "";

export const shortName = (model) => model.slice(model.indexOf("/") + 1);

function group({ provider, models, destination, problem }, query, choose) {
  const matching = models.filter((model) => model.toLowerCase().includes(query.toLowerCase()));
  if (query && !matching.length && query !== `${provider}/`) return [];
  const row = (model) => {
    const element = item(null, shortName(model), () => choose(model));
    if (model === current) element.append(icon("check"));
    return element;
  };
  return [
    h("h3", {}, provider, h("small", {}, destination)),
    problem && h("p.hint", {}, problem),
    ...matching.slice(0, SHOWN_PER_PROVIDER).map(row),
    matching.length > SHOWN_PER_PROVIDER &&
      h("p.hint", {}, `Type to find the other ${matching.length - SHOWN_PER_PROVIDER}.`),
  ];
}

export async function chooseModel(anchor, choose, filter) {
  const input = h("input.filter", {
    value: filter,
    "aria-label": "Find a model",
    placeholder: "Find a model, or type provider/name",
  });
  const list = h(
    "div.list",
    {},
    h("p.hint", {}, "Asking the providers…"),
    progress("Loading models"),
  );
  let offers = [];
  const draw = () => {
    const query = input.value.trim();
    const listed = query.endsWith("/") || offers.some(({ models }) => models.includes(query));
    const ordered = offers.toSorted((a, b) => Boolean(a.problem) - Boolean(b.problem));
    fill(
      list,
      ordered.map((offer) => group(offer, query, choose)),
      query && !listed && item("plus", `Use ${query}`, () => choose(query)),
      !query &&
        h(
          "p.hint",
          {},
          "A hosted provider appears here when its key is set, such as OPENAI_API_KEY.",
        ),
    );
  };
  input.addEventListener("input", draw);
  onEnter(input, () => $(".item", list)?.click());
  popover(anchor, "Models", [input, list], "models");
  offers = await call("models");
  draw();
}

const useModel = (name) => call("choose_model", { name });
const changeModel = (anchor, filter) => chooseModel(anchor, useModel, filter);

/** A few models of each provider on this machine, and a way into each hosted provider's list. */
export function modelChips(offers) {
  const chip = (picture, label, properties) =>
    h("button.chip", properties, picture && icon(picture), h("span", {}, label));
  const menu = (filter) => (event) => changeModel(event.currentTarget, filter);
  const chips = ({ provider, models, destination, problem }) =>
    destination === "this machine" || problem
      ? models.slice(0, CHIPS_PER_PROVIDER).map((model) =>
          chip(model === current && "check", model, {
            "aria-pressed": String(model === current),
            onclick: () => useModel(model),
          }),
        )
      : chip("cloud", `${provider}…`, { title: destination, onclick: menu(`${provider}/`) });
  return [offers.map(chips), chip(null, "All models…", { onclick: menu() })];
}

export function startModels() {
  const control = $("#model");
  control.hidden = true;
  control.addEventListener("click", () => changeModel(control));
  on("status", ({ model, problem }) => {
    current = model?.id ?? "";
    const name = model ? shortName(model.id) : "Choose a model";
    fill(control, h("span", {}, name), offered("models") && icon("down"));
    Object.assign(control, {
      hidden: false,
      disabled: !offered("models"),
      ariaLabel: `Model: ${name}`,
      title: problem || current,
    });
  });
}
