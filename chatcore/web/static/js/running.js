// Commands on the page: the card that asks before one, and what each prints.
import { run as send } from "./composer.js";
import { $, $$, button, fill, h, onEnter } from "./dom.js";
import { icon } from "./icons.js";
import { drawFiles } from "./proposal.js";
import { call, offered, on, refresher, state } from "./socket.js";
import { articleOf } from "./transcript.js";

const WAITS = "● Needs your yes · ";
// A card may appear under a pointer that was about to click something else.
const SETTLE_MS = 400;

function drawCard({ id, question, command, always, warning, files }) {
  const decide = (values) => call("decide", { request: id, ...values });
  const reason = h("input", {
    "aria-label": "Reason for a no",
    placeholder: "Or tell the model what to do instead",
    dir: "auto",
  });
  const refuse = () => decide({ allowed: false, reason: reason.value });
  onEnter(reason, refuse);
  const controls = [
    button("Run", () => decide({ allowed: true }), "primary"),
    always && button("Always allow in this repo", () => decide({ allowed: true, always: true })),
  ].filter(Boolean);
  for (const control of controls) control.disabled = true;
  setTimeout(() => controls.forEach((control) => (control.disabled = false)), SETTLE_MS);
  return h(
    "section.proposal.approval",
    { id: `ask-${id}`, dir: "ltr", role: "group", "aria-label": question },
    h("div.proposal-head", {}, h("strong", {}, question)),
    drawFiles(files),
    h(
      "div.asked",
      {},
      h("pre", {}, command),
      h(
        "small",
        {},
        warning,
        always && [" Always allow covers ", h("code", {}, always), " with any arguments."],
      ),
      h("div.buttons", {}, controls, reason, button("No", refuse)),
    ),
  );
}

/** The user's own command is a reply by itself. The model's commands are steps of one. */
const isOwn = (article) => Boolean(article.message.own_command);

function drawRun(article, { id, command, pieces, ending, failed, changed }) {
  let box = $(`#run-${id}`);
  if (!box) {
    foldRuns(article);
    box = h(
      isOwn(article) ? "details.run.own" : "details.run",
      { id: `run-${id}`, dir: "ltr", open: !ending || isOwn(article) },
      h("summary", {}, icon("right"), h("code", {}, command), h("small")),
      h("pre", { tabindex: 0, role: "group", "aria-label": `Output of ${command}` }),
      h("p"),
    );
    // The model's next words go below its commands.
    article.parts.text.before(box);
  }
  if (box.ended) return;
  const [screen, note] = [$("pre", box), $("p", box)];
  const follows = screen.scrollHeight - screen.scrollTop - screen.clientHeight < 30;
  fill(
    screen,
    pieces.map(([text, classes]) => h("span", { class: classes || null }, text)),
  );
  if (follows) screen.scrollTop = screen.scrollHeight;
  fill($("small", box), ending || "Running…");
  fill(note, changed && `Files changed: ${changed}`);
  box.classList.toggle("failed", failed);
  box.ended = Boolean(ending);
}

function draw({ waiting, runs }) {
  for (const each of runs) {
    const article = articleOf(each.reply);
    if (article) drawRun(article, each);
  }
  for (const card of $$(".approval")) if (card.id !== `ask-${waiting?.id}`) card.remove();
  if (waiting && !$(`#ask-${waiting.id}`)) {
    articleOf(waiting.reply)?.parts.tail.before(drawCard(waiting));
    $("#announcer").textContent = `${waiting.question} ${waiting.command}`;
  }
  document.title = (waiting ? WAITS : "") + document.title.replace(WAITS, "");
  offerFix();
}

/** A button under the last reply. It goes with the next turn. */
function offer(kind, control) {
  $(`.next-step.${kind}`)?.remove();
  const row = h(`div.buttons.next-step.${kind}`, {}, control);
  if (control) $$("#log > article").at(-1)?.parts.tail.after(row);
}

function offerFix() {
  const last = $$("#log > article").at(-1);
  const request = offered("decide") && last?.message.fix_request;
  if (!request || !$(".fix", last))
    offer("fix", request && button("Fix it", () => send(request), "primary"));
}

function offerTests(command) {
  const controls = [button("Run the tests", () => send("/test")), h("code", {}, command)];
  offer("tests", command && !state.busy && controls);
}

function foldRuns(article) {
  if (article && !isOwn(article)) for (const box of $$(".run", article)) box.open = false;
}

export function startRunning() {
  const drawn = () => $$("#log .run").filter((box) => box.ended);
  const ended = () => ({ ended: drawn().map((box) => box.id.slice("run-".length)) });
  const refresh = refresher("activity", draw, ended);
  for (const type of ["conversation", "heading", "activity", "end"]) on(type, () => refresh(0));
  on("turn", () => $$(".next-step").forEach((step) => step.remove()));
  on("tests", offerTests);
  on("end", ({ message }) => foldRuns(articleOf(message.id)));
}
