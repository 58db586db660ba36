// The menu over the composer: commands after "/", their arguments, and files after "@".
import { $, fill, h, newestOnly } from "./dom.js";
import { fileName, folderOf } from "./format.js";
import { call, offered, state } from "./socket.js";

let input;
let setText;
let options = [];
let chosen = 0;

async function fileOptions(query, from) {
  const spell = (path) => (/\s/.test(path) ? `@"${path}" ` : `@${path} `);
  const paths = await call("find_files", { query });
  return paths
    .slice(0, 8)
    .map((path) => ({ from, text: spell(path), label: fileName(path), detail: folderOf(path) }));
}

async function optionsFor(before) {
  if (/^\/\w*$/.test(before)) {
    const commands = state.hello.commands.filter(({ name }) =>
      `/${name}`.startsWith(before.toLowerCase()),
    );
    return commands.map(({ name, usage, help }) => ({
      from: 0,
      text: `/${name}${usage && " "}`,
      label: `/${name} ${usage}`,
      detail: help,
    }));
  }
  const [, command, argument] = /^\/(\w+) +(\S.*)$/.exec(before) ?? [];
  if (
    offered("complete") &&
    state.hello.commands.some(({ name, completes }) => name === command && completes)
  ) {
    const found = await call("complete", { command, typed: argument });
    return found.map((text) => ({
      from: before.length - argument.length,
      text,
      label: text,
      optional: true,
    }));
  }
  if (!offered("find_files") || !state.hello.repo.name) return [];
  const mention = /(?<!\w)@(\S*)$/.exec(before.slice(-300));
  return mention ? fileOptions(mention[1], before.length - mention[0].length) : [];
}

const typed = () => input.value.slice(0, input.selectionStart);

function draw() {
  const row = (option, index) =>
    h(
      "div.item",
      {
        id: `completion-${index}`,
        role: "option",
        "aria-selected": String(index === chosen),
        onclick: () => take(option),
      },
      h("span", {}, option.label),
      h("small", {}, option.detail),
    );
  fill($("#completions"), options.map(row)).hidden = !options.length;
  if (options[chosen]) input.setAttribute("aria-activedescendant", `completion-${chosen}`);
  else input.removeAttribute("aria-activedescendant");
  $(`#completion-${chosen}`)?.scrollIntoView({ block: "nearest" });
}

function show(found) {
  if (!found.length && !options.length) return;
  // After a command any text may be meant, such as a new name, so no row is chosen at first.
  [options, chosen] = [found, found[0]?.optional ? -1 : 0];
  draw();
}

function take({ from, text }) {
  input.setRangeText(text, from, input.selectionStart, "end");
  setText(input.value);
  show([]);
}

function move(step) {
  const from = step < 0 ? Math.max(chosen, 0) : chosen;
  chosen = (from + step + options.length) % options.length;
  draw();
}

const suggest = newestOnly(optionsFor, (found, before) => show(before === typed() ? found : []));

/** Returns whether the menu used the key. */
export function completionKey(event) {
  if (!options.length || event.shiftKey) return false;
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  // A name that is typed in full is sent by Enter at once.
  const complete = options.some(({ from, text }) => typed().slice(from) === text.trim());
  if (event.key === "Enter" && (chosen < 0 || (complete && chosen === 0))) {
    show([]);
    return false;
  }
  if (step) move(step);
  else if (event.key === "Enter" || event.key === "Tab") take(options[Math.max(chosen, 0)]);
  else if (event.key === "Escape") show([]);
  else return false;
  event.stopPropagation();
  return true;
}

export function startCompletion(textarea, setter) {
  [input, setText] = [textarea, setter];
  input.addEventListener("input", () => {
    // Rows for older text must not be taken while newer ones are on their way.
    options = options.filter(({ from }) => from < input.selectionStart && !/\s$/.test(typed()));
    if (!options.length && !$("#completions").hidden) draw();
    suggest(typed());
  });
  // The composer keeps the focus while a row is clicked.
  $("#completions").addEventListener("mousedown", (event) => event.preventDefault());
  input.addEventListener("blur", () => show([]));
}
