// Each icon is one stroked path on a 24 by 24 grid. An extension may add its own to ICONS.
const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const FRAME = "M6 4.5h12a3 3 0 0 1 3 3v9a3 3 0 0 1-3 3H6a3 3 0 0 1-3-3v-9a3 3 0 0 1 3-3z";
const TRAY = "M4.5 16v1.5a2 2 0 0 0 2 2h11a2 2 0 0 0 2-2V16";

export const ICONS = {
  alert: `${circle(12, 12, 9)}M12 7.5v5.5M12 16.4v.1`,
  bottom: "M12 5v14M6 13l6 6 6-6",
  branch: `${circle(7, 5.5, 2)}${circle(7, 18.5, 2)}${circle(17, 8, 2)}M7 7.5v9M17 10c0 4-10 2-10 6.5`,
  check: "M5 12.5l4.5 4.5L19 7.5",
  clear:
    "M9 19.5h11M9 19.5l-4.4-4.4a1.5 1.5 0 0 1 0-2.1L13 4.6a1.5 1.5 0 0 1 2.1 0l4.3 4.3a1.5 1.5 0 0 1 0 2.1L11 19.5M8.5 9l6.5 6.5",
  clock: `${circle(12, 12, 8.5)}M12 7.5V12l3 2`,
  close: "M6 6l12 12M18 6L6 18",
  cloud: "M7 18.5a4.2 4.2 0 0 1-.6-8.4 5.8 5.8 0 0 1 11.3 1 3.7 3.7 0 0 1-.4 7.4z",
  computer: "M5 15.5V7a1.5 1.5 0 0 1 1.5-1.5h11A1.5 1.5 0 0 1 19 7v8.5zM3 18.5h18",
  copy: "M10.5 8.5h7a2 2 0 0 1 2 2v7a2 2 0 0 1-2 2h-7a2 2 0 0 1-2-2v-7a2 2 0 0 1 2-2zM15.5 5.5a2 2 0 0 0-1.7-1H6.5a2 2 0 0 0-2 2v7.3a2 2 0 0 0 1 1.7",
  down: "M7 10l5 5 5-5",
  download: `${TRAY}M12 4.5v10M8 11l4 4 4-4`,
  edit: "M4.5 19.5l1-4.3L16 4.7a1.6 1.6 0 0 1 2.3 0l1 1a1.6 1.6 0 0 1 0 2.3L8.8 18.5zM14 6.7l3.3 3.3",
  eye: `M2.5 12C4.5 7.8 8 5.5 12 5.5s7.5 2.3 9.5 6.5c-2 4.2-5.5 6.5-9.5 6.5S4.5 16.2 2.5 12z${circle(12, 12, 2.7)}`,
  file: "M13.5 3.5h-6a2 2 0 0 0-2 2v13a2 2 0 0 0 2 2h9a2 2 0 0 0 2-2v-10zM13.5 3.5v5h5",
  folder: "M3.5 7.5a2 2 0 0 1 2-2h3.7l2 2.5h7.3a2 2 0 0 1 2 2v7a2 2 0 0 1-2 2h-13a2 2 0 0 1-2-2z",
  key: `${circle(8, 15.5, 4)}M11 12.5l8.5-8.5M16.5 7l3 3`,
  keyboard: `${FRAME}M7.5 9.5h.1M12 9.5h.1M16.5 9.5h.1M8 14.5h8`,
  left: "M14.5 6.5L9 12l5.5 5.5",
  lock: "M7 10.5h10a1.5 1.5 0 0 1 1.5 1.5v6.5A1.5 1.5 0 0 1 17 20H7a1.5 1.5 0 0 1-1.5-1.5V12A1.5 1.5 0 0 1 7 10.5zM8.5 10.5V7.5a3.5 3.5 0 0 1 7 0v3",
  more: `${circle(5.5, 12, 0.7)}${circle(12, 12, 0.7)}${circle(18.5, 12, 0.7)}`,
  panel: `${FRAME}M15 4.5v15`,
  pin: "M8.5 4h7M9.5 4v6L6.5 14.5h11L14.5 10V4M12 14.5v6",
  plus: "M12 5v14M5 12h14",
  redo: "M19.5 13a7.6 7.6 0 1 1-2.2-6.4l2.2 2.2M19.5 4v4.8h-4.8",
  right: "M9.5 6.5L15 12l-5.5 5.5",
  save: "M6.5 4.5h9l4 4v9a2 2 0 0 1-2 2h-11a2 2 0 0 1-2-2v-11a2 2 0 0 1 2-2zM8.5 19.5v-6h7v6M8.5 4.5v4h5",
  search: `${circle(11, 11, 6.5)}M16 16l4 4`,
  send: "M12 19V5M6 11l6-6 6 6",
  sidebar: `${FRAME}M9 4.5v15`,
  stop: "M8 8h8v8H8z",
  trash:
    "M4.5 7h15M9.5 7V4.5h5V7M6.5 7l.8 11.2a1.5 1.5 0 0 0 1.5 1.3h6.4a1.5 1.5 0 0 0 1.5-1.3L17.5 7",
  upload: `${TRAY}M12 15V5M8 8.5l4-4 4 4`,
};

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const icon = (name) =>
  svg(
    "svg",
    { class: "i", "data-name": name, viewBox: "0 0 24 24", "aria-hidden": "true" },
    svg("path", { d: ICONS[name] }),
  );
