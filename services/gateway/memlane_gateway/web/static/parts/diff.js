// What changed between two texts, word by word.

import { h } from "../lib/dom.js";

// Two long, unrelated texts would keep the page busy for seconds.
const PATIENCE_MILLISECONDS = 100;

export async function diff(before, after) {
  await import("../vendor/diff.min.js");
  const limit = { timeout: PATIENCE_MILLISECONDS };
  const pieces = Diff.diffWordsWithSpace(before, after, limit) ??
    Diff.diffLines(before, after, limit) ?? [
      { removed: true, value: before },
      { added: true, value: after },
    ];
  const shown = ({ added, removed, value }) =>
    added ? h("ins", value) : removed ? h("del", value) : value;
  return h(".text.diff", { dir: "auto" }, pieces.map(shown));
}
