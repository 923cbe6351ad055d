// Finding a query's words in a text.

import { h } from "../lib/dom.js";
import { shorten } from "../lib/format.js";

const WORDS_MARKED = 30;
const LEAD_CHARACTERS = 60;
const MATCHES_WEIGHED = 200;
const COMMON = new Set(
  "and are about did does for from has have how that the this was what when where which who why with you".split(
    " ",
  ),
);

function pattern(query = "") {
  const words = (query.match(/[\p{L}\p{N}_]{3,}|\p{Script=Han}+/gu) ?? [])
    .filter((word) => !COMMON.has(word.toLowerCase()))
    .slice(0, WORDS_MARKED);
  return words.length ? new RegExp(`(?<![a-z])(${words.join("|")})`, "giu") : null;
}

/** True also if the query has no word that is worth looking for. */
export const hasWords = (text, query) => pattern(query)?.test(text) ?? true;

export function marked(text, query) {
  const found = pattern(query);
  if (!found) return text;
  return text.split(found).map((piece, index) => (index % 2 ? h("mark", piece) : piece));
}

/** The stretch of a long text that holds the most of the query's words. */
export function passage(text, query, length) {
  const found = text.length > length && pattern(query);
  const matches = found ? [...text.matchAll(found).take(MATCHES_WEIGHED)] : [];
  const wordsFrom = (start) => {
    const inside = ({ index, 0: word }) => index >= start && index + word.length <= start + length;
    return new Set(matches.filter(inside).map(([word]) => word.toLowerCase())).size;
  };
  const starts = matches.map(({ index }) => Math.max(index - LEAD_CHARACTERS, 0));
  const start = starts.reduce((best, each) => (wordsFrom(each) > wordsFrom(best) ? each : best), 0);
  const rest = text.slice(start).toWellFormed();
  return shorten(start ? `…${rest.replace(/^\S{0,20}\s/, "")}` : rest, length);
}
