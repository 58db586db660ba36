// Files that are dropped, pasted or chosen. They wait on the server, with their conversation.
import { $, chooseFiles, copy, fill, h, iconButton, refill } from "./dom.js";
import { plural } from "./format.js";
import { icon } from "./icons.js";
import { dialog, item, popover, toast } from "./overlay.js";
import { pickFiles } from "./picker.js";
import { Refusal, base64, call, offered, on, refresher, state } from "./socket.js";

const LONG_PASTE = 10_000;
const UNSTORED = "chatcore:unstored-tray";
const arriving = new Set();
let waiting = [];
let uploads = Promise.resolve();

async function show(message, name) {
  const { text, media_type: type, data } = await call("attachment", { message, name });
  if (data) {
    const picture = h("img.picture", { alt: name, src: `data:${type};base64,${data}` });
    return dialog(name, picture, { size: "large" });
  }
  dialog(name, h("section.prompt-part", {}, h("pre", { dir: "auto" }, text)), {
    size: "large",
    tools: iconButton("copy", "Copy", ({ currentTarget }) => copy(text, currentTarget)),
  });
}

const mark = (thumbnail) => (thumbnail ? h("img", { src: thumbnail, alt: "" }) : icon("file"));

/** The attachments of a question in the transcript. */
export function attachmentChips({ id, attachments, has_pictures: hasPictures }) {
  const chip = (name, thumbnail) =>
    h(
      offered("attachment") ? "button.chip.attachment" : "span.chip",
      { onclick: offered("attachment") && (() => show(id, name)) },
      mark(thumbnail),
      h("span", {}, name),
    );
  const chips = (thumbnails = []) => attachments.map((name, at) => chip(name, thumbnails[at]));
  const row = h("div.chips.attachments", {}, chips());
  // Without its thumbnail, a chip still opens its picture.
  if (hasPictures && offered("thumbnails"))
    call("thumbnails", { message: id }).then(
      (thumbnails) => fill(row, chips(thumbnails)),
      () => {},
    );
  return row;
}

function waitingChip({ name, tokens, thumbnail }) {
  return h(
    "span.chip.attachment",
    {},
    h("button", { onclick: () => show(null, name) }, mark(thumbnail), h("span", {}, name)),
    h("small", {}, plural(tokens, "token")),
    iconButton("close", `Remove ${name}`, () => call("detach", { name })),
  );
}

function draw() {
  const reading = [...arriving]
    .filter(({ conversation }) => conversation === state.conversation)
    .map(({ name }) => h("span.chip", {}, h("span", {}, name), h("small", {}, "reading…")));
  refill($("#attached"), waiting.map(waitingChip), reading);
  $("#composer").classList.toggle("attaching", hasAttachments());
}

function take({ files, cautions }) {
  if (!state.stored) sessionStorage.setItem(UNSTORED, files.length ? state.conversation : "");
  if (JSON.stringify(files) !== JSON.stringify(waiting)) {
    waiting = files;
    draw();
  }
  if ($("#cautions").textContent === cautions.join("")) return;
  const warning = (text) => h("p.warning", {}, icon("alert"), h("span", {}, text));
  fill($("#cautions"), cautions.map(warning));
}

function trayValues() {
  const draft = $("#message").value.slice(0, LONG_PASTE);
  const earlier = state.stored ? "" : (sessionStorage.getItem(UNSTORED) ?? "");
  return { draft: draft.includes("@") ? draft : "", earlier };
}

const refresh = refresher("tray", take, trayValues);

export const hasAttachments = () => waiting.length + arriving.size > 0;

/** A question waits for the files that are on their way, and is not sent if one is refused. */
export async function attachmentsArrived() {
  if (arriving.size) await uploads;
}

async function upload(file, conversation) {
  const limit = state.hello.max_attachment_bytes;
  if (file.size > limit)
    throw new Refusal(`${file.name} is too large to attach: the limit is ${limit / 2 ** 20} MB.`);
  await call("attach", { conversation, name: file.name, data: await base64(file) });
}

/** A file that is refused does not keep the others out. */
function attach(files) {
  const batch = files.map((file) => ({ file, name: file.name, conversation: state.conversation }));
  batch.forEach((each) => arriving.add(each));
  draw();
  $("#message").focus();
  const inTurn = async () => {
    const refusals = [];
    for (const each of batch) {
      await upload(each.file, each.conversation).catch(({ message }) => refusals.push(message));
      const tray = await call("tray", trayValues()).catch(() => null);
      arriving.delete(each);
      if (tray && each.conversation === state.conversation) take(tray);
      draw();
    }
    if (refusals.length) throw new Refusal(refusals.join(" "));
  };
  uploads = uploads.then(inTurn, inTurn);
  uploads.catch(({ message }) => toast(message, { error: true }));
}

function add({ currentTarget }) {
  const fromComputer = async () => attach(await chooseFiles({ multiple: true }));
  if (!offered("pin_file") || !state.hello.repo.name) return fromComputer();
  popover(currentTarget, "Add files", [
    item("pin", "Pin files from the repo", pickFiles),
    item("upload", "Attach a file or picture", fromComputer),
  ]);
}

function paste(event) {
  const { files } = event.clipboardData;
  const text = event.clipboardData.getData("text/plain");
  // Office programs put a picture of the text beside it. File managers add the files' names.
  const isText = text.trim() && ![...files].some(({ name }) => text.trim().endsWith(name));
  const long = text.length > LONG_PASTE ? [new File([text], "pasted.txt")] : [];
  const pasted = isText ? long : [...files];
  if (!offered("attach") || !pasted.length) return;
  event.preventDefault();
  attach(pasted);
}

function startDropping() {
  const carriesFiles = (event) => offered("attach") && event.dataTransfer.types.includes("Files");
  const showTarget = (shown) => $("#composer").classList.toggle("target", shown);
  addEventListener("dragover", (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    showTarget(true);
  });
  addEventListener("dragleave", (event) => event.relatedTarget || showTarget(false));
  addEventListener("drop", (event) => {
    showTarget(false);
    // The import dialog's own field takes what is dropped on it.
    if (!carriesFiles(event) || event.defaultPrevented) return;
    event.preventDefault();
    attach([...event.dataTransfer.files]);
  });
}

/** The server holds waiting files in memory, so a restart drops them. */
async function checkAfterReconnecting() {
  const before = waiting.length;
  const tray = before && (await call("tray", trayValues()).catch(() => null));
  if (tray && !tray.files.length)
    toast("The files that were waiting are gone. Attach them again.", { error: true });
}

export function startAttachments() {
  startDropping();
  $("#message").addEventListener("paste", paste);
  $("#message").addEventListener("input", ({ target }) => {
    if (/@.*\./s.test(target.value) || $("#cautions").firstChild) refresh();
  });
  $("#add").addEventListener("click", add);
  let shown;
  on("hello", checkAfterReconnecting);
  on("conversation", ({ id }) => {
    if (shown !== id) {
      waiting = [];
      draw();
    }
    shown = id;
    refresh(0);
  });
  for (const type of ["output", "stale"]) on(type, () => refresh());
  for (const type of ["turn", "queue"])
    on(type, () => (waiting.length || $("#cautions").firstChild) && refresh(0));
}
