// What surrounds every view: the space picker, the navigation and the keys that work everywhere.

import { EVERY_SPACE, operate } from "../lib/api.js";
import { dialog } from "../lib/dialog.js";
import { fill, h, keyIsTaken } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { isMissingModule } from "../lib/modules.js";
import { switchTheme } from "../lib/theme.js";
import { address } from "../lib/view.js";
import { iconButton, select, toasts } from "../lib/widgets.js";
import { Notices } from "./notices.js";
import { signOut } from "./sign-in.js";

/** Each view's label, and the key that leads to it after G. */
export const VIEWS = new Map([
  ["about", ["About me", "o"]],
  ["search", ["Search", "s"]],
  ["chat", ["Chat", "c"]],
  ["review", ["Review", "r"]],
  ["context", ["Context", "x"]],
  ["memories", ["Memories", "m"]],
  ["threads", ["Threads", "t"]],
  ["graph", ["Graph", "g"]],
  ["blocks", ["Blocks", "b"]],
  ["import", ["Import", "i"]],
  ["activity", ["Activity", "a"]],
  ["sql", ["SQL", "q"]],
  ["settings", ["Settings", "e"]],
]);
const SPACES_LISTED = 200;
const HIDDEN_POLL_MILLISECONDS = 30_000;
const KEYS = [
  ["/", "Search"],
  ["J K", "Next and previous in a list"],
  ["Enter Esc", "Into the open item, and back to the list"],
  ["A R E", "In Review: approve, reject, edit"],
  ["X *", "In Review: select one, select all"],
  ["Ctrl Enter", "Save a form, or run SQL"],
  ...VIEWS.values().map(([label, key]) => [`G ${key.toUpperCase()}`, `Go to ${label}`]),
];

function showKeys() {
  const line = ([keys, does]) => [
    h(
      "dt",
      keys.split(" ").map((key) => h("kbd", key)),
    ),
    h("dd", does),
  ];
  dialog({ title: "Keyboard", body: h("dl.keys", KEYS.map(line)) });
}

export class Frame {
  main = h("main", { tabindex: -1 });
  #links = h("nav.views", { "aria-label": "Views" });
  #picker = h(".space");
  #waiting = h("span.count");
  #notices = new Notices();
  #spaces = [];
  #afterG = false;

  constructor(session) {
    this.session = session;
    const skip = h("button.skip", { onclick: () => this.main.focus() }, "Skip to content");
    const tools = h(
      ".tools",
      iconButton("theme", "Light or dark", switchTheme),
      iconButton("keys", "Keyboard shortcuts", showKeys),
      iconButton("leave", "Sign out", signOut),
    );
    const brand = h(".brand", h("img", { src: "static/icon.svg", alt: "" }), "Memlane");
    const offline = h(
      ".offline-note",
      { role: "status" },
      "Memlane does not answer. Trying again…",
    );
    const side = h("header.side", brand, this.#picker, this.#links, tools);
    fill(
      document.body,
      skip,
      side,
      h(".content", this.#notices.element, this.main),
      offline,
      toasts,
    );
    addEventListener("keydown", (event) => this.#press(event));
    for (const news of ["written", "committed", "resumed"])
      addEventListener(news, () => this.#countWaiting());
    for (const news of ["resumed", "erased"]) addEventListener(news, () => this.#listSpaces());
    // A hidden tab follows no stream, and its title is how the owner learns of a proposal.
    setInterval(() => document.hidden && this.#countWaiting(), HIDDEN_POLL_MILLISECONDS);
  }

  show(space, name) {
    const link = ([view, [label]]) =>
      h(
        "a",
        {
          href: address(space, view),
          "aria-current": view === name ? "page" : null,
          // The time from pointing to clicking is enough to load a view and its library.
          onpointerenter: () => import(`../views/${view}.js`).catch(isMissingModule),
        },
        icon(view),
        h("span", label),
        view === "review" && this.#waiting,
      );
    // On a phone, the bar has room for the first few, and this button shows the rest.
    const onclick = () => (more.ariaExpanded = this.#links.classList.toggle("open"));
    const more = h("button.quiet.rest", { onclick, "aria-expanded": false }, icon("more"), "More");
    fill(this.#links, [...VIEWS].map(link), more).classList.remove("open");
    this.#notices.show(space, name);
    this.name = name;
    this.#entitle();
    if (space === this.space) return;
    this.space = space;
    fill(this.#waiting);
    this.#showSpaces();
    this.#listSpaces();
    this.#countWaiting();
  }

  #showSpaces() {
    const choose = (space) => (location.hash = address(space, this.name));
    const options = this.#spaces.map(({ space, user }) => [space, user ?? space]);
    const hadFocus = this.#picker.contains(document.activeElement);
    fill(this.#picker, select("Space", options, this.space, choose));
    if (hadFocus) this.#picker.firstChild.focus();
  }

  async #listSpaces() {
    if (this.session.space) return;
    try {
      this.#spaces = (await operate(EVERY_SPACE, "list_spaces", { limit: SPACES_LISTED })).spaces;
      this.#showSpaces();
    } catch {
      // The view reports an outage. The picker keeps what it had, and asks again when that ends.
    }
  }

  async #countWaiting() {
    const { space } = this;
    const described = await operate(space, "describe").catch(() => null);
    if (!described || space !== this.space) return;
    // A mistyped name is a valid, empty space, which the next visit should not start in.
    if (described.turns || described.memories) localStorage.setItem("space", space);
    fill(this.#waiting, described.pending > 0 && number(described.pending));
    this.#entitle();
  }

  #entitle() {
    const waiting = this.#waiting.textContent;
    document.title = `${waiting && `(${waiting}) `}${VIEWS.get(this.name)[0]} · Memlane`;
  }

  #step(by) {
    const items = [...this.main.querySelectorAll("[data-item]")];
    const place = items.indexOf(document.activeElement.closest("[data-item]"));
    const marked = items.find((item) => item.ariaCurrent === "true");
    (place < 0 ? (marked ?? items[0]) : items[place + by])?.focus();
  }

  #search() {
    if (this.name === "search") this.main.querySelector("input").select();
    else location.hash = address(this.space, "search");
  }

  #press(event) {
    if (keyIsTaken(event)) return;
    const [target] = [...VIEWS].find(([, [, key]]) => this.#afterG && key === event.key) ?? [];
    this.#afterG = !target && event.key === "g";
    const inList = event.target.matches("[data-item]");
    const work = target
      ? () => (location.hash = address(this.space, target))
      : {
          "/": () => this.#search(),
          "?": showKeys,
          j: () => this.#step(1),
          k: () => this.#step(-1),
          ArrowDown: inList && (() => this.#step(1)),
          ArrowUp: inList && (() => this.#step(-1)),
        }[event.key];
    if (!work) return;
    event.preventDefault();
    work();
  }
}
