const SVG = "http://www.w3.org/2000/svg";
const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const PATHS = {
  about: `${ring(12, 8, 4)}M4.5 20.5a7.5 7 0 0 1 15 0`,
  context: `M2.5 12S6 5.5 12 5.5 21.5 12 21.5 12 18 18.5 12 18.5 2.5 12 2.5 12z${ring(12, 12, 2.8)}`,
  settings: `M4 7h8M17 7h3M4 17h3M12 17h8${ring(14.5, 7, 2.5)}${ring(9.5, 17, 2.5)}`,
  more: `${ring(5, 12, 1)}${ring(12, 12, 1)}${ring(19, 12, 1)}`,
  search: `${ring(11, 11, 6.5)}M16 16l4.5 4.5`,
  memories: "M6 4h12v17l-6-4.5L6 21z",
  review: "M4 13l2.5-8h11L20 13v6H4zM4 13h5l1 2.5h4l1-2.5h5",
  graph: `${ring(6, 7, 2.5)}${ring(18, 6, 2.5)}${ring(13, 18, 2.5)}M8.5 7l7-.8M7.5 9.2l4.2 6.6M17 8.4l-3 7.2`,
  blocks: "M4 4h7v7H4zM13 4h7v7h-7zM4 13h7v7H4zM13 13h7v7h-7z",
  threads: "M4 6h16M8 12h12M8 18h8M4 12h.1M4 18h.1",
  chat: "M4 5h16v11H10l-4 4v-4H4z",
  activity: "M3 12h4l3-7 4 14 3-7h4",
  sql: "M4 7l5 5-5 5M12 18h8",
  import: "M12 15V4M7.5 8.5L12 4l4.5 4.5M4 15v5h16v-5",
  theme: `${ring(12, 12, 8)}M12 4v16M12 9l4-3.5M12 14l7-5.5M12 19l7.5-6`,
  keys: "M3 7h18v11H3zM7 11h.1M12 11h.1M17 11h.1M8 14.5h8",
  leave: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  back: "M14 6l-6 6 6 6",
  pin: "M8 4h8M9.5 4v6L6.5 14h11l-3-4V4M12 14v7",
  erase: "M4 7h16M9 7V4h6v3M6.5 7l1 13h9l1-13",
  check: "M5 12.5l4.5 4.5L19 7.5",
  plus: "M12 5v14M5 12h14",
};

export function icon(name) {
  const drawing = document.createElementNS(SVG, "svg");
  drawing.setAttribute("viewBox", "0 0 24 24");
  drawing.setAttribute("class", "icon");
  drawing.setAttribute("aria-hidden", "true");
  drawing.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", PATHS[name]);
  return drawing;
}
