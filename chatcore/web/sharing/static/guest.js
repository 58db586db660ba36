// What a guest's page adds: the terms of the link, the guest's name, and the end of the visit.
import { $, askText, button, call, fill, h, icon, on } from "./extend.js";
import { when } from "./format.js";

const ROLES = {
  watch: [
    "Watching live",
    "The owner of this conversation has let you read along. New messages appear as they are written.",
  ],
  join: [
    "Joined in",
    "Everyone here sees what you ask, under your name. Questions are answered in turn.",
  ],
  demo: [
    "Your own conversations",
    "No other guest sees them. They are kept on the owner's machine, and you can download them for a week after the link ends.",
  ],
};
const strip = h("div.guest-strip");
const terms = h("div.guest-terms");
const ended = h("div.guest-ended", { role: "alert" });
let role;
let label = "";
let asker = "";

/** A joiner can stop only their own reply. Their number stays when their name changes. */
function showWhoseTurn() {
  const number = (name) => name.match(/(\d+)\)?$/)?.[1];
  const others = role === "join" && number(asker) !== number(label);
  $("#composer").classList.toggle("others-turn", others);
}

function noteAsker(question) {
  asker = question?.author ?? "";
  showWhoseTurn();
}

on("turn", ({ question }) => noteAsker(question));
on("conversation", ({ messages, later }) => later || noteAsker(messages.at(-2)));

function nameForm() {
  const input = h("input.filter", {
    "aria-label": "Your name",
    placeholder: "Your name",
    autocomplete: "given-name",
    dir: "auto",
  });
  const save = async () => {
    show(await call("set_name", { name: input.value }));
    $("#message").focus();
  };
  input.addEventListener(
    "keydown",
    ({ key, isComposing }) => key === "Enter" && !isComposing && save(),
  );
  return [h("span", {}, `You are ${label}.`), input, button("Set name", save)];
}

async function rename({ name }) {
  const typed = await askText("Change your name", "Your name", name, "Change");
  if (typed) show(await call("set_name", { name: typed }));
}

function show(visit) {
  ({ role, label } = visit);
  showWhoseTurn();
  const [title, text] = ROLES[role];
  const named = [
    h("span", { dir: "auto" }, `You are ${visit.label}.`),
    h("button.link", { onclick: () => rename(visit) }, "Change name"),
  ];
  const watching = visit.role === "watch" && h("span.live", {}, `${title}.`);
  $("#dock").prepend(fill(strip, watching, visit.name ? named : nameForm()));
  const sees = visit.opens_repo
    ? "Questions can draw on the whole repo."
    : "Questions see only the files that the owner pinned.";
  fill(
    terms,
    h("h2", {}, title),
    h("p", {}, text),
    visit.role !== "watch" && h("p", {}, sees),
    h("p", {}, `The link ends ${when(visit.expires)} at the latest.`),
  );
  $("#conversations")[visit.role === "demo" ? "after" : "before"](terms);
}

on("hello", async () => {
  ended.remove();
  $("#app").hidden = false;
  show(await call("visit"));
});

/** The server answers only if this guest has conversations or questions of their own. */
async function offerOwnWork() {
  const href = "my-conversations.json";
  const answer = await fetch(href, { method: "HEAD" }).catch(() => null);
  if (answer?.ok) ended.append(h("a.link", { href }, "Download your conversations"));
}

on("offline", ({ refusal }) => {
  if (!refusal || (ended.isConnected && $("h2", ended).textContent === refusal)) return;
  fill(ended, icon("lock"), h("h2", {}, refusal));
  offerOwnWork();
  // Nothing of the conversation stays on a page that may no longer see it.
  for (const part of ["#log", "#conversations", "#announcer"]) fill($(part));
  for (const open of document.querySelectorAll("dialog, [popover]")) open.remove();
  $("#app").hidden = true;
  document.title = "Chatcore";
  $("#overlays").append(ended);
});
