// Writing and sending a message.
import { attachmentsArrived, hasAttachments, startAttachments } from "./attachments.js";
import { completionKey, startCompletion } from "./completion.js";
import { $, h } from "./dom.js";
import { MAY_HOLD_KEY, historyKey, loadDraft, remember, saveDraft } from "./drafts.js";
import { ask } from "./overlay.js";
import { keepPlaceholder } from "./placeholder.js";
import { call, emit, offered, on, state } from "./socket.js";

const TOUCH = matchMedia("(pointer: coarse)");
const COMMAND = /^\s*\/[\w-]+(\s|$)/;
const SLOW_MS = 400;
const UNCONFIRMED = "chatcore:unconfirmed";
let input;
let moved = Promise.resolve();
let textOnLeaving = "";
/** The last question that was put back. If only the answer was lost, the server has it. */
let unconfirmed = JSON.parse(sessionStorage.getItem(UNCONFIRMED));

function setUnconfirmed(question) {
  unconfirmed = question;
  try {
    sessionStorage.setItem(UNCONFIRMED, JSON.stringify(question));
  } catch {
    // The storage is full. It is still known until a reload.
  }
}

function newId() {
  const bytes = crypto.getRandomValues(new Uint8Array(12));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Takes a question out of the composer once it turns out to have arrived. */
function confirmArrival(questions) {
  if (!questions.some(({ id }) => id === unconfirmed?.id)) return;
  if (input.value.startsWith(unconfirmed.text))
    setText(input.value.slice(unconfirmed.text.length).trimStart());
  setUnconfirmed(null);
}

const shown = (text) => (MAY_HOLD_KEY.test(text) ? "/connect" : text);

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

/** Returns a question to the composer, ahead of whatever was typed since. */
export const putBack = (text) => setText([text, input.value].filter(Boolean).join("\n"));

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
export async function run(text, id = newId()) {
  state.sent = true;
  const working = h("p", { dir: "auto" }, `Working on: ${shown(text)}`);
  const slow = setTimeout(() => $("#working").append(working), SLOW_MS);
  const sending = moved.then(attachmentsArrived).then(() => call("send", { text, id }));
  if (COMMAND.test(text)) moving(sending);
  const answer = await sending.finally(() => {
    clearTimeout(slow);
    working.remove();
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
  if (!text.trim() && !hasAttachments()) return input.focus();
  setText("");
  if (text.trim()) remember(text);
  const id = unconfirmed?.text === text ? unconfirmed.id : newId();
  setUnconfirmed(null);
  try {
    await run(text, id);
  } catch (refusal) {
    const command = COMMAND.test(text) && !text.includes("\n") && shown(text);
    // Whatever is more than a command's name may have taken long to write.
    if (!command || /\S\s+\S/.test(command)) {
      putBack(text);
      setUnconfirmed({ id, text });
    }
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
  let conversation;
  on("conversation", ({ id, at }) => {
    if (conversation === id) return;
    setText(input.value && input.value !== textOnLeaving ? input.value : loadDraft());
    conversation = id;
    if (!TOUCH.matches && !at && !$("dialog[open]")) input.focus();
  });
  on("conversation", ({ messages, queue }) => confirmArrival([...messages, ...queue]));
  on("turn", ({ question }) => confirmArrival([question]));
  on("heading", () => saveDraft(input.value));
  keepPlaceholder(input);
}
