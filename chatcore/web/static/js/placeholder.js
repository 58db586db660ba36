// The composer's hint: the longest of its wordings that fits on one line.
import { offered, on, state } from "./socket.js";

const ruler = document.createElement("canvas").getContext("2d");

function wordings() {
  const keys = `${offered("find_files") ? "@ for files, " : ""}/ for commands`;
  const { name } = state.hello.repo;
  return [`Ask ${name ? `about ${name}` : "anything"}, ${keys}`, `Ask, ${keys}`, "Ask"];
}

export function keepPlaceholder(input) {
  const choose = () => {
    if (!state.hello) return;
    const { fontSize, fontFamily, paddingLeft } = getComputedStyle(input);
    const room = input.clientWidth - 2 * parseFloat(paddingLeft);
    ruler.font = `${fontSize} ${fontFamily}`;
    input.placeholder = wordings().find((text) => ruler.measureText(text).width <= room) ?? "";
  };
  // Not at once: a new placeholder may change the size that is being observed.
  new ResizeObserver(() => setTimeout(choose)).observe(input);
  on("hello", () => setTimeout(choose));
}
