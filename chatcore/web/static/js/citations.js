// A reply's `path:line` links: marked where they are unsound, and showing their lines on hover.
import { $, $$, h } from "./dom.js";
import { sourceRows } from "./file.js";
import { lines, plural } from "./format.js";
import { icon } from "./icons.js";
import { overlays, place } from "./overlay.js";
import { call, offered, on } from "./socket.js";

const CITATION = 'a[data-path]:not([data-start=""])';
const CHECKED_PER_REPLY = 500;
/** The check waits until the first words of a page or a reply are drawn. */
const CHECK_PAUSE_MS = 200;
const HOVER_MS = 250;
const PEEKED_LINES = 14;
const LINES_AROUND = 2;
let checkTimer;
let hoverTimer;
let hovered;

function citationOf({ dataset: { path, start, end } }) {
  const [first, last] = [Number(start), Number(end)].sort((a, b) => a - b);
  return { path, start: first, end: last };
}

async function check(article, links) {
  const cited = links.map(citationOf);
  const verdicts = await call("check_citations", { message: article.message.id, cited });
  verdicts.forEach(({ state, note }, index) => {
    links[index].dataset.state = state;
    links[index].ariaDescription = note;
  });
}

/** One reply at a time, the newest first. */
async function checkNew() {
  for (const article of $$("#log > article.assistant:not(.live)").reverse()) {
    const links = $$(`${CITATION}:not([data-state])`, article).slice(0, CHECKED_PER_REPLY);
    // It fails if the conversation or the connection is gone, and both are drawn again.
    if (links.length && article.isConnected) await check(article, links).catch(() => {});
  }
}

function checkSoon() {
  clearTimeout(checkTimer);
  if (offered("check_citations")) checkTimer = setTimeout(checkNew, CHECK_PAUSE_MS);
}

async function peekAt(link) {
  const cited = citationOf(link);
  const first = Math.max(cited.start - LINES_AROUND, 1);
  const count = Math.min(cited.end + LINES_AROUND + 1 - first, PEEKED_LINES);
  const article = link.closest("article");
  const values = { path: cited.path, first, count, message: article.message.id };
  // The file may have changed since the link was marked.
  const checked = article.matches(".assistant:not(.live)") && check(article, [link]);
  const [{ value: file, reason }] = await Promise.allSettled([call("read_file", values), checked]);
  const note = link.ariaDescription || reason?.message;
  const more = file ? Math.min(cited.end, file.total) - (first + file.lines.length - 1) : 0;
  return [
    h("h3", {}, `${file?.path ?? cited.path}:${lines(cited)}`),
    note && h("p.doubt", {}, icon("alert"), note),
    file?.lines.length > 0 && h("pre.source", { dir: "ltr" }, sourceRows(file, [cited])),
    more > 0 && h("p.hint", {}, `Click for ${plural(more, "more line")}.`),
  ];
}

function hover(link) {
  if (link === hovered) return;
  hovered = link;
  clearTimeout(hoverTimer);
  $(".peek")?.remove();
  if (!link || !offered("read_file")) return;
  hoverTimer = setTimeout(async () => {
    if (!link.isConnected) return;
    const content = await peekAt(link);
    if (link !== hovered || !link.isConnected || $(".peek, dialog[open]")) return;
    const peek = overlays.appendChild(
      h("div.peek", { popover: "manual", role: "tooltip" }, content),
    );
    peek.showPopover();
    place(peek, link);
  }, HOVER_MS);
}

export function startCitations() {
  const log = $("#log");
  new MutationObserver(checkSoon).observe(log, { childList: true });
  for (const type of ["end", "message"]) on(type, checkSoon);
  log.addEventListener("pointerover", ({ target }) => hover(target.closest(CITATION)));
  log.addEventListener("focusin", ({ target }) =>
    hover(target.closest(`${CITATION}:focus-visible`)),
  );
  for (const type of ["pointerleave", "focusout", "click"])
    log.addEventListener(type, () => hover(null));
  on("conversation", () => hover(null));
  const closeOnEscape = (event) => {
    if (event.key !== "Escape" || !$(".peek")) return;
    event.stopPropagation();
    hover(null);
  };
  addEventListener("keydown", closeOnEscape, true);
}
