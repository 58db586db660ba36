// The code that went with a question, one entry for each file.
import { fill, h } from "./dom.js";
import { showFile } from "./file.js";
import { fileName, lines } from "./format.js";
import { icon } from "./icons.js";
import { offered } from "./socket.js";

const CHIPS_SHOWN = 4;

/** The repo's layout and its list of changes are sources too, but have no file. */
export const isFile = (path) => !/^\(\w+\)$/.test(path);

/** A deleted, renamed or binary file in a diff has no lines, and its reason begins with why. */
const place = (range) =>
  range.end ? lines(range) : (range.reason ?? "").match(/^\d[\d,]* \w+|^\w*/)[0];

/** Best first, as the sources are. */
export function byFile(sources) {
  const files = [...Map.groupBy(sources, ({ path }) => path)];
  const isShared = (name) => files.filter(([path]) => fileName(path) === name).length > 1;
  return files.map(([path, ranges]) => ({
    path,
    ranges,
    name: path
      .split("/")
      .slice(isShared(fileName(path)) || path.endsWith("/") ? -2 : -1)
      .join("/"),
    detail: isFile(path) && place(ranges[0]) + (ranges.length > 1 ? ` +${ranges.length - 1}` : ""),
  }));
}

/** A file's name, which opens it if this viewer may. */
export function fileControl(kind, { path, name = fileName(path), ranges = [], detail, pinned }) {
  const title = [path, ...ranges.map((range) => `${place(range)}: ${range.reason ?? ""}`)].join(
    "\n",
  );
  const picture =
    pinned || ranges[0]?.reason === "pinned" ? "pin" : isFile(path) ? "file" : "folder";
  const parts = [icon(picture), h("span", {}, name), detail && h("small", {}, detail)];
  const hasLines = isFile(path) && ranges[0]?.end !== 0;
  if (!offered("read_file") || !hasLines) return h(`span.${kind}`, { title }, parts);
  return h(`button.${kind}`, { title, onclick: () => showFile(path, ranges) }, parts);
}

export function sourceChips(sources) {
  const chips = byFile(sources).map((file) => fileControl("chip", file));
  const row = h("div.chips", { role: "group", "aria-label": "Sources", dir: "ltr" });
  if (chips.length <= CHIPS_SHOWN) return fill(row, chips);
  const expand = () => fill(row, chips).children[CHIPS_SHOWN].focus();
  const more = h(
    "button.chip",
    { onclick: expand },
    h("small", {}, `${chips.length - CHIPS_SHOWN} more`),
  );
  return fill(row, chips.slice(0, CHIPS_SHOWN), more);
}
