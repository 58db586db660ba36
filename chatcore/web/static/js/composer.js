// Writing and sending a message.
import { addAttachments, startAttachments, takeAttachments } from "./attachments.js";
import { completionKey, startCompletion } from "./completion.js";
import { $, h } from "./dom.js";
import { historyKey, loadDraft, remember, saveDraft } from "./drafts.js";
import { ask } from "./overlay.js";
import { call, emit, offered, on, state } from "./socket.js";

const TOUCH = matchMedia("(pointer: coarse)");
const COMMAND = /^\s*\/[\w-]+(\s|$)/;
const SLOW_MS = 400;
let input;
let moved = Promise.resolve();
let textOnLeaving = "";

function edited() {
  saveDraft(input.value);
  $("#composer").classList.toggle("filled", input.value.trim() !== "");
  if (CSS.supports("field-sizing", "content")) return;
  input.style.height = "auto";
  input.style.height = `${input.scrollHeight}px`;
}

export function setText(text) {
  input.value = text;
  edited();
}

/** Puts text at the cursor, for the user to check before sending. */
export function insertText(text) {
  input.focus();
  input.setRangeText(text, input.selectionStart, input.selectionEnd, "end");
  edited();
}

/** Marks a call that may show another conversation: what is typed or sent meanwhile is for that one. */
export function moving(work) {
  textOnLeaving = input.value;
  moved = work.catch(() => {});
  return work;
}

/** Sends a question or a command as if typed. Where the server asks first, so does the page. */
export async function run(text, attached = []) {
  state.sent = true;
  const queued = h("p", { dir: "auto" }, `${state.busy ? "Next" : "Working on"}: ${text}`);
  const slow = setTimeout(() => $("#queued").append(queued), SLOW_MS);
  const sending = moved.then(() => call("send", { text, attachments: attached }));
  if (COMMAND.test(text)) moving(sending);
  const answer = await sending.finally(() => {
    clearTimeout(slow);
    queued.remove();
  });
  if (
    answer?.question &&
    (await ask(answer.question, h("p.hint", {}, h("code", {}, text)), "Yes"))
  ) {
    await call("send", { text, confirmed: true });
  }
  if (answer) state.sent = false;
  return answer;
}

async function submit() {
  const text = input.value;
  if (!text.trim()) return input.focus();
  const attached = takeAttachments();
  setText("");
  remember(text);
  try {
    // A command has no use for the attachments, so they wait for the next question.
    if (await run(text, attached)) addAttachments(attached);
  } catch (refusal) {
    addAttachments(attached);
    // A mistyped command is one Up away. A question may have taken long to write.
    const command = COMMAND.test(text) && !text.includes("\n") && text;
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
  input.addEventListener("input", edited);
  $("#send").addEventListener("click", submit);
  $("#stop").addEventListener("click", stop);
  for (const id of ["#send", "#stop"])
    $(id).addEventListener("click", () => TOUCH.matches || input.focus());
  let shown;
  on("conversation", ({ id, at }) => {
    if (shown === id) return;
    setText(input.value && input.value !== textOnLeaving ? input.value : loadDraft());
    shown = id;
    if (!TOUCH.matches && !at && !$("dialog[open]")) input.focus();
  });
  on("heading", () => saveDraft(input.value));
  on("hello", ({ repo }) => {
    const about = repo.name ? `Ask about ${repo.name}` : "Ask anything";
    input.placeholder = `${about}, ${offered("find_files") ? "@ for files, " : ""}/ for commands`;
  });
}
