// A hit of recall, with why it ranked.

import { h } from "../lib/dom.js";
import { capital, day, shorten } from "../lib/format.js";
import { badge, meta } from "../lib/widgets.js";
import { hasWords, marked, passage } from "./marking.js";
import { kindBadge } from "./memory.js";

const SHOWN_CHARACTERS = 420;
const SIGNALS_SHOWN = 3;
const COLOURS = {
  meaning: "teal",
  close_words: "green",
  keywords: "amber",
  links: "violet",
  conversation: "violet",
  surroundings: "blue",
  importance: "pink",
  speaker: "pink",
};

export const speaker = (turn) => 
  turn.speaker || (turn.tags?.includes("document") ? "Document" : capital(turn.role));

/** The signals that raised it most. All of them, those that lowered it too, are in the tooltip. */
function why({ signals, score }) {
  const ranked = signals.toSorted((a, b) => b.share - a.share);
  const strongest = ranked.filter(({ share }) => share >= 0.005).slice(0, SIGNALS_SHOWN);
  // Where some signals lowered the score, the shares of the others add up to more than the whole.
  const raised = ranked.reduce((sum, { share }) => sum + Math.max(share, 0), 0) || 1;
  const label = ({ name, share }) =>
    `${name.replaceAll("_", " ")} ${Math.round((100 * share) / raised)}%`;
  const tone = ({ name }) => COLOURS[name] ?? "grey";
  const piece = (signal) => h(`i.${tone(signal)}`, { style: { flexGrow: signal.share * 100 } });
  return h(
    ".why",
    { title: [`Score ${score.toFixed(3)}`, ...ranked.map(label)].join("\n") },
    h("span.shares", strongest.map(piece)),
    strongest.map((signal) => h(`span.signal.${tone(signal)}`, label(signal))),
  );
}

/** The address parameters that open a hit. */
export const opening = (hit) =>
  hit.type === "turn"
    ? { thread: hit.thread, turn: hit.id, memory: null }
    : { thread: null, turn: null, memory: hit.id };

export const hitAddress = (view, hit) =>
  view.href(hit.type === "turn" ? "threads" : "memories", opening(hit));

export function hitContent(hit, titleOf, query = "") {
  const text = hit.excerpt && hasWords(hit.excerpt, query) ? hit.excerpt : hit.text;
  const who =
    hit.type === "turn"
      ? [h("strong", speaker(hit)), shorten(titleOf(hit.thread), 60)]
      : kindBadge(hit.kind);
  const now = ({ text }) => h(".replacement.text", h("strong", "Now: "), shorten(text, 200));
  return [
    meta(who, hit.project, day(hit.at), hit.outdated && badge("outdated", "amber")),
    h(".text", { dir: "auto" }, marked(passage(text, query, SHOWN_CHARACTERS), query)),
    hit.replaced_by.map(now),
    hit.signals && why(hit),
  ];
}
