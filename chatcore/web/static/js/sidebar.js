// This repo's conversations, and the search through them.
import { moving } from "./composer.js";
import { $, button, fill, h, iconButton, newestOnly, onEnter, refill } from "./dom.js";
import { dateGroup, when } from "./format.js";
import { closeCovers, open } from "./frame.js";
import { arrowKeys, askText, item, popover, toast } from "./overlay.js";
import { call, offered, on, refresher, state } from "./socket.js";

const PAGE = 60;
const MEANING_PAUSE_MS = 250;
let limit = PAGE;
let conversations = [];
let drawn = "";
let pause;

const query = () => $("#search").value.trim();

function link(conversation, at, ...content) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    open(conversation, at);
  };
  return h(
    "a",
    { href: `?c=${encodeURIComponent(conversation)}`, onclick, dir: "auto" },
    ...content,
  );
}

async function rename({ id, title }) {
  const entered = await askText("Rename conversation", "Title", title, "Rename");
  if (entered !== null) await call("rename", { conversation: id, title: entered });
}

async function remove({ id, title }) {
  const wasOpen = id === state.conversation;
  await call("delete", { conversation: id });
  const undo = async () => {
    await call("restore", { conversation: id });
    if (wasOpen) await open(id);
  };
  toast(`Deleted “${title}”`, { action: { label: "Undo", run: undo } });
}

function row(conversation) {
  const title = conversation.title || "Untitled";
  const anchor = link(conversation.id, undefined, title);
  if (conversation.id === state.conversation) anchor.ariaCurrent = "page";
  const menu = ({ currentTarget }) =>
    popover(currentTarget, "Options", [
      item("edit", "Rename", () => rename(conversation)),
      item("trash", "Delete", () => remove(conversation)),
    ]);
  return h(
    "div.entry",
    {},
    anchor,
    iconButton("more", "Options", menu, { "aria-description": title }),
  );
}

function drawList() {
  const wanted = JSON.stringify([state.conversation, conversations]);
  if (query() || drawn === wanted) return;
  drawn = wanted;
  const groups = Map.groupBy(conversations, ({ updated }) => dateGroup(updated));
  refill(
    $("#conversations"),
    [...groups].map(([name, members]) => [h("h2", {}, name), ...members.map(row)]),
    conversations.length === limit && button("Show older", showOlder),
    !conversations.length &&
      h("p.hint", {}, "Your conversations about this repo will be listed here."),
  );
}

function list(found) {
  conversations = found;
  drawList();
}

const refresh = refresher("conversations", list, () => ({ limit }));

function showOlder() {
  limit += PAGE * 4;
  refresh(0);
}

function drawHits(hits, text, byMeaning) {
  if (text !== query() || (!hits.length && !byMeaning)) return;
  drawn = "";
  const hit = ({ conversation, message, title, html, timestamp }) =>
    h(
      "div.entry.hit",
      { title: when(timestamp) },
      link(conversation, message, h("strong", {}, title), h("span", { html })),
    );
  fill(
    $("#conversations"),
    hits.length
      ? hits.map(hit)
      : h("p.hint", { role: "status" }, "No message matches. Try other words."),
  );
}

const find = newestOnly(
  (text, by_meaning) => call("search", { query: text, by_meaning }),
  drawHits,
);

async function search() {
  clearTimeout(pause);
  const text = query();
  if (!text) return drawList();
  await find(text, false);
  if (text === query()) pause = setTimeout(() => find(text, true), MEANING_PAUSE_MS);
}

export async function startNew() {
  if (!offered("new")) return;
  await moving(call("new"));
  closeCovers();
  $("#message").focus();
}

export function startSidebar() {
  $("#new").addEventListener("click", startNew);
  $("#search").addEventListener("input", search);
  onEnter($("#search"), () => $("#conversations a")?.click());
  arrowKeys($("nav"), "#search, #conversations a");
  on("conversation", () => refresh(0));
  on("stale", () => refresh());
}
