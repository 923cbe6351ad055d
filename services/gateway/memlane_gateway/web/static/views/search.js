import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { slot } from "../lib/slots.js";
import { empty, meta } from "../lib/widgets.js";
import { bound, filter, labelFilters } from "../parts/filter.js";
import { hitContent, opening } from "../parts/hit.js";
import { hasWords } from "../parts/marking.js";
import { row, split } from "../parts/split.js";
import { openThread, threadRow } from "../parts/threads.js";
import { titlesOf } from "../parts/titles.js";
import { TRAVEL, travel, travelControl } from "../parts/travel.js";

const HITS = 25;
const TITLES = 3;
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

async function hits(view, again) {
  const { q: query, type, project } = view.params;
  if (!query?.trim()) return welcome(view);
  const when = travel(view.params);
  const asked = { query, project, types: type && [type], limit: HITS, explain: true, wait: 0.1 };
  const titled = {
    title: query.slice(0, 200).trim(),
    project,
    until: when.valid_at,
    limit: TITLES,
  };
  const [found, named] = await Promise.all([
    // `valid_at` concerns memories alone, and a turn is of the day on which it was said.
    view.ask("recall", { ...asked, ...when, filter: when.valid_at && { until: when.valid_at } }),
    !type && !when.known_at && titled.title ? view.ask("list_threads", titled) : { threads: [] },
  ]);
  if (!found.complete) again();
  const catchingUp = !found.complete && "Still indexing, so some may be missing";
  if (!found.hits.length && !named.threads.length)
    return empty(
      "search",
      "Nothing found",
      catchingUp || "Try other words, or loosen the filters.",
    );
  const titleOf = await titlesOf(view, found.hits);
  const heading = found.hits.some((hit) => hasWords(hit.text, query))
    ? `The ${count(found.hits.length, "closest match", "closest matches")}, best first`
    : "None of these has your words. They are the nearest in meaning, and may be unrelated.";
  const allTitles = h(
    "a",
    { href: view.href("threads", { title: titled.title }) },
    `See all ${named.total}`,
  );
  return [
    named.threads.length > 0 && [
      meta("Threads with this title", named.next && allTitles),
      h(
        ".list.titled",
        named.threads.map((thread) => threadRow(view, thread)),
      ),
    ],
    meta(found.hits.length > 0 && heading, catchingUp),
    h(
      ".list",
      found.hits.map((hit) => row(view, opening(hit), hitContent(hit, titleOf, query))),
    ),
  ];
}

export default function search(view) {
  const list = slot((again) => hits(view, again));
  const input = h("input", {
    type: "search",
    "aria-label": "Search",
    placeholder: "What do you want to recall?",
    maxlength: 20_000,
    "data-focus": true,
    onkeydown(event) {
      if (event.isComposing || !["ArrowDown", "Enter"].includes(event.key)) return;
      event.preventDefault();
      list.querySelector("a.row")?.focus();
    },
  });
  const panes = split(view, {
    list,
    opens: ["thread", "turn", "memory"],
    load: async ({ memory } = view.params) =>
      memory
        ? (await import("../parts/memory-detail.js")).memoryDetail(view, memory)
        : openThread(view),
    otherwise: () =>
      empty("threads", "Open a hit", "to see the conversation or the history behind it."),
  });
  view.watch(["q", "type", "project", ...TRAVEL], list.refresh);
  view.live(list, "logged");
  const filters = [filter(view, "type", "Type", () => TYPES), labelFilters(view, ["project"])];
  return [
    h("h1.unseen", "Search"),
    h(
      ".toolbar",
      h("label.searchbox", icon("search"), bound(view, "q", input)),
      filters,
      travelControl(view),
    ),
    panes,
  ];
}
