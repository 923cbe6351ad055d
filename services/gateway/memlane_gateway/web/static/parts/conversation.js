// A thread's turns, read from the start or around one of them.

import { h } from "../lib/dom.js";
import { count, day, moment } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { markdown } from "../lib/markdown.js";
import { badge, button, iconButton, meta, prose } from "../lib/widgets.js";
import { erase } from "./erase.js";
import { speaker } from "./hit.js";

const PAGE = 30;

export const title = (thread) => thread.title || thread.thread;

export function bubble(turn, ...controls) {
  const marks = [turn.synthetic && badge("written by a program"), turn.truncated && badge("cut")];
  return h(
    `article.turn.${turn.role}`,
    meta(h("strong", speaker(turn)), moment(turn.at), marks, controls),
    (turn.role === "assistant" ? markdown : prose)(turn.text),
  );
}

/** `closed` runs when the turn or thread in the address has been erased. */
export async function conversation(view, thread, around, closed) {
  const read = (paging) => view.ask("read_thread", { thread, limit: PAGE, ...paging });
  const first = await read({ around });
  const shown = new Set();

  function turnsOf(page) {
    // The page before is cut by count, so near the start it overlaps what is shown.
    const fresh = page.turns.filter((turn) => !shown.has(turn.id));
    return fresh.map((turn) => {
      const gone = () => (turn.id === around || page.total === 1 ? closed() : element.remove());
      const remove = () => erase(view, "turn", { thread, turn: turn.id }, gone);
      const element = bubble(turn, iconButton("erase", "Erase this turn", remove));
      element.classList.toggle("wanted", turn.id === around);
      shown.add(turn.id);
      return element;
    });
  }

  function further(page, side) {
    if (!page[side]) return "";
    const label = side === "next" ? "Later turns" : "Earlier turns";
    const load = async () => {
      const more = await read({ cursor: page[side] });
      const parts = [...turnsOf(more)];
      parts[side === "next" ? "push" : "unshift"](further(more, side));
      control.replaceWith(...parts);
    };
    const control = button(label, load, "more");
    return control;
  }

  const about = first.thread;
  const remove = () => erase(view, "thread", { thread }, closed);
  return [
    h(
      "header.pane-head",
      h(
        "div",
        h("h2.text", { dir: "auto" }, title(about)),
        meta(count(about.turns, "turn"), day(about.started_at), about.project, about.source),
      ),
      button([icon("erase"), "Erase"], remove, "quiet", { "aria-label": "Erase this thread" }),
    ),
    first.summary && h("details.summary", h("summary", "Summary"), prose(first.summary.text)),
    h(".turns", further(first, "previous"), turnsOf(first), further(first, "next")),
  ];
}
