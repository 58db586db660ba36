// Connects while Gradio is still loading, and starts each part once Blocks has laid the page out.
import { startChanges } from "./changes.js";
import { startCitations } from "./citations.js";
import { ignoreSecondClicks } from "./clicks.js";
import { startComposer } from "./composer.js";
import "./diagram.js";
import { $, $$ } from "./dom.js";
import { startForms } from "./forms.js";
import { startFrame } from "./frame.js";
import { icon } from "./icons.js";
import { startModels } from "./models.js";
import { toast } from "./overlay.js";
import { startPanel } from "./panel.js";
import { startQueue } from "./queue.js";
import { startRunning } from "./running.js";
import { startShortcuts } from "./shortcuts.js";
import { startSidebar } from "./sidebar.js";
import { Refusal, connect, offered, on, refresher, release } from "./socket.js";
import { startTranscript } from "./transcript.js";
import { startTransfer } from "./transfer.js";
import { startWaiting } from "./waiting.js";
import { startWelcome } from "./welcome.js";

const PARTS = ["nav", "header", "#log", "#composer", "aside", "#download"];

function laidOut() {
  return new Promise((resolve) => {
    const check = () => {
      if (!PARTS.every((part) => $(part))) return;
      changes.disconnect();
      resolve();
    };
    const changes = new MutationObserver(check);
    changes.observe(document.body, { childList: true, subtree: true });
    check();
  });
}

async function start() {
  connect();
  await laidOut();
  for (const element of $$("[data-icon]")) element.prepend(icon(element.dataset.icon));
  for (const control of $$(".icon:not([title])")) control.title = control.ariaLabel;
  ignoreSecondClicks();
  startTransfer();
  startForms();
  on("hello", () => {
    for (const element of $$("[data-needs]")) element.hidden = !offered(element.dataset.needs);
  });
  for (const part of [startFrame, startTranscript, startComposer, startModels, startWelcome])
    part();
  for (const part of [startSidebar, startPanel, startQueue, startChanges, startShortcuts]) part();
  for (const part of [startCitations, startWaiting]) part();
  startRunning();
  const getReady = refresher("get_ready", () => {});
  for (const type of ["conversation", "indexed"]) on(type, () => getReady());
  release();
}

addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Refusal)) return;
  event.preventDefault();
  toast(event.reason.message, { error: true });
});
start();
