// A list beside the item that is open. A narrow screen shows one of the two at a time.

import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { slot } from "../lib/slots.js";

const isShown = (view, params) =>
  Object.entries(params).every(([name, value]) => (view.params[name] ?? null) === value);

/** A row of the list. It opens the item that these address parameters name. */
export function row(view, params, ...content) {
  const key = JSON.stringify(params);
  const onclick = ({ currentTarget }) => (currentTarget.href = view.here(params));
  return h(
    "a.row",
    {
      href: view.here(params),
      "data-key": key,
      "data-item": true,
      "aria-current": isShown(view, params),
      onclick,
    },
    content,
  );
}

/** `opens` are the parameters that name the open item; `load` gives its content. */
export function split(view, { list, opens, load, otherwise }) {
  const isOpen = () => opens.some((name) => view.params[name]);
  const detail = slot(async () => (isOpen() ? load() : otherwise()));
  const close = () => view.go(Object.fromEntries(opens.map((name) => [name, null])));
  const back = h("button.quiet.back", { onclick: close }, icon("back"), "Back");
  const pane = h("aside.pane", { "aria-label": "Details", tabindex: -1 }, back, detail);
  const element = h(".split", h(".listing", list), pane);

  function mark() {
    element.classList.toggle("open", isOpen());
    for (const each of list.querySelectorAll("a.row")) {
      each.ariaCurrent = isShown(view, JSON.parse(each.dataset.key));
    }
  }

  let moved = true;

  detail.addEventListener("loaded", () => {
    if (moved) {
      const wanted = detail.querySelector(".turn.wanted");
      pane.scrollTop = 0;
      if (wanted && wanted.getBoundingClientRect().bottom > pane.getBoundingClientRect().bottom) {
        wanted.scrollIntoView({
          block: wanted.offsetHeight < pane.clientHeight ? "center" : "start",
        });
      }
      // The row that had the focus is hidden on a narrow screen.
      if (isOpen() && !list.checkVisibility()) pane.focus({ preventScroll: true });
    }
    moved = false;
  });
  view.watch(opens, () => {
    moved = true;
    mark();
    detail.refresh();
  });
  mark();
  return Object.assign(element, { detail });
}
