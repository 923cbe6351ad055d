// Parts of a view that load by themselves, and can load again without moving the reader.

import { fill, h } from "./dom.js";
import { number } from "./format.js";
import { button, failure } from "./widgets.js";

const PAGE = 40;
const LARGEST_PAGE = 1000;

/** Replaces the content, keeping the focus and open disclosures by their `data-key`. */
function swap(element, content) {
  const keyed = (key) => element.querySelector(`[data-key="${CSS.escape(key)}"]`);
  const inside = element.contains(document.activeElement);
  const focused = inside && document.activeElement.closest("[data-key]")?.dataset.key;
  const opened = [...element.querySelectorAll("details[open][data-key]")];
  fill(element, content);
  for (const details of opened) keyed(details.dataset.key)?.setAttribute("open", "");
  if (focused) keyed(focused)?.focus({ preventScroll: true });
}

function looksTheSame(element, content) {
  const fresh = h("div", [content]).childNodes;
  const shown = [...element.childNodes];
  return shown.length === fresh.length && shown.every((node, n) => node.isEqualNode(fresh[n]));
}

/**
 * An element that shows what `load` gives. Of overlapping loads, only the latest is shown.
 * `refresh` loads it again. So does `update`, which is for news that may not concern it: if nothing
 * has changed it leaves the content alone, and with it a click or a selection that is under way.
 */
export function slot(load, selector = "div") {
  const element = h(selector);
  let latest = 0;
  async function show(isNews) {
    const mine = ++latest;
    element.ariaBusy = "true";
    const content = await load().catch((error) => failure(error, element.refresh));
    if (mine !== latest) return;
    if (!(isNews && looksTheSame(element, content))) swap(element, content);
    element.ariaBusy = "false";
    element.dispatchEvent(new Event("loaded"));
  }
  element.refresh = () => show(false);
  element.update = () => {
    // A slow load that news kept replacing would never be shown, so news waits for it.
    if (element.ariaBusy === "true")
      element.addEventListener("loaded", element.update, { once: true });
    else show(true);
  };
  element.refresh();
  return element;
}

/**
 * A slot that lists the items of a paged operation. `ask(paging)` gives a page, whose items are in
 * `field`. `refresh` keeps as many as were shown, and `reset` goes back to the first page.
 */
export function pagedSlot({ ask, field, row, none, heading = () => null }) {
  let wanted = PAGE;
  const rows = (page) => Promise.all(page[field].map(row));

  function more(list, page) {
    if (!page.next) return null;
    const left = Math.max(page.total - list.children.length, 1);
    const control = button(`Show more (${number(left)})`, async () => {
      const next = await ask({ limit: PAGE, cursor: page.next });
      const added = await rows(next);
      list.append(...added);
      wanted = Math.min(list.children.length, LARGEST_PAGE);
      control.replaceWith(more(list, next) ?? "");
      added[0]?.focus();
      element.dispatchEvent(new Event("loaded"));
    });
    control.classList.add("more");
    return control;
  }

  const element = slot(async () => {
    const page = await ask({ limit: wanted });
    if (!page[field].length) return none();
    const list = h(".list", await rows(page));
    return [heading(page), list, more(list, page)];
  });
  element.reset = () => {
    wanted = PAGE;
    return element.refresh();
  };
  return element;
}
