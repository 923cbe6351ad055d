// Threads in a list beside the one that is open.

import { h } from "../lib/dom.js";
import { count, moment, shorten } from "../lib/format.js";
import { meta } from "../lib/widgets.js";
import { row } from "./split.js";
import { origin, title } from "./titles.js";

export const threadRow = (view, thread) =>
  row(
    view,
    { thread: thread.thread, turn: null, memory: null },
    h("strong.text", { dir: "auto" }, shorten(title(thread), 160)),
    meta(moment(thread.last_at), count(thread.turns, "turn"), thread.project, origin(thread)),
  );

export async function openThread(view) {
  const { conversation } = await import("./conversation.js");
  return conversation(view, view.params, () => view.set({ thread: null, turn: null }));
}
