// Text files that are dropped, pasted or chosen, waiting to go with the next message.
import { $, chooseFiles, fill, h, iconButton } from "./dom.js";
import { loadAttached, saveAttached } from "./drafts.js";
import { plural } from "./format.js";
import { icon } from "./icons.js";
import { item, popover } from "./overlay.js";
import { pickFiles } from "./picker.js";
import { Refusal, base64, call, offered, on, state } from "./socket.js";

const waiting = [];

function draw() {
  const chip = ({ name, tokens }, index) => {
    const remove = () => {
      waiting.splice(index, 1);
      draw();
    };
    return h(
      "span.chip",
      {},
      icon("file"),
      h("span", {}, name),
      h("small", {}, plural(tokens, "token")),
      iconButton("close", `Remove ${name}`, remove),
    );
  };
  fill($("#attached"), waiting.map(chip));
  saveAttached(waiting);
}

export function addAttachments(more) {
  waiting.push(...more);
  draw();
}

export function takeAttachments() {
  const taken = waiting.splice(0);
  draw();
  return taken;
}

async function attachOne(file) {
  const limit = state.hello.max_attachment_bytes;
  if (file.size > limit)
    throw new Refusal(
      `${file.name} is too large to attach: the limit is ${limit / 1e6} MB. Attach a part of it.`,
    );
  addAttachments([await call("read_attachment", { name: file.name, data: await base64(file) })]);
}

/** A file that is refused does not keep the others out. */
async function attach(files) {
  const refusals = [];
  for (const file of files) await attachOne(file).catch(({ message }) => refusals.push(message));
  $("#message").focus();
  if (refusals.length) throw new Refusal(refusals.join(" "));
}

function add({ currentTarget }) {
  const fromComputer = async () => attach(await chooseFiles({ multiple: true }));
  if (!offered("pin_file") || !state.hello.repo.name) return fromComputer();
  popover(currentTarget, "Add files", [
    item("pin", "Pin files from the repo", pickFiles),
    item("upload", "Attach a text file", fromComputer),
  ]);
}

export function startAttachments() {
  const carriesFiles = (event) =>
    offered("read_attachment") && event.dataTransfer.types.includes("Files");
  const showTarget = (shown) => $("#composer").classList.toggle("target", shown);
  addEventListener("dragover", (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    showTarget(true);
  });
  addEventListener("dragleave", (event) => event.relatedTarget || showTarget(false));
  addEventListener("drop", (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    showTarget(false);
    attach([...event.dataTransfer.files]);
  });
  $("#message").addEventListener("paste", ({ clipboardData }) => {
    if (!clipboardData.types.includes("text/plain")) attach([...clipboardData.files]);
  });
  $("#add").addEventListener("click", add);
  on("hello", () => waiting.length || addAttachments(loadAttached()));
}
