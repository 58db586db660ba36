// This repo's conversations, and the search through them.
import { moving } from "./composer.js";
import { $, button, h, iconButton, newestOnly, onEnter, refill } from "./dom.js";
import { dateGroup, plural, when } from "./format.js";
import { closeCovers, open } from "./frame.js";
import { arrowKeys, askText, item, popover, toast } from "./overlay.js";
import { call, offered, on, refresher, state } from "./socket.js";
import { startTrash } from "./trash.js";

const PAGE = 60;
const MEANING_PAUSE_MS = 250;
const BACKLOG_POLL_MS = 1500;
let limit = PAGE;
let conversations = [];
let drawn = "";
let drawnFor;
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

function offerUndo(id, title, wasOpen) {
  const undo = async () => {
    await call("restore", { conversation: id });
    if (wasOpen) await open(id);
  };
  toast(`Moved “${title || "Untitled"}” to the trash`, { action: { label: "Undo", run: undo } });
}

async function remove({ id, title }) {
  const wasOpen = id === state.conversation;
  await call("delete", { conversation: id });
  offerUndo(id, title, wasOpen);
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
  [drawn, drawnFor] = [wanted, ""];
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

function searchNote({ hits, backlog, problem }, byMeaning) {
  if (backlog) return `Getting search by meaning ready: ${plural(backlog, "message")} to go.`;
  if (hits.length) return problem;
  return byMeaning ? `No message matches. Try other words. ${problem ?? ""}` : "Searching…";
}

function drawHits(found, text, byMeaning) {
  if (text !== query()) return;
  if (!byMeaning || found.backlog)
    pause = setTimeout(() => find(text, true), byMeaning ? BACKLOG_POLL_MS : MEANING_PAUSE_MS);
  const note = searchNote(found, byMeaning);
  [drawn, drawnFor] = ["", text];
  const hit = ({ conversation, message, title, html, timestamp }) =>
    h(
      "div.entry.hit",
      { title: when(timestamp) },
      link(conversation, message, h("strong", {}, title), h("span", { html })),
    );
  refill($("#conversations"), found.hits.map(hit), note && h("p.hint", { role: "status" }, note));
}

const find = newestOnly(
  (text, by_meaning) => call("search", { query: text, by_meaning }),
  drawHits,
);

function search() {
  clearTimeout(pause);
  return query() ? find(query(), false) : drawList();
}

export async function startNew() {
  if (!offered("new")) return;
  closeCovers();
  $("#message").focus();
  await moving(call("new"));
}

export function startSidebar() {
  $("#new").addEventListener("click", startNew);
  $("#search").addEventListener("input", search);
  onEnter($("#search"), async () => {
    // What is listed may be older than what was typed.
    if (drawnFor !== query()) await search();
    $("#conversations a")?.click();
  });
  arrowKeys($("nav"), "#search, #conversations a");
  startTrash();
  on("conversation", () => refresh(0));
  // The conversation on screen was deleted, maybe in another tab.
  on("deleted", ({ id, title }) => offerUndo(id, title, true));
  on("stale", () => refresh());
}
