// The browser's side of Upload and Download. The owner's buttons have handlers in blocks/transfer.py.
import { run } from "./composer.js";
import { $, button, chooseFiles, fill, h, iconButton, onEnter, progress } from "./dom.js";
import { number, plural, when } from "./format.js";
import { closeCovers } from "./frame.js";
import { icon } from "./icons.js";
import { arrowKeys, dialog, item, popover, toast } from "./overlay.js";
import { base64, call, on } from "./socket.js";

const CHUNK_BYTES = 2 ** 20;
const ROWS_SHOWN = 200;
const FORMATS = {
  chatcore: "Chatcore JSON, with everything",
  openai: "OpenAI messages list",
  markdown: "Markdown",
};

/** A dialog with a list to filter. `rows` have a title, a detail and a function to choose them. */
function chooser(title, rows, { placeholder, empty, footer }) {
  const list = h("div.list");
  const draw = () => {
    const text = input.value.trim();
    const matching = rows.filter((row) => row.title.toLowerCase().includes(text.toLowerCase()));
    const choice = (row) => item(null, row.title, row.choose, row.detail);
    fill(
      list,
      matching.slice(0, ROWS_SHOWN).map(choice),
      matching.length > ROWS_SHOWN &&
        h("p.hint", {}, `Type to find the other ${number(matching.length - ROWS_SHOWN)}.`),
      !matching.length && h("p.hint", {}, empty),
    );
  };
  const input = h("input.filter", {
    "aria-label": placeholder,
    placeholder,
    oninput: draw,
  });
  onEnter(input, () => $(".item", list)?.click());
  const view = dialog(title, [input, list], { footer });
  view.addEventListener("click", ({ target }) => target.closest("button") && view.close(), true);
  arrowKeys(view, "input, .item");
  draw();
  input.focus();
}

function saveFile({ name, text }) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const download = async (format) => saveFile(await call("download", { format }));

let report = () => {};

async function withProgress(title, work) {
  const body = h("div.working", { role: "status" });
  const view = dialog(title, body, { size: "small" });
  report = (label, fraction) => fill(body, h("p", {}, label), progress(label, fraction));
  report("Starting…");
  return work().finally(() => view.close());
}

async function importThese(indexes) {
  const { text } = await withProgress("Importing", () => call("import_uploaded", { indexes }));
  closeCovers();
  toast(text);
}

async function sendFile(file) {
  await call("begin_upload", { name: file.name, size: file.size });
  for (let sent = 0; sent < file.size; sent += CHUNK_BYTES) {
    report(`Sending ${file.name}`, sent / file.size);
    await call("continue_upload", { data: await base64(file.slice(sent, sent + CHUNK_BYTES)) });
  }
  report(`Reading ${file.name}`);
  return call("finish_upload");
}

function offerUploaded(found) {
  if (found.length === 1) return importThese([0]);
  const row = ({ title, messages, updated }, index) => ({
    title: title || "Untitled",
    detail: [plural(messages, "message"), when(updated)].filter(Boolean).join(" · "),
    choose: () => importThese([index]),
  });
  const all = button("Import all", () => importThese([...found.keys()]), "primary");
  chooser(`${number(found.length)} conversations in this file`, found.map(row), {
    placeholder: "Find a conversation",
    empty: "No title matches.",
    footer: [
      h("p.grow", {}, "Choose one, or import them all. Importing twice makes no duplicates."),
      all,
    ],
  });
}

async function upload() {
  const [file] = await chooseFiles();
  await offerUploaded(await withProgress("Uploading", () => sendFile(file)));
}

const ICONS = {
  save: "save",
  load: "folder",
  clear: "clear",
  upload: "upload",
  download: "download",
};
/** A guest's buttons have no Gradio handlers: each calls an action, if that is on offer. */
const OVER_SOCKET = [
  ["clear", "new", () => run("/clear")],
  ["upload", "begin_upload", upload],
  ["download", "download", () => download("chatcore")],
];

export function startTransfer() {
  for (const [id, picture] of Object.entries(ICONS)) $(`#${id}`)?.prepend(icon(picture));
  $("#clear")?.addEventListener("click", closeCovers);
  for (const [id, needs, act] of OVER_SOCKET) {
    const control = $(`.over-socket #${id}`);
    control?.setAttribute("data-needs", needs);
    control?.addEventListener("click", act);
  }
  const formats = Object.entries(FORMATS);
  const menu = ({ currentTarget }) =>
    popover(
      currentTarget,
      "Formats",
      formats.map(([format, label]) => item("download", label, () => download(format))),
    );
  $("#download").after(
    iconButton("down", "Other formats", menu, { id: "formats", "data-needs": "download" }),
  );
  on("download", saveFile);
  on("uploaded", ({ found }) => offerUploaded(found));
  on("importing", ({ done, total }) =>
    report(`${number(done)} of ${plural(total, "conversation")}`, done / total),
  );
}
