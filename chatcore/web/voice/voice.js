// The microphone button: record, have the server transcribe, and leave the text in the composer.
import {
  $,
  Refusal,
  addComposerButton,
  base64,
  button,
  call,
  currentDraft,
  fill,
  h,
  insertText,
  on,
  progress,
  toast,
} from "./extend.js";

const MICROPHONE = "M9 7a3 3 0 0 1 6 0v4a3 3 0 0 1-6 0zM5.5 11a6.5 6.5 0 0 0 13 0M12 17.5V20";
/** Timers run late, and the server refuses a clip past its limit. */
const MARGIN_SECONDS = 2;
const PROBLEMS = {
  NotAllowedError:
    "The microphone is blocked. Allow it for this page, beside the browser's address bar, and try again.",
  NotFoundError: "No microphone was found. Connect one and try again.",
  NotReadableError: "The microphone did not start. Another program may be using it.",
};

const clock = h("span", { role: "timer" });
const work = h("span", { role: "status" });
const cancel = button("Cancel", () => dictation.abort());
const strip = h("div", { id: "voice" }, clock, work, h("span.grow"), cancel);
/** Aborting it drops the clip, at whatever stage. Null between dictations. */
let dictation = null;
let recorder = null;

const minutes = (seconds) => `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;

function showWork({ label, fraction }) {
  const bar = $("progress", work);
  if (bar && label === work.textContent && fraction != null) bar.value = fraction;
  else fill(work, label && [label, progress(label, fraction)]);
}

async function openMicrophone() {
  if (!navigator.mediaDevices || !window.MediaRecorder)
    throw new Refusal("This browser cannot record here. Open the link in another browser.");
  try {
    return await navigator.mediaDevices.getUserMedia({ audio: true });
  } catch (error) {
    throw new Refusal(PROBLEMS[error.name] ?? `The microphone did not start: ${error.message}`);
  }
}

/** Resolves to the clip once the button is pressed again, the time is up or `signal` aborts. */
async function record(stream, maxSeconds, signal) {
  const began = Date.now();
  const own = (recorder = new MediaRecorder(stream));
  const tick = () => {
    const seconds = Math.floor((Date.now() - began) / 1000);
    if (own.state !== "recording") return;
    clock.textContent = `Listening ${minutes(seconds)}`;
    if (seconds < maxSeconds - MARGIN_SECONDS) return;
    toast(`A recording ends after ${maxSeconds / 60} minutes. Record again to say more.`);
    own.stop();
  };
  const clip = new Promise((resolve) => (own.ondataavailable = ({ data }) => resolve(data)));
  own.start();
  signal.onabort = () => own.stop();
  control.ariaPressed = "true";
  tick();
  const timer = setInterval(tick, 250);
  return clip.finally(() => {
    clearInterval(timer);
    if (recorder !== own) return;
    recorder = null;
    clock.textContent = "";
    control.ariaPressed = "false";
  });
}

async function listen(signal) {
  const { max_seconds } = await call("check_voice");
  showWork({ label: "Waiting for the microphone" });
  const stream = await openMicrophone();
  try {
    if (signal.aborted) return;
    showWork({});
    // Should the model fail, the user learns it now, and the clip is kept for another try.
    call("load_voice").then(
      () => recorder && showWork({}),
      () => signal.aborted || recorder?.stop(),
    );
    return await record(stream, max_seconds, signal);
  } finally {
    for (const track of stream.getTracks()) track.stop();
  }
}

async function transcribe(clip, draft, signal) {
  showWork({ label: "Transcribing" });
  try {
    const text = await call("transcribe", { clip: await base64(clip) });
    if (signal.aborted) return;
    if (!draft.isOpen()) {
      draft.append(text);
      return toast("What you said is in the draft of the conversation that you left.");
    }
    const { value, selectionStart } = $("#message");
    insertText(/\S/.test(value[selectionStart - 1] ?? "") ? ` ${text}` : text);
  } catch (error) {
    if (signal.aborted) return;
    const action = { label: "Retry this clip", run: () => dictate(clip, draft) };
    toast(error.message, { error: true, action });
  }
}

async function dictate(earlierClip, draft = currentDraft()) {
  if (dictation) return;
  const { signal } = (dictation = new AbortController());
  const end = () => {
    if (dictation?.signal !== signal) return;
    dictation = null;
    if (document.activeElement === cancel) control.focus();
    strip.remove();
  };
  signal.addEventListener("abort", end);
  showWork({});
  $("#message").before(strip);
  try {
    const clip = earlierClip ?? (await listen(signal));
    if (!signal.aborted) await transcribe(clip, draft, signal);
  } finally {
    end();
  }
}

function toggle() {
  if (recorder) recorder.stop();
  else dictate();
}

function cancelOnEscape(event) {
  if (event.key !== "Escape" || !dictation) return;
  event.stopPropagation();
  dictation.abort();
}

const control = addComposerButton({
  label: "Dictate",
  path: MICROPHONE,
  needs: "transcribe",
  onclick: toggle,
});
control.id = "dictate";
control.ariaPressed = "false";
on("voice", showWork);
let shown;
on("conversation", ({ id }) => {
  if (shown !== id) recorder?.stop();
  shown = id;
});
addEventListener("keydown", cancelOnEscape, true);
