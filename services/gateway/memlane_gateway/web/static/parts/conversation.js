// A thread's turns, read from the start or around one of them.

import { h } from "../lib/dom.js";
import { count, day, moment, shorten } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { markdown } from "../lib/markdown.js";
import { slot } from "../lib/slots.js";
import { badge, button, iconButton, meta, prose } from "../lib/widgets.js";
import { erase } from "./erase.js";
import { speaker } from "./hit.js";
import { marked } from "./marking.js";
import { origin, title } from "./titles.js";

const PAGE = 30;
const LARGEST_PAGE = 1000;

/** With `query`, the turn is shown whole, as it was written, and with those words marked. */
export function bubble(turn, { controls, query } = {}) {
  const marks = [
    turn.synthetic && badge("written by a program"),
    turn.tags?.includes("pasted") && badge("pasted"),
    turn.truncated && badge("cut"),
  ];
  const cutShort = turn.metadata?.cut_short;
  return h(
    `article.turn.${turn.role}`,
    meta(h("strong", speaker(turn)), moment(turn.at), marks, controls),
    query
      ? h(".text", { dir: "auto" }, marked(turn.text, query))
      : (turn.role === "assistant" ? markdown : prose)(turn.text),
    cutShort && meta(badge("unfinished", "amber"), String(cutShort)),
  );
}

/** Reads the first page, and `further` turns on either side of it. */
async function readStretch(view, thread, around, further) {
  const read = (paging) => view.ask("read_thread", { thread, limit: PAGE, ...paging });
  const stretch = await read({ around }).catch(async (error) => {
    if (error.field !== "around") throw error;
    return { ...(await read()), lostPlace: true };
  });
  for (const side of ["previous", "next"]) {
    for (let left = further[side]; left > 0 && stretch[side];) {
      const page = await read({ cursor: stretch[side], limit: Math.min(left, LARGEST_PAGE) });
      stretch.turns[side === "next" ? "push" : "unshift"](...page.turns);
      stretch[side] = page[side];
      left -= page.turns.length || left;
    }
  }
  return stretch;
}

function heading(view, { thread: about, fiction }, closed) {
  const { thread } = about;
  const remove = () => erase(view, `the thread “${shorten(title(about), 80)}”`, { thread }, closed);
  const mark = () => view.tell("mark_thread", { thread, fiction: !fiction });
  return h(
    "header.pane-head",
    h(
      "div",
      h("h2.text", { dir: "auto" }, title(about)),
      meta(
        count(about.turns, "turn"),
        day(about.started_at),
        about.project,
        origin(about),
        fiction && badge("fiction", "violet"),
        button(fiction ? "This was real" : "This was fiction", mark, "link", {
          "data-key": "mark",
        }),
      ),
    ),
    button([icon("erase"), "Erase"], remove, "quiet", {
      "aria-label": "Erase this thread",
      "data-key": "erase",
    }),
  );
}

/**
 * A slot that keeps itself current, and keeps as much as has been read. `closed` runs when the
 * thread is being erased, and `query` is marked in the turn that it was opened at.
 */
export async function conversation(view, { thread, turn: around, q: query }, closed) {
  const further = { previous: 0, next: 0 };

  function shown(turn, { total, thread: about }) {
    const what = `this turn of “${shorten(title(about), 80)}”`;
    const remove = () =>
      erase(view, what, { thread, turn: turn.id }, total > 1 ? undefined : closed);
    const controls = iconButton("erase", "Erase this turn", remove);
    const element = bubble(turn, { controls, query: turn.id === around && query });
    element.classList.toggle("wanted", turn.id === around);
    element.dataset.key = `turn ${turn.id}`;
    element.tabIndex = -1;
    return element;
  }

  async function extend(side) {
    const turns = () => [...element.querySelectorAll(".turn")];
    const edge = turns().at(side === "next" ? -1 : 0);
    const { top } = edge.getBoundingClientRect();
    further[side] += PAGE;
    await element.refresh();
    const same = turns().find((each) => each.dataset.key === edge.dataset.key);
    if (!same) return;
    element.closest(".pane").scrollBy(0, same.getBoundingClientRect().top - top);
    const added = side === "next" ? same.nextElementSibling : same.previousElementSibling;
    added?.focus({ preventScroll: true });
  }

  const element = slot(async () => {
    const stretch = await readStretch(view, thread, around, further);
    const more = (side, label) => stretch[side] && button(label, () => extend(side), "more");
    return [
      heading(view, stretch, closed),
      stretch.lostPlace && h("p.notice.summary", "The turn that this link led to has been erased."),
      stretch.summary &&
        h(
          "details.summary",
          { "data-key": "summary" },
          h("summary", "Summary"),
          prose(stretch.summary.text),
        ),
      h(
        ".turns",
        more("previous", "Earlier turns"),
        stretch.turns.map((turn) => shown(turn, stretch)),
        more("next", "Later turns"),
      ),
    ];
  });
  await element.loaded();
  return element;
}
