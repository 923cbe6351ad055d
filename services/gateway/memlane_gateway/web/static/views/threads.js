import { h } from "../lib/dom.js";
import { count, onDay } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { pagedSlot } from "../lib/slots.js";
import { dateInput, empty, header, meta } from "../lib/widgets.js";
import { bound } from "../parts/filter.js";
import { split } from "../parts/split.js";
import { openThread, threadRow } from "../parts/threads.js";

const FILTERS = ["title", "since", "until", "source"];

function none(view) {
  if (FILTERS.some((name) => view.params[name]))
    return empty(
      "threads",
      "No thread matches",
      h("a", { href: view.href("threads") }, "Clear the filters"),
    );
  const importing = h("a", { href: view.href("import") }, "import the ones you have had");
  return empty("threads", "No conversations yet", "Connect an assistant, or ", importing, ".");
}

export default function threads(view) {
  const list = pagedSlot({
    ask(paging) {
      const { title, since, until, source } = view.params;
      const dates = { since: onDay(since, "00:00"), until: onDay(until, "23:59:59.999") };
      return view.ask("list_threads", {
        title: title?.trim() || undefined,
        source,
        ...dates,
        ...paging,
      });
    },
    field: "threads",
    row: (thread) => threadRow(view, thread),
    heading: (page) =>
      meta(
        `${count(page.total, "thread")}, latest first`,
        view.params.source && [
          `from ${view.params.source}`,
          h("a", { href: view.href("threads") }, "Show all"),
        ],
      ),
    none: () => none(view),
  });
  view.watch(FILTERS, list.reset);
  const words = h("input", {
    type: "search",
    maxlength: 200,
    "aria-label": "Title",
    placeholder: "Find a thread by its title",
  });
  const day = (name, label) => h("label.switch.filter", label, bound(view, name, dateInput()));
  return [
    header("Threads", "Every conversation, word for word."),
    h(
      ".toolbar",
      h("label.searchbox.short", icon("search"), bound(view, "title", words)),
      day("since", "From"),
      day("until", "To"),
    ),
    split(view, {
      list: view.live(list, "logged"),
      opens: ["thread", "turn"],
      load: () => openThread(view),
      otherwise: () =>
        empty("threads", "Open a thread", "to read it, or to erase all or part of it."),
    }),
  ];
}
