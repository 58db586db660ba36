// The conversations that the sidebar does not list: deleted ones, and those of other folders.
import { run } from "./composer.js";
import { $, button, fill, h, newestOnly } from "./dom.js";
import { plural, when } from "./format.js";
import { closeCovers, open } from "./frame.js";
import { arrowKeys, ask, dialog, item } from "./overlay.js";
import { call } from "./socket.js";

async function showTrash() {
  const { days, deleted } = await call("trash");
  const restore = async (id) => {
    view.close();
    await call("restore", { conversation: id });
    await open(id);
  };
  const empty = async () => {
    const question = `Erase ${plural(deleted.length, "conversation")} for good?`;
    view.close();
    if (await ask(question, h("p.hint", {}, "This cannot be undone."), "Erase"))
      await call("empty_trash");
  };
  const rows = deleted.map(({ id, title, deleted: time }) =>
    item("redo", title || "Untitled", () => restore(id), `deleted ${when(time)}`),
  );
  const list = h("div.list", {}, rows.length ? rows : h("p.hint", {}, "The trash is empty."));
  const footer = [
    h("p.grow", {}, `Choose one to restore it. Each is erased after ${days} days.`),
    rows.length > 0 && button("Empty the trash…", empty),
  ];
  const view = dialog("Trash", list, { footer });
  arrowKeys(view, ".item");
}

function showOtherFolders() {
  const choose = (command) => {
    view.close();
    closeCovers();
    return run(command);
  };
  const draw = (found) =>
    fill(
      list,
      [...Map.groupBy(found, ({ folder }) => folder)].map(([folder, members]) => [
        h("p.hint", {}, folder),
        ...members.map(({ title, command, updated }) =>
          item(null, title || "Untitled", () => choose(command), when(updated)),
        ),
      ]),
      !found.length && h("p.hint", {}, "None was found in another folder."),
    );
  const find = newestOnly((words) => call("other_folders", { words }), draw);
  const label = "Find by folder, title or words";
  const oninput = () => find(input.value.trim());
  const input = h("input.filter", { "aria-label": label, placeholder: label, oninput });
  const list = h("div.list");
  const footer = [h("p.grow", {}, "A conversation opens here as a copy.")];
  const view = dialog("Other folders", [input, list], { footer });
  arrowKeys(view, "input, .item");
  input.focus();
  return find("");
}

export function startTrash() {
  $("#trash").addEventListener("click", showTrash);
  $("#other-folders").addEventListener("click", showOtherFolders);
}
