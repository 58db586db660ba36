// The questions that wait for their turn. They are stored, so every tab shows the same ones.
import { putBack } from "./composer.js";
import { $, button, h, iconButton, refill } from "./dom.js";
import { plural } from "./format.js";
import { call, offered, on, state } from "./socket.js";

const LABELS = { new: "Next", edited: "Edited question", again: "Ask again" };

/** Its author gets the words back, to change or to drop. */
async function withdraw(id) {
  const { text } = await call("withdraw", { question: id });
  if (text) putBack(text);
}

function row({ id, kind, text, author, sender, attachments, problem }) {
  const isOwner = !state.hello.sender;
  const mayAct = offered("withdraw") && (isOwner || sender === state.hello.sender);
  const by = author || (isOwner ? "" : "Owner");
  return h(
    "div.queued",
    {},
    h("span.label", {}, [problem ? "Not asked" : LABELS[kind], by].filter(Boolean).join(" · ")),
    h("span.words", { dir: "auto", title: text }, text),
    attachments > 0 && h("small", {}, plural(attachments, "file")),
    mayAct && problem && button("Ask now", () => call("ask_queued", { question: id })),
    mayAct && iconButton("close", "Withdraw", () => withdraw(id)),
    problem && h("p.problem", { dir: "auto" }, problem),
  );
}

export function startQueue() {
  const draw = ({ queue }) => refill($("#queued"), queue.map(row));
  for (const type of ["conversation", "queue"]) on(type, draw);
}
