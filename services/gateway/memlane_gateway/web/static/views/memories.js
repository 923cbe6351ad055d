import { h } from "../lib/dom.js";
import { count, shorten } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { pagedSlot } from "../lib/slots.js";
import { badge, button, empty, header, meta } from "../lib/widgets.js";
import { filter, labelFilters } from "../parts/filter.js";
import { memoryDetail } from "../parts/memory-detail.js";
import { newMemory } from "../parts/memory-form.js";
import { kindBadge, period, pinMark, standing } from "../parts/memory.js";
import { row, split } from "../parts/split.js";
import { TRAVEL, travel, travelControl } from "../parts/travel.js";

const LABELS = ["kind", "project", "tag"];
const FILTERS = [...LABELS, "status", ...TRAVEL];
const STATUSES = [
  ["", "Current"],
  ["superseded", "Superseded"],
  ["retracted", "Retracted"],
  ["archived", "Archived"],
  ["all", "All versions"],
];

function listed(view, memory) {
  return row(
    view,
    { memory: memory.id },
    h(".text", { dir: "auto" }, shorten(memory.text, 280)),
    meta(
      kindBadge(memory.kind),
      standing(memory),
      pinMark(memory),
      memory.project ?? (view.params.project && badge("global", "outline")),
      period(memory),
      memory.tags.slice(0, 5).map((tag) => `#${tag}`),
    ),
  );
}

async function none(view) {
  if (FILTERS.some((name) => view.params[name])) {
    return empty(
      "memories",
      "No memory matches",
      h("a", { href: view.href("memories") }, "Clear the filters"),
    );
  }
  if ((await view.ask("list_memories", { status: "all", limit: 1 })).total) {
    const all = h("a", { href: view.here({ status: "all" }) }, "See all versions");
    return empty("memories", "No memory holds today", all);
  }
  const help = "Assistants add them as you talk, and sleep draws them from conversations.";
  return empty("memories", "No memories yet", help, " You can also write one yourself.");
}

export default function memories(view) {
  const list = pagedSlot({
    ask(paging) {
      const { kind, project, tag, status } = view.params;
      const filters = { kind, project, tag, status, ...travel(view.params) };
      return view.ask("list_memories", { ...filters, ...paging });
    },
    field: "memories",
    row: (memory) => listed(view, memory),
    heading: (page) =>
      meta(
        `${count(page.total, "memory", "memories")}, latest first`,
        view.params.project && "The global ones are included, since they hold in every project.",
      ),
    none: () => none(view),
  });
  const panes = split(view, {
    list,
    opens: ["memory"],
    load: () => memoryDetail(view, view.params.memory),
    otherwise: () =>
      empty("memories", "Open a memory", "to see why it is held and how it changed."),
  });
  view.watch(FILTERS, list.reset);
  view.live(list);
  const write = view.form("new memory", (draft) => newMemory(view, draft));
  const add = button([icon("plus"), "New memory"], write, "primary");
  const status = filter(view, "status", "Standing", () => STATUSES);
  return [
    header("Memories", "What is known, why, and since when.", add),
    h(".toolbar", labelFilters(view, LABELS), status, travelControl(view)),
    panes,
  ];
}
