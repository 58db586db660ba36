// Writing and sending a message.
import { attachments, restoreAttachments, startAttachments } from "./attachments.js";
import { completionKey, startCompletion } from "./completion.js";
import { $, h } from "./dom.js";
import { historyKey, loadDraft, remember, saveDraft } from "./drafts.js";
import { ask } from "./overlay.js";
import { call, emit, offered, on, state } from "./socket.js";

const TOUCH = matchMedia("(pointer: coarse)");
let input;

function fit() {
  $("#composer").classList.toggle("filled", input.value.trim() !== "");
  if (CSS.supports("field-sizing", "content")) return;
  input.style.height = "auto";
  input.style.height = `${input.scrollHeight}px`;
}

export function setText(text) {
  input.value = text;
  saveDraft(text);
  fit();
}

/** Puts text at the cursor, for the user to check before sending. */
export function insertText(text) {
  input.focus();
  input.setRangeText(text, input.selectionStart, input.selectionEnd, "end");
  setText(input.value);
}

/** Sends a question or a command as if typed. Where the server asks first, so does the page. */
export async function run(text, attached = []) {
  state.sent = true;
  const queued = h("p", { dir: "auto" }, `Next: ${text}`);
  if (state.busy) $("#queued").append(queued);
  const answer = await call("send", { text, attachments: attached }).finally(() => queued.remove());
  if (answer?.question && (await ask(answer.question, h("p.hint", {}, h("code", {}, text)), "Yes"))) {
    await call("send", { text, confirmed: true });
  }
  if (answer) state.sent = false;
  return answer;
}

async function submit() {
  const text = input.value;
  if (!text.trim()) return input.focus();
  const attached = attachments.splice(0);
  restoreAttachments([]);
  setText("");
  remember(text);
  try {
    // A command has no use for the attachments, so they wait for the next question.
    if (await run(text, attached)) restoreAttachments(attached);
  } catch (refusal) {
    restoreAttachments(attached);
    // A mistyped command is one Up away. A question may have taken long to write.
    const command = /^\/[\w-]+(\s.*)?$/.test(text) && text;
    if (!command) setText([text, input.value].filter(Boolean).join("\n"));
    emit("output", { command, text: refusal.message, error: true });
  }
}

function keyDown(event) {
  // Safari ends a composition before its Enter arrives, and marks that key with 229.
  if (event.isComposing || event.keyCode === 229) return;
  if (completionKey(event) || historyKey(event, input, setText)) return event.preventDefault();
  if (event.key === "Enter" && !event.shiftKey && !TOUCH.matches) {
    event.preventDefault();
    submit();
  }
}

export const stop = () => state.busy && offered("stop") && call("stop");

export function startComposer() {
  input = $("#message");
  startAttachments();
  startCompletion(input, setText);
  input.addEventListener("keydown", keyDown);
  input.addEventListener("input", () => (saveDraft(input.value), fit()));
  $("#send").addEventListener("click", () => (submit(), TOUCH.matches || input.focus()));
  $("#stop").addEventListener("click", () => (stop(), input.focus()));
  let shown;
  on("conversation", ({ id, at }) => {
    if (shown === id) return;
    setText(shown === undefined && input.value ? input.value : loadDraft());
    shown = id;
    if (!TOUCH.matches && !at && !$("dialog[open]")) input.focus();
  });
  on("heading", () => saveDraft(input.value));
  on("hello", ({ repo }) => {
    const about = repo.name ? `Ask about ${repo.name}` : "Ask anything";
    input.placeholder = `${about}, ${offered("find_files") ? "@ for files, " : ""}/ for commands`;
  });
}
