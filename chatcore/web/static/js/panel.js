// The context panel: what the next question will be sent with, and what has been spent.
import { drawChart } from "./chart.js";
import { $, fill, h, iconButton, refill } from "./dom.js";
import { dollars, number, percent, plural, when } from "./format.js";
import { icon } from "./icons.js";
import { ask } from "./overlay.js";
import { pickFiles } from "./picker.js";
import { call, emit, offered, on, refresher, state } from "./socket.js";
import { byFile, fileControl, isFile } from "./sources.js";
import { showPrompt } from "./viewer.js";

/** The report reads the stored prompt, which a running turn writes twice a second. */
const STORED_WITHIN_MS = 600;
const PARTS = {
  system: "System",
  tools: "Tools",
  files: "Files",
  results: "Results",
  summary: "Summary",
  recall: "Recall",
  history: "History",
};

function budget({ limit, tokens, parts, last_reply }) {
  const rows = [
    ...Object.entries(PARTS).map(([name, label]) => [name, label, parts[name]]),
    ["free", "Free", Math.max(limit - tokens, 0)],
  ];
  const share = percent(tokens / limit);
  return [
    h(
      "p.total",
      {},
      h("strong", {}, number(tokens)),
      ` / ${number(limit)} tokens`,
      h("span.share", {}, share),
    ),
    h(
      "div.meter",
      { role: "img", "aria-label": `${share} of the budget is used` },
      rows.map(
        ([name, , size]) => size > 0 && h(`span.part-${name}`, { style: `flex-grow: ${size}` }),
      ),
    ),
    h(
      "dl.legend",
      {},
      rows.map(([name, label, size]) =>
        h("div", {}, h(`dt.part-${name}`, {}, label), h("dd", {}, number(size))),
      ),
    ),
    last_reply &&
      offered("prompt") &&
      h(
        "button.button.wide",
        { onclick: () => showPrompt(last_reply) },
        icon("eye"),
        "See the last prompt",
      ),
  ];
}

function fileRow(file) {
  const { path, pinned } = file;
  return h(
    "div.entry",
    {},
    fileControl("item", file),
    offered("pin_file") &&
      isFile(path) && [
        !pinned && iconButton("pin", `Pin ${path}`, () => call("pin_file", { path })),
        iconButton("close", `${pinned ? "Unpin" : "Drop"} ${path}`, () =>
          call("drop_file", { path }),
        ),
      ],
  );
}

function pinnedRow({ path, tokens, is_cut }) {
  const detail = tokens ? `${plural(tokens, "token")}${is_cut ? ", cut" : ""}` : "not sent";
  return fileRow({ path, detail, pinned: true });
}

function droppedRow(path) {
  return h(
    "div.entry.dropped",
    {},
    fileControl("item", { path, detail: "dropped" }),
    offered("undrop_file") &&
      iconButton("redo", `Allow ${path} again`, () => call("undrop_file", { path })),
  );
}

function files({ pinned_files: pinned, dropped_files: dropped, gathered, held_back, notices }) {
  const warning = (name) => (text) => h("p.warning", {}, icon(name), h("span", {}, text));
  const canPin = offered("pin_file") && state.hello.repo.name !== "";
  return [
    h("h3", {}, "Files", canPin && iconButton("plus", "Pin files", pickFiles)),
    pinned.map(pinnedRow),
    byFile(gathered).map(fileRow),
    dropped.map(droppedRow),
    !pinned.length &&
      !gathered.length &&
      h(
        "p.hint",
        {},
        canPin
          ? "Code is chosen for each question. Pin a file to send it every time."
          : "None yet.",
      ),
    held_back.map((text) => warning("lock")(`Held back: ${text}`)),
    notices.map(warning("alert")),
  ];
}

async function editSummary(text) {
  const area = h("textarea", { rows: 12, dir: "auto" }, text);
  const field = h(
    "label.field",
    {},
    "The model gets this in place of the turns that no longer fit.",
    area,
  );
  if (await ask("Summary", field, "Keep")) await call("set_summary", { text: area.value });
}

function summary({ summary: text, left_out }) {
  if (!text && !left_out) return [];
  return [
    h(
      "h3",
      {},
      "Summary",
      offered("set_summary") && iconButton("edit", "Edit summary", () => editSummary(text)),
    ),
    text
      ? h("p.summary", { dir: "auto" }, text)
      : h(
          "p.hint",
          {},
          "Turns that no longer fit are summarised here. You can also write it yourself.",
        ),
  ];
}

function facts({ sent, stored, oldest, cache_hit_rate, usage, refreshed }) {
  const spent = (usage.prompt_tokens ?? 0) + (usage.completion_tokens ?? 0);
  const rows = [
    ["Messages sent", `${number(sent)} of ${number(stored)}`],
    [
      "Oldest sent",
      oldest &&
        h(
          "button.link",
          { onclick: () => emit("jump", oldest.id) },
          when(oldest.timestamp) || "Show",
        ),
    ],
    ["Tokens spent", number(spent)],
    ["Cache hits", cache_hit_rate !== null && percent(cache_hit_rate)],
    ["Cost", usage.cost != null && dollars(usage.cost)],
    ["Files refreshed", when(refreshed)],
  ];
  return h(
    "dl.facts",
    {},
    rows.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value || "–"))),
  );
}

function draw(report) {
  refill($("#budget"), budget(report));
  refill($("#files"), files(report));
  refill($("#summary"), summary(report));
  fill($("#chart"), drawChart(report));
  refill($("#facts"), facts(report));
  emit("window", report.left_out ? report.oldest?.id : null);
}

export function startPanel() {
  const refresh = refresher("context", draw);
  for (const type of ["conversation", "changed"]) on(type, () => refresh(0));
  for (const type of ["message", "end", "stale", "output", "indexed"]) on(type, () => refresh());
  let settled;
  on("message", () => {
    clearTimeout(settled);
    settled = setTimeout(refresh, STORED_WITHIN_MS);
  });
}
