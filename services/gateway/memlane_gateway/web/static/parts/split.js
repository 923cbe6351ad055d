// A list beside the item that is open. A narrow screen shows one of the two at a time.

import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { slot, updateSlots } from "../lib/slots.js";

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
  // Whether opening the item added a step to the browser's history, which closing must take back.
  let stepped = false;
  let byKeyboard = false;
  const close = () =>
    stepped ? history.back() : view.set(Object.fromEntries(opens.map((name) => [name, null])));
  const toList = () =>
    (list.querySelector('[aria-current="true"]') ?? list.querySelector("a.row"))?.focus();
  const onkeydown = (event) =>
    event.key === "Escape" && (list.checkVisibility() ? toList() : close());
  const back = h("button.quiet.back", { onclick: close }, icon("back"), "Back");
  const pane = h("aside.pane", { "aria-label": "Details", tabindex: -1, onkeydown }, back, detail);
  const element = h(".split", h(".listing", list), pane);

  let opener = null;
  // A click does not tell in every browser whether Enter caused it.
  list.addEventListener("keydown", ({ key }) => (byKeyboard = key === "Enter"));
  list.addEventListener("pointerdown", () => (byKeyboard = false));
  list.addEventListener("click", (event) => {
    const clicked = event.target.closest("a.row");
    if (!clicked) return;
    opener = clicked.dataset.key;
    stepped = !isOpen();
    if (byKeyboard && clicked.ariaCurrent === "true") enter();
  });

  function enter() {
    (detail.querySelector(".turn.wanted") ?? pane).focus({ preventScroll: true });
    byKeyboard = false;
  }

  function mark() {
    element.classList.toggle("open", isOpen());
    for (const each of list.querySelectorAll("a.row")) {
      each.ariaCurrent = isShown(view, JSON.parse(each.dataset.key));
    }
  }

  let moved = true;

  detail.addEventListener("loaded", () => {
    if (moved) {
      const wanted =
        detail.querySelector(".turn.wanted mark") ?? detail.querySelector(".turn.wanted");
      pane.scrollTop = 0;
      if (wanted && wanted.getBoundingClientRect().bottom > pane.getBoundingClientRect().bottom) {
        wanted.scrollIntoView({
          block: wanted.offsetHeight < pane.clientHeight ? "center" : "start",
        });
      }
      // The row that had the focus is hidden on a narrow screen.
      if (isOpen() && (byKeyboard || !list.checkVisibility())) enter();
    }
    moved = false;
  });
  view.watch(opens, () => {
    const wasInside = pane.contains(document.activeElement);
    moved = true;
    stepped &&= isShown(view, JSON.parse(opener));
    mark();
    if (!isOpen() && wasInside) {
      const rows = [...list.querySelectorAll("a.row")];
      (rows.find((each) => each.dataset.key === opener) ?? rows[0])?.focus();
    }
    detail.refresh();
  });
  mark();
  for (const news of ["written", "logged", "committed"]) view.on(news, () => updateSlots(pane));
  return element;
}
