// Looking at a repo file, an attachment, and the exact prompt of an answer.
import { $, button, copy, h, iconButton } from "./dom.js";
import { lines, number, plural } from "./format.js";
import { dialog } from "./overlay.js";
import { call, offered } from "./socket.js";

function fileTools({ path, pinned }, gathered, close) {
  const run = (action) => async () => {
    await call(action, { path });
    close();
  };
  if (!offered("pin_file")) return [];
  return [
    (pinned || gathered) && button(pinned ? "Unpin" : "Drop", run("drop_file")),
    !pinned && button("Pin", run("pin_file"), "primary"),
  ];
}

/** Opens a file with `ranges` marked. Each has a start, an end, and maybe the reason for it. */
export async function showFile(path, ranges) {
  const start = ranges[0]?.start ?? 0;
  const file = await call("read_file", { path, line: start });
  const row = (html, index) => {
    const line = file.first + index;
    const marked = ranges.some((range) => line >= range.start && line <= range.end);
    return h(marked ? "span.line.marked" : "span.line", { html: `${html}\n`, "data-line": line });
  };
  const goTo = (line) => $(`[data-line="${line}"]`, view)?.scrollIntoView();
  const chosen = ranges.filter((range) => range.reason);
  const why = (range) =>
    h(
      "button.chip",
      { onclick: () => goTo(range.start) },
      lines(range),
      h("span.hint", {}, range.reason),
    );
  const last = file.first + file.lines.length - 1;
  const notes = [
    start > file.total &&
      `There is no line ${number(start)}: the file has ${plural(file.total, "line")}. `,
    file.lines.length < file.total &&
      `Showing lines ${number(file.first)} to ${number(last)} of ${number(file.total)}.`,
  ];
  const footer = [
    h(
      "div.grow",
      {},
      h("div.chips", { role: "group", "aria-label": "Why these lines" }, chosen.map(why)),
      h("p", {}, notes),
    ),
    ...fileTools(file, chosen.length > 0, () => view.close()),
  ];
  const view = dialog(file.path, h("pre.source", { dir: "ltr" }, file.lines.map(row)), {
    size: "large",
    footer,
  });
  $(".dialog-body", view).focus();
  goTo(start);
}

export async function showAttachment(message, index) {
  const { name, text } = (await call("attachments", { message }))[index];
  dialog(name, h("section.prompt-part", {}, h("pre", { dir: "auto" }, text)), {
    size: "large",
    tools: iconButton("copy", "Copy", ({ currentTarget }) => copy(text, currentTarget)),
  });
}

export async function showPrompt(message) {
  const parts = await call("prompt", { message });
  const total = parts.reduce((sum, part) => sum + part.tokens, 0);
  const part = ({ role, content, tokens }) =>
    h(
      "section.prompt-part",
      {},
      h("h3", {}, role, h("small", {}, plural(tokens, "token"))),
      h("pre", { dir: "auto" }, content),
    );
  const asJson = () =>
    JSON.stringify(
      parts.map(({ role, content }) => ({ role, content })),
      null,
      2,
    );
  const none = h(
    "p.hint",
    {},
    "No prompt was kept for this answer: it came from a file, or no request was sent. Regenerate it to see one.",
  );
  dialog("What the model saw", parts.length ? parts.map(part) : none, {
    size: parts.length ? "large" : "small",
    tools: parts.length > 0 && [
      h("small", {}, `${plural(parts.length, "message")}, ${plural(total, "token")}`),
      iconButton("copy", "Copy as JSON", ({ currentTarget }) => copy(asJson(), currentTarget)),
    ],
  });
}

/** The links and buttons inside rendered Markdown. */
export function handleProseClick(event) {
  const link = event.target.closest("a[data-path]");
  const copier = event.target.closest(".copy-code");
  if (copier) copy($("code", copier.closest(".code")).textContent.replace(/\n$/, ""), copier);
  if (!link) return;
  event.preventDefault();
  const { path, start, end } = link.dataset;
  if (offered("read_file"))
    showFile(path, start ? [{ start: Number(start), end: Number(end) }] : []);
}
