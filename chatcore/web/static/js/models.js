// The model menu.
import { $, fill, h, onEnter, progress, refill } from "./dom.js";
import { openConnect } from "./forms.js";
import { icon } from "./icons.js";
import { item, popover, toast } from "./overlay.js";
import { call, offered, on } from "./socket.js";

const SHOWN_PER_PROVIDER = 30;
const CHIPS_PER_PROVIDER = 2;
const EFFORTS = ["auto", "low", "medium", "high"];
let current = "";
let effort = "auto";

export const shortName = (model) => model.slice(model.indexOf("/") + 1);

function group({ provider, models, destination, problem, details }, query, choose) {
  const matching = models.filter((model) => model.toLowerCase().includes(query.toLowerCase()));
  if (query && !matching.length && query !== `${provider}/`) return [];
  const row = (model) => {
    const element = item(null, shortName(model), () => choose(model), details[model]);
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

function effortChoice() {
  const level = (name) => {
    const choose = async () => {
      await call("set_effort", { effort: name });
      effort = name;
      draw();
    };
    return h("button.chip", { "aria-pressed": String(name === effort), onclick: choose }, name);
  };
  const row = h("div.effort", { role: "group", "aria-label": "Effort" });
  const label = h("span.grow", { title: "How hard a model that can think does so" }, "Effort");
  const draw = () => refill(row, label, EFFORTS.map(level));
  draw();
  return row;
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
  const hasPrices = () => offers.some(({ details }) => Object.values(details).join().includes("$"));
  const draw = () => {
    const query = input.value.trim();
    const listed = query.endsWith("/") || offers.some(({ models }) => models.includes(query));
    const ordered = offers.toSorted((a, b) => Boolean(a.problem) - Boolean(b.problem));
    fill(
      list,
      ordered.map((offer) => group(offer, query, choose)),
      query && !listed && item("plus", `Use ${query}`, () => choose(query)),
      hasPrices() && h("p.hint", {}, "Prices are for a million tokens."),
    );
  };
  input.addEventListener("input", draw);
  onEnter(input, () => $(".item", list)?.click());
  const connect = item("key", "Connect a provider or a server…", () => openConnect());
  popover(anchor, "Models", [input, list, h("div.more", {}, effortChoice(), connect)], "models");
  offers = await call("models");
  draw();
}

async function useModel(name) {
  const doubt = await call("choose_model", { name });
  if (doubt) toast(doubt, { error: true });
}

const changeModel = (anchor, filter) => chooseModel(anchor, useModel, filter);

/** A few models of each provider on this machine, and a way into each hosted provider's list. */
export function modelChips(offers) {
  const chip = (picture, label, properties) =>
    h("button.chip", properties, picture && icon(picture), h("span", {}, label));
  const menu = (filter) => (event) => changeModel(event.currentTarget, filter);
  const chips = ({ provider, models, destination, problem, details }) =>
    destination === "this machine" || problem
      ? models.slice(0, CHIPS_PER_PROVIDER).map((model) =>
          chip(model === current && "check", model, {
            "aria-pressed": String(model === current),
            title: details[model],
            onclick: () => useModel(model),
          }),
        )
      : chip("cloud", `${provider}…`, { title: destination, onclick: menu(`${provider}/`) });
  return [
    h("button.chip.connect", { onclick: () => openConnect() }, icon("key"), "Connect a model"),
    offers.map(chips),
    chip(null, "All models…", { onclick: menu() }),
  ];
}

export function startModels() {
  const control = $("#model");
  control.hidden = true;
  control.addEventListener("click", () => changeModel(control));
  on("connected", ({ text }) => {
    toast(text, { action: { label: "See the models", run: () => changeModel(control) } });
    $("#message").focus();
  });
  on("status", (status) => {
    const { model, problem } = status;
    effort = status.effort || "auto";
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
