import { h, throttled } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { slot } from "../lib/slots.js";
import { empty, meta } from "../lib/widgets.js";
import { filter, labelFilters } from "../parts/filter.js";
import { hitContent, opening } from "../parts/hit.js";
import { row, split } from "../parts/split.js";
import { TRAVEL, travel, travelControl } from "../parts/travel.js";

const HITS = 25;
const TYPING_MILLISECONDS = 120;
const TYPES = [
  ["", "All hits"],
  ["memory", "Memories"],
  ["turn", "Turns"],
];

async function welcome(view) {
  const space = await view.ask("describe");
  if (space.turns || space.memories) {
    const held = `${count(space.turns, "turn")} and ${count(space.memories, "memory", "memories")}`;
    return empty(
      "search",
      `Search ${held}`,
      "Ask in your own words, or type an exact name or code.",
    );
  }
  return empty(
    "import",
    "Nothing is remembered here yet",
    h("a", { href: view.href("import") }, "Import your chat history"),
    ", or connect an assistant with ",
    h("code", "memlane connect"),
    ".",
  );
}

async function hits(view) {
  const { q: query, type, project } = view.params;
  if (!query?.trim()) return welcome(view);
  const asked = { query, project, types: type && [type], limit: HITS, explain: true };
  const found = await view.ask("recall", { ...asked, ...travel(view.params), wait: 0.1 });
  const catchingUp = !found.complete && "Still indexing, so some may be missing";
  if (!found.hits.length) {
    return empty(
      "search",
      "Nothing found",
      catchingUp || "Try other words, or loosen the filters.",
    );
  }
  return [
    meta(`${count(found.hits.length, "hit")}, best first`, catchingUp),
    h(
      ".list",
      found.hits.map((hit) => row(view, opening(hit), hitContent(hit, query))),
    ),
  ];
}

export default function search(view) {
  const list = slot(() => hits(view));
  const input = h("input", {
    type: "search",
    "aria-label": "Search",
    placeholder: "What do you want to recall?",
    value: view.params.q,
    maxlength: 20_000,
    "data-focus": true,
    oninput: throttled(() => view.set({ q: input.value }), TYPING_MILLISECONDS),
    onkeydown(event) {
      if (event.isComposing || !["ArrowDown", "Enter"].includes(event.key)) return;
      event.preventDefault();
      list.querySelector("a.row")?.focus();
    },
  });
  const closed = () => view.set({ thread: null, turn: null });
  const panes = split(view, {
    list,
    opens: ["thread", "turn", "memory"],
    // The page opens on this view, so what only an open hit needs is loaded then.
    load: async ({ thread, turn, memory } = view.params) =>
      memory
        ? (await import("../parts/memory-detail.js")).memoryDetail(view, memory)
        : (await import("../parts/conversation.js")).conversation(view, thread, turn, closed),
    otherwise: () =>
      empty("threads", "Open a hit", "to see the conversation or the history behind it."),
  });
  view.watch(["q", "type", "project", ...TRAVEL], list.refresh);
  view.watch(["q"], () => {
    if (input.value !== (view.params.q ?? "")) input.value = view.params.q ?? "";
  });
  view.on("written", () => {
    list.refresh();
    if (view.params.memory) panes.detail.refresh();
  });
  const filters = [filter(view, "type", "Type", () => TYPES), labelFilters(view, ["project"])];
  return [
    h("h1.unseen", "Search"),
    h(".toolbar", h("label.searchbox", icon("search"), input), filters, travelControl(view)),
    panes,
  ];
}
