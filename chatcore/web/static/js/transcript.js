// The messages on screen: a stretch of the current branch that grows as the reader scrolls.
import { run } from "./composer.js";
import { $, $$, fill, h, iconButton, progress } from "./dom.js";
import { drawMessage, redraw } from "./message.js";
import { item, toast } from "./overlay.js";
import { applyPatch } from "./patch.js";
import { follow } from "./scroller.js";
import { call, emit, on, state } from "./socket.js";
import { foldTimeline } from "./timeline.js";
import { handleProseClick } from "./viewer.js";

const LOAD_AHEAD = "800px";
const LONGEST_REMARK = 300;
let log;
let scroll;
let windowStart = null;
let countdown;

export const articleOf = (id) => (id ? document.getElementById(`m-${id}`) : null);
const articles = () => $$(":scope > article", log);

function showBusy(busy) {
  state.busy = busy;
  $("#composer").classList.toggle("busy", busy);
}

function showEmptiness() {
  const empty = !log.firstChild;
  if ($("#main").classList.contains("empty") === empty) return;
  $("#main").classList.toggle("empty", empty);
  emit("emptiness", empty);
}

function removeFrom(node) {
  while (node?.nextSibling) node.nextSibling.remove();
  node?.remove();
}

/** Puts the newest page after the older messages that are on screen, if they lead up to it. */
function joinOn({ messages, earlier, later }) {
  const parent = articleOf(messages[0].parent);
  if (parent || !earlier || articleOf(messages[0].id)) {
    removeFrom(parent ? parent.nextSibling : log.firstChild);
    log.append(...messages.map(drawMessage));
    if (!parent) showEdge("earlier", earlier);
    showEdge("later", later);
  } else {
    $("article.live", log)?.remove();
    showEdge("later", true);
  }
}

/** A reconnect, or a turn from another process, must not move someone who is reading further up. */
function keepPlace(page) {
  const anchor = articles().find((article) => article.getBoundingClientRect().bottom > 0);
  const y = anchor?.getBoundingClientRect().top;
  joinOn(page);
  const successor = articleOf(anchor?.message.id);
  if (successor) scroll.place(successor, y);
  else scroll.resume();
}

function showConversation(page) {
  const { id, messages, earlier, later, at, busy, wait } = page;
  const same = log.dataset.conversation === id;
  const reading = same && messages.length > 0 && !at && !state.sent && !scroll.isFollowing();
  log.dataset.conversation = id;
  if (reading) keepPlace(page);
  else {
    fill(log, messages.map(drawMessage), same && $$(":scope > .output:not(:has(~ article))", log));
    showEdge("earlier", earlier);
    showEdge("later", later);
  }
  showBusy(busy);
  showEmptiness();
  markWindow();
  showWait(wait ?? {});
  if (at) reveal(at);
  else if (!reading) scroll.resume();
}

function reveal(id) {
  const article = articleOf(id);
  const wash = getComputedStyle(article).outlineColor;
  scroll.place(article, innerHeight / 5);
  article.animate(
    {
      background: [wash, "transparent"],
      boxShadow: [`0 0 0 10px ${wash}`, "0 0 0 10px transparent"],
    },
    { duration: 2000, easing: "ease-in" },
  );
}

async function jumpTo(id) {
  if (articleOf(id)) reveal(id);
  else await call("open", { conversation: state.conversation, at: id });
}

const edges = {};

function showEdge(name, more) {
  const edge = $(`#${name}`);
  edge.hidden = !more;
  // Observing anew reports an edge that is still in view after a short page.
  edges[name].unobserve(edge);
  if (more) edges[name].observe(edge);
}

async function loadMore(name) {
  const end = () => articles().at(name === "earlier" ? 0 : -1);
  const from = end();
  const page = await call(name, { message: from.message.id });
  if (end() !== from) return;
  const drawn = page.messages.map(drawMessage);
  const add = () => {
    from[name === "earlier" ? "before" : "after"](...drawn);
    showEdge(name, page[name]);
    markWindow();
  };
  if (name === "earlier") scroll.holding(add);
  else add();
}

function startTurn({ question, reply }) {
  showBusy(true);
  const parent = articleOf(question.parent);
  const attached = question.parent ? parent : $("#earlier").hidden;
  if (!attached) return state.sent && goToEnd();
  const shown = articles();
  removeFrom(shown[shown.indexOf(parent) + 1]);
  log.append(drawMessage(question), drawMessage(reply));
  showEdge("later", false);
  showEmptiness();
  if (state.sent) scroll.resume();
  state.sent = false;
}

function showWait({ id, label, fraction, until }) {
  const wait = articleOf(id)?.querySelector(".wait");
  clearInterval(countdown);
  if (!wait) return;
  const text = h("span", {}, label);
  fill(wait, label && [text, fraction != null && progress(label, fraction)]);
  if (!until) return;
  const tick = () => {
    const left = Math.ceil(until - Date.now() / 1000);
    text.textContent = `${label} ${left > 0 ? `Trying again in ${left} s.` : "Trying again…"}`;
  };
  countdown = setInterval(tick, 250);
  tick();
}

function patch({ id, part, patch }) {
  const article = articleOf(id);
  if (!article) return;
  const body = article.parts[part];
  if (part === "reasoning") body.parentNode.hidden = false;
  applyPatch(body, patch);
  // A remark before the next call is short. Once the text is longer, it is the answer.
  const { timeline } = article.parts;
  if (part === "text" && timeline.open && body.textContent.length > LONGEST_REMARK)
    foldTimeline(timeline, true);
}

function update({ message }) {
  const article = articleOf(message.id);
  if (article) redraw(article, message);
}

function endTurn(frame) {
  clearInterval(countdown);
  showBusy(false);
  update(frame);
  $("#announcer").textContent =
    frame.message.note || `Reply: ${frame.message.content.slice(0, 600)}`;
}

function notice({ id, text }) {
  const notices = articleOf(id)?.querySelector(".notices");
  if (notices) notices.append(h("p", { dir: "auto" }, text));
  else showOutput({ text });
}

/** What a command answered. It is not part of the conversation, and goes with a reload. */
function showOutput({ command, text, choices = [], error }) {
  const dismiss = () => {
    output.remove();
    showEmptiness();
  };
  const output = h(
    `div.output${error ? ".failed" : ""}`,
    { role: error ? "alert" : "status" },
    command && h("code.command", {}, command),
    h("pre", { dir: "auto" }, text),
    choices.length > 0 &&
      h(
        "div.list",
        {},
        choices.map(({ label, line, detail }) => item(null, label, () => run(line), detail)),
      ),
    iconButton("close", "Dismiss", dismiss),
  );
  log.append(output);
  showEmptiness();
  scroll.resume();
}

function markWindow() {
  const first = articleOf(windowStart);
  const marker = $(".window-marker", log);
  if (marker && marker.nextSibling === first) return;
  marker?.remove();
  first?.before(
    h(
      "p.window-marker",
      {},
      "The model is sent the messages from here on. Earlier ones come back when they matter.",
    ),
  );
}

async function goToEnd() {
  state.sent = false;
  scroll.resume();
  if (!$("#later").hidden) await call("open", { conversation: state.conversation });
}

export function startTranscript() {
  log = $("#log");
  scroll = follow(
    $("#scroller"),
    $("#content"),
    (following) => ($("#to-end").hidden = following),
    () => $("#later").hidden,
  );
  for (const name of ["earlier", "later"]) {
    const seen = (entries) => entries.at(-1).isIntersecting && loadMore(name);
    edges[name] = new IntersectionObserver(seen, { root: $("#scroller"), rootMargin: LOAD_AHEAD });
  }
  $("#to-end").addEventListener("click", goToEnd);
  log.addEventListener("click", handleProseClick);
  on("conversation", showConversation);
  on("turn", startTurn);
  on("patch", patch);
  on("wait", showWait);
  on("message", update);
  on("end", endTurn);
  on("notice", notice);
  on("output", showOutput);
  on("toast", ({ text, error }) => toast(text, { error }));
  on("jump", jumpTo);
  on("place", ({ element, y }) => scroll.place(element, y));
  on("window", (id) => {
    windowStart = id;
    markWindow();
  });
}
