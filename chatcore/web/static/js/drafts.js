// What the browser remembers of the composer: each conversation's draft, and what was sent.
import { state } from "./socket.js";

const HISTORY_ENTRIES = 100;
const HISTORY_CHARACTERS = 10_000;
export const MAY_HOLD_KEY = /^\s*\/connect\s/i;
let walk = null;
let lastKey;

const key = (name) => `chatcore:${state.hello?.repo.key}:${name}`;
const draftKey = () => key(`draft:${state.stored ? state.conversation : "new"}`);
const sent = () => JSON.parse(localStorage.getItem(key("history")) ?? "[]");

function store(name, value) {
  try {
    // In one step: a tab that opens meanwhile must not find it missing, and store that.
    if (value) localStorage.setItem(name, value);
    else localStorage.removeItem(name);
  } catch {
    // The storage is full. The text is still in the composer, and an older one must not return.
    localStorage.removeItem(name);
  }
}

export const loadDraft = () => localStorage.getItem((lastKey = draftKey())) ?? "";

export function saveDraft(text) {
  // A new conversation's draft moves with it when it gets its own address.
  if (lastKey && lastKey !== draftKey()) store(lastKey, "");
  store((lastKey = draftKey()), MAY_HOLD_KEY.test(text) ? "" : text);
}

/** The open conversation's draft, for text that may arrive after the user has gone elsewhere. */
export function currentDraft() {
  const [conversation, name] = [state.conversation, draftKey()];
  return {
    isOpen: () => conversation === state.conversation || name === draftKey(),
    append: (text) => store(name, [localStorage.getItem(name), text].filter(Boolean).join(" ")),
  };
}

export function remember(text) {
  walk = null;
  if (text.length > HISTORY_CHARACTERS || MAY_HOLD_KEY.test(text)) return;
  const entries = [...sent().filter((entry) => entry !== text), text];
  store(key("history"), JSON.stringify(entries.slice(-HISTORY_ENTRIES)));
}

/** Up at the start of the text and Down at its end walk what was sent. Returns whether it did. */
export function historyKey(event, input, setText) {
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!step || event.shiftKey || event.altKey || event.ctrlKey || event.metaKey) return false;
  if (walk?.entries[walk.at] !== input.value) walk = null;
  const untouched = walk && input.selectionStart === input.value.length;
  if (!untouched && !(step < 0 && input.selectionEnd === 0)) return false;
  walk ??= { entries: [...sent(), input.value], at: sent().length };
  if (walk.entries[walk.at + step] === undefined) return false;
  setText(walk.entries[(walk.at += step)]);
  return true;
}
