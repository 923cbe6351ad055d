// How long work is named, and how its progress and its outcome are shown.

import { fill, h } from "../lib/dom.js";
import { count, moment, number } from "../lib/format.js";
import { swap } from "../lib/slots.js";
import { dismiss, isRunning, tasksOf } from "../lib/tasks.js";
import { badge, button, meta } from "../lib/widgets.js";

const ERASED = [
  ["turns", "turn"],
  ["titles", "title"],
  ["memories", "memory", "memories"],
  ["links", "link"],
  ["summaries", "summary", "summaries"],
  ["block_versions", "block version"],
  ["proposals", "proposal"],
  ["jobs", "job"],
];

/** For each operation, its name and the view in which it is found again. */
export const WORK = {
  import: ["Import", "import"],
  sleep: ["Sleep", "activity"],
  retry_parked: ["Retry", "activity"],
  erase: ["Erasure", "activity"],
  chat: ["Answer", "chat"],
  answer_action: ["Action", "chat"],
};

export const workName = ({ operation, request }) =>
  request.dry_run ? "Preview of sleep" : WORK[operation][0];

export const erasedCounts = (erasure) =>
  ERASED.filter(([name]) => erasure[name])
    .map(([name, ...words]) => count(erasure[name], ...words))
    .join(", ") || "what is left of it";

export function progress({ step, done, total }) {
  const bar = h("progress", { "aria-label": "Progress" });
  if (total) bar.value = done / total;
  const share = total > 0 && `${number(Math.floor((100 * done) / total))}%`;
  return h(".progress", bar, meta(step || "Working", share));
}

/** `report(task)` gives a finished task's `state` (a badge) and `content`. */
export function workCard(task, title, report) {
  const failed = () => ({
    state: badge("failed", "red"),
    content: h("p.text", { role: "alert" }, task.error.sentence),
  });
  const { state, content } = isRunning(task)
    ? { state: badge("running"), content: progress(task) }
    : report(task) || failed();
  const close = button("Dismiss", () => dismiss(task), "link.end", { "data-key": task.id });
  return h(
    ".card.stack.work",
    meta(h("strong", title), moment(task.started_at), state, !isRunning(task) && close),
    content,
  );
}

/** The space's tasks of these operations, latest first, kept current. */
export function workList(view, operations, card) {
  const element = h(".list");
  const cards = () => tasksOf(view.space, operations).toReversed().map(card);
  view.on("task", ({ detail }) => operations.includes(detail.operation) && swap(element, cards()));
  return fill(element, cards());
}
