// The file viewer: any stretch of a file, more of it on scroll, and a question about chosen lines.
import { insertText } from "./composer.js";
import { $, $$, button, fill, h, onEnter } from "./dom.js";
import { lines, number, plural } from "./format.js";
import { closeCovers } from "./frame.js";
import { dialog } from "./overlay.js";
import { call, offered } from "./socket.js";

const LINES_AT_ONCE = 600;
const LINES_ABOVE = 200;
const LOAD_AHEAD_PIXELS = 1500;

const lineOf = (row) => Number(row.dataset.line);

/** The rows for what `read_file` answered, with the lines in `ranges` marked. */
export function sourceRows(part, ranges) {
  return part.lines.map((html, index) => {
    const line = part.first + index;
    const marked = ranges.some(({ start, end }) => line >= start && line <= end);
    return h(marked ? "span.line.marked" : "span.line", { html: `${html}\n`, "data-line": line });
  });
}

async function readAround(read, line) {
  const part = await read(Math.max(line - LINES_ABOVE, 1), LINES_AT_ONCE);
  return line > part.total && part.first > 1 ? readAround(read, part.total) : part;
}

/** Adds lines at either end of `source` as the reader comes near it. */
function growOnScroll(scroller, source, total, rowsFrom) {
  let isLoading = false;
  const grow = async () => {
    const [top, bottom] = [source.firstChild, source.lastChild];
    const below = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;
    if (below < LOAD_AHEAD_PIXELS && lineOf(bottom) < total) {
      const rows = await rowsFrom(lineOf(bottom) + 1, LINES_AT_ONCE);
      if (bottom.isConnected) source.append(...rows);
    } else if (scroller.scrollTop < LOAD_AHEAD_PIXELS && lineOf(top) > 1) {
      const count = Math.min(LINES_AT_ONCE, lineOf(top) - 1);
      const rows = await rowsFrom(lineOf(top) - count, count);
      if (!top.isConnected) return;
      const y = top.getBoundingClientRect().top;
      source.prepend(...rows);
      scroller.scrollTop += top.getBoundingClientRect().top - y;
    }
  };
  scroller.addEventListener("scroll", () => {
    if (isLoading) return;
    isLoading = true;
    grow().finally(() => (isLoading = false));
  });
}

/** The first and last line that the selection touches, or null. */
function selectedLines(source) {
  const selection = getSelection();
  if (selection.isCollapsed) return null;
  const range = selection.getRangeAt(0);
  const rows = $$(".line", source).filter((row) => range.intersectsNode(row));
  if (!rows.length) return null;
  // A triple click ends at the very start of the next line.
  const inLast = range.cloneRange();
  inLast.setStart(rows.at(-1), 0);
  if (rows.length > 1 && inLast.toString() === "") rows.pop();
  return { start: lineOf(rows[0]), end: lineOf(rows.at(-1)) };
}

/** A click on a line's number selects the line, and with Shift all from the last one clicked. */
function selectByNumbers(source) {
  let anchor;
  source.addEventListener("mousedown", (event) => {
    const row = event.target.closest(".line");
    if (!row) return;
    const gutter = parseFloat(getComputedStyle(row, "::before").width);
    if (event.clientX - row.getBoundingClientRect().left > gutter) return;
    event.preventDefault();
    if (!event.shiftKey || !anchor?.isConnected) anchor = row;
    const [first, last] = [anchor, row].sort((a, b) => lineOf(a) - lineOf(b));
    getSelection().setBaseAndExtent(first, 0, last, last.childNodes.length);
  });
}

function askButton(path, source, view) {
  let chosen;
  const ask = () => {
    const { value, selectionStart } = $("#message");
    const space = /\S/.test(value[selectionStart - 1] ?? "") ? " " : "";
    const mention = `${space}@${path}:${lines(chosen)} `;
    view.addEventListener("close", () => {
      closeCovers();
      insertText(mention);
    });
    view.close();
  };
  const control = h("button.button.primary", { onclick: ask, hidden: true });
  // Pressing it must not end the selection.
  control.addEventListener("mousedown", (event) => event.preventDefault());
  const update = () => {
    chosen = selectedLines(source);
    control.hidden = !chosen;
    if (chosen)
      fill(control, `Ask about line${chosen.end > chosen.start ? "s" : ""} ${lines(chosen)}`);
  };
  document.addEventListener("selectionchange", update);
  view.addEventListener("close", () => document.removeEventListener("selectionchange", update));
  selectByNumbers(source);
  return control;
}

function pinButtons({ path, pinned }, gathered, close) {
  const run = (action) => async () => {
    await call(action, { path });
    close();
  };
  if (!offered("pin_file")) return [];
  return [
    (pinned || gathered) && button(pinned ? "Unpin" : "Drop", run("drop_file")),
    !pinned && button("Pin", run("pin_file")),
  ];
}

function lineField(goTo) {
  const field = h("input.filter.go-to", {
    "aria-label": "Go to line",
    placeholder: "Go to line",
    inputmode: "numeric",
  });
  onEnter(field, () => goTo(Number(field.value.replace(/\D/g, "").slice(0, 9)) || 1));
  return field;
}

/**
 * Opens a file with `ranges` marked. Each has a start, an end, and maybe the reason for it.
 * `message` is the id of the one that names the file.
 */
export async function showFile(path, ranges, message) {
  const read = (first, count) => call("read_file", { path, first, count, message });
  const start = ranges[0]?.start || 1;
  const file = await readAround(read, start);
  const source = h("pre.source", { dir: "ltr" }, sourceRows(file, ranges));
  const note = h("p", { role: "status" });
  const goTo = async (wanted) => {
    const line = Math.min(wanted, file.total);
    const row = () => $(`[data-line="${line}"]`, source);
    if (!row()) fill(source, sourceRows(await readAround(read, line), ranges));
    row()?.scrollIntoView();
    const size = plural(file.total, "line");
    fill(note, wanted > line ? `There is no line ${number(wanted)}: the file has ${size}.` : size);
  };
  const chosen = ranges.filter((range) => range.reason);
  const why = (range) =>
    h(
      "button.chip",
      { onclick: () => goTo(range.start) },
      lines(range),
      h("span.hint", {}, range.reason),
    );
  const reasons = h(
    "div.chips",
    { role: "group", "aria-label": "Why these lines" },
    chosen.map(why),
  );
  const footer = [
    h("div.grow", {}, reasons, note),
    ...pinButtons(file, chosen.length > 0, () => view.close()),
  ];
  const view = dialog(file.path, source, { size: "large", tools: lineField(goTo), footer });
  if (offered("send")) $(".dialog-foot", view).append(askButton(file.path, source, view));
  const scroller = $(".dialog-body", view);
  growOnScroll(scroller, source, file.total, async (...span) =>
    sourceRows(await read(...span), ranges),
  );
  scroller.focus();
  await goTo(start);
}
