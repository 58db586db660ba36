// Pinning repo files, from a tree or by fuzzy search.
import { $, button, fill, h, newestOnly, onEnter } from "./dom.js";
import { fileName, folderOf, number, plural } from "./format.js";
import { icon } from "./icons.js";
import { arrowKeys, dialog } from "./overlay.js";
import { call } from "./socket.js";

const ROWS_AT_ONCE = 300;

export async function pickFiles() {
  let costs;
  const total = h("p.grow", { role: "status" });
  const readPins = async () => {
    const { pinned_files: pinned } = await call("context");
    costs = new Map(pinned.map(({ path, tokens }) => [path, tokens]));
    const tokens = pinned.reduce((sum, file) => sum + file.tokens, 0);
    total.textContent = pinned.length
      ? `${plural(pinned.length, "file")} pinned, ${plural(tokens, "token")}`
      : "Pinned files go with every question, read fresh each time.";
  };

  const fileRow = (path, withFolder) => {
    const cost = h("small.cost");
    const box = h("input", { type: "checkbox", "aria-label": path });
    const show = () => {
      box.checked = costs.has(path);
      cost.textContent = box.checked ? plural(costs.get(path), "token") : "";
    };
    box.addEventListener("change", () =>
      call(box.checked ? "pin_file" : "drop_file", { path })
        .then(readPins)
        .finally(show),
    );
    show();
    return h(
      "label.item",
      {},
      box,
      h("span", {}, fileName(path)),
      h("small.grow", {}, withFolder && folderOf(path)),
      cost,
    );
  };

  const folderRow = ({ name, path }) => {
    const inside = h("div.inside");
    const load = async () => fill(inside, rows(await call("list_folder", { folder: path })));
    const folder = h(
      "details",
      {},
      h("summary.item", {}, icon("right"), icon("folder"), h("span", {}, name)),
      inside,
    );
    folder.addEventListener("toggle", load, { once: true });
    return folder;
  };

  const rows = (entries) => {
    const rest = entries.slice(ROWS_AT_ONCE);
    const more =
      rest.length > 0 &&
      button(`Show ${number(rest.length)} more`, () =>
        more.replaceWith(...rows(rest).filter(Boolean)),
      );
    return [
      ...entries
        .slice(0, ROWS_AT_ONCE)
        .map((entry) => (entry.is_folder ? folderRow(entry) : fileRow(entry.path))),
      more,
    ];
  };

  const list = h("div.tree", {}, h("p.hint", {}, "Listing the files…"));
  const pinsRead = readPins();
  const find = async (query) => {
    await pinsRead;
    return query
      ? (await call("find_files", { query })).map((path) => fileRow(path, true))
      : rows(await call("list_folder", { folder: "" })).filter(Boolean);
  };
  const nothing = h(
    "p.hint",
    {},
    "No file found. Ignored, binary and secret files are not offered.",
  );
  const search = newestOnly(find, (found) => fill(list, found.length ? found : nothing));
  const input = h("input.filter", {
    "aria-label": "Find a file",
    placeholder: "Find a file",
    oninput: () => search(input.value.trim()),
  });
  // What is listed may still be the answer to fewer letters.
  onEnter(input, () => search(input.value.trim()).then(() => $("input", list)?.click()));

  const view = dialog("Pin files", [input, list], {
    footer: [total, button("Done", () => view.close(), "primary")],
  });
  view.classList.add("tall");
  arrowKeys(view, "input, summary");
  input.focus();
  await search("");
}
