// Prompt tokens by turn, against the budget.
import { h } from "./dom.js";
import { dollars, number } from "./format.js";
import { svg } from "./icons.js";

const [WIDTH, HEIGHT] = [260, 64];
const LEAST_SLOTS = 12;

export function drawChart({ turns, limit, usage }) {
  if (!turns.length) return [];
  // The budget holds for each request, and a turn with look-ups makes several.
  const sizes = turns.map(({ usage, largest }) => largest || (usage.prompt_tokens ?? 0));
  const top = Math.max(limit, ...sizes);
  const slot = WIDTH / Math.max(turns.length, LEAST_SLOTS);
  const y = (tokens) => HEIGHT - (tokens / top) * (HEIGHT - 1);
  const column = (index, tokens, kind) =>
    svg("rect", {
      class: kind,
      x: index * slot,
      width: slot * 0.72,
      y: y(tokens),
      height: HEIGHT - y(tokens),
      rx: 1.5,
    });
  const turn = ({ usage: { prompt_tokens = 0, cached_tokens, cost }, largest }, index) => {
    const size = sizes[index];
    const words = [
      `${number(size)} tokens`,
      largest && `${number(prompt_tokens)} over all of the turn's requests`,
      cached_tokens != null && `${number(cached_tokens)} cached`,
      cost != null && dollars(cost),
    ];
    return svg(
      "g",
      {},
      svg("title", {}, words.filter(Boolean).join(", ")),
      column(index, size, "sent"),
      column(index, cached_tokens ? (size * cached_tokens) / prompt_tokens : 0, "cached"),
    );
  };
  const label = `Prompt tokens of the last ${turns.length} turns, against a budget of ${number(limit)}`;
  return [
    h(
      "h3",
      {},
      "Tokens by turn",
      usage.cost != null && h("small", {}, `${dollars(usage.cost)} so far`),
    ),
    svg(
      "svg",
      { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label },
      svg("path", { d: `M0 ${y(limit)}H${WIDTH}` }),
      ...turns.map(turn),
    ),
    h(
      "p.key",
      {},
      h("span.sent", {}, "Sent"),
      h("span.cached", {}, "Cached"),
      h("span.limit", {}, "Budget"),
    ),
  ];
}
