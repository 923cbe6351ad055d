import { h } from "../lib/dom.js";
import { count, moment, shorten } from "../lib/format.js";
import { pagedSlot } from "../lib/slots.js";
import { empty, header, meta } from "../lib/widgets.js";
import { conversation, title } from "../parts/conversation.js";
import { row, split } from "../parts/split.js";

function listed(view, thread) {
  return row(
    view,
    { thread: thread.thread, turn: null },
    h("strong.text", { dir: "auto" }, shorten(title(thread), 160)),
    meta(moment(thread.last_at), count(thread.turns, "turn"), thread.project, thread.source),
  );
}

export default function threads(view) {
  const importing = h("a", { href: view.href("import") }, "import the ones you have had");
  const list = pagedSlot({
    ask: (paging) => view.ask("list_threads", paging),
    field: "threads",
    row: (thread) => listed(view, thread),
    heading: (page) => meta(`${count(page.total, "thread")}, latest first`),
    none: () =>
      empty("threads", "No conversations yet", "Connect an assistant, or ", importing, "."),
  });
  const closed = () => view.set({ thread: null, turn: null });
  return [
    header("Threads", "Every conversation, word for word."),
    split(view, {
      list: view.live(list, "logged"),
      opens: ["thread", "turn"],
      load: () => conversation(view, view.params.thread, view.params.turn, closed),
      otherwise: () =>
        empty("threads", "Open a thread", "to read it, or to erase all or part of it."),
    }),
  ];
}
