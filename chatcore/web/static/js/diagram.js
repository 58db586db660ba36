// A finished `mermaid` fence (see markup.py). Mermaid is loaded when the first one appears, and its
// drawing is shown as an image, in which nothing can run, be clicked or be fetched.
import { fill, h } from "./dom.js";

const DARK = matchMedia("(prefers-color-scheme: dark)");
const FONT = "-apple-system, 'Segoe UI', system-ui, sans-serif";
/** A wide drawing shrinks no further than this, and then scrolls. */
const SMALLEST_SCALE = 0.6;
let drawings = 0;
let previous = Promise.resolve();

function configuration() {
  const fixed = {
    startOnLoad: false,
    securityLevel: "strict",
    suppressErrorRendering: true,
    htmlLabels: false,
    theme: DARK.matches ? "dark" : "neutral",
    themeCSS: "",
    themeVariables: {},
    fontFamily: FONT,
    altFontFamily: FONT,
  };
  // A diagram's own directives cannot change what `secure` lists.
  return { ...fixed, secure: ["secure", "maxTextSize", "maxEdges", ...Object.keys(fixed)] };
}

async function imageOf(source) {
  const { default: mermaid } = await import(new URL("assets/mermaid.js", document.baseURI));
  mermaid.initialize(configuration());
  const { svg } = await mermaid.render(`diagram-${++drawings}`, source);
  // Mermaid writes HTML, and an image must be XML with a size of its own.
  const drawing = new DOMParser().parseFromString(svg, "text/html").querySelector("svg");
  const { width, height } = drawing.viewBox.baseVal;
  drawing.setAttribute("width", width);
  drawing.setAttribute("height", height);
  const xml = new XMLSerializer().serializeToString(drawing);
  return h("img", {
    src: `data:image/svg+xml,${encodeURIComponent(xml)}`,
    alt: drawing.querySelector(":scope > title")?.textContent ?? "Diagram",
    style: `min-width: ${width * SMALLEST_SCALE}px`,
    part: "image",
  });
}

/** All that it draws is in its shadow, which patches to the reply leave alone. */
class Diagram extends HTMLElement {
  #states = this.attachInternals().states;
  #shadow = this.attachShadow({ mode: "open" });
  #redraw = () => (previous = previous.then(() => this.isConnected && this.#draw()));

  connectedCallback() {
    DARK.addEventListener("change", this.#redraw);
    if (!this.#shadow.firstChild) this.#redraw();
  }

  disconnectedCallback() {
    DARK.removeEventListener("change", this.#redraw);
  }

  async #draw() {
    try {
      const image = await imageOf(this.dataset.source);
      const toggle = h("button", { part: "toggle", "aria-expanded": "false" }, "Source");
      toggle.addEventListener("click", () => {
        const wasFolded = this.#states.delete("folded");
        if (!wasFolded) this.#states.add("folded");
        toggle.ariaExpanded = wasFolded;
      });
      fill(this.#shadow, h("div", { part: "frame", tabindex: 0 }, image), toggle);
      this.#states.add("folded");
    } catch (error) {
      const reason = String(error.message ?? error).split("\n")[0];
      fill(this.#shadow, h("p", { part: "problem" }, `This diagram cannot be drawn. ${reason}`));
    }
  }
}

customElements.define("mermaid-diagram", Diagram);
