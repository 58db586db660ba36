// Looking at the exact prompt of an answer.
import { $, copy, h, iconButton } from "./dom.js";
import { showFile } from "./file.js";
import { plural } from "./format.js";
import { dialog } from "./overlay.js";
import { call, offered } from "./socket.js";

export async function showPrompt(message) {
  const parts = await call("prompt", { message });
  const total = parts.reduce((sum, part) => sum + part.tokens, 0);
  const part = ({ role, content, tokens }) =>
    h(
      "section.prompt-part",
      {},
      h("h3", {}, role, h("small", {}, plural(tokens, "token"))),
      h("pre", { dir: "auto" }, content),
    );
  const asJson = () =>
    JSON.stringify(
      parts.map(({ role, content }) => ({ role, content })),
      null,
      2,
    );
  const none = h(
    "p.hint",
    {},
    "No prompt was kept for this answer: it came from a file, or no request was sent. Regenerate it to see one.",
  );
  dialog("What the model saw", parts.length ? parts.map(part) : none, {
    size: parts.length ? "large" : "small",
    tools: parts.length > 0 && [
      h("small", {}, `${plural(parts.length, "message")}, ${plural(total, "token")}`),
      iconButton("copy", "Copy as JSON", ({ currentTarget }) => copy(asJson(), currentTarget)),
    ],
  });
}

/** The links and buttons inside rendered Markdown. */
export function handleProseClick(event) {
  const link = event.target.closest("a[data-path]");
  const copier = event.target.closest(".copy-code");
  if (copier) copy($("code", copier.closest(".code")).textContent.replace(/\n$/, ""), copier);
  if (!link) return;
  event.preventDefault();
  const { path, start, end } = link.dataset;
  const ranges = start ? [{ start: Number(start), end: Number(end) }] : [];
  if (offered("read_file")) showFile(path, ranges, link.closest("article")?.message.id);
}
