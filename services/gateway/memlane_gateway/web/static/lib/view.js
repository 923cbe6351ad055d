// What a view is given: its space, the address's parameters, the API, and news of changes.

import { operate } from "./api.js";
import { draft } from "./drafts.js";
import { begin } from "./tasks.js";
import { attempt } from "./widgets.js";

export const SPACE_NAME = /^[a-z0-9_-]{1,64}$/;

/** Addresses look like `#/SPACE/VIEW?name=value`. */
export function readAddress() {
  const [, space, name, query] = location.hash.match(/^#\/([^/?]+)\/?(\w*)\??(.*)/) ?? [];
  return { space, name, params: Object.fromEntries(new URLSearchParams(query)) };
}

export function address(space, name, params = {}) {
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value));
  return `#/${space}/${name}${query.size ? `?${query}` : ""}`;
}

export class View extends EventTarget {
  #leaving = new AbortController();

  constructor({ session, space, name, params }) {
    super();
    Object.assign(this, { session, space, name, params, signal: this.#leaving.signal });
  }

  /** A read, which is dropped when the owner moves to another view. */
  ask(operation, body) {
    return operate(this.space, operation, body, { signal: this.signal });
  }

  /** A write, which is carried through wherever the owner goes. */
  async tell(operation, body) {
    const reply = await operate(this.space, operation, body);
    dispatchEvent(new Event("written"));
    return reply;
  }

  /** Starts long work, which goes on in the gateway even if the page is closed. */
  begin(operation, body) {
    return begin(this.space, operation, body);
  }

  draft(name) {
    return draft(this.space, name);
  }

  /**
   * Returns a function that opens a form with the draft `name`. If a reload closed that form, it
   * is opened now, so call this while drawing the form's button.
   */
  form(name, open) {
    const kept = this.draft(name);
    const work = () => open(kept);
    if (kept.wasInterrupted()) setTimeout(() => this.signal.aborted || attempt(work));
    return work;
  }

  href(name, params) {
    return address(this.space, name, params);
  }

  /** This view's address, with some parameters changed. */
  here(changes) {
    return this.href(this.name, { ...this.params, ...changes });
  }

  /** Changes parameters without adding to the browser's history, as for each typed letter. */
  set(changes) {
    if (this.signal.aborted) return;
    history.replaceState(null, "", this.here(changes));
    this.move(readAddress().params);
  }

  go(changes) {
    if (!this.signal.aborted) location.hash = this.here(changes);
  }

  move(params) {
    const before = this.params;
    this.params = params;
    this.dispatchEvent(new CustomEvent("move", { detail: before }));
  }

  /** Calls `work` when any of these parameters changes. */
  watch(names, work) {
    this.addEventListener("move", ({ detail: before }) => {
      if (names.some((name) => before[name] !== this.params[name])) work();
    });
  }

  /** Listens on the window for as long as the view is shown. */
  on(type, listener) {
    addEventListener(type, listener, { signal: this.signal });
  }

  /** Loads a slot again on each commit to the space, or with `logged`, on new turns too. */
  live(slot, news = "committed") {
    this.on("written", slot.refresh);
    this.on(news, slot.update);
    return slot;
  }

  leave() {
    this.#leaving.abort();
  }
}
