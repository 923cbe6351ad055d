// Parts of a view that load by themselves, and can load again without moving the reader.

import { fill, h } from "./dom.js";
import { number } from "./format.js";
import { button, failure } from "./widgets.js";

const PAGE = 40;
const LARGEST_PAGE = 1000;
const AGAIN_MILLISECONDS = 2000;

/**
 * Replaces the content, keeping the focus and open disclosures by their `data-key`. If what had
 * the focus is gone, what has taken its place gets it.
 */
export function swap(element, content) {
  const keyed = (key) => element.querySelector(`[data-key="${CSS.escape(key)}"]`);
  const all = () => [...element.querySelectorAll("[data-key]")];
  const hadFocus = element !== document.activeElement && element.contains(document.activeElement);
  const focused = document.activeElement?.closest("[data-key]");
  const place = all().indexOf(focused);
  const opened = [...element.querySelectorAll("details[open][data-key]")];
  fill(element, content);
  for (const details of opened) keyed(details.dataset.key)?.setAttribute("open", "");
  if (!hadFocus) return;
  const heir = place >= 0 && (keyed(focused.dataset.key) ?? all()[place] ?? all().at(-1));
  if (heir) (heir.querySelector(":scope > summary") ?? heir).focus({ preventScroll: true });
  if (!element.contains(document.activeElement))
    (element.closest(".pane, .panel, main") ?? document.querySelector("main")).focus({
      preventScroll: true,
    });
}

/** Has every slot inside an element look for news. */
export function updateSlots(element) {
  for (const each of element.querySelectorAll("[data-slot]")) {
    // A slot that holds another would start it afresh, and lose the reader's place.
    if (!each.querySelector("[data-slot]")) each.update();
  }
}

/**
 * An element that shows what `load` gives. Of overlapping loads, only the latest is shown.
 * `refresh` loads it again. So does `update`, which is for news that may not concern it: if nothing
 * has changed it leaves the content alone, and with it a click or a selection that is under way.
 * `load` is given a function to call if it should be tried again soon, as it is after an outage.
 */
export function slot(load, selector = "div") {
  const element = h(selector, { "data-slot": true });
  let latest = 0;
  let drawn = null;
  let timer;
  function again() {
    clearTimeout(timer);
    timer = setTimeout(() => element.isConnected && element.update(), AGAIN_MILLISECONDS);
  }
  async function show(isNews) {
    const mine = ++latest;
    let isOutage = false;
    element.ariaBusy = "true";
    const content = await load(again).catch((error) => {
      isOutage = error.code === 503;
      if (isOutage) again();
      return failure(error, element.refresh);
    });
    if (mine !== latest) return;
    // It is compared as it was first drawn, since the reader may have opened a part of it since.
    const fresh = h("div", [content]);
    if (!(isNews && drawn && (isOutage || fresh.isEqualNode(drawn)))) {
      drawn = fresh.cloneNode(true);
      swap(element, [...fresh.childNodes]);
    }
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
  element.loaded = () =>
    new Promise((resolve) => element.addEventListener("loaded", resolve, { once: true }));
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

  // Every item is read again, so that the list is of one moment and its count is true.
  async function read() {
    const page = await ask({ limit: Math.min(wanted, LARGEST_PAGE) });
    while (page.next && page[field].length < wanted) {
      const limit = Math.min(wanted - page[field].length, LARGEST_PAGE);
      const next = await ask({ limit, cursor: page.next });
      page[field].push(...next[field]);
      page.next = next.next;
    }
    return page;
  }

  function more(page) {
    const shown = page[field].length;
    async function extend() {
      await element.show(shown + PAGE);
      element.querySelector(".list")?.children[shown]?.focus();
    }
    return (
      page.next && button(`Show more (${number(Math.max(page.total - shown, 1))})`, extend, "more")
    );
  }

  const element = slot(async () => {
    const page = await read();
    if (!page[field].length) return none();
    const list = h(".list", await rows(page));
    return [heading(page), list, more(page)];
  });
  element.show = (count) => {
    wanted = count;
    return element.refresh();
  };
  element.reset = () => element.show(PAGE);
  return element;
}
