// One message: its text, and around it what the model used and what can be done with it.
import { attachmentChips } from "./attachments.js";
import { $, button, copy, h, iconButton, refill } from "./dom.js";
import { dollars, number, plural, when } from "./format.js";
import { keyButton } from "./forms.js";
import { icon } from "./icons.js";
import { chooseModel, shortName } from "./models.js";
import { item } from "./overlay.js";
import { applyPatch } from "./patch.js";
import { drawProposal, foldRawEdits } from "./proposal.js";
import { call, emit, offered, state } from "./socket.js";
import { sourceChips } from "./sources.js";
import { drawTimeline, newTimeline } from "./timeline.js";
import { showPrompt } from "./viewer.js";

const ROUTES = {
  query: "Answer briefly",
  research: "Look into it in depth",
  edit: "Propose changes to files",
};

/** Starts a turn from this tab, which then follows it. */
function begin(action, values) {
  state.sent = true;
  return call(action, values);
}

const folded = (name, label, content) =>
  h(
    `details.fold.fold-${name}`,
    {},
    h("summary", {}, icon(name), h("span", {}, label), icon("right")),
    content,
  );

function recalledTurns(recalled) {
  const row = ({ id, excerpt, timestamp }) =>
    item(null, excerpt, () => emit("jump", id), when(timestamp));
  return folded(
    "clock",
    `Recalled ${plural(recalled.length, "earlier message")}`,
    h("div", {}, recalled.map(row)),
  );
}

function lead(message) {
  const { sources = [], recalled = [], attachments = [], author } = message;
  return [
    author && h("p.author", { dir: "auto" }, author),
    attachments.length > 0 && attachmentChips(message),
    sources.length > 0 && sourceChips(sources),
    recalled.length > 0 && recalledTurns(recalled),
  ];
}

function versions({ id, versions }) {
  if (!versions || !offered("switch")) return null;
  const at = versions.indexOf(id);
  const step = (name, label, to) =>
    iconButton(name, label, ({ currentTarget }) => switchTo(to, currentTarget), { disabled: !to });
  return h(
    "span.versions",
    {},
    step("left", "Previous version", versions[at - 1]),
    `${at + 1}/${versions.length}`,
    step("right", "Next version", versions[at + 1]),
  );
}

/** The switcher stays under the pointer, so that it can be clicked again. */
async function switchTo(message, control) {
  const y = control.getBoundingClientRect().top;
  await call("switch", { message });
  const article = document.getElementById(`m-${message}`);
  const element =
    $(`[aria-label="${control.ariaLabel}"]:enabled`, article) ?? $(".versions :enabled", article);
  for (const flash of article.getAnimations()) flash.cancel();
  emit("place", { element, y });
  element.focus({ preventScroll: true });
}

function editQuestion(article) {
  const { id, content } = article.message;
  const area = h("textarea", { "aria-label": "Edited question", dir: "auto" }, content);
  const close = () => {
    editor.remove();
    $("[aria-label=Edit]", article).focus();
  };
  const submit = async () => {
    await begin("revise", { message: id, text: area.value });
    editor.remove();
  };
  const editor = h(
    "div.editor",
    {},
    area,
    h("div.buttons", {}, button("Cancel", close), button("Ask again", submit, "primary")),
  );
  area.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    const act = { Escape: close, Enter: !event.shiftKey && submit }[event.key];
    if (!act) return;
    event.preventDefault();
    event.stopPropagation();
    act();
  });
  article.append(editor);
  area.focus();
  area.setSelectionRange(content.length, content.length);
}

function routeLabel({ id, intent }) {
  if (!intent) return null;
  if (!offered("retry")) return h("span.route", {}, intent);
  const redo = (route) =>
    h(
      "button.other",
      {
        title: ROUTES[route],
        "aria-label": `Redo as ${route}`,
        onclick: () => begin("retry", { message: id, intent: route }),
      },
      route,
    );
  const others = Object.keys(ROUTES).filter((route) => route !== intent);
  return h(
    "span.routes",
    {},
    h("span.route", { title: `Route: ${ROUTES[intent]}` }, intent),
    h("span.others", {}, "redo as", others.map(redo)),
  );
}

function cost({ model, usage, timestamp }) {
  const detail =
    usage &&
    `${number(usage.prompt_tokens ?? 0)} tokens in, ${number(usage.completion_tokens ?? 0)} out`;
  const text = [model && shortName(model), usage?.cost != null && dollars(usage.cost)]
    .filter(Boolean)
    .join(" · ");
  return h(
    "span.meta",
    { title: [model, detail, when(timestamp)].filter(Boolean).join("\n") },
    text,
  );
}

function replyActions(message) {
  const { id } = message;
  if (message.own_command)
    return (
      offered("retry") && iconButton("redo", "Run again", () => begin("retry", { message: id }))
    );
  const onAnother = ({ currentTarget }) =>
    chooseModel(currentTarget, (model) => begin("retry", { message: id, model }));
  return [
    offered("retry") && iconButton("redo", "Regenerate", () => begin("retry", { message: id })),
    offered("models") && iconButton("down", "Answer with another model", onAnother),
    offered("prompt") && iconButton("eye", "What the model saw", () => showPrompt(id)),
    cost(message),
    routeLabel(message),
  ];
}

function actions(article) {
  const { message } = article;
  const { id, role, content, pinned } = message;
  const pin = () => call("pin_message", { message: id, pinned: !pinned });
  return h(
    "div.actions",
    {},
    role === "user" && h("span.meta", {}, when(message.timestamp)),
    versions(message),
    iconButton("copy", "Copy", ({ currentTarget }) => copy(content, currentTarget)),
    offered("pin_message") &&
      iconButton("pin", "Pin", pin, {
        "aria-pressed": String(Boolean(pinned)),
        title: pinned ? "Pinned: it is in every prompt" : "Keep in every prompt",
      }),
    role === "user" && offered("revise") && iconButton("edit", "Edit", () => editQuestion(article)),
    role === "assistant" && replyActions(message),
  );
}

function ending({ id, note, status }) {
  const retry =
    offered("retry") && status !== "cut" && button("Retry", () => begin("retry", { message: id }));
  const goOn = () => begin("send", { text: "continue" });
  return h(
    `div.ending.${status}`,
    {},
    status === "failed" && icon("alert"),
    h("span", { dir: "auto" }, note),
    status === "failed" && keyButton({ id, note }),
    retry,
    status === "cut" && offered("send") && button("Continue", goOn, "go-on"),
  );
}

function tail(article) {
  const { message } = article;
  if (message.status === "streaming") return [h("div.wait", { role: "status" })];
  return [
    message.proposal && drawProposal(message.id, message.proposal),
    message.note && ending(message),
    actions(article),
  ];
}

/** Brings an article up to date. Its text is left alone unless `message` carries HTML. */
export function redraw(article, message) {
  const { parts } = article;
  const wasOpen = [...parts.lead.querySelectorAll("details[open]")].map(
    (fold) => fold.classList[1],
  );
  article.message = message;
  article.classList.toggle("live", message.status === "streaming");
  article.classList.toggle("pinned", Boolean(message.pinned));
  for (const part of ["text", "reasoning"]) {
    const html = message[`${part}_html`];
    if (html !== undefined) applyPatch(parts[part], { blocks: 0, html });
  }
  parts.reasoning.parentNode.hidden = !parts.reasoning.firstChild;
  refill(parts.lead, lead(message));
  for (const name of wasOpen) $(`.${name}`, parts.lead)?.setAttribute("open", "");
  drawTimeline(parts.timeline, message);
  refill(parts.tail, tail(article));
  if (message.proposal) foldRawEdits(parts.text, message.proposal);
  return article;
}

export function drawMessage(message) {
  const parts = {
    lead: h("div.lead"),
    reasoning: h("div.rendered"),
    timeline: newTimeline(),
    text: h("div.rendered.text"),
    tail: h("div.tail"),
  };
  const speaker = message.role === "user" ? message.author || "You" : message.role;
  const article = h(
    `article.${message.role}`,
    { id: `m-${message.id}`, "aria-label": speaker },
    h("div.notices", { role: "status" }),
    parts.lead,
    folded("more", "Reasoning", parts.reasoning),
    parts.timeline,
    parts.text,
    parts.tail,
  );
  article.parts = parts;
  return redraw(article, message);
}
